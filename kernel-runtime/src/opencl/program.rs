//! Builds variants, from the disk cache where it can, and sets their arguments.

use std::ops::Range;
use std::sync::Arc;

use cl3::OpenClRuntime;
use lanefold_ir::Constant;
use lanefold_ir::target::{ArgumentPacking, Synchronization};
use lanefold_plan::{ModuleCode, Variant};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::kernel::Kernel;
use opencl3::program::Program;
use opencl3::types::{cl_kernel, cl_mem};

use super::{check, driver_error};
use crate::backend::{Compiler, CompilerOutput, DriverError};
use crate::cache::DiskCache;

/// What a device's compiler is told.
#[derive(Clone, Copy)]
pub(super) struct BuildOptions {
    /// For every program.
    pub always: &'static str,
    /// For OpenCL C that orders memory across work-groups.
    pub device_fences: &'static str,
}

impl BuildOptions {
    fn of(self, variant: &Variant, code: &ModuleCode) -> String {
        match code {
            ModuleCode::OpenClC(_) if Synchronization::of(&variant.function).orders_groups => {
                format!("{} {}", self.always, self.device_fences)
            }
            _ => self.always.to_owned(),
        }
    }
}

/// The compiler of one context.
pub(super) struct Programs {
    pub context: Arc<Context>,
    pub options: BuildOptions,
}

/// A built variant.
pub(super) struct Compiled {
    kernel: Kernel,
    /// The most items in one of its groups.
    pub group_items: u64,
    /// The build log lacks what the variant asks for.
    pub lacks_subgroups: bool,
    /// Where each argument lies in `values`, and its size in bytes.
    arguments: Vec<(Range<usize>, usize)>,
    /// The bits of all arguments, with a word for each scalar.
    values: Vec<u64>,
    /// Those that the driver has, if that is known.
    bound: Vec<u64>,
    /// Where the scalars that are not 64-bit words start.
    first_scalar: usize,
}

impl Compiler for Programs {
    fn compile(
        &self,
        variant: &Variant,
        code: &ModuleCode,
        _: [u32; 3],
        cache: &mut DiskCache,
    ) -> Result<CompilerOutput, DriverError> {
        let (context, options): (&Context, &str) = (&self.context, &self.options.of(variant, code));
        let module = match code {
            ModuleCode::Spirv(words) => bytemuck::cast_slice(words),
            ModuleCode::OpenClC(source) => source.as_bytes(),
            ModuleCode::Ir => unreachable!("an OpenCL profile has one of its dialects"),
        };
        let key = cache.key(module, options);
        let reload = |binary: Vec<u8>| {
            let program =
                Program::create_and_build_from_binary(context, &[&binary], options).ok()?;
            Kernel::create(&program, &variant.entry).ok()
        };
        let mut lacks_subgroups = false;
        let kernel = match cache.load(&key).and_then(reload) {
            Some(kernel) => kernel,
            None => {
                let program = build(context, code, options)?;
                let kernel =
                    Kernel::create(&program, &variant.entry).map_err(refusal("clCreateKernel"))?;
                lacks_subgroups = (variant.log_must_say)
                    .is_some_and(|words| !log(context, &program).contains(words));
                // A cached binary has no log, so only good ones are kept.
                if cache.is_on()
                    && !lacks_subgroups
                    && let Ok([binary]) = program.get_binaries().as_deref()
                {
                    cache.store(&key, binary);
                }
                kernel
            }
        };
        let group_items = match variant.trusts_group_limit {
            true => (kernel.get_work_group_size(context.default_device()))
                .map_err(driver_error("clGetKernelWorkGroupInfo"))?,
            false => usize::MAX,
        };
        Ok(Box::new(Compiled {
            lacks_subgroups,
            ..Compiled::new(kernel, group_items as u64, variant)
        }))
    }
}

impl Compiled {
    fn new(kernel: Kernel, group_items: u64, variant: &Variant) -> Self {
        let packing = ArgumentPacking::of(&variant.function, &variant.options);
        let mut arguments = Vec::new();
        let mut end = 0;
        for len in std::iter::repeat_n(1, packing.buffers).chain(packing.lengths()) {
            arguments.push((end..end + len, 8 * len));
            end += len;
        }
        let first_scalar = end;
        for ty in variant
            .params
            .iter()
            .filter(|&&ty| !ArgumentPacking::holds(ty))
        {
            arguments.push((end..end + 1, ty.bytes() as usize));
            end += 1;
        }
        Self {
            kernel,
            group_items,
            lacks_subgroups: false,
            arguments,
            values: vec![0; end],
            bound: Vec::with_capacity(end),
            first_scalar,
        }
    }

    pub fn kernel(&self) -> cl_kernel {
        self.kernel.get()
    }

    /// Sets each argument that has changed, given the buffers with their offsets, and the
    /// parameters.
    pub fn bind(
        &mut self,
        api: &OpenClRuntime,
        buffers: impl ExactSizeIterator<Item = (cl_mem, u64)>,
        params: impl Iterator<Item = Constant>,
    ) -> Result<(), DriverError> {
        let count = buffers.len();
        for (at, (buffer, offset)) in buffers.enumerate() {
            (self.values[at], self.values[count + at]) = (buffer as u64, offset);
        }
        let (mut word, mut scalar) = (2 * count, self.first_scalar);
        for Constant { ty, bits } in params {
            let next = if ArgumentPacking::holds(ty) {
                &mut word
            } else {
                &mut scalar
            };
            self.values[*next] = bits;
            *next += 1;
        }
        for (index, (pointer, bytes)) in self.arguments.iter().enumerate() {
            let value = &self.values[pointer.clone()];
            if self.bound.get(pointer.clone()) != Some(value) {
                let status = api.clSetKernelArg(
                    self.kernel.get(),
                    index as u32,
                    *bytes,
                    value.as_ptr().cast(),
                );
                check("clSetKernelArg", status).inspect_err(|_| self.bound.clear())?;
            }
        }
        self.bound.clone_from(&self.values);
        Ok(())
    }

    pub fn forget_arguments(&mut self) {
        self.bound.clear();
    }
}

fn refusal(call: &'static str) -> impl Fn(ClError) -> DriverError {
    move |error| DriverError::Compile(driver_error(call)(error).to_string())
}

fn log(context: &Context, program: &Program) -> String {
    (program.get_build_log(context.default_device())).unwrap_or_default()
}

fn build(context: &Context, code: &ModuleCode, options: &str) -> Result<Program, DriverError> {
    let mut program = match code {
        ModuleCode::Spirv(words) => Program::create_from_il(context, bytemuck::cast_slice(words))
            .map_err(refusal("clCreateProgramWithIL"))?,
        ModuleCode::Ir => unreachable!("an OpenCL profile has one of its dialects"),
        ModuleCode::OpenClC(source) => Program::create_from_source(context, source)
            .map_err(refusal("clCreateProgramWithSource"))?,
    };
    if let Err(error) = program.build(context.devices(), options) {
        let log = log(context, &program);
        let status = driver_error("clBuildProgram")(error);
        return Err(DriverError::Compile(format!("{status}\n{}", log.trim())));
    }
    Ok(program)
}
