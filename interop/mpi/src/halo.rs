//! Fills halos: faces, edges and corners, in one round of messages.
//!
//! One launch packs all that a field sends, and another unpacks all that it receives, each by a list of
//! positions in the array. A rank that is its own neighbour copies on the device.

use std::any::type_name;
use std::collections::BTreeMap;

use lanefold::__private::PinnedBytes;
use lanefold::prelude::*;

use crate::bytes;
use crate::division::{Cells, Division, directions, indices, linear};
use crate::ranks::Ranks;

#[kernel]
fn pack<T: DeviceType>(from: &[usize], field: &[T], packed: &mut [T]) {
    let i = global_linear_id();
    packed[i] = field[from[i]];
}

#[kernel]
fn unpack<T: DeviceType>(to: &[usize], packed: &[T], field: &mut [T]) {
    let i = global_linear_id();
    field[to[i]] = packed[i];
}

#[kernel]
fn wrap<T: DeviceType>(from: &[usize], to: &[usize], field: &mut [T]) {
    let i = global_linear_id();
    field[to[i]] = field[from[i]];
}

/// The cells that go one way between this rank and the others.
struct Traffic {
    /// Each other rank, with the number of its cells.
    peers: Vec<(usize, usize)>,
    /// Their positions in an array, in that order.
    remote: Buffer<usize>,
    /// The positions of those that stay on this rank.
    local: Buffer<usize>,
}

impl Traffic {
    /// A rank sends towards each direction in turn. So it receives from the opposite ones in turn.
    fn new<const N: usize>(
        device: &Device,
        division: &Division<N>,
        rank: usize,
        receives: bool,
    ) -> lanefold::Result<Self> {
        let (mut by_peer, shape) = (BTreeMap::<usize, Vec<usize>>::new(), division.padded(rank));
        for direction in
            directions::<N>().map(|it| it.map(|step| if receives { -step } else { step }))
        {
            if let Some(peer) = division.neighbour(rank, direction) {
                let cells: Cells<N> = division.layer(rank, direction, receives);
                (by_peer.entry(peer).or_default())
                    .extend(indices(&cells).map(|at| linear(at, shape)));
            }
        }
        Ok(Self {
            local: device.upload(&by_peer.remove(&rank).unwrap_or_default())?,
            peers: by_peer
                .iter()
                .map(|(&peer, cells)| (peer, cells.len()))
                .collect(),
            remote: device.upload(&Vec::from_iter(by_peer.into_values().flatten()))?,
        })
    }
}

/// What a rank sends and receives, which is the same for every field of a grid.
pub struct Halo {
    shape: Vec<usize>,
    sends: Traffic,
    receives: Traffic,
}

/// One field's bytes on the host. They are kept between exchanges, since pinning memory is slow.
pub struct Messages {
    element_size: usize,
    sent: PinnedBytes,
    received: PinnedBytes,
}

/// Reads what a field has packed into its messages.
pub type Download = Box<dyn FnOnce(&mut Messages) -> lanefold::Result<()>>;

impl Halo {
    pub(crate) fn new<const N: usize>(
        device: &Device,
        division: &Division<N>,
        rank: usize,
    ) -> lanefold::Result<Self> {
        Ok(Self {
            shape: division.padded(rank).to_vec(),
            sends: Traffic::new(device, division, rank, false)?,
            receives: Traffic::new(device, division, rank, true)?,
        })
    }

    fn device(&self) -> &Device {
        self.sends.remote.device()
    }

    pub(crate) fn check_shape(&self, shape: &[usize]) -> lanefold::Result<()> {
        let mismatch = || lanefold::Error::ShapeMismatch {
            expected: self.shape.clone(),
            found: shape.to_vec(),
        };
        (shape == self.shape).then_some(()).ok_or_else(mismatch)
    }

    /// Messages for a field with elements of this size: one of `spare`, or else new ones.
    pub(crate) fn messages(
        &self,
        element_size: usize,
        spare: &mut Vec<Messages>,
    ) -> lanefold::Result<Messages> {
        if let Some(index) = spare.iter().position(|it| it.element_size == element_size) {
            return Ok(spare.remove(index));
        }
        let room = |it: &Traffic| PinnedBytes::new(self.device(), it.remote.len() * element_size);
        Ok(Messages {
            element_size,
            sent: room(&self.sends)?,
            received: room(&self.receives)?,
        })
    }

    /// Carries each field's messages.
    pub(crate) fn exchange(&self, ranks: &Ranks, fields: &mut [Messages]) {
        let (mut sends, mut receives) = (Vec::new(), Vec::new());
        for Messages {
            element_size,
            sent,
            received,
        } in fields
        {
            let (mut sent, mut received) = (&sent[..], &mut received[..]);
            for &(peer, cells) in &self.sends.peers {
                sends.extend(sent.split_off(..cells * *element_size).map(|it| (peer, it)));
            }
            for &(peer, cells) in &self.receives.peers {
                receives.extend(
                    received
                        .split_off_mut(..cells * *element_size)
                        .map(|it| (peer, it)),
                );
            }
        }
        ranks.exchange(sends, receives);
    }
}

/// One array of a grid, whatever its elements.
pub trait Field {
    /// The name and size of its elements.
    fn element(&self) -> (&'static str, usize);

    /// Fills the part of its halo that comes from this rank, and packs what it sends.
    fn pack(&mut self, halo: &Halo) -> lanefold::Result<Download>;

    fn unpack(&mut self, halo: &Halo, messages: &Messages) -> lanefold::Result<()>;
}

impl<T: DeviceType, const N: usize> Field for NdBuffer<T, N> {
    fn element(&self) -> (&'static str, usize) {
        (type_name::<T>(), bytes::size::<T>())
    }

    fn pack(&mut self, halo: &Halo) -> lanefold::Result<Download> {
        halo.check_shape(&self.shape())?;
        let (
            device,
            Halo {
                sends, receives, ..
            },
        ) = (halo.device(), halo);
        if !sends.local.is_empty() {
            device.launch(
                sends.local.len(),
                wrap(&sends.local, &receives.local, &mut self.flat_mut()),
            )?;
        }
        let mut packed = device.__scratch::<T>(sends.remote.len())?;
        match packed.is_empty() {
            // That still passes on the field's failure.
            true => packed.copy_from(&self.flat().slice(..0)?)?,
            false => device.launch(packed.len(), pack(&sends.remote, &self.flat(), &mut packed))?,
        }
        Ok(Box::new(move |it| bytes::download(&packed, &mut it.sent)))
    }

    fn unpack(&mut self, halo: &Halo, messages: &Messages) -> lanefold::Result<()> {
        let (device, to) = (halo.device(), &halo.receives.remote);
        if to.is_empty() {
            return Ok(());
        }
        let packed = bytes::upload::<T>(device, &messages.received, to.len())?;
        device.launch(to.len(), unpack(to, &packed, &mut self.flat_mut()))
    }
}

/// The arrays whose halos one call fills: an [`NdBuffer`], or an array, a vector or a tuple of up to
/// four of those or of `&mut`s to them.
pub trait Fields<const N: usize> {
    #[doc(hidden)]
    fn __list<'a>(&'a mut self, list: &mut Vec<&'a mut dyn Field>);
}

impl<T: DeviceType, const N: usize> Fields<N> for NdBuffer<T, N> {
    fn __list<'a>(&'a mut self, list: &mut Vec<&'a mut dyn Field>) {
        list.push(self);
    }
}

impl<F: Fields<N> + ?Sized, const N: usize> Fields<N> for &mut F {
    fn __list<'a>(&'a mut self, list: &mut Vec<&'a mut dyn Field>) {
        F::__list(self, list);
    }
}

macro_rules! sequences {
    ($([$($generics:tt)*] $sequence:ty;)*) => {$(
        impl<F: Fields<N>, const N: usize, $($generics)*> Fields<N> for $sequence {
            fn __list<'a>(&'a mut self, list: &mut Vec<&'a mut dyn Field>) {
                self.iter_mut().for_each(|fields| fields.__list(list));
            }
        }
    )*};
}

sequences! { [] [F]; [] Vec<F>; [const K: usize] [F; K]; }

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name: Fields<N>,)* const N: usize> Fields<N> for ($($name,)*) {
            fn __list<'a>(&'a mut self, list: &mut Vec<&'a mut dyn Field>) {
                $(self.$index.__list(list);)*
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
