//! Runs CUDA kernels in this process, through the driver's API, so that a peer is only its kernel.

use std::ffi::{CString, c_int, c_void};
use std::ptr::null_mut;
use std::time::Instant;

use anyhow::{Result, ensure};
use bytemuck::Pod;
use libloading::Library;

use super::process;

type Handle = *mut c_void;

/// Calls the driver's function `$name`, and fails unless it gives `CUDA_SUCCESS`.
macro_rules! call {
    ($cuda:expr, $name:ident($($argument:expr => $ty:ty),*)) => {{
        let (library, name): (&Library, &str) = (&$cuda.library, stringify!($name));
        // SAFETY: each use spells the function's signature in `cuda.h`.
        let function = unsafe { library.get::<unsafe extern "C" fn($($ty),*) -> c_int>(name.as_bytes()) }?;
        // SAFETY: each use passes live handles, and pointers to as many bytes as it says.
        let status = unsafe { function($($argument),*) };
        ensure!(status == 0, "{name} failed with CUDA error {status}");
    }};
}

/// The first NVIDIA GPU, with its context current on this thread.
pub struct Cuda {
    library: Library,
}

/// Compiled kernels.
#[derive(Clone, Copy)]
pub struct Module(Handle);

/// Device memory.
pub struct Memory<'a> {
    cuda: &'a Cuda,
    pub address: u64,
    bytes: usize,
}

/// One way to launch a kernel. Each argument is in the low bytes of its word.
pub struct Launch {
    pub kernel: Handle,
    pub grid: [u32; 2],
    pub block: [u32; 2],
    pub arguments: Vec<u64>,
}

impl Cuda {
    pub fn open() -> Result<Self> {
        // SAFETY: NVIDIA's library may be loaded at any time.
        let library = unsafe { Library::new("libcuda.so.1") }?;
        let (cuda, mut context) = (Self { library }, null_mut());
        call!(cuda, cuInit(0 => u32));
        call!(cuda, cuDevicePrimaryCtxRetain(&raw mut context => *mut Handle, 0 => c_int));
        call!(cuda, cuCtxSetCurrent(context => Handle));
        Ok(cuda)
    }

    /// Compiles `source` with nvcc's defaults and `flags`. `None` without nvcc.
    pub fn build(&self, name: &str, source: &str, flags: &[&str]) -> Result<Option<Module>> {
        let flags = [&["-cubin", "-arch=native"], flags].concat();
        let Some(path) = process::build(name, source, "nvcc", &flags)? else {
            return Ok(None);
        };
        let (image, mut module) = (std::fs::read(path)?, null_mut());
        call!(self, cuModuleLoadData(&raw mut module => *mut Handle, image.as_ptr() => *const u8));
        Ok(Some(Module(module)))
    }

    pub fn kernel(&self, module: Module, name: &str) -> Result<Handle> {
        let (name, mut kernel) = (CString::new(name)?, null_mut());
        call!(self, cuModuleGetFunction(
            &raw mut kernel => *mut Handle,
            module.0 => Handle,
            name.as_ptr().cast() => *const u8
        ));
        Ok(kernel)
    }

    /// The most threads in a block of `kernel`, which its registers may limit.
    pub fn largest_block(&self, kernel: Handle) -> Result<u32> {
        let mut threads: u32 = 0;
        call!(self, cuFuncGetAttribute(&raw mut threads => *mut u32, 0 => c_int, kernel => Handle));
        Ok(threads)
    }

    pub fn zeros(&self, bytes: usize) -> Result<Memory<'_>> {
        let mut address: u64 = 0;
        call!(self, cuMemAlloc_v2(&raw mut address => *mut u64, bytes => usize));
        call!(self, cuMemsetD8_v2(address => u64, 0 => u8, bytes => usize));
        Ok(Memory {
            cuda: self,
            address,
            bytes,
        })
    }

    pub fn upload<T: Copy>(&self, data: &[T]) -> Result<Memory<'_>> {
        let memory = self.zeros(size_of_val(data))?;
        call!(self, cuMemcpyHtoD_v2(
            memory.address => u64,
            data.as_ptr() => *const T,
            memory.bytes => usize
        ));
        Ok(memory)
    }

    /// Seconds for each of `runs` queued launches.
    pub fn time(&self, launch: &Launch, runs: u32) -> Result<f64> {
        let arguments: Vec<&u64> = launch.arguments.iter().collect();
        let (grid, block, start) = (launch.grid, launch.block, Instant::now());
        for _ in 0..runs {
            call!(self, cuLaunchKernel(
                launch.kernel => Handle,
                grid[0] => u32, grid[1] => u32, 1 => u32,
                block[0] => u32, block[1] => u32, 1 => u32,
                0 => u32,
                null_mut() => Handle,
                arguments.as_ptr() => *const &u64,
                null_mut() => Handle
            ));
        }
        call!(self, cuCtxSynchronize());
        Ok(start.elapsed().as_secs_f64() / f64::from(runs))
    }
}

impl Memory<'_> {
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        let mut data = vec![T::zeroed(); self.bytes / size_of::<T>()];
        let (start, bytes) = (data.as_mut_ptr(), size_of_val(&data[..]));
        call!(self.cuda, cuMemcpyDtoH_v2(start => *mut T, self.address => u64, bytes => usize));
        Ok(data)
    }

    fn free(&self) -> Result<()> {
        call!(self.cuda, cuMemFree_v2(self.address => u64));
        Ok(())
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        // The next call reports whatever made it fail.
        let _ = self.free();
    }
}
