//! Writes lanefold IR as OpenCL C.
