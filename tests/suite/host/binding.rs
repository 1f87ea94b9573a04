//! Safe code can call all that the macros' output calls. A call that it binds wrongly is refused.

use lanefold::__private::{Call, Source};
use lanefold::prelude::*;

use super::kernels::{add, double};
use crate::support::{assert_error, each_device};

#[kernel]
fn fill_plane(small: u8, y: &mut View<u32, 2>) {
    y[global_id::<2>()] = small as u32;
}

/// The kernel of a call, to bind other arguments to.
fn source(call: impl KernelCall) -> Source {
    call.__as_call().source()
}

#[test]
fn a_call_that_is_bound_wrongly_is_refused_and_writes_nothing() {
    each_device(|device| {
        let (mut y, mut bytes) = (device.zeros::<u32>(64)?, device.zeros::<u8>(256)?);
        let x = device.upload(&[1u32; 64])?;
        let adding = source(add(1, &mut y));
        let doubling = source(double(&x, &mut y));
        let filling = source(fill_plane(1, &mut y.view_mut([8, 8])?));
        let refuse = |range: NdRange, call: Call<'_>| {
            let parts = ["its arguments do not match its parameters"];
            assert_error(device.plan(range, &call), &parts);
            assert_error(device.launch(range, call), &parts);
        };

        // The true length goes to `amount`, and a false one takes its place.
        let (mut call, part) = (Call::new(adding), y.slice_mut(..4)?);
        call.slice(part);
        call.scalar(64);
        refuse(64.into(), call);

        // A view of rank 0 brings no length at all.
        let (mut call, one) = (Call::new(adding), y.view_mut([])?);
        call.value(&1u32);
        call.view(one);
        call.value(&64usize);
        refuse(64.into(), call);

        // The length counts smaller elements.
        let (mut call, part) = (Call::new(adding), bytes.slice_mut(..64)?);
        call.scalar(1);
        call.slice(part);
        refuse(64.into(), call);

        // The elements have the right size, but are not aligned.
        let mut packed = device.zeros::<[u8; 4]>(64)?;
        let mut call = Call::new(adding);
        call.scalar(1);
        call.slice(packed.as_slice_mut());
        refuse(64.into(), call);

        // The buffer is only lent to be read.
        let mut call = Call::new(doubling);
        call.slice(x.as_slice());
        call.slice(y.as_slice());
        refuse(64.into(), call);

        // False strides.
        let (mut call, part) = (Call::new(filling), y.slice_mut(..8)?);
        call.scalar(1);
        call.slice(part);
        [8, 8, 1].into_iter().for_each(|bits| call.scalar(bits));
        refuse([8, 8].into(), call);

        // A scalar has more bits than its type, which a proof could take for its value.
        let (mut call, view) = (Call::new(filling), y.view_mut([8, 8])?);
        call.scalar(257);
        call.view(view);
        refuse([8, 8].into(), call);

        assert_eq!((y.to_vec()?, bytes.to_vec()?), (vec![0; 64], vec![0; 256]));
        let mut call = Call::new(adding);
        call.scalar(3);
        call.slice(y.as_slice_mut());
        device.launch(64, call)?;
        assert_eq!(y.to_vec()?, [3; 64]);
        Ok(())
    });
}
