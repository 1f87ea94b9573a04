//! Builds variants, from the disk cache where it can, and sets their arguments.

use std::sync::Arc;

use cl3::OpenClRuntime;
use lanefold_plan::{Code, Variant};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::Kernel;
use opencl3::program::Program;
use opencl3::types::cl_kernel;

use super::{check, fault};
use crate::backend::{Built, Compiler, Fault};
use crate::cache::DiskCache;

/// The compiler of one context.
pub(super) struct Programs {
    pub context: Arc<Context>,
    pub options: &'static str,
}

/// A built variant.
pub(super) struct Compiled {
    kernel: Kernel,
    /// The most items in one of its groups.
    pub group_items: u64,
    /// The bits that each argument was last set to.
    arguments: Vec<Option<u64>>,
}

impl Compiler for Programs {
    fn compile(
        &self,
        variant: &Variant,
        code: &Code,
        _: [u32; 3],
        cache: &mut DiskCache,
    ) -> Result<Built, Fault> {
        let (context, options): (&Context, &str) = (&self.context, self.options);
        let module: &[u8] = match code {
            Code::Spirv(words) => bytemuck::cast_slice(words),
            Code::OpenClC(source) => source.as_bytes(),
        };
        let key: Vec<u8> = cache.key(module, options);
        let reload = |binary: Vec<u8>| -> Option<Kernel> {
            let program: Program =
                Program::create_and_build_from_binary(context, &[&binary], options).ok()?;
            Kernel::create(&program, &variant.entry).ok()
        };
        let kernel: Kernel = match cache.load(&key).and_then(reload) {
            Some(kernel) => kernel,
            None => {
                let program: Program = build(context, code, options)?;
                let kernel: Kernel =
                    Kernel::create(&program, &variant.entry).map_err(refusal("clCreateKernel"))?;
                if cache.is_on()
                    && let Ok([binary]) = program.get_binaries().as_deref()
                {
                    cache.store(&key, binary);
                }
                kernel
            }
        };
        let group_items: usize = (kernel.get_work_group_size(context.default_device()))
            .map_err(fault("clGetKernelWorkGroupInfo"))?;
        Ok(Box::new(Compiled {
            kernel,
            group_items: group_items as u64,
            arguments: vec![None; 2 * variant.bindings.len() + variant.params.len()],
        }))
    }
}

impl Compiled {
    pub fn kernel(&self) -> cl_kernel {
        self.kernel.get()
    }

    /// Sets an argument to the low `bytes` of `bits`, unless it has that value already.
    pub fn set(
        &mut self,
        api: &OpenClRuntime,
        index: usize,
        bits: u64,
        bytes: usize,
    ) -> Result<(), Fault> {
        if self.arguments[index] != Some(bits) {
            let value: *const u64 = &raw const bits;
            let status: Option<i32> =
                api.clSetKernelArg(self.kernel.get(), index as u32, bytes, value.cast());
            check("clSetKernelArg", status)?;
            self.arguments[index] = Some(bits);
        }
        Ok(())
    }

    pub fn forget_arguments(&mut self) {
        self.arguments.fill(None);
    }
}

fn refusal(call: &'static str) -> impl Fn(ClError) -> Fault {
    move |error: ClError| Fault::Compile(fault(call)(error).to_string())
}

fn build(context: &Context, code: &Code, options: &str) -> Result<Program, Fault> {
    let mut program: Program = match code {
        Code::Spirv(words) => Program::create_from_il(context, bytemuck::cast_slice(words))
            .map_err(refusal("clCreateProgramWithIL"))?,
        Code::OpenClC(source) => Program::create_from_source(context, source)
            .map_err(refusal("clCreateProgramWithSource"))?,
    };
    if let Err(error) = program.build(context.devices(), options) {
        let log: String = (program.get_build_log(context.default_device())).unwrap_or_default();
        let status: Fault = fault("clBuildProgram")(error);
        return Err(Fault::Compile(format!("{status}\n{}", log.trim())));
    }
    Ok(program)
}
