//! Reads of views, and reads in the background, with no wait for unrelated work.
//!
//! Both are quickest from a *snapshot*: a copy on the device that has the elements in order, and that
//! leaves the buffer free to change. But that copy is a command, and would wait behind what is queued.
//! Where that is long, the host reads the buffer itself and picks the elements out. A call that would
//! change the buffer meanwhile waits for that, which costs little while the device has other work.

use lanefold_lang::DeviceType;

use super::region::BufferRegion;
use super::{Elements, transfer};
use crate::context::Request;
use crate::pending::{Lane, Outcome};
use crate::{AsElements, Device, Error, Pending, Result};

/// The host picks a view's elements out of all that lies between them only if that has at most so many
/// bytes, or so many times theirs.
const SPAN_BYTES: u64 = 16 << 20;
const SPAN_FACTOR: u64 = 4;

impl<T: DeviceType> Elements<'_, T> {
    /// The queue that should take a snapshot, if any.
    fn snapshot_queue(&self) -> Result<Option<Device>> {
        let (shared, region) = (&self.device().shared, self.region);
        let queue = shared.run(Request::Nothing, |it| it.queue_for_snapshot(region))?;
        let bytes = (self.len() * T::__TYPE.size) as u64;
        let is_sparse = region.bytes > SPAN_BYTES.max(SPAN_FACTOR * bytes);
        let queue = queue.or(is_sparse.then_some(region.queue()));
        Ok(queue.map(|queue| Device::on_queue(shared.clone(), queue)))
    }

    /// Reads them with no command.
    fn pick(&self) -> Result<Vec<T>> {
        if let Some(slice) = self.contiguous() {
            return slice.to_vec();
        }
        let span = self.region.bytes.checked_div(T::__TYPE.size as u64);
        let span: Vec<T> = transfer::to_vec(self.region, span.map_or(1, |it| it as usize))?;
        let mut runs = self.runs();
        let (len, stride) = runs.remove(0);
        let mut values = transfer::reserve(self.len())?;
        for row in 0..self.len() / len {
            let step = |(start, rest): (usize, usize), &(extent, stride): &(usize, usize)| {
                (start + rest % extent * stride, rest / extent)
            };
            let (start, _) = runs.iter().fold((0, row), step);
            // Elements of no size have a span of one.
            values.extend((0..len).map(|k| span[(start + k * stride).min(span.len() - 1)]));
        }
        Ok(values)
    }

    pub(super) fn to_vec(&self) -> Result<Vec<T>> {
        match self
            .contiguous()
            .is_none()
            .then(|| self.snapshot_queue())
            .transpose()?
        {
            Some(Some(queue)) => self.copy_on(&queue)?.to_vec(),
            _ => self.pick(),
        }
    }

    pub(super) fn read(&self, out: &mut [T]) -> Result<()> {
        if let Some(slice) = self.contiguous() {
            return slice.read(out);
        }
        match (self.len(), out.len()) {
            (expected, found) if expected != found => {
                Err(Error::LengthMismatch { expected, found })
            }
            _ => match self.snapshot_queue()? {
                Some(queue) => self.copy_on(&queue)?.read(out),
                None => self.pick().map(|values| out.copy_from_slice(&values)),
            },
        }
    }

    /// As [`pick`](Self::pick), but leaves it to the caller to tell the user of a failure.
    fn download(&self) -> Outcome<Vec<T>> {
        match transfer::wait_for_writer(self.region)? {
            Some(cause) => Ok(Err(cause)),
            None => self.pick().map(Ok),
        }
    }

    pub(super) fn to_vec_async(&self) -> Result<Pending<Vec<T>>> {
        match self.snapshot_queue()?.map(|queue| self.copy_on(&queue)) {
            None | Some(Err(Error::OutOfMemory { .. })) => {}
            Some(snapshot) => {
                let snapshot = snapshot?;
                let device = snapshot.device().clone();
                (device.shared).run(Request::Nothing, |it| it.start_all(device.queue))?;
                let download = move || snapshot.__elements().download();
                return Ok(Pending::spawn(
                    &device,
                    Lane::Snapshots(device.queue),
                    download,
                ));
            }
        }
        let (frozen, bytes) = (self.region.storage.freeze()?, self.region.overwrite().bytes);
        let (shape, strides) = (self.shape().to_vec(), self.strides.clone());
        let writer =
            (self.device().shared).run(Request::Nothing, |it| Ok(it.writer(self.region)))?;
        Ok(Pending::spawn(
            self.device(),
            Lane::After(writer),
            move || {
                let region = BufferRegion::whole(&frozen)
                    .part::<u8>(bytes.start as usize..bytes.end as usize);
                Elements::<T>::new(region, &shape, &strides).download()
            },
        ))
    }
}
