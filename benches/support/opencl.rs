//! Runs hand-written OpenCL C on the same device as lanefold, through the raw API.
//!
//! Nothing checks a peer's accesses: its caller passes buffers that are large enough.

use std::{marker::PhantomData, ptr, time::Instant};

use anyhow::{Context as _, Result, anyhow, ensure};
use bytemuck::Pod;
use lanefold::{Backend, DeviceInfo};
use opencl3::{
    command_queue::CommandQueue,
    context::Context,
    device::{CL_DEVICE_TYPE_ALL, Device},
    kernel::Kernel,
    memory::{self, CL_MEM_READ_WRITE, ClMem},
    platform::{Platform, get_platforms},
    program::Program,
    types::{CL_BLOCKING, cl_device_id},
};

/// A context and a queue of the peer's own.
pub struct OpenCl {
    device: Device,
    context: Context,
    queue: CommandQueue,
}

/// Device memory of the peer.
pub struct Buffer<T> {
    memory: memory::Buffer<T>,
    len: usize,
}

/// An argument of a peer's kernel.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    bytes: [u8; 8],
    size: usize,
    buffer: PhantomData<&'a ()>,
}

impl Argument<'_> {
    pub fn value(value: impl Pod) -> Self {
        let source = bytemuck::bytes_of(&value);
        let mut bytes = [0; 8];
        bytes[..source.len()].copy_from_slice(source);
        Self {
            bytes,
            size: source.len(),
            buffer: PhantomData,
        }
    }
}

impl<T> Buffer<T> {
    pub fn argument(&self) -> Argument<'_> {
        Argument::value(self.memory.get() as usize)
    }
}

/// A kernel with its arguments set, and its sizes, fastest dimension first.
pub struct Launch<'a> {
    kernel: Kernel,
    global: Vec<usize>,
    /// Empty to let the driver choose.
    local: Vec<usize>,
    buffers: PhantomData<&'a ()>,
}

impl OpenCl {
    /// The peer for an OpenCL `device`. That of `cpu` is PoCL, and any other has none.
    pub fn beside(device: &lanefold::Device) -> Result<Option<Self>> {
        let info: DeviceInfo = match device.info().backend {
            Backend::OpenCl => device.info().clone(),
            Backend::Cpu if let Some(pocl) = super::pocl() => pocl.info().clone(),
            _ => return Ok(None),
        };
        let device = get_platforms()?
            .iter()
            .flat_map(|platform| platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default())
            .map(Device::new)
            .find(|device| {
                device
                    .name()
                    .is_ok_and(|name| name.trim() == info.name.trim())
            })
            .with_context(|| format!("no OpenCL device is called {}", info.name))?;
        let context = Context::from_device(&device)?;
        let queue = CommandQueue::create_default(&context, 0)?;
        Ok(Some(Self {
            device,
            context,
            queue,
        }))
    }

    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        Program::create_and_build_from_source(&self.context, source, options)
            .map_err(|log| anyhow!(log))
    }

    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        // SAFETY: no host pointer is given.
        let memory = unsafe {
            memory::Buffer::create(
                &self.context,
                CL_MEM_READ_WRITE,
                values.len(),
                ptr::null_mut(),
            )
        }?;
        let buffer = Buffer {
            memory,
            len: values.len(),
        };
        self.write(&buffer, values)?;
        Ok(buffer)
    }

    pub fn write<T: Pod>(&self, buffer: &Buffer<T>, values: &[T]) -> Result<()> {
        // SAFETY: the write blocks, so `values` outlives it, and the driver checks its size.
        let event = unsafe {
            let (size, source) = (size_of_val(values), values.as_ptr());
            cl3::command_queue::enqueue_write_buffer(
                self.queue.get(),
                buffer.memory.get(),
                CL_BLOCKING,
                0,
                size,
                source.cast(),
                0,
                ptr::null(),
            )
        }
        .map_err(opencl3::error_codes::ClError)?;
        drop(opencl3::event::Event::new(event));
        Ok(())
    }

    pub fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); buffer.len];
        // SAFETY: the read blocks, and `values` is as long as the buffer.
        unsafe {
            self.queue
                .enqueue_read_buffer(&buffer.memory, CL_BLOCKING, 0, &mut values, &[])
        }?;
        Ok(values)
    }

    /// Whether the device can run groups of `local` over `global`.
    fn fits(&self, global: &[usize], local: &[usize]) -> Result<bool> {
        let limits = self.device.max_work_item_sizes()?;
        Ok(
            local.iter().product::<usize>() <= self.device.max_work_group_size()?
                && (0..local.len())
                    .all(|k| global[k].is_multiple_of(local[k]) && local[k] <= limits[k]),
        )
    }

    /// Prepares the kernel `name`. An empty `local` lets the driver choose the group.
    pub fn prepare<'a>(
        &self,
        program: &Program,
        name: &str,
        arguments: &[Argument<'a>],
        global: &[usize],
        local: &[usize],
    ) -> Result<Launch<'a>> {
        let kernel = Kernel::create(program, name)?;
        for (index, Argument { bytes, size, .. }) in (0..).zip(arguments) {
            // SAFETY: `bytes` holds `size` bytes, and a buffer among them outlives the launch.
            unsafe {
                cl3::kernel::set_kernel_arg(kernel.get(), index, *size, bytes.as_ptr().cast())
            }
            .map_err(opencl3::error_codes::ClError)?;
        }
        Ok(Launch {
            kernel,
            global: global.to_vec(),
            local: local.to_vec(),
            buffers: PhantomData,
        })
    }

    /// Prepares `name` with each of the global and local `sizes` that the device can run.
    pub fn variants<'a>(
        &self,
        program: &Program,
        name: &str,
        arguments: &[Argument<'a>],
        sizes: &[(Vec<usize>, Vec<usize>)],
    ) -> Result<Vec<Launch<'a>>> {
        let mut variants = Vec::new();
        for (global, local) in sizes {
            if self.fits(global, local)? {
                variants.push(self.prepare(program, name, arguments, global, local)?);
            }
        }
        Ok(variants)
    }

    /// Seconds for each of `runs` queued launches: the bare call, with no event and no argument set.
    pub fn time(&self, launch: &Launch, runs: u32) -> Result<f64> {
        let library = cl3::load_library()
            .as_ref()
            .ok()
            .context("no OpenCL loader")?;
        let Launch {
            kernel,
            global,
            local,
            ..
        } = launch;
        let local = if local.is_empty() {
            ptr::null()
        } else {
            local.as_ptr()
        };
        let start = Instant::now();
        for _ in 0..runs {
            let status = library.clEnqueueNDRangeKernel(
                self.queue.get(),
                kernel.get(),
                global.len() as u32,
                ptr::null(),
                global.as_ptr(),
                local,
                0,
                ptr::null(),
                ptr::null_mut(),
            );
            ensure!(status == Some(0), "clEnqueueNDRangeKernel gave {status:?}");
        }
        self.queue.finish()?;
        Ok(start.elapsed().as_secs_f64() / f64::from(runs))
    }

    /// The fastest of `variants`.
    pub fn fastest<'a>(&self, variants: Vec<Launch<'a>>) -> Result<Launch<'a>> {
        super::fastest(variants, |launch, runs| self.time(launch, runs))
    }

    /// What `launch` alone writes to `out`.
    pub fn result<T: Pod>(&self, launch: &Launch, out: &Buffer<T>) -> Result<Vec<T>> {
        self.write(out, &vec![T::zeroed(); out.len])?;
        self.time(launch, 1)?;
        self.read(out)
    }
}
