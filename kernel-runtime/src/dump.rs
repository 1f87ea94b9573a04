//! The files that `LANEFOLD_DUMP` asks for, which `cargo lanefold inspect` reads.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::{fs, io};

use lanefold_ir::target::{Dialect, EmitOptions, Feature, Features};
use lanefold_plan::{ModuleCode, NdRange, Profile, Subgroups, Variant};

use crate::cache::hash;
use crate::call::Call;
use crate::context::{CompileJob, Kernel};
use crate::{DeviceInfo, Result, setting};

/// A launch that is about to be compiled.
pub(crate) struct VariantDump<'a> {
    pub device: &'a DeviceInfo,
    pub profile: &'a Profile,
    pub range: &'a NdRange,
    pub call: &'a Call<'a>,
    pub job: &'a CompileJob,
}

impl VariantDump<'_> {
    /// Writes `<kernel>-<hash>.{ir,spv,spvasm,cl,s,plan}`, if `LANEFOLD_DUMP` is set.
    pub fn dump(&self) {
        static COMPLAINT: Once = Once::new();
        let Some(folder) = setting("LANEFOLD_DUMP").map(PathBuf::from) else {
            return;
        };
        if let Err(error) = self.write(&folder) {
            COMPLAINT.call_once(|| complain("LANEFOLD_DUMP", &folder, &error));
        }
    }

    fn write(&self, folder: &Path) -> io::Result<()> {
        let Self { device, range, .. } = self;
        let (kernel, plan) = (self.call.source.name(), &self.job.plan);
        let variant = &self.job.dispatch().variant;
        let spirv = |words: &[u32]| {
            let text = lanefold_spirv::disassemble(words).into_bytes();
            [
                ("spv", bytemuck::cast_slice(words).to_vec()),
                ("spvasm", text),
            ]
        };
        let mut files = vec![("ir", variant.function.to_string().into_bytes())];
        let given = match &variant.code {
            ModuleCode::Spirv(words) => {
                let source = (self.as_opencl_c())
                    .unwrap_or_else(|error| format!("// No OpenCL C: {error}\n"));
                files.push(("cl", source.into_bytes()));
                files.extend(spirv(words));
                "SPIR-V"
            }
            ModuleCode::OpenClC(source) => {
                files.push(("cl", source.clone().into_bytes()));
                files.extend(as_spirv(variant).iter().flat_map(|words| spirv(words)));
                "OpenCL C"
            }
            ModuleCode::Ir => {
                #[cfg(feature = "cpu")]
                files.push(("s", crate::cpu::listing(self.job.dispatch()).into_bytes()));
                "machine code"
            }
        };
        let plain = |c: char| if c.is_alphanumeric() { c } else { '_' };
        let name: String = kernel.chars().map(plain).take(60).collect();
        let contents = files.iter().map(|file| &file.1[..]);
        let id = hash(&Vec::from_iter(contents.chain([device.selector.as_bytes()])).concat());
        let write = |extension: &str, bytes: &[u8]| {
            fs::write(folder.join(format!("{name}-{id:016x}.{extension}")), bytes)
        };
        fs::create_dir_all(folder)?;
        for (extension, bytes) in &files {
            write(extension, bytes)?;
        }
        let heading = format!("kernel: {kernel}\ndevice: {device}\nrange: {range:?}");
        write(
            "plan",
            format!("{heading}\ncode: {given}\n{plan}\n").as_bytes(),
        )
    }

    /// The launch, planned again as if the driver took only OpenCL C, which has no subgroups.
    fn as_opencl_c(&self) -> Result<String> {
        use Feature as F;
        let keep = |set: Features, it: Feature| set.with(it, self.profile.features.has(it));
        let kept = [
            F::Float64,
            F::GlobalAtomic64,
            F::SharedAtomic64,
            F::DeviceFences,
        ];
        let profile = Arc::new(Profile {
            dialect: Dialect::OpenClC,
            features: kept.into_iter().fold(Features::NONE, keep),
            subgroups: Subgroups::default(),
            ..self.profile.clone()
        });
        let mut kernel = Kernel::lower(self.call.source)?;
        let plan = kernel.plan(
            &profile,
            self.device,
            self.range,
            self.call,
            &self.call.facts(),
        )?;
        let all = plan.dispatches();
        let counterpart = all.get(self.job.index).or(all.last());
        Ok(match counterpart.map(|it| &it.variant.code) {
            Some(ModuleCode::OpenClC(source)) => source.clone(),
            _ => unreachable!("a range that has items has a dispatch, in its profile's dialect"),
        })
    }
}

/// The code that was written as OpenCL C. There is none if it passes a limit of SPIR-V.
fn as_spirv(variant: &Variant) -> Option<Vec<u32>> {
    let options = EmitOptions {
        dialect: Dialect::OpenCl,
        ..variant.options
    };
    lanefold_spirv::emit(&variant.function, &options).ok()
}

/// Says that the folder which a variable names cannot be written.
pub(crate) fn complain(variable: &str, folder: &Path, error: &io::Error) {
    eprintln!(
        "lanefold: cannot write to {variable}={}: {error}",
        folder.display()
    );
}
