//! The memory in which kernels report failures and print lines, and the host's reading of it.

use std::sync::Arc;

use lanefold_ir::report::{self, FAILURE_BYTES, Failure, PRINT_BYTES};
use lanefold_ir::{Attributes, Function, SiteId};
use lanefold_lang::Source;
use lanefold_plan::{NdRange, Plan, Shape};
use rustc_hash::FxHashMap;

use super::output::{Line, Output};
use crate::KernelFailure;
use crate::backend::{
    DeviceMemory, DevicePointer, DriverError, MAX_PENDING, MemoryBlock, NextAccess,
};

/// One record for each command that can be pending.
const RECORDS_BYTES: usize = MAX_PENDING * FAILURE_BYTES;

/// A launch that can fail, with what is needed to turn its failure record into a message.
pub(super) struct FallibleLaunch {
    pub name: &'static str,
    pub kernel: Arc<Function>,
    /// The range whose items it reports.
    pub range: NdRange,
    pub plan: Plan,
}

#[derive(Default)]
pub(super) struct Reports {
    /// The failure records, one for each launch that can fail. Those not in use are zero.
    records: Option<MemoryBlock>,
    /// The launch of each record in use.
    launches: Vec<FallibleLaunch>,
    print_buffer: Option<MemoryBlock>,
    /// The kernel whose lines the print buffer may hold.
    pub printer: Option<(Source, Arc<Function>)>,
    /// Scratch space for reading the records or the print buffer.
    bytes: Vec<u8>,
}

/// The start of a zeroed block, which is made when it is first needed.
fn zeroed(
    slot: &mut Option<MemoryBlock>,
    bytes: usize,
    memory: &mut dyn DeviceMemory,
) -> Result<DevicePointer, DriverError> {
    if let Some(block) = *slot {
        return Ok(DevicePointer::start(block));
    }
    let block = memory.allocate(bytes as u64)?;
    (memory.fill(DevicePointer::start(block), bytes as u64, [0; 4]))
        .inspect_err(|_| memory.free(block))?;
    Ok(DevicePointer::start(*slot.insert(block)))
}

impl Reports {
    /// Gives a launch a zeroed record, and returns its number and address.
    pub fn assign_record(
        &mut self,
        memory: &mut dyn DeviceMemory,
        launch: FallibleLaunch,
    ) -> Result<(usize, DevicePointer), DriverError> {
        let first = zeroed(&mut self.records, RECORDS_BYTES, memory)?;
        let number = self.launches.len();
        assert!(
            number < MAX_PENDING,
            "the queue waits before records run out"
        );
        self.launches.reserve_exact(MAX_PENDING - number);
        self.launches.push(launch);
        Ok((number, first.plus((number * FAILURE_BYTES) as u64)))
    }

    pub fn print_buffer(
        &mut self,
        memory: &mut dyn DeviceMemory,
    ) -> Result<DevicePointer, DriverError> {
        zeroed(&mut self.print_buffer, PRINT_BYTES, memory)
    }

    /// The first thing that collecting the reports will ask of the device.
    pub fn first_step(&self) -> NextAccess {
        match (self.records, self.launches.len() * FAILURE_BYTES) {
            (Some(block), len @ 1..) => NextAccess::Read(DevicePointer::start(block), len),
            _ => NextAccess::Wait,
        }
    }

    fn read(
        &mut self,
        memory: &mut dyn DeviceMemory,
        block: MemoryBlock,
        len: usize,
    ) -> Result<(), DriverError> {
        self.bytes.clear();
        self.bytes.reserve(len.max(RECORDS_BYTES));
        let room = &mut self.bytes.spare_capacity_mut()[..len];
        memory.read(DevicePointer::start(block), room)?;
        // SAFETY: a read that succeeds has initialised them.
        unsafe { self.bytes.set_len(len) };
        Ok(())
    }

    /// Waits for the launches that can fail, frees their records, and returns the failures by
    /// record.
    pub fn failures(
        &mut self,
        memory: &mut dyn DeviceMemory,
    ) -> Result<FxHashMap<usize, KernelFailure>, DriverError> {
        let mut failures = FxHashMap::default();
        let len = self.launches.len() * FAILURE_BYTES;
        let Some(block) = self.records.filter(|_| len > 0) else {
            return Ok(failures);
        };
        self.read(memory, block, len)?;
        let records = self.bytes.chunks(FAILURE_BYTES);
        for (number, (launch, record)) in self.launches.drain(..).zip(records).enumerate() {
            if let Some(failure) = report::decode_failure(record) {
                failures.insert(number, launch.describe(&failure));
            }
        }
        if !failures.is_empty() {
            memory.fill(DevicePointer::start(block), len as u64, [0; 4])?;
        }
        Ok(failures)
    }

    /// Waits for the launches that print, and moves their lines to `output`.
    pub fn prints(
        &mut self,
        memory: &mut dyn DeviceMemory,
        output: &mut Output,
    ) -> Result<(), DriverError> {
        let (Some((_, kernel)), Some(block)) = (self.printer.take(), self.print_buffer) else {
            return Ok(());
        };
        self.read(memory, block, PRINT_BYTES)?;
        let prints = report::decode_prints(&self.bytes);
        let line = |(site, args): &(SiteId, Vec<u64>)| {
            Some(Line::new(kernel.sites.get(site.index())?, args))
        };
        output.add(prints.lines.iter().filter_map(line), prints.dropped.into());
        memory.fill(DevicePointer::start(block), PRINT_BYTES as u64, [0; 4])
    }
}

impl FallibleLaunch {
    fn describe(&self, failure: &Failure) -> KernelFailure {
        let mut dispatches = self.plan.dispatches().iter();
        let site = dispatches.find_map(|it| it.variant.function.sites.get(failure.site.index()));
        let (location, message) = match site {
            Some(site) => (site.location, site.render(&failure.args)),
            None => (
                self.kernel.location,
                "its failure record is damaged".to_owned(),
            ),
        };
        let inner = site.and_then(|site| failure.args.get(site.item?));
        let item = self.global_id(*inner.unwrap_or(&failure.item));
        KernelFailure::new(self.name, location, &item, message)
    }

    fn global_id(&self, mut linear: u64) -> Vec<u64> {
        let attributes = Attributes {
            order: self.kernel.attributes.order,
            ..Attributes::default()
        };
        let Ok(shape) = Shape::new(&self.range, &attributes) else {
            return vec![linear];
        };
        let mut id = shape.start.to_vec();
        for axis in self.kernel.attributes.order.fastest_first(shape.rank()) {
            id[axis] += linear % shape.extents[axis];
            linear /= shape.extents[axis];
        }
        id
    }
}
