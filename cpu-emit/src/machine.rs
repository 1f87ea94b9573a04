//! The host's processor, and executable memory.

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{self, AbiParam, Signature, types};
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context};
use memmap2::{Mmap, MmapMut};

use crate::{CacheLine, Error};

/// The compiler for this machine's processor.
#[derive(Clone)]
pub struct Host {
    isa: OwnedTargetIsa,
}

/// What one call of the code runs: so many `groups` from `first`, with x fastest. There is at least one.
#[repr(C)]
pub(crate) struct Entry {
    pub words: *const u64,
    /// The distance between the frames of two gangs, which is known only once the code is written.
    pub frame_bytes: u64,
    pub groups: u64,
    pub first: [u32; 3],
    pub grid: [u32; 3],
    /// 1 if the buffers of reductions need no atomic instructions.
    pub is_exclusive: u32,
}

/// A function in executable memory.
pub(crate) struct Code {
    map: Mmap,
    pub stack_bytes: usize,
}

impl Host {
    /// It is an error unless the processor is an x86-64 with SSE4.2, or an AArch64.
    pub fn new() -> Result<Self, Error> {
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", "none"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            ("enable_verifier", "false"),
        ] {
            flags.set(name, value).expect("Cranelift has the setting");
        }
        let builder = cranelift_native::builder().map_err(|why| Error::Unsupported(why.into()))?;
        let isa = (builder.finish(settings::Flags::new(flags)))
            .map_err(|why| Error::Unsupported(why.to_string()))?;
        let host = Self { isa };
        if !(host.is_x86() && host.has("has_sse42") || cfg!(target_arch = "aarch64")) {
            let why = "the processor is neither an x86-64 with SSE4.2 nor an AArch64";
            return Err(Error::Unsupported(why.into()));
        }
        Ok(host)
    }

    /// Whether it has a multiply-add that rounds once.
    pub fn has_fma(&self) -> bool {
        !self.is_x86() || self.has("has_fma") && self.has("has_avx")
    }

    /// The version of Cranelift.
    pub fn version(&self) -> &'static str {
        cranelift_codegen::VERSION
    }

    pub(crate) fn is_x86(&self) -> bool {
        self.isa.name() == "x64"
    }

    fn has(&self, extension: &str) -> bool {
        let flags = self.isa.isa_flags();
        (flags.iter()).any(|flag| flag.name == extension && flag.as_bool() == Some(true))
    }

    /// That of [`Code::call`].
    pub(crate) fn signature(&self) -> Signature {
        let mut signature = Signature::new(self.isa.default_call_conv());
        signature.params = vec![AbiParam::new(types::I64); 2];
        signature
    }

    pub(crate) fn load(&self, clif: ir::Function) -> Result<Code, Error> {
        let compiled = assemble(&*self.isa, clif, false)?;
        let bytes = compiled.code_buffer();
        let memory = |error: std::io::Error| Error::Memory(error.to_string());
        let mut map = MmapMut::map_anon(bytes.len()).map_err(memory)?;
        map.copy_from_slice(bytes);
        let layout = compiled.buffer.frame_layout();
        Ok(Code {
            // The system makes the instruction cache see a page that becomes executable.
            map: map.make_exec().map_err(memory)?,
            stack_bytes: layout.map_or(0, |it| it.frame_to_fp_offset as usize),
        })
    }

    pub(crate) fn disassemble(&self, clif: ir::Function) -> Result<String, Error> {
        Ok(assemble(&*self.isa, clif, true)?.vcode.unwrap_or_default())
    }
}

fn assemble(isa: &dyn TargetIsa, clif: ir::Function, lists: bool) -> Result<CompiledCode, Error> {
    let mut context = Context::for_function(clif);
    context.set_disasm(lists);
    #[cfg(all(feature = "testing", debug_assertions))]
    (context.verify(isa)).map_err(|errors| Error::Cranelift(errors.to_string()))?;
    (context.compile(isa, &mut ControlPlane::default()))
        .map_err(|error| Error::Cranelift(error.inner.to_string()))?;
    let compiled = context.take_compiled_code().expect("it has been compiled");
    match compiled.buffer.relocs() {
        [] => Ok(compiled),
        [call, ..] => Err(Error::Cranelift(format!(
            "the code calls {:?}",
            call.target
        ))),
    }
}

impl Code {
    /// # Safety
    /// The arguments are what the code was written for.
    pub unsafe fn call(&self, entry: &Entry, scratch: *mut CacheLine) {
        type Function = unsafe extern "C" fn(*const Entry, *mut CacheLine);
        // SAFETY: the memory starts with a function that has `Host::signature`.
        unsafe { std::mem::transmute::<*const u8, Function>(self.map.as_ptr())(entry, scratch) }
    }
}
