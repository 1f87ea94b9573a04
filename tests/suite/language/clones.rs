//! `clone` is the type's own, or the launch is an error.

use lanefold::prelude::*;

#[derive(Copy, DeviceType)]
struct Counted(u32);

impl Clone for Counted {
    fn clone(&self) -> Self {
        Self(self.0 + 1)
    }
}

#[device]
#[derive(Copy)]
struct Lent<'a>(&'a u32);

impl Clone for Lent<'_> {
    fn clone(&self) -> Self {
        Self(&7)
    }
}

#[test]
fn a_clone_of_its_own_beside_copy_is_refused() {
    refused!(|y| y[0] = Counted(1).clone().0, "cannot clone `Counted`");
    refused!(|y| y[0] = *Lent(&1).clone().0, "cannot clone `Lent`");
    refused!(
        |y| y[0] = Some(Counted(1)).clone().unwrap().0,
        "cannot clone `Counted`"
    );
    refused!(
        |y| y[0] = [Counted(1)].iter().cloned().map(|c| c.0).sum(),
        "cannot clone `Counted`"
    );
    refused!(
        |y| y[0] = std::iter::repeat_n(Counted(1), 2).map(|c| c.0).sum(),
        "cannot clone `Counted`"
    );
    refused!(
        |y| y[0] = {
            let mut all = [Counted(1); 2];
            all.fill(Counted(2));
            all[0].0
        },
        "cannot clone `Counted`"
    );
    refused!(
        |y| y[0] = [Counted(1)].into_iter().cycle().nth(3).unwrap().0,
        "cannot clone `Counted`"
    );
}

/// A `Clone` with no bound on `T`, as one is written by hand.
#[derive(DeviceType)]
struct Id<T>(u32, std::marker::PhantomData<T>);

impl<T> Clone for Id<T> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

#[cfg_attr(test, derive(Clone))]
#[derive(Copy)]
#[repr(C)]
#[derive(DeviceType)]
struct Apart(u32);

cases! { copies:
    fn a_clone_that_copies_or_is_derived_works(a, b) -> [u32; 2] {
        [Id::<u8>(a, std::marker::PhantomData).clone().0, Apart(b).clone().0]
    }
    fn a_copy_does_not_clone(a, b) -> u32 {
        [Counted(a); 2].iter().copied().map(|c| c.0 + b).sum()
    }
}
