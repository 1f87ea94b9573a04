//! Shapes of code that some driver's compiler has got wrong, and the back ends' own edges.

pub mod floats;
pub mod integers;
pub mod loops;
