//! The `cpu` device: kernels compiled by `lanefold-cpu`, run on the host's threads.

mod adapter;
mod block;
mod job;
mod launch;
mod stream;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use lanefold_cpu::Host;
use lanefold_ir::Binding;
use lanefold_plan::{ModuleCode, Variant};
use rayon_core::ThreadPool;

use crate::backend::{
    BackendDevice, Batch, BoundDispatch, Compiler, CompilerOutput, DeviceMemory, DevicePointer,
    DriverError, HostAccess, MemoryBlock, Placement, Program, QueueId, Timeline, Waiting,
};
use crate::cache::DiskCache;
use crate::slab::Slab;
pub(crate) use adapter::{adapter, listing};
use block::{Address, Block};
use job::Work;
use launch::{Launch, Words};
use stream::Stream;

struct CpuDevice {
    host: Host,
    /// Its own pool, unless it uses rayon's.
    pool: Option<Arc<ThreadPool>>,
    streams: Vec<Arc<Stream>>,
    blocks: Slab<Block>,
    programs: Slab<Arc<lanefold_cpu::Program>>,
}

impl CpuDevice {
    fn address(&self, pointer: DevicePointer) -> Address {
        self.blocks[pointer.block].at(pointer.offset)
    }
}

/// The blocks must outlive the commands.
impl Drop for CpuDevice {
    fn drop(&mut self) {
        for stream in &self.streams {
            let _ = stream.wait(u64::MAX, Waiting::Foreground);
        }
    }
}

impl DeviceMemory for CpuDevice {
    fn allocate(&mut self, bytes: u64) -> Result<MemoryBlock, DriverError> {
        let exhausted = || DriverError::NoMemory("the host has no memory left".to_owned());
        let block = Block::new(bytes).ok_or_else(exhausted)?;
        Ok(MemoryBlock(self.blocks.insert(block)))
    }

    fn free(&mut self, block: MemoryBlock) {
        self.blocks.remove(block);
    }

    fn host_access(&mut self, block: MemoryBlock) -> HostAccess {
        HostAccess::Mapped(self.blocks[block].at(0).0.expose_provenance())
    }

    fn add_queue(&mut self) -> Result<Arc<dyn Timeline>, DriverError> {
        let stream = self.streams.push_mut(Stream::new(self.pool.clone()));
        Ok(Arc::new(stream.clone()))
    }

    fn submits_slowly(&self) -> bool {
        false
    }

    fn submit(&mut self, queue: QueueId) -> Result<(), DriverError> {
        self.streams[queue.0].submitted.fetch_add(1, Relaxed);
        Ok(())
    }

    fn follow(&mut self, queue: QueueId, other: Batch) -> Result<(), DriverError> {
        let follow = Work::Follow(self.streams[other.queue.0].clone(), other.number);
        // SAFETY: it uses no memory.
        unsafe { self.streams[queue.0].push(follow) };
        Ok(())
    }

    fn write(&mut self, at: Placement, to: DevicePointer, data: &[u8]) -> Result<(), DriverError> {
        let (to, data) = (self.address(to), data.into());
        // SAFETY: the bytes lie in a block, which lives while a command uses it.
        unsafe { self.streams[at.queue.0].push(Work::Write { to, data }) };
        Ok(())
    }

    fn fill(
        &mut self,
        at: Placement,
        to: DevicePointer,
        bytes: u64,
        word: [u8; 4],
    ) -> Result<(), DriverError> {
        let to = self.address(to);
        // SAFETY: the bytes lie in a block, which lives while a command uses it.
        unsafe { self.streams[at.queue.0].push(Work::Fill { to, bytes, word }) };
        Ok(())
    }

    fn copy(
        &mut self,
        at: Placement,
        from: DevicePointer,
        to: DevicePointer,
        bytes: u64,
    ) -> Result<(), DriverError> {
        let (from, to) = (self.address(from), self.address(to));
        // SAFETY: the ranges are apart, and lie in blocks that live while a command uses them.
        unsafe { self.streams[at.queue.0].push(Work::Copy { from, to, bytes }) };
        Ok(())
    }

    fn start_clock(&mut self, queue: QueueId) -> Result<(), DriverError> {
        self.streams[queue.0].start_span();
        Ok(())
    }

    fn stop_clock(&mut self, queue: QueueId) -> Result<(), DriverError> {
        self.streams[queue.0].stop_span();
        Ok(())
    }

    fn take_spans(&mut self, queue: QueueId) -> Result<Vec<u64>, DriverError> {
        Ok(self.streams[queue.0].take_spans())
    }
}

impl BackendDevice for CpuDevice {
    fn memory(&mut self) -> &mut dyn DeviceMemory {
        self
    }

    fn compiles_group_size(&self) -> bool {
        true
    }

    fn compiler(&self) -> Box<dyn Compiler> {
        Box::new(self.host.clone())
    }

    fn adopt(&mut self, built: CompilerOutput) -> Program {
        let program: Box<lanefold_cpu::Program> = built.downcast().expect("its compiler made it");
        Program::new(self.programs.insert(program.into()))
    }

    fn release(&mut self, program: Program) {
        self.programs.remove(program);
    }

    unsafe fn dispatch(
        &mut self,
        at: Placement,
        BoundDispatch {
            program,
            dispatch,
            pointers,
            scalars,
            buffers,
        }: BoundDispatch<'_>,
    ) -> Result<(), DriverError> {
        let mut words = Words::new();
        for (&pointer, binding) in pointers.iter().zip(&dispatch.variant.bindings) {
            words.push(self.address(pointer).0.expose_provenance() as u64);
            words.push(match *binding {
                Binding::Argument(index) => buffers[index].bytes,
                Binding::Table(number) => {
                    let table = &dispatch.variant.function.tables[number];
                    table.data.len() as u64 * u64::from(table.element.bytes())
                }
                Binding::Failure | Binding::Print => 0,
            });
        }
        words.extend(dispatch.params(scalars).map(|it| it.bits));
        let program = self.programs[program].clone();
        let launch = Work::Launch(Launch::new(program, words, dispatch.grid, dispatch.group));
        // SAFETY: the caller says that it stays inside the blocks, which live while it uses them.
        unsafe { self.streams[at.queue.0].push(launch) };
        Ok(())
    }
}

/// Compiling is quicker than a cache on disk would be.
impl Compiler for Host {
    fn compile(
        &self,
        variant: &Variant,
        code: &ModuleCode,
        group: [u32; 3],
        _: &mut DiskCache,
    ) -> Result<CompilerOutput, DriverError> {
        let ModuleCode::Ir = code else {
            return Err(DriverError::Compile(
                "the code is not lanefold's IR".to_owned(),
            ));
        };
        match self.compile(&variant.function, &variant.options, group) {
            Ok(program) => Ok(Box::new(program)),
            Err(error) => Err(DriverError::Compile(error.to_string())),
        }
    }
}
