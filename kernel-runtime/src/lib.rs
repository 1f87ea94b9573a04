//! The devices, buffers and queues of lanefold.
