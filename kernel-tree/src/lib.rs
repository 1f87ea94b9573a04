//! The syntax tree of a function that runs on a device, with its variables and labels resolved.
//! Use it through the `lanefold` crate.
//!
//! `lanefold-macros` builds a [`Body`] while the user's crate compiles, and `lanefold-lang` lowers it
//! to IR when the program runs. In between it travels as one string literal, which costs rustc far
//! less than an expression of the same size. [`Body::encode`] and [`Body::decode`] are both
//! generated from the definitions in this file, so they cannot disagree.
//!
//! A macro sees no types. What only rustc knows, such as a literal's type or a method's target, is
//! a *fact*, and the tree holds only its number. So all instantiations of a generic function share
//! one tree, and each has its own list of facts.

#![forbid(unsafe_code)]

mod codec;

use codec::{Codec, enums, structs};

/// The position of a fact among its function's.
pub type FactId = usize;
/// The position of a variable in [`Body::locals`].
pub type LocalId = usize;
/// The number of a loop or a labelled block in its function.
pub type JumpId = usize;

impl Body {
    /// The tree as text.
    pub fn encode(&self) -> String {
        let mut text = String::new();
        self.write(&mut text);
        text
    }

    /// The tree that [`Self::encode`] turned into `text`.
    ///
    /// # Panics
    /// If `text` is anything else.
    pub fn decode(mut text: &str) -> Self {
        let body = Self::read(&mut text);
        assert!(text.is_empty(), "text is left after the tree");
        body
    }
}

structs! {
    /// A whole function.
    struct Body {
        /// Its variables, with those of the closures in it.
        locals: Vec<Local>,
        /// Its parameters and its expression.
        code: Callable,
    }

    /// A variable.
    struct Local {
        /// Its name in the source.
        name: String,
        /// Whether it is declared `mut`.
        mutable: bool,
        /// The name of its type, where a deref coercion may have led to its value.
        ty: Option<FactId>,
    }

    /// What a function and a closure have in common.
    struct Callable {
        /// The patterns of its parameters.
        params: Vec<Pattern>,
        /// Whether it holds a `return` or a `?`.
        returns: bool,
        /// Its body.
        expr: Expr,
    }

    /// A closure expression.
    struct Closure {
        /// Whether it is marked `move`.
        moves: bool,
        /// The variables from outside that it mentions.
        captures: Vec<LocalId>,
        /// Its parameters and its expression.
        code: Callable,
    }

    /// An expression.
    struct Expr {
        /// Its line, counted from the function's first.
        line: u32,
        /// What it is.
        kind: ExprKind,
    }

    /// An arm of a `match`, whose first condition is its pattern, or of an `if`.
    struct Arm {
        /// What must hold, in order, for the arm to be taken.
        conditions: Vec<Condition>,
        /// What it evaluates.
        body: Expr,
    }

    /// The arguments of a formatting macro.
    struct Format {
        /// The values, with the variables that the format string names.
        args: Vec<Expr>,
        /// The parts of the format string.
        pieces: Vec<FormatPiece>,
    }

    /// The method that a call names in a user's source.
    struct MethodName {
        /// The name.
        name: String,
        /// The types on which std has one that kernels cannot call. `[]` is a slice and `[;]` an array.
        of_std: Vec<String>,
    }

    /// The path of a struct or a variant in a pattern.
    struct PatternPath {
        /// Its last segment.
        name: String,
        /// What it constructs, if a `use` may have given it that name.
        fact: Option<FactId>,
    }
}

enums! {
    /// A literal, with its sign.
    enum Literal {
        Int(i128),
        Float(String),
        Bool(bool),
        Char(u32),
        Text(String),
    }

    /// Where a literal's type comes from.
    enum LiteralType {
        /// The literal itself, which is no number.
        Own,
        /// A suffix.
        Named(String),
        /// What rustc infers.
        Inferred(FactId),
        /// The target of the cast around it, if that is the same kind of number.
        Cast(FactId),
    }

    /// The kinds of expression. An operator's or a call's fact says what it calls.
    enum ExprKind {
        Literal(Literal, LiteralType),
        Local(LocalId),
        /// A constant, or a unit struct or variant.
        Constant(FactId),
        Function(FactId),
        Tuple(Vec<Expr>),
        Array(Vec<Expr>),
        Repeat(Box<Expr>, FactId),
        /// The type, the variant as it is spelled, the fields, and `..base`.
        Construct(FactId, String, Vec<(String, Expr)>, Option<Box<Expr>>),
        /// The start, the end, and whether that is included.
        Range(Option<Box<Expr>>, Option<Box<Expr>>, bool),
        /// The type of the base, the base, and the field.
        Field(FactId, Box<Expr>, String),
        /// The flag tells `IndexMut` from `Index`.
        Index(FactId, bool, Box<Expr>, Box<Expr>),
        Deref(FactId, Box<Expr>),
        /// The flag tells `&mut` from `&`.
        Borrow(bool, Box<Expr>),
        /// A value, with the type that it has after any deref coercion. On the left of an assignment,
        /// a place with its type.
        Coerced(FactId, Box<Expr>),
        /// As `Coerced`, for an element. The type is its array's, or a reference to that.
        CoercedElement(FactId, Box<Expr>),
        Unary(UnaryOperator, Option<FactId>, Box<Expr>),
        Binary(BinaryOperator, FactId, Box<Expr>, Box<Expr>),
        Compare(CompareOperator, FactId, Box<Expr>, Box<Expr>),
        And(Box<Expr>, Box<Expr>),
        Or(Box<Expr>, Box<Expr>),
        Cast(FactId, Box<Expr>),
        Assign(Box<Expr>, Box<Expr>),
        /// `_`, on the left of an assignment.
        Discard,
        CompoundAssign(BinaryOperator, FactId, Box<Expr>, Box<Expr>),
        Call(FactId, Vec<Expr>),
        /// The method, its name unless the library calls it, the receiver, and the arguments.
        Method(FactId, Option<Box<MethodName>>, Box<Expr>, Vec<Expr>),
        /// A call of a closure or of a function value.
        Apply(Box<Expr>, Vec<Expr>),
        Closure(Box<Closure>),
        Block(Vec<Stmt>, Option<Box<Expr>>),
        Labelled(JumpId, Box<Expr>),
        /// A chain of `else if`. A last arm with no conditions is the `else`.
        If(Vec<Arm>),
        Match(Box<Expr>, Vec<Arm>),
        /// `while`, or `loop` if there are no conditions.
        Loop(JumpId, Vec<Condition>, Box<Expr>),
        For(JumpId, Pattern, Box<Expr>, Box<Expr>),
        Break(JumpId, Option<Box<Expr>>),
        Continue(JumpId),
        Return(Option<Box<Expr>>),
        /// `?`, with the conversion of the error.
        Try(FactId, Box<Expr>),
        Panic(Format),
        Assert(Box<Expr>, Format),
        /// `assert_eq!` or `assert_ne!`.
        AssertCompare(CompareOperator, FactId, Box<Expr>, Box<Expr>, Option<Format>),
        Print(bool, Format),
    }

    /// A statement.
    enum Stmt {
        /// The pattern, the value, and the `else`.
        Let(Pattern, Expr, Option<Box<Expr>>),
        /// A `let` with no value.
        Declare(Vec<LocalId>),
        Expr(Expr),
    }

    /// One part of a condition that is joined by `&&`.
    enum Condition {
        Test(Expr),
        Let(Pattern, Expr),
        /// The pattern of a `match` arm.
        Matches(Pattern),
    }

    /// A pattern.
    enum Pattern {
        Wild,
        /// `..`, in a tuple or a slice.
        Rest,
        Bind(LocalId, BindingMode, Box<Pattern>),
        Equal(PatternValue),
        /// The start, the end, and whether that is included.
        Range(Option<PatternValue>, Option<PatternValue>, bool),
        Reference(Box<Pattern>),
        Tuple(Vec<Pattern>),
        Slice(Vec<Pattern>),
        /// A tuple struct or variant.
        TupleStruct(PatternPath, Vec<Pattern>),
        /// A struct or a variant, and whether it ends in `..`.
        Struct(PatternPath, Vec<(String, Pattern)>, bool),
        Or(Vec<Pattern>),
    }

    /// How a pattern binds a variable: as `x`, `ref x` or `ref mut x`.
    enum BindingMode {
        Value,
        Ref,
        RefMut,
    }

    /// A value in a pattern.
    enum PatternValue {
        Literal(Literal),
        Constant(FactId),
    }

    /// A part of a format string.
    enum FormatPiece {
        Text(String),
        /// The argument, and what follows the colon.
        Arg(usize, String),
    }

    /// `-` or `!`.
    #[derive(Clone, Copy)]
    enum UnaryOperator {
        Neg,
        Not,
    }

    /// An arithmetic or bitwise operator.
    #[derive(Clone, Copy)]
    enum BinaryOperator {
        Add,
        Sub,
        Mul,
        Div,
        Rem,
        And,
        Or,
        Xor,
        Shl,
        Shr,
    }

    /// A comparison operator.
    #[derive(Clone, Copy)]
    enum CompareOperator {
        Eq,
        Ne,
        Lt,
        Le,
        Gt,
        Ge,
    }
}
