//! The FFT, against rustfft in `f64`.

use lanefold::ops::DeviceFloat;
use lanefold::{algo, prelude::*};
use ndarray::{ArrayViewMutD, Axis};
use num_complex::{Complex, Complex32, Complex64};
use proptest::prelude::Rng;
use rustfft::FftPlanner;

use super::rng;
use crate::support::*;

/// Numbers that an `f32` holds exactly.
fn noise() -> impl FnMut(usize) -> Complex64 {
    let mut rng = rng();
    let mut part = move || f64::from(rng.next_u32() as i16) / 1024.0;
    move |_| Complex::new(part(), part())
}

fn cast<A: DeviceFloat, B: DeviceFloat>(z: &Complex<A>) -> Complex<B> {
    Complex::new(B::from(z.re).unwrap(), B::from(z.im).unwrap())
}

fn host_fft(mut x: ArrayViewMutD<'_, Complex64>, axis: usize) {
    let plan = FftPlanner::new().plan_fft_forward(x.shape()[axis]);
    for mut lane in x.lanes_mut(Axis(axis)) {
        let mut line = lane.to_vec();
        plan.process(&mut line);
        lane.assign(&ndarray::aview1(&line));
    }
}

/// The bound in the manual, on the norm of the error over that of the result.
fn check<T: DeviceFloat>(found: &[Complex<T>], expected: &[Complex64], len: usize) -> Outcome {
    let pairs = found.iter().zip(expected);
    let error: f64 = pairs.map(|(a, b)| (cast::<T, f64>(a) - b).norm_sqr()).sum();
    let norm: f64 = expected.iter().map(Complex64::norm_sqr).sum();
    let steps = f64::sqrt(error / norm) / T::epsilon().to_f64().unwrap();
    let bound = 1.0 + (len.max(1) as f64).log2() / 2.0;
    anyhow::ensure!(steps <= bound, "{steps} epsilons for {len} elements");
    Ok(())
}

fn there_and_back<T: DeviceFloat>(device: &Device, lines: usize, len: usize) -> Outcome {
    let layout = Layout::new([lines, len], [0, 1], [0..lines, 0..len]);
    let x = layout.array(noise());
    let mut expected = x.clone();
    host_fft(expected.view_mut(), 1);
    let mut y = layout.upload(device, &x.map(cast::<f64, T>))?;
    algo::fft_axis(&mut y, 1)?;
    check(&y.to_vec()?, expected.as_slice().unwrap(), len)?;
    y.write(expected.map(cast).as_slice().unwrap())?;
    algo::ifft_axis(&mut y, 1)?;
    check(&y.to_vec()?, x.as_slice().unwrap(), len)
}

/// Each length is a kernel to compile, so by default only `cpu` takes them all.
#[test]
fn every_length_to_300_agrees_with_rustfft() {
    each_device(|device| {
        let takes_all = device.info().backend == Backend::Cpu || scaled(1) > 1;
        let lens = (1..=300).filter(|len| takes_all || [2, 13, 210, 256].contains(len));
        lens.into_iter()
            .try_for_each(|len| there_and_back::<f32>(device, 3, len))
    });
}

#[test]
fn long_lines_and_large_primes_keep_the_bound() {
    each_driver(|device| {
        there_and_back::<f32>(device, 5, 4096)?;
        there_and_back::<f32>(device, 1, 65_537)?;
        // Three passes, since a pass has at most five stages.
        if device.info().backend == Backend::Cpu || scaled(1) > 1 {
            there_and_back::<f32>(device, 2, 3usize.pow(11))?;
        }
        if has_f64(device) {
            there_and_back::<f64>(device, 2, 3 * 5 * 7 * 16)?;
            there_and_back::<f64>(device, 2, 101)?;
        }
        Ok(())
    });
}

fn on_a_view<const N: usize>(device: &Device, layout: Layout<N>) -> Outcome {
    let x = layout.array(noise());
    let mut expected = x.clone();
    (0..N).for_each(|axis| host_fft(layout.of_mut(&mut expected), axis));
    let mut y = layout.upload(device, &x.map(cast::<f64, f32>))?;
    let len = layout.of(&x).len();
    algo::fft(&mut layout.view_mut(&mut y))?;
    check(&y.to_vec()?, expected.as_slice().unwrap(), len)?;
    // What lies outside the view is as it was, so all of the array comes back.
    algo::ifft(&mut layout.view_mut(&mut y))?;
    check(&y.to_vec()?, x.as_slice().unwrap(), len * len)
}

#[test]
fn strided_views_transform_in_two_and_three_dimensions() {
    each_device(|device| {
        on_a_view(
            device,
            Layout::new([14, 9, 8], [2, 0, 1], [1..7, 2..13, 3..9]),
        )?;
        // A line this long across others takes two passes on a GPU.
        on_a_view(device, Layout::new([1030, 4], [0, 1], [3..1027, 1..3]))
    });
}

#[test]
fn the_sign_and_the_scale_are_numpys() {
    each_device(|device| {
        let (zero, one, i) = (Complex32::ZERO, Complex32::ONE, Complex32::I);
        let mut x = device.upload(&[zero, one, zero, zero])?.into_shape([4])?;
        algo::fft(&mut x)?;
        assert_eq!(x.to_vec()?, [one, -i, -one, i]);
        algo::ifft(&mut x)?;
        assert_eq!(x.to_vec()?, [zero, one, zero, zero]);
        algo::fft(&mut NdBuffer::<Complex32, 2>::zeros(device, [0, 5])?)?;
        assert_error(algo::fft_axis(&mut x, 1), &["axis"]);
        Ok(())
    });
}
