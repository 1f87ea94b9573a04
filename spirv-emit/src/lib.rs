//! Writes lanefold IR as SPIR-V for OpenCL and Vulkan.
