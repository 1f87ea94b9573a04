//! The IR as text, for people and for tests. `Display` writes it and [`parse`] reads it.
//!
//! ```text
//! fn sum
//! rank 1
//! param $n: u64 extent
//! memory @x: global 0
//! memory @y: global 1 mut
//! {
//!   %zero: u64 = const 0
//!   %n: u64 = param $n
//!   %last: f32 = load @x %zero
//!   %end: u64 = loop L0 %zero (%i: u64) {
//!     %more: bool = lt %i %n
//!     if %more {
//!     } else {
//!       break L0 %i
//!     }
//!     check site0 %more %i %n
//!     store @y %i %last
//!     %one: u64 = const 1
//!     %next: u64 = add %i %one
//!     continue L0 %next
//!   }
//!   return
//! }
//! ```
//!
//! An operation is its name in snake case, then its settings, then its operands in the order of
//! `for_each_operand`. A block with no exit yields nothing. Commas count as spaces, and `;` starts a
//! comment. The text leaves out source lines and the wording of messages. Tiles and cooperative matrices are
//! printed, but not parsed.

mod parse;
mod print;
mod settings;

pub use parse::{ParseError, parse};

/// The `Debug` form of a setting as one word: `Global(Index(0))` is `global.index.0`.
fn word(setting: impl std::fmt::Debug) -> String {
    let mut word = String::new();
    for part in format!("{setting:?}").split(|c: char| !c.is_alphanumeric() && c != '_') {
        if !part.is_empty() && !word.is_empty() {
            word.push('.');
        }
        for (at, letter) in part.char_indices() {
            if at > 0 && letter.is_uppercase() {
                word.push('_');
            }
            word.push(letter.to_ascii_lowercase());
        }
    }
    word
}

#[cfg(test)]
mod tests {
    use super::parse;

    const EVERY_FORM: &str = "\
fn forms
rank 2
column_major
group 4 8
param $x.len: u64 extent
memory @x: global 0 mut
memory @tile: shared f32 ? zeroed
memory @table: constant u8 1 2 3
var v0: f32
{
  %0: u64 = id global.index.1
  %1: u64 = param $x.len
  allocate @tile %1
  %2: bool = lt %0 %1
  check site0 %2 %1 %0
  %3: f32, %4: f32 = load_volatile @x %0
  %5: f32 = exp_m1 %3
  set v0 %5
  %6: f32 = collective lanes exclusive_scan %1 %3 %4 (%7: f32, %8: f32) {
    %9: f32 = max %7 %8
    yield %9
  }
  %10: f32 = loop L0 %6 (%11: f32) {
    if %2 {
      break L0 %11
    }
    %12: f32 = atomic compare_exchange acq_rel @tile %0 %11 %3
    continue L0 %12
  }
  %13: i8 = if %2 {
    %14: i8 = const -128
    yield %14
  } else {
    return
  }
  return
}
";

    #[test]
    fn text_survives_a_round_trip() {
        let function = parse(EVERY_FORM).unwrap();
        crate::validate(&function, crate::Stage::Any).unwrap();
        assert_eq!(function.to_string(), EVERY_FORM);
    }

    #[test]
    fn an_error_names_its_line() {
        let error = parse("fn f {\n  %a: u8 = not %b\n}").unwrap_err();
        assert_eq!(
            error.to_string(),
            "line 2: expected a known `%` name, found `%b`"
        );
    }
}
