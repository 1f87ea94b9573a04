//! Tables of expressions, each run as host Rust and on every device.

use half::{bf16, f16};
use lanefold::prelude::*;

/// A result as bits, and the flag of an `Option` or an overflow.
pub type Code = (u64, bool);

#[device]
pub trait Coded {
    fn code(self) -> Code;
}

macro_rules! whole {
    ($($ty:ident)*) => {$(
        #[device]
        impl Coded for $ty {
            fn code(self) -> Code {
                (self as u64, false)
            }
        }
    )*};
}

whole!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! floats {
    ($($ty:ident)*) => {$(
        /// All NaNs are alike.
        #[device]
        impl Coded for $ty {
            fn code(self) -> Code {
                if self.is_nan() { (0, true) } else { (self.to_bits() as u64, false) }
            }
        }
    )*};
}

floats!(f16 bf16 f32 f64);

#[device]
impl<T: Coded> Coded for Option<T> {
    fn code(self) -> Code {
        match self {
            Some(value) => value.code(),
            None => (0, true),
        }
    }
}

#[device]
impl<T: Coded> Coded for (T, bool) {
    fn code(self) -> Code {
        (self.0.code().0, self.1)
    }
}

/// Defines `check(device, inputs)`, which compares each expression with the host on each input, and
/// `evaluate(input)`, which runs them on the host.
macro_rules! table {
    (|$($arg:ident: $ty:ty),*| $($case:expr,)*) => {
        const NAMES: &[&str] = &[$(stringify!($case)),*];
        const COUNT: usize = NAMES.len();

        #[device]
        pub fn evaluate(($($arg,)*): ($($ty,)*)) -> [Code; COUNT] {
            [$(($case).code()),*]
        }

        #[kernel]
        fn run(inputs: &[($($ty,)*)], results: &mut [[Code; COUNT]]) {
            let i = global_linear_id();
            results[i] = evaluate(inputs[i]);
        }

        pub fn check(device: &Device, inputs: &[($($ty,)*)]) -> crate::support::Outcome {
            let mut results = device.zeros::<[Code; COUNT]>(inputs.len())?;
            device.launch(inputs.len(), run(&device.upload(inputs)?, &mut results))?;
            let mut faults = std::collections::BTreeMap::new();
            for (input, found) in inputs.iter().zip(results.to_vec()?) {
                for ((name, found), expected) in NAMES.iter().zip(found).zip(evaluate(*input)) {
                    if found != expected {
                        faults.entry(name).or_insert_with(|| {
                            format!("{input:?} gave {found:x?}, not {expected:x?}")
                        });
                    }
                }
            }
            anyhow::ensure!(faults.is_empty(), "{}: {faults:#?}", module_path!());
            Ok(())
        }
    };
}

pub(crate) use table;
