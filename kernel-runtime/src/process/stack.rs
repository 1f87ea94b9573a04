//! The size of the stacks that a driver's threads get.

/// What a thread gets unless it asks. It follows `ulimit -s`, and is only 2 MiB when that is unlimited.
#[cfg(unix)]
pub(crate) fn default_bytes() -> u64 {
    let (mut attributes, mut bytes) = (std::mem::MaybeUninit::uninit(), usize::MAX);
    // SAFETY: the attributes are read and destroyed only once they are initialised.
    unsafe {
        if libc::pthread_attr_init(attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstacksize(attributes.as_ptr(), &mut bytes);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    bytes as u64
}

/// The program's own header decides it, so it is not known.
#[cfg(not(unix))]
pub(crate) fn default_bytes() -> u64 {
    u64::MAX
}
