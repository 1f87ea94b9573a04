//! The GPT-2 example on small random weights, against the textbook form in `f64`, which keeps no cache.

#[path = "../../../examples/gpt2/src/model/mod.rs"]
mod model;

use half::f16;
use lanefold::{algo::Accumulator, prelude::*, random::Rng};
use ndarray::{Array1, Array2, Axis, s};

use crate::support::*;
use model::{Config, Model};

const CONFIG: Config = Config {
    vocabulary: 50,
    context: 12,
    width: 24,
    heads: 2,
    layers: 2,
    epsilon: 1e-5,
};

fn tensor(name: &str, shape: &[usize]) -> anyhow::Result<Vec<f32>> {
    let mut rng = Rng::new(
        7,
        name.bytes()
            .fold(0, |hash, byte| hash * 31 + u64::from(byte)),
    );
    Ok((0..shape.iter().product())
        .map(|_| 0.4 * rng.normal::<f32>())
        .collect())
}

fn matrix(name: &str, shape: [usize; 2]) -> Array2<f64> {
    Array2::from_shape_vec(shape, tensor(name, &shape).unwrap())
        .unwrap()
        .mapv(f64::from)
}

fn linear(x: &Array2<f64>, name: &str, outputs: usize) -> Array2<f64> {
    x.dot(&matrix(&format!("{name}.weight"), [x.ncols(), outputs]))
        + matrix(&format!("{name}.bias"), [1, outputs])
}

fn norm(x: &Array2<f64>, name: &str) -> Array2<f64> {
    let mean = x.mean_axis(Axis(1)).unwrap().insert_axis(Axis(1));
    let deviation = (x.var_axis(Axis(1), 0.0) + 1e-5)
        .sqrt()
        .insert_axis(Axis(1));
    let [gain, bias] =
        ["weight", "bias"].map(|part| matrix(&format!("{name}.{part}"), [1, x.ncols()]));
    (x - mean) / deviation * gain + bias
}

fn logits(text: &[u32]) -> Array1<f64> {
    let Config {
        vocabulary,
        context,
        width,
        heads,
        layers,
        ..
    } = CONFIG;
    let (tokens, size) = (matrix("wte.weight", [vocabulary, width]), width / heads);
    let mut x = tokens.select(Axis(0), &Vec::from_iter(text.iter().map(|&it| it as usize)))
        + matrix("wpe.weight", [context, width]).slice(s![..text.len(), ..]);
    for k in 0..layers {
        let all = linear(
            &norm(&x, &format!("h.{k}.ln_1")),
            &format!("h.{k}.attn.c_attn"),
            3 * width,
        );
        let mut mixed = Array2::zeros(x.dim());
        for first in (0..width).step_by(size) {
            let [query, key, value] =
                [0, 1, 2].map(|n| all.slice(s![.., n * width + first..n * width + first + size]));
            let weights = (query.dot(&key.t()) / (size as f64).sqrt()).exp().tril(0);
            let weights = &weights / weights.sum_axis(Axis(1)).insert_axis(Axis(1));
            mixed
                .slice_mut(s![.., first..first + size])
                .assign(&weights.dot(&value));
        }
        x += &linear(&mixed, &format!("h.{k}.attn.c_proj"), width);
        let hidden = linear(
            &norm(&x, &format!("h.{k}.ln_2")),
            &format!("h.{k}.mlp.c_fc"),
            4 * width,
        );
        let gelu =
            |x: f64| x / 2.0 * (1.0 + ((2.0 / f64::PI).sqrt() * (x + 0.044715 * x * x * x)).tanh());
        x += &linear(&hidden.mapv(gelu), &format!("h.{k}.mlp.c_proj"), width);
    }
    tokens.dot(&norm(&x, "ln_f").row(text.len() - 1))
}

fn agrees<T: Float>(device: &Device, tolerance: f64) -> Outcome
where
    f32: Accumulator<T>,
{
    let mut model = Model::<T>::new(device, CONFIG, &tensor)?;
    let mut text = vec![3, 41, 7];
    let (more, mut expected) = (model.generate(&text, 3, None)?, Array1::zeros(0));
    assert_eq!(more.len(), 3);
    for &token in &more {
        expected = logits(&text);
        assert!(
            expected
                .iter()
                .all(|&logit| logit <= expected[token as usize] + tolerance)
        );
        text.push(token);
    }
    for (found, expected) in model.logits.to_vec()?.into_iter().zip(expected) {
        assert!(
            (f64::from(found) - expected).abs() < tolerance,
            "{found}, not {expected}"
        );
    }
    assert!(model.generate(&text[..3], 3, Some(more[0]))?.is_empty());
    for (text, count, cause) in [
        (&[][..], 1, "no tokens"),
        (&[50], 1, "token 50"),
        (&[1], 12, "takes 12"),
    ] {
        assert!(
            model
                .generate(text, count, None)
                .unwrap_err()
                .to_string()
                .contains(cause)
        );
    }
    Ok(())
}

#[test]
fn decoding_with_a_cache_gives_the_logits_of_the_whole_text() {
    each_device(|device| {
        agrees::<f32>(device, 1e-4)?;
        match device.info().backend == Backend::Cpu || device.info().kind == DeviceKind::Gpu {
            true => agrees::<f16>(device, 0.03),
            false => Ok(()),
        }
    });
}
