//! Replaces the operations on tiles with plain code, and with a driver's cooperative matrices.
//!
//! A tile is held in one or more *forms*. In the plain form, each lane has every Wth element in a private
//! array. In a native form, the tile is a grid of cooperative matrices, its *pieces*, of one use. Each
//! product asks for the forms that it can be computed in, and whatever makes a tile makes all that are
//! asked of it. A tile changes form by way of shared memory.
//!
//! | Module | Job |
//! |---|---|
//! | `agreement` | checks that a subgroup's lanes are all there and have the same operands |
//! | `classes` | finds the values that are handles, and the forms of each |
//! | `holders` | gives each handle its arrays, and copies those wherever the handle is passed on |
//! | `plain`, `native` | the operations in each form |
//! | `window` | what both do with memory |

mod agreement;
mod classes;
mod holders;
mod native;
mod plain;
mod window;

use lanefold_ir::{
    Axis, BinaryOp, Builder, CollectiveOp, Function, Id, Inst, MemoryId, Op, Scalar, TileOp,
    TileType, Value,
};
use rustc_hash::FxHashMap;

use classes::{Classes, Form};
use holders::{Held, Holder};
pub use native::fix_alignments;
use window::Window;

/// A product `a b + c` that a driver has an instruction for: the types of the three.
pub type NativeProduct = [TileType; 3];

fn tile_op(inst: &Inst) -> Option<(TileOp, &[Value])> {
    match &inst.op {
        Op::Collective(collective) => match &collective.op {
            CollectiveOp::Tile(op, operands) => Some((*op, operands)),
            _ => None,
        },
        _ => None,
    }
}

/// Expands the tiles of a kernel whose subgroups have `width` lanes, and are all full. `products` lists
/// the driver's, with the best first.
pub fn expand(function: &mut Function, width: u32, products: &[NativeProduct]) {
    crate::launch::substitute(function, |op| {
        matches!(op, Op::Id(Id::SubgroupWidth)).then_some(width.into())
    });
    crate::optimize::simplify(function);
    classes::define_missing_tiles(function);
    agreement::add_checks(function, width);
    let classes = Classes::of(function, products);
    let trailing_zeros = native::trailing_zeros(function);

    let mut body = function.take_body();
    let mut b = Builder::new(function);
    let position = b.id(Id::Local(Axis::Linear));
    let mut expander = Expander {
        width: width.into(),
        products,
        classes,
        trailing_zeros,
        holders: FxHashMap::default(),
        lane: b.binary_with(BinaryOp::Rem, position, width.into()),
        subgroup: b.binary_with(BinaryOp::Div, position, width.into()),
        prologue: std::mem::take(&mut b.insts),
        scratches: FxHashMap::default(),
        alignments: FxHashMap::default(),
        labels: FxHashMap::default(),
    };
    expander.block(function, &mut body, &[]);
    body.insts.splice(0..0, expander.prologue);
    function.body = body;
}

struct Expander<'a> {
    width: u64,
    products: &'a [NativeProduct],
    classes: Classes,
    trailing_zeros: FxHashMap<Value, u32>,
    holders: FxHashMap<Holder, Vec<Held>>,
    lane: Value,
    /// The subgroup's place in its work-group.
    subgroup: Value,
    /// What the kernel is to start with.
    prologue: Vec<Inst>,
    /// The shared memory with so many elements of a type for each subgroup.
    scratches: FxHashMap<(Scalar, u64), MemoryId>,
    alignments: FxHashMap<MemoryId, Value>,
    /// For each enclosing label, the values that a `Break` and a `Continue` define.
    labels: FxHashMap<lanefold_ir::Label, [Vec<Value>; 2]>,
}

impl Expander<'_> {
    /// Appends what replaces `op`. It gives the element of a `Get`.
    fn operation(
        &mut self,
        b: &mut Builder<'_>,
        op: TileOp,
        operands: &[Value],
        result: Option<Value>,
    ) -> Option<Value> {
        let (tiles, operands) = operands.split_at(op.inputs().len());
        let inputs: Vec<Vec<Held>> = tiles
            .iter()
            .map(|&tile| self.held(b, Holder::Value(tile)))
            .collect();
        let outputs = match (op.output(), result) {
            (Some(_), Some(tile)) => self.held(b, Holder::Value(tile)),
            _ => Vec::new(),
        };
        let in_form = |all: &[Held], form: Form| {
            *(all.iter().find(|it| it.form() == form))
                .expect("the operation has asked for this form")
        };
        match op {
            TileOp::Splat(_) => outputs
                .iter()
                .for_each(|&to| self.splat(b, to, operands[0])),
            TileOp::Load(_, memory) => {
                let window = Window::new(memory, operands);
                outputs.iter().for_each(|&to| self.load(b, to, window));
            }
            TileOp::Store(_, memory) => self.store(b, inputs[0][0], Window::new(memory, operands)),
            TileOp::Copy(_) => self.convert(b, &inputs[0], &outputs),
            TileOp::MulAdd(types) => {
                let forms = classes::product_forms(types, self.products);
                let factors = [0, 1, 2].map(|k| in_form(&inputs[k], forms[k]));
                let sum = in_form(&outputs, forms[2]);
                match sum.form() {
                    Form::Plain => self.plain_mul_add(b, sum, factors),
                    Form::Native(..) => native::mul_add(b, sum, factors),
                }
                let others: Vec<Held> = outputs.into_iter().filter(|&it| it != sum).collect();
                self.convert(b, &[sum], &others);
            }
            TileOp::Get(ty) => {
                let from = in_form(&inputs[0], Form::Plain).fragment();
                return Some(b.load(ty.element.scalar(), from, operands[0]));
            }
            TileOp::Set(_) => b.store(
                in_form(&inputs[0], Form::Plain).fragment(),
                operands[0],
                operands[1],
            ),
        }
        None
    }

    fn splat(&mut self, b: &mut Builder<'_>, to: Held, element: Value) {
        match to.form() {
            Form::Plain => {
                self.each_slot(b, to.ty, |b, slot| b.store(to.fragment(), slot, element))
            }
            Form::Native(..) => native::splat(b, to, element),
        }
    }

    fn load(&mut self, b: &mut Builder<'_>, to: Held, window: Window) {
        match to.form() {
            Form::Plain => self.plain_load(b, to, window),
            Form::Native(..) => self.transfer(b, to, window, native::Direction::Load),
        }
    }

    fn store(&mut self, b: &mut Builder<'_>, from: Held, window: Window) {
        match from.form() {
            Form::Plain => self.plain_store(b, from, window),
            Form::Native(..) => self.transfer(b, from, window, native::Direction::Store),
        }
    }

    /// Gives each of `outputs` the tile that each of `inputs` has.
    fn convert(&mut self, b: &mut Builder<'_>, inputs: &[Held], outputs: &[Held]) {
        for &to in outputs {
            if let Some(&from) = inputs.iter().find(|it| it.form() == to.form()) {
                self.copy(b, (to, None), (from, None));
            } else {
                let [scratch] = self.scratch(b, [to.ty]);
                window::fenced(b, |b| self.store(b, inputs[0], scratch));
                self.load(b, to, scratch);
            }
        }
    }
}
