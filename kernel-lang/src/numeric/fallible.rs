//! `try_from` and `try_into` between integers.

use super::Int;
use super::primitive::convert;
use crate::device;
use crate::lower::{Lowering, Val};
use crate::types::{Shape, Variant};

/// std's `TryFromIntError`, which only std can make.
const ERROR: &Shape = &Shape::builtin(&[Variant::new("TryFromIntError", &["0"], 0)]);

#[device]
#[intrinsic(|_: &mut Lowering<'_>, _: &[Val]| Ok(Val::record(ERROR, [Val::unit()])))]
fn out_of_range<E>() -> E {
    unreachable!("only siblings call it")
}

#[device]
fn narrow<A: Int, B: Int, E>(value: A) -> Result<B, E> {
    let result: B = convert(value);
    let same: bool = (convert::<B, A>(result) == value) & ((result < B::ZERO) == (value < A::ZERO));
    if same {
        Ok(result)
    } else {
        Err(out_of_range())
    }
}

/// The siblings of `TryFrom` and `TryInto`.
#[device(foreign)]
pub trait Fallible<Other: Int>: Int {
    fn try_from(value: Other) -> Result<Self, <Self as std::convert::TryFrom<Other>>::Error>
    where
        Self: std::convert::TryFrom<Other>,
    {
        narrow(value)
    }

    fn try_into(self) -> Result<Other, <Other as std::convert::TryFrom<Self>>::Error>
    where
        Other: std::convert::TryFrom<Self>,
    {
        narrow(self)
    }
}

#[device(foreign)]
impl<T: Int, Other: Int> Fallible<Other> for T {}
