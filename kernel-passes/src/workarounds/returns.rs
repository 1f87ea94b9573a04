//! Turns returns into breaks from one scope, so that a pass can give the kernel a single exit.
//!
//! ```text
//! if %c { return }  =>  scope L0 {
//! store @y %i %v          if %c { break L0 }
//! return                  store @y %i %v
//!                         break L0
//!                       }
//! ```

use lanefold_ir::{Block, Exit, Function, Label, Values};

/// Moves the body out, as that of a scope which each `Return` leaves instead.
pub(super) fn take_as_scope(function: &mut Function) -> (Label, Box<Block>) {
    let label = function.add_label();
    let mut body = Box::new(function.take_body());
    body.visit_blocks_mut(&mut |block| {
        if matches!(block.exit, Exit::Return | Exit::Unreachable) {
            block.exit = Exit::Break(label, Values::new());
        }
    });
    (label, body)
}
