//! Arrays, tuples, options and structs of memory, as parameters and as captures.

use lanefold::prelude::*;

use crate::support::{assert_error, each_device, open};

#[derive(Clone, Copy, KernelArg)]
struct Poisson<'a, T, const D: usize> {
    faces: [&'a View<T, D>; D],
    diagonal: &'a View<T, D>,
}

#[device]
impl<T: Float, const D: usize> Poisson<'_, T, D> {
    fn times(&self, p: &View<T, D>, at: [usize; D]) -> T {
        let mut sum = self.diagonal[at] * p[at];
        for axis in 0..D {
            let mut before = at;
            before[axis] -= 1;
            sum += self.faces[axis][at] * p[before];
        }
        sum
    }
}

#[kernel]
fn apply<T: Float, const D: usize>(a: Poisson<T, D>, p: &View<T, D>, q: &mut View<T, D>) {
    let at = global_id();
    q[at] = a.times(p, at);
}

#[kernel]
fn apply_apart(
    faces: [&View<f32, 2>; 2],
    diagonal: &View<f32, 2>,
    p: &View<f32, 2>,
    q: &mut View<f32, 2>,
) {
    let at = global_id();
    q[at] = Poisson { faces, diagonal }.times(p, at);
}

#[test]
fn a_struct_of_views_gives_the_hosts_results_however_it_is_passed() {
    let data = [1.0, 2.0, 3.0, 5.0].map(|k| Vec::from_iter((0..12).map(|i| k * i as f32 + 1.0)));
    let [x, y, diagonal, p] = data.each_ref().map(|it| HostView::new(it, [3, 4]).unwrap());
    let on_host = Poisson {
        faces: [&*x, &*y],
        diagonal: &diagonal,
    };
    let is_inside = |i: &usize| i / 4 > 0 && i % 4 > 0;
    let element = |i| {
        Some(i)
            .filter(is_inside)
            .map_or(0.0, |i| on_host.times(&p, [i / 4, i % 4]))
    };
    let expected = Vec::from_iter((0..12).map(element));
    each_device(|device| {
        let upload = |data: &Vec<f32>| device.upload(data).unwrap().into_shape([3, 4]).unwrap();
        let [x, y, diagonal, p] = data.each_ref().map(upload);
        let (faces, inside) = ([x, y], NdRange::new([1..3, 1..4]));
        let a = Poisson::bind(faces.each_ref(), &diagonal);
        for way in 0..4 {
            let mut q = NdBuffer::zeros(device, [3, 4])?;
            match way {
                0 => device.launch(inside, apply(a, &p, &mut q))?,
                1 => device.launch(inside, apply_apart(faces.each_ref(), &diagonal, &p, &mut q))?,
                2 => launch!(device, inside, |at| q[at] = a.times(p, at))?,
                _ => launch!(device, inside, |at| {
                    let diagonal = a.diagonal;
                    q[at] = Poisson { faces, diagonal }.times(p, at);
                })?,
            }
            assert_eq!(q.to_vec()?, expected, "{way}");
        }
        Ok(())
    });
}

#[test]
fn a_struct_of_views_is_planned_as_the_same_views_are() -> anyhow::Result<()> {
    let device = open("checker");
    let [x, y, d, p, mut q] = [(); 5].map(|()| NdBuffer::zeros(&device, [1024, 512]).unwrap());
    let inside = [1..1024, 1..512];
    let together = Target::vulkan().plan(
        inside.clone(),
        &apply(Poisson::bind([&x, &y], &d), &p, &mut q),
    )?;
    let apart = Target::vulkan().plan(inside, &apply_apart([&x, &y], &d, &p, &mut q))?;
    for plan in [&together, &apart] {
        let text = plan.to_string();
        assert!(
            text.contains("proved, 0 kept") && text.contains("4 items for each"),
            "{text}"
        );
    }
    let size = |plan: &Plan| plan.dispatches()[0].variant.function.body.size();
    assert_eq!(size(&together), size(&apart));
    Ok(())
}

#[derive(Clone, Copy, DeviceType)]
struct Scale<T>(T);

#[derive(KernelArg)]
struct Output<'a>(&'a mut [u32], Option<&'a [Atomic<u32>]>);

#[derive(KernelArg)]
struct Job<'a, 'b, F: Fn(u32) -> u32> {
    input: (&'a [u32], Scale<u32>),
    bias: Option<&'a [u32]>,
    map: F,
    output: Output<'b>,
}

#[kernel]
fn run<F: Fn(u32) -> u32>(job: Job<'_, '_, F>, last: Option<(impl Fn(u32) -> u32, u32)>) {
    let (i, (x, Scale(scale))) = (global_linear_id(), job.input);
    let value = (job.map)(x[i] * scale) + job.bias.map_or(0, |bias| bias[i]);
    job.output.0[i] = last.map_or(value, |(map, more)| map(value) + more);
    if let Some(total) = job.output.1 {
        total[0].fetch_add(value, Relaxed);
    }
}

#[test]
fn structs_nest_and_hold_options_atomics_and_closures() {
    each_device(|device| {
        let (x, table) = (
            device.upload(&[1u32, 2, 0])?,
            device.upload(&[5u32, 6, 7, 8, 9])?,
        );
        let (map, last) = (
            device_fn!(|v: u32| table[v as usize]),
            device_fn!(|v: u32| v * 100),
        );
        for is_there in [false, true] {
            let (mut y, mut total) = (device.zeros(3)?, device.zeros(1)?);
            let output = Output::bind(&mut y, is_there.then_some(&mut total));
            let job = Job::bind((&x, Scale(2)), is_there.then_some(&x), map, output);
            device.launch(3, run(job, is_there.then_some((last, 1))))?;
            let expected = [([7, 9, 5], 0), ([801, 1101, 501], 24)][usize::from(is_there)];
            assert_eq!(
                (y.to_vec()?, total.to_vec()?[0]),
                (expected.0.to_vec(), expected.1)
            );
        }
        Ok(())
    });
}

#[kernel]
fn rotate<const N: usize>(mut all: [&mut [u32]; N], by: impl AsRef<[usize]>) {
    let i = global_linear_id();
    let first = all[by[0]][i];
    for each in &mut all {
        each[i] += first;
    }
}

#[test]
fn a_long_array_of_buffers_is_indexed_at_run_time() {
    each_device(|device| {
        let mut all = [1, 2, 3, 4, 5, 6].map(|k| device.upload(&[k, 10 * k]).unwrap());
        device.launch(2, rotate(all.each_mut(), &device.upload(&[4])?))?;
        launch!(device, 6, |k| all[k][1] += k as u32)?;
        let expected = [1, 2, 3, 4, 5, 6].map(|k| vec![k + 5, 11 * k + 49]);
        assert_eq!(all.map(|it| it.to_vec().unwrap()), expected);
        Ok(())
    });
}

fn lookup(table: &Buffer<u32>) -> impl DeviceFn<(usize,), u32> {
    device_fn!(|i: usize| table[i])
}

#[kernel]
fn tabulate(f: impl Fn(usize) -> u32, y: &mut [u32]) {
    y[global_linear_id()] = f(global_linear_id());
}

fn bind(f: impl DeviceFn<(usize,), u32>, y: &mut Buffer<u32>) -> impl KernelCall {
    tabulate(f, y)
}

#[test]
fn a_closure_reads_the_memory_that_it_captures() {
    each_device(|device| {
        let (table, mut y) = (device.upload(&[4, 5])?, device.zeros(3)?);
        device.launch(2, bind(lookup(&table), &mut y))?;
        assert_eq!(y.to_vec()?, [4, 5, 0]);
        device.launch(3, bind(lookup(&table), &mut y))?;
        assert_error(y.to_vec(), &["the len is 2 but the index is 2"]);
        let foreign = open("checker").zeros(3)?;
        assert_error(
            device.launch(3, bind(lookup(&foreign), &mut y)),
            &["another device"],
        );
        Ok(())
    });
}

#[test]
fn a_captured_buffer_is_atomic_if_the_closure_treats_it_so() {
    each_device(|device| {
        let x = device.upload(&Vec::from_iter(0..100u32))?;
        let (mut counts, mut plain) = (device.zeros::<u32>(3)?, device.upload(&[[1u8, 2]])?);
        let mut most = NdBuffer::<u32, 2>::zeros(device, [1, 2])?;
        launch!(device, 100, |i| {
            counts[x[i] as usize % 3].fetch_add(1, Relaxed);
            most[[0, i % 2]].fetch_max(x[i], Relaxed);
            if i == 0 {
                plain[0].swap(0, 1);
            }
        })?;
        assert_eq!(
            (counts.to_vec()?, most.to_vec()?),
            (vec![34, 33, 33], vec![98, 99])
        );
        assert_eq!(plain.to_vec()?, [[2, 1]]);
        Ok(())
    });
}

struct Layer {
    w: Buffer<u32>,
    out: Buffer<u32>,
    settings: (&'static str, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Particle {
    x: u32,
    v: u32,
}

#[test]
fn the_host_indexes_its_own_lists_and_the_kernel_indexes_buffers() {
    each_device(|device| {
        let layer = |k| Layer {
            w: device.upload(&[k, 2 * k]).unwrap(),
            out: device.upload(&[1, 1]).unwrap(),
            settings: ("dense", k),
        };
        let mut layers = Vec::from_iter((1..4).map(layer));
        for (l, earlier) in [(1, 0), (2, 1), (2, 2)] {
            let result = launch!(device, 2, |i| {
                layers[l].out[i] = layers[earlier].out[i] * layers[l].w[i] + layers[l].settings.1;
            });
            match l == earlier {
                true => drop(assert_error(result, &["overlaps"])),
                false => result?,
            }
        }
        assert_eq!(
            (layers[2].settings.0, layers[2].out.to_vec()?),
            ("dense", vec![15, 39])
        );

        let mut particles = device.upload(&[Particle { x: 1, v: 2 }, Particle { x: 3, v: 4 }])?;
        for k in [1, 2] {
            launch!(device, 1, || if k < 2 {
                particles[k].x += particles[k - 1].x + particles[k].v;
            })?;
        }
        assert_eq!(particles.to_vec()?[1], Particle { x: 8, v: 4 });
        Ok(())
    });
}

fn scale<const D: usize>(v: &mut NdBuffer<f32, D>, a: f32) -> lanefold::Result<()> {
    launch!(v.device(), v.shape(), |at| v[at] *= a)
}

#[test]
fn a_closures_index_has_the_rank_of_the_view_that_it_indexes() {
    each_device(|device| {
        let mut v = device.upload(&[1.0, 2.0])?.into_shape([2, 1, 1])?;
        scale(&mut v, 3.0)?;
        assert_eq!(v.to_vec()?, [3.0, 6.0]);
        Ok(())
    });
}
