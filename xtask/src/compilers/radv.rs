//! Mesa's Vulkan driver for AMD's GPUs, which `RADV_FORCE_FAMILY` makes compile for a chip that is
//! not there. Each module is compiled in a process of its own, so that a crash names it.

use std::{
    env,
    ffi::CStr,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use ash::{Entry, khr, vk};

use super::{
    Verdict,
    module::{CAPABILITY_FLOAT32_ADD, CAPABILITY_FLOAT64_ADD, Module},
};
use crate::drivers::{SYSTEM_VULKAN, debian, files_in};

/// Starts the line in which the child names what the chip lacks.
const LACKS: &str = "lacks ";
/// The most that lanefold pushes.
const PUSH_BYTES: u32 = 256;

/// Installs Debian's RADV, and gives its manifest.
pub fn install() -> Result<PathBuf> {
    debian::install_packages(&["mesa-vulkan-drivers", "libvulkan1"])?;
    let manifests = files_in(Path::new(SYSTEM_VULKAN), |name| {
        name.starts_with("radeon_icd")
    });
    manifests
        .last()
        .cloned()
        .context("the package brought no RADV")
}

pub(super) fn compile(manifest: &Path, chip: &str, path: &Path) -> Result<Verdict> {
    let output = Command::new(env::current_exe()?)
        .arg("compile-with-radv")
        .arg(path)
        .env("VK_DRIVER_FILES", manifest)
        .env("RADV_FORCE_FAMILY", chip)
        .env("MESA_SHADER_CACHE_DISABLE", "true")
        .output()?;
    let said = String::from_utf8_lossy(&output.stdout);
    Ok(match said.trim().strip_prefix(LACKS) {
        Some(lack) => Verdict::LeftOut(lack.to_owned()),
        None => Verdict::of(&output),
    })
}

/// Makes a pipeline of the module on the first Vulkan device, with all its features on. The process
/// ends next, so nothing is destroyed.
pub fn compile_here(path: &Path) -> Result<()> {
    let mut module = Module::read(path)?;
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
    let mut floats = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default();
    // SAFETY: the library is the system's loader, it stays loaded, and each structure is valid.
    unsafe {
        let entry = Box::leak(Box::new(Entry::load()?));
        let instance = (entry.create_instance(&info, None)).context("RADV does not start")?;
        let devices = instance.enumerate_physical_devices()?;
        let &physical = devices.first().context("RADV offers no device")?;
        let extensions = instance.enumerate_device_extension_properties(physical)?;
        let has =
            |name: &CStr| (extensions.iter()).any(|it| it.extension_name_as_c_str() == Ok(name));
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut v11)
            .push_next(&mut v12)
            .push_next(&mut floats);
        instance.get_physical_device_features2(physical, &mut features);
        features.features.robust_buffer_access = vk::FALSE;

        let wanted = [
            ash::ext::shader_atomic_float::NAME,
            khr::shader_maximal_reconvergence::NAME,
            khr::shader_subgroup_uniform_control_flow::NAME,
        ];
        let names = Vec::from_iter(wanted.into_iter().filter(|it| has(it)).map(CStr::as_ptr));
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names)
            .push_next(&mut features);
        let device = instance.create_device(physical, &info, None)?;

        for (capability, offered, ty) in [
            (
                CAPABILITY_FLOAT32_ADD,
                floats.shader_buffer_float32_atomic_add,
                "f32",
            ),
            (
                CAPABILITY_FLOAT64_ADD,
                floats.shader_buffer_float64_atomic_add,
                "f64",
            ),
        ] {
            if module.declares(capability) && offered == vk::FALSE {
                println!("{LACKS}atomic addition of `{ty}`");
                return Ok(());
            }
        }
        if !has(khr::shader_maximal_reconvergence::NAME) {
            module.remove_reconvergence();
        }
        module.replace_fma();
        create_pipeline(&device, &module.words())
    }
}

fn create_pipeline(device: &ash::Device, words: &[u32]) -> Result<()> {
    let stage = vk::ShaderStageFlags::COMPUTE;
    let pushed = [(vk::PushConstantRange::default().stage_flags(stage)).size(PUSH_BYTES)];
    let layout = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&pushed);
    let module = vk::ShaderModuleCreateInfo::default().code(words);
    // SAFETY: the structures are valid, and a module that is not can crash only this process.
    unsafe {
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(device.create_shader_module(&module, None)?)
            .name(c"main");
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage)
            .layout(device.create_pipeline_layout(&layout, None)?);
        let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
        made.map_err(|(_, error)| error)?;
    }
    Ok(())
}
