//! Loads and stores. An inactive lane may read inside a buffer, but never writes to one.
//!
//! | The index | All lanes are active | Some are not |
//! |---|---|---|
//! | is uniform | one scalar | the same |
//! | is linear | whole vectors, or lanes at constant offsets | a load is the same if the gang lies inside the memory, and all else loops over the active lanes |
//! | is varying | each lane apart | a load reads element 0 for the others, and a store loops |
//!
//! A varying index whose stride can be guessed is tested, and then used as a linear one.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, types};
use lanefold_ir::target::MAX_DISPLACEMENT;
use lanefold_ir::{BinaryOp, CompareOp, MemoryId, Op, Scalar, Space, Value};
use smallvec::smallvec;

use super::lanes::vector_type;
use super::memory::Address;
use super::{FLAGS, Reg, Regs, Translator};
use crate::analysis::signed;

/// What a load, a store or an atomic operation reaches.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub ty: Scalar,
    /// How many neighbouring elements each lane moves.
    count: usize,
    memory: MemoryId,
    start: Address,
    /// The index, less `displacement`. Neighbouring accesses share it, and all that is computed from it.
    pub index: Value,
    displacement: i64,
    /// Whether each lane has its own copy, interleaved with the others.
    is_private: bool,
    /// Whether lanes with a linear index are sure to have linear addresses.
    cannot_wrap: bool,
    /// Whether `index` is a 32-bit number that may be a little below 0.
    is_signed: bool,
}

impl Translator<'_> {
    pub(super) fn access(
        &self,
        memory: MemoryId,
        index: Value,
        ty: Scalar,
        count: usize,
    ) -> Access {
        let space = &self.function[memory].space;
        let is_private = matches!(space, Space::Private { .. });
        let is_short = self.options.short_buffers || !matches!(space, Space::Global { .. });
        let is_wide = self.function.scalar(index).bits() == 64;
        // In a short memory, such an index is below 2^30.
        let is_signed = !is_wide && is_short && ty.bytes() >= 4;
        let (index, displacement) = match self.definitions[index.index()] {
            Some(&Op::Binary(BinaryOp::Add, base, by))
                if let Some(by) = self.analysis.constants[by.index()].map(signed)
                    && by.unsigned_abs() < MAX_DISPLACEMENT.into()
                    && (is_wide || is_signed)
                    && self.analysis.shape(base).stride()
                        == self.analysis.shape(index).stride() =>
            {
                (base, by)
            }
            _ => (index, 0),
        };
        let start = self.memories[memory.index()];
        Access {
            ty,
            count,
            memory,
            start: if is_private {
                self.frame.plus(start.offset.into())
            } else {
                start
            },
            index,
            displacement,
            is_private,
            cannot_wrap: is_wide || is_short,
            is_signed: is_signed && displacement > 0,
        }
    }

    /// The address for a scalar that stands for the access's index. In a local array it is lane 0's.
    pub(super) fn address(&mut self, access: &Access, mut index: Reg) -> Address {
        let copies = if access.is_private {
            self.analysis.width
        } else {
            1
        };
        let size = access.ty.bytes() * copies;
        if access.is_signed {
            index = self.pos.ins().sextend(types::I64, index);
        }
        (self.indexed(access.start, index, size)).plus(access.displacement * i64::from(size))
    }

    /// The address for the lane that a loop has reached. The index is staged in slot 0.
    pub(super) fn staged_address(&mut self, access: &Access, lane: Reg) -> Address {
        let index = self.staged(access.index, 0, lane);
        let at = self.address(access, index);
        match access.is_private {
            true => self.indexed(at, lane, access.ty.bytes()),
            false => at,
        }
    }

    /// The address for one lane, of the vectors that stand for the access's index.
    fn lane_address(&mut self, access: &Access, indices: &[Reg], lane: u32) -> Address {
        let index = self.extract(indices, lane);
        let own = if access.is_private {
            lane * access.ty.bytes()
        } else {
            0
        };
        self.address(access, index).plus(own.into())
    }

    /// A test that every lane's elements lie inside the memory, if the index has this stride.
    fn test_inside(&mut self, access: &Access, stride: i64) -> Reg {
        let across = stride * i64::from(self.analysis.width - 1);
        let reach = across.abs() + access.count as i64 - 1;
        let (first, size) = (self.first(access.index), access.ty.bytes());
        let (ty, lowest) = (
            self.type_of(first),
            self.plus(first, access.displacement + across.min(0)),
        );
        let limit = match &self.function[access.memory].space {
            Space::Shared { len, .. } => self.int(ty, (len.unwrap_or(0) as i64 - reach).max(0)),
            Space::Constant { data, .. } => self.int(ty, (data.len() as i64 - reach).max(0)),
            _ => {
                let bytes = self.lengths[access.memory.index()].expect("it is global");
                let len = self.pos.ins().ushr_imm_u(bytes, i64::from(size.ilog2()));
                let (limit, zero) = (self.plus(len, -reach), self.int(types::I64, 0));
                let limit = self.pos.ins().smax(limit, zero);
                match ty {
                    types::I64 => limit,
                    // The buffer is short, or the index could wrap.
                    _ => self.pos.ins().ireduce(ty, limit),
                }
            }
        };
        self.pos.ins().icmp(IntCC::UnsignedLessThan, lowest, limit)
    }

    /// The elements between neighbouring lanes, if there is a likely number, and the tests that let
    /// all lanes go at once. With `idle_too`, inactive lanes may be among them.
    fn stride(&mut self, access: &Access, idle_too: bool) -> Option<(i64, Regs)> {
        let shape = self.analysis.shape(access.index);
        let stride =
            (shape.guess()).filter(|&it| it == 0 || access.cannot_wrap && !access.is_private)?;
        let mut tests = Regs::new();
        if !shape.is_linear() {
            let (ty, first) = (self.function.scalar(access.index), self.first(access.index));
            let (found, hoped) = (self.vector(access.index), self.spread(ty, first, stride));
            let equal = |(a, b): (Reg, Reg)| self.compare(CompareOp::Eq, ty, a, b);
            let equal: Regs = found.into_iter().zip(hoped).map(equal).collect();
            tests.push(self.all_lanes(&equal));
        }
        if stride != 0 && !self.is_full() {
            tests.extend(match idle_too {
                true => Some(self.test_inside(access, stride)),
                false => self.test_full(),
            });
        }
        Some((stride + i64::from(access.is_private), tests))
    }

    pub(super) fn load(&mut self, results: &[Value], memory: MemoryId, index: Value) {
        let ty = self.function.scalar(results[0]);
        let (access, size) = (
            self.access(memory, index, ty, results.len()),
            i64::from(ty.bytes()),
        );
        let scalars = |this: &mut Self| {
            let first = this.first(access.index);
            let at = this.address(&access, first);
            Regs::from_iter(
                (0..results.len() as i64).map(|k| this.load_scalar(ty, at.plus(k * size))),
            )
        };
        let regs = if self.analysis.shape(results[0]).is_linear() {
            scalars(self)
        } else if let Some((stride, tests)) = self.stride(&access, true) {
            let strided = |this: &mut Self| {
                if stride == 0 {
                    return (scalars(this).into_iter())
                        .flat_map(|it| this.spread(ty, it, 0))
                        .collect();
                }
                let first = this.first(access.index);
                let at = this.address(&access, first);
                match (stride, access.count) {
                    (1, 1) => this.load_row(ty, at),
                    (2, 1) if size == 4 => this.load_alternate(ty, at),
                    _ => {
                        this.load_lanes(&access, |_, lane| at.plus(i64::from(lane) * stride * size))
                    }
                }
            };
            self.either(&tests, strided, |this| {
                match this.analysis.shape(access.index).is_linear() {
                    true => this.load_active(&access),
                    false => this.load_scattered(access),
                }
            })
        } else {
            self.load_scattered(access)
        };
        self.bind(results, &regs);
    }

    fn load_scattered(&mut self, mut access: Access) -> Regs {
        let mut indices = self.vector(access.index);
        if !self.is_full() {
            let displacement = std::mem::take(&mut access.displacement);
            access.is_signed = false;
            indices = indices
                .into_iter()
                .map(|it| self.plus(it, displacement))
                .collect();
            indices = self.where_active(&indices, self.function.scalar(access.index), 0);
        }
        self.load_lanes(&access, |this, lane| {
            this.lane_address(&access, &indices, lane)
        })
    }

    fn load_lanes(&mut self, access: &Access, address: impl Fn(&mut Self, u32) -> Address) -> Regs {
        let (ty, width) = (access.ty, self.analysis.width);
        if (access.count, ty.bytes()) != (4, 4) {
            let element = |k: i64| {
                self.assemble(ty, |this, lane| {
                    let at = address(this, lane).plus(k * i64::from(ty.bytes()));
                    this.load_scalar(ty, at)
                })
            };
            return (0..access.count as i64).flat_map(element).collect();
        }
        let part = |first: u32| {
            let rows = [0, 1, 2, 3].map(|lane| {
                let at = address(self, first + lane);
                self.pos
                    .ins()
                    .load(vector_type(ty), FLAGS, at.base, at.offset)
            });
            self.transpose(rows)
        };
        let parts: Vec<[Reg; 4]> = (0..width).step_by(4).map(part).collect();
        (0..4)
            .flat_map(|k| parts.iter().map(move |part| part[k]))
            .collect()
    }

    fn load_active(&mut self, access: &Access) -> Regs {
        let (ty, size) = (access.ty, access.ty.bytes() as usize);
        self.each_lane(|this, lane| {
            let at = this.staged_address(access, lane);
            for k in 0..access.count {
                let scalar = this.load_scalar(ty, at.plus((k * size) as i64));
                this.unstage(scalar, 1 + k, lane);
            }
        });
        (0..access.count)
            .flat_map(|k| self.load_vectors(ty, self.slot(1 + k)))
            .collect()
    }

    pub(super) fn store(&mut self, values: &[Value], memory: MemoryId, index: Value) {
        let ty = self.function.scalar(values[0]);
        let (access, size) = (
            self.access(memory, index, ty, values.len()),
            i64::from(ty.bytes()),
        );
        let is_uniform = |value: &Value| self.analysis.shape(*value).is_uniform();
        let is_one_place =
            is_uniform(&access.index) && (!access.is_private || self.analysis.width == 1);
        if is_one_place && values.iter().all(is_uniform) {
            let first = self.first(access.index);
            let at = self.address(&access, first);
            for (k, &value) in (0..).zip(values) {
                let scalar = self.first(value);
                self.store_scalar(ty, scalar, at.plus(k * size));
            }
            return;
        }
        let active = |this: &mut Self| {
            this.store_active(&access, values);
            Regs::new()
        };
        let scattered = |this: &mut Self| {
            let tests = Regs::from_iter(this.test_full());
            let whole = |this: &mut Self| {
                let indices = this.vector(access.index);
                this.store_lanes(ty, values, |this, lane| {
                    this.lane_address(&access, &indices, lane)
                });
                Regs::new()
            };
            this.either(&tests, whole, active)
        };
        // No other thread sees these, so an inactive lane can write back what it has read.
        let is_row = self.analysis.shape(access.index).guess() == Some(1) && values.len() == 1;
        let is_shared = matches!(self.function[memory].space, Space::Shared { .. });
        let blends = access.is_private || is_shared && is_row;
        let Some((stride, tests)) = self.stride(&access, blends).filter(|it| it.0 != 0) else {
            scattered(self);
            return;
        };
        let strided = |this: &mut Self| {
            let first = this.first(access.index);
            let at = this.address(&access, first);
            if let (1, &[value]) = (stride, values) {
                let mut regs = this.vector(value);
                if blends && !this.is_full() {
                    let (active, earlier) = (this.unpack_bits(this.mask), this.load_row(ty, at));
                    regs = this.blend(&active, &regs, &earlier);
                }
                this.store_row(ty, &regs, at);
            } else {
                this.store_lanes(ty, values, |_, lane| {
                    at.plus(i64::from(lane) * stride * size)
                });
            }
            Regs::new()
        };
        match self.analysis.shape(access.index).is_linear() {
            true if is_row => self.either(&tests, strided, |this| {
                this.store_partial_row(&access, values[0]);
                Regs::new()
            }),
            true => self.either(&tests, strided, active),
            false => self.either(&tests, strided, scattered),
        };
    }

    fn store_lanes(
        &mut self,
        ty: Scalar,
        values: &[Value],
        address: impl Fn(&mut Self, u32) -> Address,
    ) {
        let width = self.analysis.width;
        if let (Ok(values), 4) = (<[Value; 4]>::try_from(values), ty.bytes()) {
            let all = values.map(|value| self.vector(value));
            for part in 0..width / 4 {
                let rows = self.transpose([0, 1, 2, 3].map(|k| all[k][part as usize]));
                for (lane, row) in (4 * part..).zip(rows) {
                    let at = address(self, lane);
                    self.store_vectors(&[row], at);
                }
            }
            return;
        }
        for lane in 0..width {
            let at = address(self, lane);
            for (k, &value) in (0..).zip(values) {
                let scalar = self.lane(value, lane);
                self.store_scalar(ty, scalar, at.plus(k * i64::from(ty.bytes())));
            }
        }
    }

    /// Stores each four lanes that are all active at once, and then the others.
    fn store_partial_row(&mut self, access: &Access, value: Value) {
        let (before, regs, first) = (self.mask, self.vector(value), self.first(access.index));
        let at = self.address(access, first);
        let (mut left, each) = (before, 4 * regs.len() / self.analysis.width as usize);
        for (part, regs) in (0..).zip(regs.chunks(each)) {
            let four = self.int(types::I32, 15 << (4 * part));
            let active = self.pos.ins().band(before, four);
            let are_all = self.pos.ins().icmp(IntCC::Equal, active, four);
            let store = |this: &mut Self| {
                this.store_row(
                    access.ty,
                    regs,
                    at.plus(4 * part * i64::from(access.ty.bytes())),
                );
                smallvec![this.pos.ins().bxor(left, four)]
            };
            left = self.either(&[are_all], store, |_| smallvec![left])[0];
        }
        let finished = self.fork(left);
        self.mask = left;
        self.store_active(access, &[value]);
        self.mask = before;
        self.gather(vec![self.current(), finished]);
    }

    fn store_active(&mut self, access: &Access, values: &[Value]) {
        for (slot, &value) in [access.index].iter().chain(values).enumerate() {
            self.stage(value, slot);
        }
        self.each_lane(|this, lane| {
            let at = this.staged_address(access, lane);
            for (k, &value) in values.iter().enumerate() {
                let scalar = this.staged(value, 1 + k, lane);
                let at = at.plus(k as i64 * i64::from(access.ty.bytes()));
                this.store_scalar(access.ty, scalar, at);
            }
        });
    }
}
