//! A rank's view of a divided domain.

use std::any::type_name;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::{array, fmt};

use lanefold::prelude::*;
use lanefold_lang::types::zeroed;
use mpi::traits::Communicator;

use crate::division::{Division, count, indices, linear};
use crate::halo::{Download, Field, Halo, Messages};
use crate::ranks::Ranks;
use crate::{Domain, Error, Fields, Ids, Result, bytes};

/// One end of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Where its indices start.
    Low,
    /// Where they end.
    High,
}

/// A [`Domain`] that is divided among the ranks of a communicator, as one of them sees it.
///
/// A method that is *collective* must be called by every rank, in the same order. If it fails on one,
/// or a kernel that it depends on has panicked there, all get an error. A rank that drops its grid makes
/// the others' next collective call fail, and waits for that once it has dropped all its grids.
pub struct Grid<const N: usize> {
    device: Device,
    division: Division<N>,
    halo: Halo,
    messages: RefCell<Vec<Messages>>,
    /// Its coarser grids share them.
    ranks: Rc<Ranks>,
}

impl<const N: usize> Grid<N> {
    /// Divides `domain`. This rank's part lives on `device`, which need not be like the others'.
    /// It is collective.
    pub fn new(
        communicator: &impl Communicator,
        device: &Device,
        domain: Domain<N>,
    ) -> Result<Self> {
        let ranks = Rc::new(Ranks::new(communicator));
        let division = Division::new(domain, ranks.count);
        Self::of(
            ranks,
            device,
            division,
            &format!("`Grid::new` with {domain:?}"),
        )
    }

    fn of(
        ranks: Rc<Ranks>,
        device: &Device,
        division: Result<Division<N>>,
        call: &str,
    ) -> Result<Self> {
        let with_halo = |it: Division<N>| Ok((Halo::new(device, &it, ranks.own)?, it));
        let (halo, division) = ranks.agree(call, division.and_then(with_halo))?;
        Ok(Self {
            device: device.clone(),
            division,
            halo,
            messages: RefCell::default(),
            ranks,
        })
    }

    /// The grid with half as many cells along each axis, for multigrid. Each of its cells is on the rank
    /// that has the fine cells under it, and its halo is as wide. It is collective.
    pub fn coarsen(&self) -> Result<Self> {
        let call = self.call("coarsen", "");
        Self::of(
            self.ranks.clone(),
            &self.device,
            self.division.coarsened(),
            &call,
        )
    }

    /// What the ranks must have in common to be in the same call.
    fn call(&self, method: &str, details: &str) -> String {
        format!("`{method}`{details} on a grid of {:?}", self.shape())
    }

    /// This rank's device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// This rank's number in the communicator.
    pub fn rank(&self) -> usize {
        self.ranks.own
    }

    /// How many ranks lie along each axis.
    pub fn ranks(&self) -> [usize; N] {
        self.division.ranks()
    }

    /// The whole domain's cells along each axis.
    pub fn shape(&self) -> [usize; N] {
        self.division.domain.shape
    }

    /// The width of the halo.
    pub fn halo(&self) -> usize {
        self.division.domain.halo
    }

    /// The shape of this rank's arrays: its part, and the halo on both sides.
    pub fn local_shape(&self) -> [usize; N] {
        self.division.padded(self.rank())
    }

    /// This rank's cells, by their global ids.
    pub fn part(&self) -> [Range<usize>; N] {
        self.division.part(self.rank())
    }

    /// This rank's cells, by their indices in its arrays. It is the range to launch over.
    pub fn interior(&self) -> [Range<usize>; N] {
        self.division.interior(self.rank())
    }

    /// The cells of this rank's halo that lie beyond one side of the domain, if it has any. No exchange
    /// fills them, so they are where boundary conditions go.
    ///
    /// # Panics
    /// If there is no such axis.
    pub fn boundary(&self, axis: usize, side: Side) -> Option<[Range<usize>; N]> {
        assert!(axis < N, "there is no axis {axis} in a grid of rank {N}");
        let step = if side == Side::Low { -1 } else { 1 };
        let direction = array::from_fn(|k| if k == axis { step } else { 0 });
        let is_beyond = self.division.neighbour(self.rank(), direction).is_none();
        is_beyond.then(|| self.division.layer(self.rank(), direction, true))
    }

    /// What converts this rank's indices to global ids and back.
    pub fn ids(&self) -> Ids<N> {
        Ids {
            start: self.part().map(|cells| cells.start),
            end: self.part().map(|cells| cells.end),
            halo: self.halo(),
        }
    }

    /// This rank's array for a field, with all bytes zero.
    pub fn zeros<T: DeviceType>(&self) -> Result<NdBuffer<T, N>> {
        Ok(NdBuffer::zeros(&self.device, self.local_shape())?)
    }

    /// Fills the halos of `fields` from the neighbouring ranks, edges and corners too. It returns once
    /// the last step of that is queued. It is collective.
    pub fn exchange<F: Fields<N> + ?Sized>(&self, fields: &mut F) -> Result<()> {
        self.exchange_during(fields, |_| Ok(()))
    }

    /// Exchanges the halos of `fields`, and has `launch` cover the [interior](Self::interior), so that
    /// the exchange is hidden behind most of it. It is collective.
    ///
    /// `launch` is called with boxes of the interior: first all that needs no other rank's cells, and
    /// after the exchange the slabs around that. It must treat each cell the same whatever its box, and
    /// read `fields` no further away than the halo is wide.
    pub fn launch<F: Fields<N> + ?Sized>(
        &self,
        fields: &mut F,
        mut launch: impl FnMut([Range<usize>; N], &F) -> lanefold::Result<()>,
    ) -> Result<()> {
        let (core, shell) = self.division.core_and_shell(self.rank());
        let mut launch = |cells: [Range<usize>; N], fields: &F| match count(&cells) {
            0 => Ok(()),
            _ => launch(cells, fields),
        };
        self.exchange_during(fields, |fields| launch(core, fields))?;
        Ok(shell
            .into_iter()
            .try_for_each(|slab| launch(slab, fields))?)
    }

    /// `meanwhile` queues work that needs only the part of the halos that comes from this rank.
    fn exchange_during<F: Fields<N> + ?Sized>(
        &self,
        fields: &mut F,
        meanwhile: impl FnOnce(&F) -> lanefold::Result<()>,
    ) -> Result<()> {
        let elements = Vec::from_iter(list(fields).iter().map(|it| it.element()));
        let mut spare = self.messages.take();
        let prepare = || {
            let packs = list(fields).into_iter().map(|it| it.pack(&self.halo));
            let downloads: Vec<Download> = packs.collect::<Result<_, _>>()?;
            // An event ends the batch, so that the downloads wait for the packing alone.
            drop(self.device.event()?);
            meanwhile(fields)?;
            let fill = |(download, &(_, size)): (Download, &(&str, usize))| {
                let mut messages = self.halo.messages(size, &mut spare)?;
                download(&mut messages).map(|()| messages)
            };
            downloads
                .into_iter()
                .zip(&elements)
                .map(fill)
                .collect::<Result<Vec<_>, _>>()
        };
        let call = self.call("exchange", &format!(" of {elements:?}"));
        let mut messages = self.ranks.agree(&call, prepare().map_err(Error::Device))?;
        self.halo.exchange(&self.ranks, &mut messages);
        for (field, messages) in list(fields).into_iter().zip(&messages) {
            field.unpack(&self.halo, messages)?;
        }
        spare.append(&mut messages);
        self.messages.replace(spare);
        Ok(())
    }

    /// Combines one value from each rank, in the order of the ranks, and gives all the same result. It
    /// takes what `reduce!` returns, so that one rank's error reaches all. It is collective.
    pub fn reduce<T: DeviceType>(
        &self,
        own: lanefold::Result<T>,
        op: impl FnMut(T, T) -> T,
    ) -> Result<T> {
        let details = format!(" of {} ({} bytes)", type_name::<T>(), bytes::size::<T>());
        let own = self
            .ranks
            .agree(&self.call("reduce", &details), own.map_err(Error::Device))?;
        let all = self.ranks.all_gather(&bytes::encode(&[own]));
        let values = bytes::decode(&all, self.ranks.count);
        Ok(values.into_iter().reduce(op).unwrap_or(own))
    }

    /// Waits for every rank's queue. If any has a failure, all get an error. It is collective.
    pub fn sync(&self) -> Result<()> {
        self.ranks.agree(
            &self.call("sync", ""),
            self.device.sync().map_err(Error::Device),
        )
    }

    /// Gives the rank `root` the whole field without its halos, in row-major order, and the others
    /// `None`. It is collective.
    pub fn gather<T: DeviceType>(
        &self,
        field: &NdBuffer<T, N>,
        root: usize,
    ) -> Result<Option<Vec<T>>> {
        let (size, ranks) = (bytes::size::<T>(), self.ranks.count);
        let prepare = || {
            if root >= ranks {
                return Err(Error::NoSuchRank { rank: root, ranks });
            }
            self.halo.check_shape(&field.shape())?;
            let own = field.view().slice(self.interior())?.to_vec()?;
            let (mut whole, cells) = (Vec::new(), self.shape().iter().product());
            if root == self.rank() {
                (whole.try_reserve_exact(cells)).map_err(|_| Error::TooLargeToGather { cells })?;
                whole.resize(cells, zeroed());
            }
            Ok((own, whole))
        };
        let details = format!(" of {} ({size} bytes) to rank {root}", type_name::<T>());
        let (own, mut whole) = self
            .ranks
            .agree(&self.call("gather", &details), prepare())?;
        if root != self.rank() {
            self.ranks.exchange([(root, &bytes::encode(&own)[..])], []);
            return Ok(None);
        }
        self.place(root, &own, &mut whole);
        for rank in (0..ranks).filter(|&rank| rank != root) {
            let len = count(&self.division.part(rank));
            let mut message = vec![0; len * size];
            self.ranks.exchange([], [(rank, &mut message[..])]);
            self.place(rank, &bytes::decode(&message, len), &mut whole);
        }
        Ok(Some(whole))
    }

    /// Copies a rank's cells to their places in the whole field, a row at a time.
    fn place<T: Copy>(&self, rank: usize, cells: &[T], whole: &mut [T]) {
        let mut starts = self.division.part(rank);
        let len = starts.last_mut().map_or(1, |row| {
            std::mem::replace(&mut row.end, row.start + 1) - row.start
        });
        for (at, row) in indices(&starts).zip(cells.chunks(len)) {
            whole[linear(at, self.shape())..][..len].copy_from_slice(row);
        }
    }
}

fn list<F: Fields<N> + ?Sized, const N: usize>(fields: &mut F) -> Vec<&mut dyn Field> {
    let mut list = Vec::new();
    fields.__list(&mut list);
    list
}

impl<const N: usize> fmt::Debug for Grid<N> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Grid")
            .field("shape", &self.shape())
            .field("ranks", &self.ranks())
            .field("part", &self.part())
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}
