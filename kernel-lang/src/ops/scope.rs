//! Finds out whether an operator's trait is in scope.
//!
//! `a.add(b)` means std's `Add` only where that is imported, and elsewhere it may mean another
//! trait's `add`. So the copy of a body gets an operator's companion function only where the host
//! has the operator.

use std::ops::Deref;

/// Has every operator, and so each companion function that a block declares for one. A call whose
/// trait is not in scope goes on to `Absent`.
pub struct ScopeProbe;

/// Has a method for each of those, whose result alone has a size.
pub struct Absent;

impl Deref for ScopeProbe {
    type Target = Absent;

    fn deref(&self) -> &Absent {
        &Absent
    }
}

/// Whether an operator is in scope and its companion function is not. `_calls` calls both on a
/// [`ScopeProbe`].
pub const fn lacks_companion<Operator, Companion>(
    _calls: &impl Fn() -> (Operator, Companion),
) -> bool {
    size_of::<Operator>() == 0 && size_of::<Companion>() != 0
}

/// Holds for every type, or for none.
pub trait OperatorIsInScope<const HOLDS: bool> {}

impl<T> OperatorIsInScope<true> for T {}

/// Gives the probe one operator.
macro_rules! probe {
    ($std:ident $method:ident $companion:ident ($($this:tt)*) $(with $right:ty)? $(=> $output:ident)?) => {
        #[diagnostic::do_not_recommend]
        impl std::ops::$std $(<$right>)? for super::ScopeProbe {
            $(type $output = ();)?

            fn $method($($this)* $(, _: $right)?) {}
        }

        #[allow(missing_docs, clippy::should_implement_trait)]
        impl super::scope::Absent {
            pub fn $method(&self $(, _: $right)?) -> u8 {
                crate::quote::dead()
            }

            pub fn $companion(&self $(, _: $right)?) -> u8 {
                crate::quote::dead()
            }
        }
    };
}

pub(super) use probe;
