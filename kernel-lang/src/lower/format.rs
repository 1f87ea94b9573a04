//! Panics, assertions and prints. The device reports numbers, and the host writes the words.

use lanefold_ir::message::{Piece, Style};
use lanefold_ir::{BinaryOp, CompareOp, Inst, Op, Scalar, Value, Values};
use lanefold_tree::{Expr, Format, FormatPiece};

use super::access::{Structure, reachable};
use super::value::RecordKind;
use super::{Fact, Flow, Lowering, Place, UNREACHABLE, Val};
use crate::types::{Origin, VariantShape, shapes};

/// How many elements are shown of a slice whose length is known only at run time.
const SHOWN: u64 = 8;

/// A message, and the values that it shows.
#[derive(Default)]
pub(crate) struct FormattedMessage {
    pieces: Vec<Piece>,
    args: Values,
}

impl FormattedMessage {
    pub(crate) fn text(&mut self, text: impl Into<String>) {
        self.pieces.push(Piece::Text(text.into()));
    }

    fn arg(&mut self, value: Value) -> usize {
        self.args.push(value);
        self.args.len() - 1
    }
}

impl Lowering<'_> {
    pub(super) fn panic(&mut self, format: &'static Format) -> Flow<Val> {
        let never = self.bool(false);
        self.require(never, |cx, message| cx.format(format, message))?;
        Err(UNREACHABLE)
    }

    pub(super) fn assert(
        &mut self,
        condition: &'static Expr,
        format: &'static Format,
    ) -> Flow<Val> {
        let holds = self.condition(condition)?;
        self.require(holds, |cx, message| cx.format(format, message))?;
        Ok(Val::unit())
    }

    pub(super) fn assert_compare(
        &mut self,
        op: CompareOp,
        fact: Fact,
        [left, right]: [&'static Expr; 2],
        format: Option<&'static Format>,
    ) -> Flow<Val> {
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        let holds = self.comparison(op, fact, &left, &right)?;
        self.require(holds, |cx, message| {
            let symbol = if op == CompareOp::Eq { "==" } else { "!=" };
            message.text(format!("assertion `left {symbol} right` failed"));
            if let Some(format) = format {
                message.text(": ");
                cx.format(format, message)?;
            }
            message.text("\n  left: ");
            cx.show(&left, "?", message)?;
            message.text("\n right: ");
            cx.show(&right, "?", message)
        })?;
        Ok(Val::unit())
    }

    pub(super) fn print(&mut self, is_stderr: bool, format: &'static Format) -> Flow<Val> {
        let mut message = FormattedMessage::default();
        self.format(format, &mut message)?;
        let site = self.site(message.pieces);
        self.b.function[site].is_stderr = is_stderr;
        let args = message.args;
        self.b.effect(Op::Print { site, args });
        Ok(Val::unit())
    }

    /// Panics unless `holds`. The message is evaluated only then, unless that has no effect.
    pub(crate) fn require(
        &mut self,
        holds: Value,
        describe: impl FnOnce(&mut Self, &mut FormattedMessage) -> Flow<()>,
    ) -> Flow<()> {
        if self.known_bits(holds) == Some(1) {
            return Ok(());
        }
        let mut message = FormattedMessage::default();
        let (insts, result) = self.apart(Vec::new(), |cx| describe(cx, &mut message))?;
        let harmless = |inst: &Inst| match inst.op {
            Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => false,
            ref op => op.is_pure() || matches!(op, Op::Get(_)),
        };
        if result.is_ok() && insts.iter().all(harmless) {
            self.b.insts.extend(insts);
            return self.check_pieces(holds, message.pieces, message.args);
        }
        self.unless(holds, |cx| {
            cx.b.insts.extend(insts);
            result.map_err(super::Stop::Exit)?;
            let never = cx.bool(false);
            cx.check_pieces(never, message.pieces, message.args)
        })
    }

    fn format(&mut self, format: &'static Format, message: &mut FormattedMessage) -> Flow<()> {
        let operand = |arg: &'static Expr| self.operand(arg);
        let args: Vec<Place> = format.args.iter().map(operand).collect::<Flow<_>>()?;
        for piece in &format.pieces {
            match piece {
                FormatPiece::Text(text) => message.text(text),
                FormatPiece::Arg(arg, spec) => self.show(&args[*arg], spec, message)?,
            }
        }
        Ok(())
    }

    /// Appends what `place` holds, as `{:spec}` writes it. Structs are written as a derive would.
    pub(crate) fn show(
        &mut self,
        place: &Place,
        spec: &str,
        message: &mut FormattedMessage,
    ) -> Flow<()> {
        let mut style = Style::parse(spec)
            .ok_or_else(|| self.error(format!("a kernel cannot format with `{{:{spec}}}`")))?;
        let place = self.peel(place.clone(), 0)?;
        let mut leaf = |cx: &mut Self, value: Value, style: Style| {
            let (index, ty) = (message.arg(value), cx.b.scalar(value));
            message.pieces.push(Piece::Styled { index, ty, style });
        };
        match self.outline(&place)? {
            Structure::Scalar => {
                let value = self.read_scalar(&place)?;
                leaf(self, value, style);
            }
            Structure::Record(RecordKind::Struct(shape), _)
                if [shapes::CHAR, shapes::F16, shapes::BF16].contains(&shape) =>
            {
                let bits = self.project(&place, 0, 0)?;
                let bits = self.read_scalar(&bits)?;
                style.encoding = Some(shape.name);
                leaf(self, bits, style);
            }
            Structure::Record(RecordKind::Struct(shape), _)
                if shape.wide_sign().is_some()
                    && let Some(wide) = self.wide_at(&place)? =>
            {
                let words = [wide.high, wide.low].map(|word| message.arg(word));
                let is_signed = wide.is_signed;
                message.pieces.push(Piece::Wide {
                    words,
                    is_signed,
                    style,
                });
            }
            Structure::Record(RecordKind::Text(_), _) => {
                let mut options = Vec::new();
                let chosen = self.each_text(&place, |cx, text| {
                    options.push(vec![Piece::Text(style.text(text))]);
                    Val::Scalar(cx.constant(Scalar::U32, options.len() as u64 - 1))
                })?;
                if let [only] = &mut options[..] {
                    message.pieces.append(only);
                } else {
                    let index = message.arg(self.scalar(&chosen)?);
                    message.pieces.push(Piece::Choice { index, options });
                }
            }
            Structure::Record(RecordKind::Struct(shape), _) if shape == shapes::WRAPPING => {
                let number = self.project(&place, 0, 0)?;
                self.show(&number, spec, message)?;
            }
            _ if !spec.ends_with('?') => {
                return Err(self.error("a kernel cannot use a type's own `Display`; use `{:?}`"));
            }
            Structure::Record(RecordKind::Tuple, len) => {
                let close = if len == 1 { ",)" } else { ")" };
                message.text("(");
                for field in 0..len {
                    message.text(if field == 0 { "" } else { ", " });
                    let field = self.project(&place, 0, field)?;
                    self.show(&field, spec, message)?;
                }
                message.text(close);
            }
            Structure::Record(RecordKind::Struct(shape), _)
                if shape.origin == Origin::Builtin && shape.name.starts_with("Range") =>
            {
                let dots = if shape.name.ends_with("Inclusive") {
                    "..="
                } else {
                    ".."
                };
                for (before, bound) in [("", "start"), (dots, "end")] {
                    message.text(before);
                    if let Some(field) = shape.variants[0].position(bound) {
                        let field = self.project(&place, 0, field)?;
                        self.show(&field, spec, message)?;
                    }
                }
            }
            Structure::Record(RecordKind::Struct(shape), _) => {
                self.show_variant(&place, (0, &shape.variants[0]), spec, message)?;
            }
            Structure::Enum(shape) => {
                let tag = self.tag(&place)?;
                let mut options = Vec::new();
                for variant in shape.variants.iter().enumerate() {
                    let is = self.compare_with(CompareOp::Eq, tag, variant.0 as u64);
                    options.push(self.show_if(is, message, |cx, message| {
                        cx.show_variant(&place, variant, spec, message)
                    })?);
                }
                let index = message.arg(tag);
                message.pieces.push(Piece::Choice { index, options });
            }
            Structure::Sequence => self.show_elements(&place, spec, message)?,
            _ => return Err(self.error("a kernel cannot format a closure or an iterator")),
        }
        Ok(())
    }

    fn show_variant(
        &mut self,
        place: &Place,
        (position, variant): (usize, &VariantShape),
        spec: &str,
        message: &mut FormattedMessage,
    ) -> Flow<()> {
        message.text(variant.name);
        let [open, close] = match variant.fields.first() {
            None => return Ok(()),
            Some(&"0") => ["(", ")"],
            Some(_) => [" { ", " }"],
        };
        for (field, name) in variant.fields.iter().enumerate() {
            message.text(if field == 0 { open } else { ", " });
            if open != "(" {
                message.text(format!("{name}: "));
            }
            let Some(field) = reachable(self.project(place, position, field))? else {
                break;
            };
            self.show(&field, spec, message)?;
        }
        message.text(close);
        Ok(())
    }

    fn show_elements(
        &mut self,
        place: &Place,
        spec: &str,
        message: &mut FormattedMessage,
    ) -> Flow<()> {
        let len = self.len(place)?;
        let shown = self
            .known_bits(len)
            .filter(|&len| len <= 24)
            .unwrap_or(SHOWN);
        message.text("[");
        for position in 0..=shown {
            let index = self.constant(Scalar::U64, position);
            let exists = self.compare(CompareOp::Lt, index, len);
            let pieces = self.show_if(exists, message, |cx, message| {
                message.text(if position == 0 { "" } else { ", " });
                if position == shown {
                    message.text("..");
                    return Ok(());
                }
                let element = cx.element(place, index)?;
                cx.show(&element, spec, message)
            })?;
            if self.known(exists).is_some() {
                message.pieces.extend(pieces);
            } else {
                let (index, options) = (message.arg(exists), vec![Vec::new(), pieces]);
                message.pieces.push(Piece::Choice { index, options });
            }
        }
        message.text("]");
        Ok(())
    }

    /// The pieces of a part that is read only if `condition` holds. Otherwise its values are zero.
    fn show_if(
        &mut self,
        condition: Value,
        message: &mut FormattedMessage,
        show: impl FnOnce(&mut Self, &mut FormattedMessage) -> Flow<()>,
    ) -> Flow<Vec<Piece>> {
        let outer = std::mem::take(&mut message.pieces);
        let first = message.args.len();
        let mut carriers = Vec::new();
        self.when(condition, |cx| {
            show(cx, message)?;
            for &arg in &message.args[first..] {
                carriers.push(cx.variable("", &Val::Scalar(arg))?);
            }
            Ok(())
        })?;
        message.args.truncate(first);
        for carrier in &carriers {
            message.args.push(self.read_scalar(carrier)?);
        }
        Ok(std::mem::replace(&mut message.pieces, outer))
    }
}
