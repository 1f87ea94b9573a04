//! The text of panics and prints. A device reports a site and bits, and the host writes the words.

use crate::{Constant, Location, Scalar};

/// A place in the source that can panic or print.
#[derive(Clone, Debug)]
pub struct Site {
    /// Where it is.
    pub location: Location,
    /// What it says.
    pub pieces: Vec<Piece>,
}

/// A part of a message.
#[derive(Clone, Debug)]
pub enum Piece {
    /// Fixed text.
    Text(String),
    /// An argument of the instruction.
    Arg {
        /// Which one.
        index: usize,
        /// Its type.
        ty: Scalar,
    },
}

impl Site {
    /// A site with a fixed message.
    pub fn text(location: Location, text: impl Into<String>) -> Self {
        Self {
            location,
            pieces: vec![Piece::Text(text.into())],
        }
    }

    /// The message, given the bits of each argument.
    pub fn render(&self, args: &[u64]) -> String {
        let render = |piece: &Piece| match *piece {
            Piece::Text(ref text) => text.clone(),
            Piece::Arg { index, ty } => Constant::new(ty, args[index]).to_string(),
        };
        self.pieces.iter().map(render).collect()
    }
}
