//! The `cpu` device: kernels compiled by `lanefold-cpu`, run on the host's threads.

mod adapter;
mod block;
mod job;
mod launch;
mod stream;

use std::mem::MaybeUninit;
use std::sync::Arc;

use lanefold_cpu::Host;
use lanefold_ir::Binding;
use lanefold_plan::{BufferFacts, Dispatch, ModuleCode, Variant};

use crate::backend::{
    BackendDevice, Compiler, CompilerOutput, DeviceMemory, DevicePointer, DriverError, Fence,
    MemoryBlock, NextAccess, Program, Waiter,
};
use crate::cache::DiskCache;
use crate::slab::Slab;
pub(crate) use adapter::{adapter, listing};
use block::{Address, Block};
use job::Work;
use launch::{Launch, Words};
use stream::Stream;

/// The most bytes of a write that are copied aside, so that it need not wait for earlier work.
const MAX_QUEUED_WRITE: usize = 64 << 10;

struct CpuDevice {
    host: Host,
    stream: Arc<Stream>,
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
        let _ = self.wait();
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

    fn write(&mut self, to: DevicePointer, data: &[u8]) -> Result<(), DriverError> {
        let to = self.address(to);
        if data.len() <= MAX_QUEUED_WRITE && self.stream.last().is_some() {
            let data = data.into();
            // SAFETY: the bytes lie in a block, which lives while a command uses it.
            unsafe { self.stream.submit(Work::Write { to, data }) };
            return Ok(());
        }
        let (from, bytes) = (Address(data.as_ptr().cast_mut()), data.len() as u64);
        // SAFETY: likewise, and `data` is only read, before the wait ends.
        unsafe { self.stream.submit(Work::Copy { from, to, bytes }) };
        self.wait()
    }

    fn read(
        &mut self,
        from: DevicePointer,
        out: &mut [MaybeUninit<u8>],
    ) -> Result<(), DriverError> {
        let (from, bytes) = (self.address(from), out.len() as u64);
        let to = Address(out.as_mut_ptr().cast());
        // SAFETY: the bytes lie in a block, and `out` is written before the wait ends.
        unsafe { self.stream.submit(Work::Copy { from, to, bytes }) };
        self.wait()
    }

    fn fill(&mut self, to: DevicePointer, bytes: u64, word: [u8; 4]) -> Result<(), DriverError> {
        let to = self.address(to);
        // SAFETY: the bytes lie in a block, which lives while a command uses it.
        unsafe { self.stream.submit(Work::Fill { to, bytes, word }) };
        Ok(())
    }

    fn copy(
        &mut self,
        from: DevicePointer,
        to: DevicePointer,
        bytes: u64,
    ) -> Result<(), DriverError> {
        let (from, to) = (self.address(from), self.address(to));
        // SAFETY: the ranges are apart, and lie in blocks that live while a command uses them.
        unsafe { self.stream.submit(Work::Copy { from, to, bytes }) };
        Ok(())
    }

    fn wait(&mut self) -> Result<(), DriverError> {
        self.stream.wait(self.stream.last().unwrap_or(0))
    }

    fn fence(&mut self, next: NextAccess) -> Result<Option<Fence>, DriverError> {
        if let NextAccess::Write(_, ..=MAX_QUEUED_WRITE) = next {
            return Ok(None);
        }
        let fence = |value: u64| Fence {
            waiter: Arc::new(self.stream.clone()),
            value,
        };
        Ok(self.stream.last().map(fence))
    }

    fn start_clock(&mut self) -> Result<(), DriverError> {
        self.stream.start_span();
        Ok(())
    }

    fn stop_clock(&mut self) -> Result<(), DriverError> {
        self.stream.stop_span();
        Ok(())
    }

    fn take_spans(&mut self) -> Result<Vec<u64>, DriverError> {
        Ok(self.stream.take_spans())
    }
}

impl BackendDevice for CpuDevice {
    fn compiles_group_size(&self) -> bool {
        true
    }

    fn compiler(&self) -> Box<dyn Compiler> {
        Box::new(self.host.clone())
    }

    fn adopt(&mut self, built: CompilerOutput) -> Program {
        let program: Box<lanefold_cpu::Program> = built.downcast().expect("its compiler made it");
        Program {
            index: self.programs.insert(program.into()),
            group_items: u64::MAX,
            lacks_subgroups: false,
        }
    }

    fn release(&mut self, program: Program) {
        self.programs.remove(program);
    }

    unsafe fn dispatch(
        &mut self,
        program: Program,
        dispatch: &Dispatch,
        pointers: &[DevicePointer],
        scalars: &[u64],
        buffers: &[BufferFacts],
        _: bool,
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
        unsafe { self.stream.submit(launch) };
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
