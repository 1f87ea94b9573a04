//! Reads a function from text.

use std::fmt::Debug;
use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::settings::{self, ATOMIC, BINARY, COMPARE, MATH, ORDERS, ROLES, UNARY};
use super::word;
use crate::message::Site;
use crate::{
    Binding, Block, Collective, CollectiveOp, Constant, Exit, Fold, Function, IndexOrder, Inst,
    Label, Location, Memory, MemoryId, Op, ParamId, Role, Scalar, SiteId, Space, Team, Value,
    Values, Var,
};

/// Text that is not a function.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    line: u32,
    message: String,
}

type Result<T> = std::result::Result<T, ParseError>;

/// Reads the text that `Display` writes. Each instruction gets its own line as its location.
pub fn parse(text: &str) -> Result<Function> {
    let text = "(){}=".chars().fold(text.replace([',', ':'], " "), pad);
    let mut tokens = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let code = line.split(';').next().unwrap_or_default();
        tokens.extend(code.split_whitespace().map(|token| (number, token)));
    }
    tokens.reverse();
    let mut parser = Parser {
        tokens,
        line: 0,
        function: Function::new(""),
        names: FxHashMap::default(),
    };
    while !matches!(parser.peek(), "{" | "(") {
        parser.declaration()?;
    }
    parser.function.body = parser.block()?;
    Ok(parser.function)
}

fn pad(text: String, mark: char) -> String {
    text.replace(mark, &format!(" {mark} "))
}

struct Parser<'t> {
    /// In reverse, each with its line.
    tokens: Vec<(u32, &'t str)>,
    line: u32,
    function: Function,
    /// The handle of each name. Their first letters keep the kinds apart.
    names: FxHashMap<&'t str, u32>,
}

impl<'t> Parser<'t> {
    fn error(&self, message: String) -> ParseError {
        let line = self.line;
        ParseError { line, message }
    }

    fn peek(&self) -> &'t str {
        self.tokens.last().map_or("", |token| token.1)
    }

    /// The next token, if it is on the line of the last.
    fn peek_on_line(&self) -> &'t str {
        match self.tokens.last() {
            Some(&(line, token)) if line == self.line => token,
            _ => "",
        }
    }

    fn next(&mut self) -> Result<&'t str> {
        let Some((line, token)) = self.tokens.pop() else {
            return Err(self.error("the text ends early".into()));
        };
        self.line = line;
        Ok(token)
    }

    fn take(&mut self, token: &str) -> bool {
        self.peek() == token && self.next().is_ok()
    }

    fn read<T>(&mut self, what: &str, read: impl FnOnce(&Self, &str) -> Option<T>) -> Result<T> {
        let token = self.next()?;
        read(self, token).ok_or_else(|| self.error(format!("expected {what}, found `{token}`")))
    }

    fn expect(&mut self, mark: &str) -> Result<()> {
        self.read(mark, |_, token| (token == mark).then_some(()))
    }

    fn number<T: FromStr>(&mut self) -> Result<T> {
        self.read("a number", |_, token| token.parse().ok())
    }

    fn numbers<T: FromStr>(&mut self) -> Result<Vec<T>> {
        let mut numbers = Vec::new();
        while self.peek_on_line().starts_with(char::is_numeric) {
            numbers.push(self.number()?);
        }
        Ok(numbers)
    }

    fn setting<T: Copy + Debug>(&mut self, choices: &[T]) -> Result<T> {
        let what = std::any::type_name::<T>();
        self.read(what, |_, token| find(choices, token))
    }

    fn handle(&mut self, sigil: char) -> Result<u32> {
        let what = format!("a known `{sigil}` name");
        self.read(&what, |parser, token| {
            parser
                .names
                .get(token)
                .copied()
                .filter(|_| token.starts_with(sigil))
        })
    }

    fn name(&mut self, handle: usize) -> Result<&'t str> {
        let name = self.next()?;
        self.names.insert(name, handle as u32);
        Ok(&name[name.ceil_char_boundary(1)..])
    }

    fn declaration(&mut self) -> Result<()> {
        match self.next()? {
            "fn" => self.function.name = self.next()?.into(),
            "rank" => self.function.attributes.rank = Some(self.number()?),
            "column_major" => self.function.attributes.order = IndexOrder::ColumnMajor,
            "group" => self.function.attributes.group = Some(self.numbers()?),
            "subgroup_size" => self.function.attributes.subgroup_size = Some(self.number()?),
            "largest_chunk" => self.function.attributes.largest_chunk = self.number()?,
            "fast_math" => self.function.attributes.fast_math = true,
            "param" => {
                let name = self.name(self.function.params.len())?;
                let ty = self.setting(&Scalar::ALL)?;
                let role = match find(ROLES, self.peek()) {
                    Some(_) => self.setting(ROLES)?,
                    None => Role::Value,
                };
                self.function.add_param(name, ty, role);
            }
            "memory" => {
                let name: String = self.name(self.function.memories.len())?.into();
                let space = self.space()?;
                self.function.add_memory(Memory { name, space });
            }
            "var" => {
                self.name(self.function.vars.len())?;
                let ty = self.setting(&Scalar::ALL)?;
                self.function.add_var(ty);
            }
            other => return Err(self.error(format!("`{other}` declares nothing"))),
        }
        Ok(())
    }

    fn space(&mut self) -> Result<Space> {
        let global = |binding: Binding, writable: bool| Space::Global { binding, writable };
        Ok(match self.next()? {
            "global" => global(Binding::Argument(self.number()?), self.take("mut")),
            "table" => global(Binding::Table(self.number()?), false),
            "failure" => global(Binding::Failure, true),
            "print" => global(Binding::Print, true),
            "shared" => Space::Shared {
                element: self.setting(&Scalar::ALL)?,
                len: if self.take("?") {
                    None
                } else {
                    Some(self.number()?)
                },
                zeroed: self.take("zeroed"),
            },
            "private" => Space::Private {
                element: self.setting(&Scalar::ALL)?,
                len: self.number()?,
            },
            "constant" => Space::Constant {
                element: self.setting(&Scalar::ALL)?,
                data: self.numbers()?.into(),
            },
            other => return Err(self.error(format!("`{other}` is no memory space"))),
        })
    }

    fn definitions(&mut self) -> Result<Values> {
        let mut values = Values::new();
        while self.peek().starts_with('%') {
            self.name(self.function.values.len())?;
            let ty = self.setting(&Scalar::ALL)?;
            values.push(self.function.add_value(ty));
        }
        Ok(values)
    }

    fn value(&mut self) -> Result<Value> {
        self.handle('%').map(Value)
    }

    fn values(&mut self) -> Result<Values> {
        let mut values = Values::new();
        while self.peek_on_line().starts_with('%') {
            values.push(self.value()?);
        }
        Ok(values)
    }

    fn memory(&mut self) -> Result<MemoryId> {
        self.handle('@').map(MemoryId)
    }

    fn new_label(&mut self) -> Result<Label> {
        self.name(self.function.labels as usize)?;
        Ok(self.function.add_label())
    }

    fn site(&mut self) -> Result<SiteId> {
        let index = |_: &Self, token: &str| token.strip_prefix("site")?.parse::<u16>().ok();
        let site = SiteId(self.read("a site", index)?.into());
        while self.function.sites.len() <= site.index() {
            let text = format!("site{}", self.function.sites.len());
            self.function.add_site(Site::text(self.location(), text));
        }
        Ok(site)
    }

    fn location(&self) -> Location {
        let line = self.line;
        Location { file: "ir", line }
    }

    fn block(&mut self) -> Result<Block> {
        let mut block = Block::empty(Exit::Yield(Values::new()));
        if self.take("(") {
            block.params = self.definitions()?;
            self.expect(")")?;
        }
        self.expect("{")?;
        while !self.take("}") {
            let results = self.definitions()?;
            self.take("=");
            let name = self.next()?;
            let location = self.location();
            block.exit = match name {
                "yield" => Exit::Yield(self.values()?),
                "break" => Exit::Break(Label(self.handle('L')?), self.values()?),
                "continue" => Exit::Continue(Label(self.handle('L')?), self.values()?),
                "return" => Exit::Return,
                "unreachable" => Exit::Unreachable,
                _ => {
                    let op = self.op(name, &results)?;
                    block.insts.push(Inst {
                        results,
                        op,
                        location,
                    });
                    continue;
                }
            };
            self.expect("}")?;
            break;
        }
        Ok(block)
    }

    fn constant(&mut self, ty: Scalar) -> Result<Constant> {
        self.read(ty.name(), |_, token| {
            let bits = match ty {
                Scalar::Bool => token.parse::<bool>().ok()?.into(),
                Scalar::F32 => token.parse::<f32>().ok()?.to_bits().into(),
                Scalar::F64 => token.parse::<f64>().ok()?.to_bits(),
                _ => token.parse::<i128>().ok()? as u64,
            };
            Some(Constant::new(ty, bits))
        })
    }

    fn op(&mut self, name: &str, results: &[Value]) -> Result<Op> {
        Ok(match name {
            "const" if results.len() == 1 => {
                Op::Const(self.constant(self.function.scalar(results[0]))?)
            }
            "param" => Op::Param(ParamId(self.handle('$')?)),
            "id" => Op::Id(self.setting(&settings::ids())?),
            "builtin" => Op::Builtin(self.setting(&settings::builtins())?),
            "select" => Op::Select(self.value()?, self.value()?, self.value()?),
            "cast" => Op::Cast(self.value()?),
            "bitcast" => Op::Bitcast(self.value()?),
            "get" => Op::Get(Var(self.handle('v')?)),
            "set" => Op::Set(Var(self.handle('v')?), self.value()?),
            "allocate" => Op::Allocate {
                memory: self.memory()?,
                len: self.value()?,
            },
            "load" | "load_volatile" => Op::Load {
                memory: self.memory()?,
                index: self.value()?,
                volatile: name != "load",
            },
            "store" => Op::Store {
                memory: self.memory()?,
                index: self.value()?,
                values: self.values()?,
            },
            "atomic" => Op::Atomic {
                op: self.setting(ATOMIC)?,
                order: self.setting(ORDERS)?,
                memory: self.memory()?,
                index: self.value()?,
                operands: self.values()?,
            },
            "fence" => Op::Fence(self.setting(ORDERS)?),
            "check" => Op::Check {
                site: self.site()?,
                holds: self.value()?,
                args: self.values()?,
            },
            "print" => Op::Print {
                site: self.site()?,
                args: self.values()?,
            },
            "collective" => Op::Collective(Box::new(self.collective(results.len())?)),
            "native" => Op::Native(self.setting(&settings::natives())?, self.values()?),
            "if" => Op::If {
                condition: self.value()?,
                then: Box::new(self.block()?),
                otherwise: Box::new(match self.take("else") {
                    true => self.block()?,
                    false => Block::empty(Exit::Yield(Values::new())),
                }),
            },
            "loop" => Op::Loop {
                label: self.new_label()?,
                init: self.values()?,
                body: Box::new(self.block()?),
            },
            "scope" => Op::Scope {
                label: self.new_label()?,
                body: Box::new(self.block()?),
            },
            _ => self.arithmetic(name)?,
        })
    }

    fn arithmetic(&mut self, name: &str) -> Result<Op> {
        if let Some(op) = find(UNARY, name) {
            Ok(Op::Unary(op, self.value()?))
        } else if let Some(op) = find(BINARY, name) {
            Ok(Op::Binary(op, self.value()?, self.value()?))
        } else if let Some(op) = find(COMPARE, name) {
            Ok(Op::Compare(op, self.value()?, self.value()?))
        } else if let Some(op) = find(MATH, name) {
            Ok(Op::Math(op, self.values()?))
        } else {
            Err(self.error(format!("`{name}` is no operation")))
        }
    }

    fn collective(&mut self, width: usize) -> Result<Collective> {
        let (team, name) = if self.take("lanes") {
            let name = self.next()?;
            (Team::Lanes(self.value()?), name)
        } else {
            (self.setting(&settings::teams())?, self.next()?)
        };
        let operands = self.values()?;
        let (first, rest) = operands.split_at(width.min(operands.len()));
        let values: Values = first.into();
        let mut fold = |values: Values| self.block().map(|combine| Fold { values, combine });
        let op = match (name, first, rest) {
            ("barrier", [], []) => CollectiveOp::Barrier,
            ("leader", [], []) => CollectiveOp::Leader,
            ("ballot", &[vote], []) => CollectiveOp::Ballot(vote),
            ("any", &[vote], []) => CollectiveOp::Any(vote),
            ("all", &[vote], []) => CollectiveOp::All(vote),
            ("shuffle", _, &[from]) => CollectiveOp::Shuffle { values, from },
            ("broadcast", _, &[from]) => CollectiveOp::Broadcast { values, from },
            ("reduce", _, []) => CollectiveOp::Reduce(fold(values)?),
            ("inclusive_scan", _, []) => CollectiveOp::InclusiveScan(fold(values)?),
            ("exclusive_scan", ..) => CollectiveOp::ExclusiveScan {
                fold: fold(values)?,
                init: rest.into(),
            },
            _ => return Err(self.error(format!("no collective `{name}` takes these operands"))),
        };
        Ok(Collective { team, op })
    }
}

fn find<T: Copy + Debug>(choices: &[T], token: &str) -> Option<T> {
    choices.iter().copied().find(|choice| word(choice) == token)
}
