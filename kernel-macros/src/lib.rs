//! The procedural macros of lanefold.
