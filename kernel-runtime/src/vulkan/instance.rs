//! The process's one Vulkan instance, which lives until exit, and its validation layer.

use std::ffi::{CStr, c_void};

use ash::{Entry, ext, vk};

use crate::{hooks, setting};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Makes the instance, or says why there is none.
pub(super) fn create() -> Result<&'static ash::Instance, String> {
    // SAFETY: the library is the system's Vulkan loader, or the one that the user names.
    let loaded = unsafe {
        match setting("LANEFOLD_VULKAN_LOADER") {
            Some(path) => Entry::load_from(path),
            None => Entry::load(),
        }
    };
    let entry: &Entry = match loaded {
        Ok(entry) => Box::leak(Box::new(entry)),
        Err(error) => return Err(format!("no loader: {error}")),
    };
    let application = vk::ApplicationInfo::default()
        .engine_name(c"lanefold")
        .api_version(vk::API_VERSION_1_2);
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    let layers = [VALIDATION_LAYER.as_ptr()];
    let extensions = [ext::debug_utils::NAME, ext::validation_features::NAME].map(CStr::as_ptr);
    let mut checks = vk::ValidationFeaturesEXT::default()
        .enabled_validation_features(&[vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION]);
    let validate = hooks::validation_watcher().is_some();
    if validate {
        info = (info.enabled_layer_names(&layers))
            .enabled_extension_names(&extensions)
            .push_next(&mut checks);
    }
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
    Ok(instance)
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
