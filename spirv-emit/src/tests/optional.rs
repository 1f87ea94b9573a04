//! What is written in place of a feature or an instruction that some devices lack.

use lanefold_ir::target::{Dialect, EmitOptions, Feature, Features};
use lanefold_ir::{Function, parse};

use super::{full, listing};
use crate::{disassemble, emit};

fn without(dialect: Dialect, features: &[Feature]) -> EmitOptions {
    let mut options = full(dialect);
    for &feature in features {
        options.features = options.features.with(feature, false);
    }
    options
}

fn kernel(body: &str) -> Function {
    let start = "fn f\nmemory @y: global 0 mut\nmemory @s: shared u32 1\n{\n%i: u32 = const 0";
    parse(&format!("{start}\n{body}\nreturn\n}}")).unwrap()
}

#[test]
fn a_product_that_would_lose_its_sign_adds_negative_zero() {
    let mut function = kernel("%x: f32 = load @y %i\n%p: f32 = mul %x %x");
    let options = without(Dialect::Vulkan, &[Feature::SignedProducts]);
    let text = listing(&function, &options);
    assert!(!text.contains("OpFMul") && text.contains(" Fma "), "{text}");
    assert!(
        emit(&function, &options)
            .unwrap()
            .contains(&(-0f32).to_bits())
    );
    assert!(listing(&function, &full(Dialect::Vulkan)).contains("OpFMul"));
    function.attributes.fast_math = true;
    assert!(listing(&function, &options).contains("OpFMul"));
}

#[test]
fn opencl_negates_a_bool_by_comparing_it() {
    let function = kernel("%p: bool = eq %i %i\n%q: bool = not %p");
    let text = listing(&function, &full(Dialect::OpenCl));
    assert!(
        text.contains("OpLogicalNotEqual") && !text.contains("OpLogicalNot "),
        "{text}"
    );
}

#[test]
fn a_multiply_add_is_the_fused_instruction_where_there_is_one() {
    let function = kernel("%x: f32 = load @y %i\n%p: f32 = mul_add %x %x %x");
    let fused = EmitOptions::new(Dialect::Vulkan, Features::ALL);
    let text = disassemble(&emit(&function, &fused).unwrap());
    assert!(
        text.contains("OpFmaKHR") && text.contains("SPV_KHR_fma"),
        "{text}"
    );
    assert!(!listing(&function, &full(Dialect::Vulkan)).contains("OpFmaKHR"));
}

#[test]
fn subgroups_ask_for_the_weaker_reconvergence_where_it_is_the_only_one() {
    let function = kernel("%n: u32 = native shuffle %i %i");
    let asks = |lacking: &[Feature]| {
        listing(&function, &without(Dialect::Vulkan, lacking))
            .contains("SubgroupUniformControlFlowKHR")
    };
    assert!(asks(&[Feature::Reconvergence]));
    assert!(!asks(&[]) && !asks(&[Feature::Reconvergence, Feature::SubgroupUniformFlow]));
}

#[test]
fn fences_order_an_atomic_that_cannot_order_itself() {
    let function = kernel("%n: u32 = atomic add acq_rel @y %i %i");
    let fences = |lacking: &[Feature]| {
        let text = listing(&function, &without(Dialect::OpenCl, lacking));
        let (before, after) = text.split_once("OpAtomicIAdd").unwrap();
        [before, after].map(|part| part.matches("OpMemoryBarrier").count())
    };
    assert_eq!(
        [fences(&[]), fences(&[Feature::OrderedAtomics])],
        [[0, 0], [1, 1]]
    );
}

#[test]
fn only_order_across_groups_needs_fences_of_the_device() {
    let options = without(
        Dialect::OpenCl,
        &[Feature::DeviceFences, Feature::OrderedAtomics],
    );
    for body in [
        "%n: u32 = atomic add acq_rel @s %i %i\n%m: u32 = atomic add relaxed @y %i %i",
        "fence acq_rel",
        "%n: u32 = atomic add release @y %i %i",
    ] {
        assert!(listing(&kernel(body), &options).contains("OpMemoryBarrier"));
    }
    for body in [
        "%n: u32 = atomic add acq_rel @y %i %i",
        "fence release\n%n: u32 = atomic add relaxed @y %i %i\nfence acquire",
    ] {
        let error = emit(&kernel(body), &options).unwrap_err().to_string();
        assert!(
            error.starts_with("ir:6: the device lacks fences"),
            "{error}"
        );
    }
}
