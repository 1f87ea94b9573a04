//! The process's one Vulkan instance, which lives until exit, and its validation layer.

use std::env;
use std::ffi::{CStr, OsString, c_void};
use std::path::{Path, PathBuf};

use ash::{Entry, ext, khr, vk};

use crate::{hooks, setting};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Where else to look for a loader on the system `os`, given the folder of the Vulkan SDK.
///
/// macOS has no loader of its own, and searches none of the folders where one is installed. MoltenVK
/// can stand in for it.
fn other_loaders(os: &str, sdk: Option<OsString>) -> Vec<PathBuf> {
    if os != "macos" {
        return Vec::new();
    }
    let usual = ["", "/usr/local/lib", "/opt/homebrew/lib", "/opt/local/lib"].map(PathBuf::from);
    let sdk = sdk.map(|sdk| Path::new(&sdk).join("lib"));
    let folders: Vec<PathBuf> = sdk.into_iter().chain(usual).collect();
    let paths = |name: &'static str| folders.iter().map(move |folder| folder.join(name));
    (paths("libvulkan.1.dylib").chain(paths("libMoltenVK.dylib"))).collect()
}

fn load() -> Result<Entry, ash::LoadingError> {
    // SAFETY: each library is a Vulkan loader: the system's, or the one that the user names.
    unsafe {
        if let Some(path) = setting("LANEFOLD_VULKAN_LOADER") {
            return Entry::load_from(path);
        }
        Entry::load().or_else(|error| {
            let others = other_loaders(env::consts::OS, setting("VULKAN_SDK"));
            (others.iter().find_map(|path| Entry::load_from(path).ok())).ok_or(error)
        })
    }
}

/// Makes the instance, or says why there is none.
pub(super) fn create() -> Result<(&'static Entry, &'static ash::Instance), String> {
    let entry: &Entry = match load() {
        Ok(entry) => Box::leak(Box::new(entry)),
        Err(error) => return Err(format!("no loader: {error}")),
    };
    let application = vk::ApplicationInfo::default()
        .engine_name(c"lanefold")
        .api_version(vk::API_VERSION_1_2);
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    let layers = [VALIDATION_LAYER.as_ptr()];
    let mut extensions = Vec::new();
    // A loader hides drivers that are built on another API, unless they are asked for.
    let portability = khr::portability_enumeration::NAME;
    // SAFETY: the loader is live.
    let offered = unsafe { entry.enumerate_instance_extension_properties(None) };
    if (offered.iter().flatten()).any(|it| it.extension_name_as_c_str() == Ok(portability)) {
        extensions.push(portability.as_ptr());
        info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
    }
    let mut checks = vk::ValidationFeaturesEXT::default()
        .enabled_validation_features(&[vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION]);
    let validate = hooks::validation_watcher().is_some();
    if validate {
        extensions
            .extend([ext::debug_utils::NAME, ext::validation_features::NAME].map(CStr::as_ptr));
        info = info.enabled_layer_names(&layers).push_next(&mut checks);
    }
    info = info.enabled_extension_names(&extensions);
    // SAFETY: `info` and all that it points to are valid.
    let instance: &ash::Instance = match unsafe { entry.create_instance(&info, None) } {
        Ok(instance) => Box::leak(Box::new(instance)),
        Err(vk::Result::ERROR_LAYER_NOT_PRESENT) => {
            return Err(format!("the layer {VALIDATION_LAYER:?} is not installed"));
        }
        Err(error) => return Err(format!("no driver: vkCreateInstance gave {error:?}")),
    };
    if validate {
        listen(entry, instance).map_err(|error| format!("no validation: {error:?}"))?;
    }
    Ok((entry, instance))
}

fn listen(entry: &Entry, instance: &ash::Instance) -> Result<(), vk::Result> {
    type Severity = vk::DebugUtilsMessageSeverityFlagsEXT;
    let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::WARNING | Severity::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
        .pfn_user_callback(Some(forward_message));
    let utils = ext::debug_utils::Instance::new(entry, instance);
    // SAFETY: the instance has the extension. The messenger lives as long as it does.
    unsafe { utils.create_debug_utils_messenger(&info, None) }.map(drop)
}

unsafe extern "system" fn forward_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data.
    let message = unsafe { (*data).message_as_c_str() };
    if let (Some(watcher), Some(message)) = (hooks::validation_watcher(), message) {
        watcher(&message.to_string_lossy());
    }
    vk::FALSE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macos_is_searched_where_the_sdk_and_package_managers_install() {
        assert!(other_loaders("linux", Some("/sdk".into())).is_empty());
        let found = other_loaders("macos", Some("/sdk".into()));
        let order = [
            "/sdk/lib/libvulkan.1.dylib",
            "/usr/local/lib/libvulkan.1.dylib",
            "/opt/homebrew/lib/libvulkan.1.dylib",
            "/opt/homebrew/lib/libMoltenVK.dylib",
        ];
        let place = |path| found.iter().position(|it| it == Path::new(path)).unwrap();
        assert!(order.map(place).is_sorted());
    }
}
