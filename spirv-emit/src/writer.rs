//! The state of writing one kernel, and the choice of what to write for each instruction.

use lanefold_ir::Native;
use lanefold_ir::emit::EmitError;
use lanefold_ir::target::{EmitOptions, Feature, Features, Synchronization, entry_name};
use lanefold_ir::{Function, Inst, Location, MatrixId, Op, Scalar, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Capability, FunctionControl, Word};

use crate::assembler::Assembler;
use crate::control::OpenLoop;
use crate::flavour::Environment::{Kernel, Shader};
use crate::flavour::Flavour;

/// Writes one kernel in the flavour `F`.
pub(crate) struct Writer<'a, F> {
    pub function: &'a Function,
    pub options: &'a EmitOptions,
    pub sharing: Synchronization,
    pub out: Assembler,
    pub flavour: F,
    /// The id of each value that has been written.
    pub values: Vec<Word>,
    /// The indices that are another value plus a small constant, if the buffers are short.
    pub displacements: FxHashMap<Value, (Value, i32)>,
    /// For each memory that is used, its variable, or where a global one starts.
    pub memories: Vec<Option<Word>>,
    /// The variable of each array of cooperative matrices that has been used.
    pub matrices: FxHashMap<MatrixId, Word>,
    /// The label of the block being written.
    pub block: Word,
    /// The loops around that block, the innermost last.
    pub loops: Vec<OpenLoop>,
    /// The line in force, which each block forgets.
    pub line: Location,
    named: FxHashSet<Word>,
}

impl<'a, F: Flavour> Writer<'a, F> {
    pub fn new(function: &'a Function, options: &'a EmitOptions) -> Self {
        Self {
            function,
            options,
            sharing: Synchronization::of(function),
            out: Assembler::default(),
            flavour: F::default(),
            values: vec![0; function.values.len()],
            displacements: match options.short_buffers {
                true => function.displacements(),
                false => FxHashMap::default(),
            },
            memories: vec![None; function.memories.len()],
            matrices: FxHashMap::default(),
            block: 0,
            loops: Vec::new(),
            line: Location::UNKNOWN,
            named: FxHashSet::default(),
        }
    }

    /// Writes the module.
    pub fn write(mut self, needs: Features) -> Result<Vec<Word>, EmitError> {
        let parameters = F::signature(&mut self);
        let void = self.out.new_type(spirv::Op::TypeVoid, &[]);
        let signature = [&[void], &parameters[..]].concat();
        let signature = self.out.new_type(spirv::Op::TypeFunction, &signature);
        let entry = self.out.id();
        let name = entry_name(self.function, self.options.dialect);
        self.out.name(
            entry,
            if F::ENVIRONMENT == Shader {
                &self.function.name
            } else {
                &name
            },
        );
        let start = [void, entry, FunctionControl::NONE.bits(), signature];
        self.out.prologue.put(spirv::Op::Function, &start);
        let mut arguments = Vec::with_capacity(parameters.len());
        for ty in parameters {
            let id = self.out.id();
            self.out
                .prologue
                .put(spirv::Op::FunctionParameter, &[ty, id]);
            arguments.push(id);
        }
        self.block = self.out.id();
        self.out.prologue.put(spirv::Op::Label, &[self.block]);
        let mut used = vec![false; self.memories.len()];
        self.function.body.visit(&mut |inst| {
            if let Some(memory) = inst.op.memory() {
                used[memory.index()] = true;
            }
        });
        F::begin(&mut self, arguments, &used);
        self.declare_arrays(&used)?;
        self.write_body()?;
        self.out.code.put(spirv::Op::FunctionEnd, &[]);
        for feature in needs.iter() {
            self.declare_feature(feature);
        }
        F::finish(&mut self, entry, &name);
        self.out.finish()
    }

    fn declare_feature(&mut self, feature: Feature) {
        let (capability, version) = match feature {
            Feature::Storage8 => (Capability::StorageBuffer8BitAccess, 5),
            Feature::Storage16 => (Capability::StorageBuffer16BitAccess, 3),
            Feature::GlobalAtomic64 | Feature::SharedAtomic64 => (Capability::Int64Atomics, 0),
            Feature::GlobalAddF32 | Feature::SharedAddF32 => (Capability::AtomicFloat32AddEXT, 0),
            Feature::GlobalAddF64 | Feature::SharedAddF64 => (Capability::AtomicFloat64AddEXT, 0),
            Feature::Subgroups if F::ENVIRONMENT == Kernel => (Capability::Groups, 0),
            Feature::Subgroups => (Capability::GroupNonUniform, 3),
            Feature::SubgroupVote => (Capability::GroupNonUniformVote, 3),
            Feature::SubgroupBallot => (Capability::GroupNonUniformBallot, 3),
            Feature::SubgroupShuffle => (Capability::GroupNonUniformShuffle, 3),
            Feature::SubgroupArithmetic => (Capability::GroupNonUniformArithmetic, 3),
            Feature::SubgroupClustered => (Capability::GroupNonUniformClustered, 3),
            // Types declare their own capabilities, and a flavour its modes.
            _ => return,
        };
        self.out.capability(capability);
        self.out.version = self.out.version.max(version);
    }

    pub fn id(&self, value: Value) -> Word {
        self.values[value.index()]
    }

    pub fn ids(&self, values: &[Value]) -> Vec<Word> {
        values.iter().map(|&value| self.id(value)).collect()
    }

    pub fn scalar(&self, value: Value) -> Scalar {
        self.function.scalar(value)
    }

    /// Makes `id` stand for `value`. Of the values that share an id, the first gives it its name.
    pub fn bind(&mut self, value: Value, id: Word) {
        self.values[value.index()] = id;
        if let Some(name) = &self.function[value].name {
            self.name(id, name);
        }
    }

    pub fn name(&mut self, id: Word, name: &str) {
        if self.named.insert(id) {
            self.out.name(id, name);
        }
    }

    /// Attributes what follows to `location`.
    pub fn mark(&mut self, location: Location) {
        if location != self.line && location != Location::UNKNOWN {
            let file = self.out.file(location.file);
            self.out
                .code
                .put(spirv::Op::Line, &[file, location.line, 0]);
            self.line = location;
        }
    }

    /// Writes an instruction that holds no block. Returns `None` if this back end cannot write it.
    pub fn write_simple(&mut self, inst: &Inst) -> Option<()> {
        if let Op::Const(constant) = inst.op {
            let id = self.out.constant(constant.ty, constant.bits);
            self.values[inst.results[0].index()] = id;
            // A constant is shared by all its uses, so no variable names it.
            self.named.insert(id);
            return Some(());
        }
        self.mark(inst.location);
        let ty = inst.results.first().map(|&value| self.scalar(value));
        let id = match inst.op {
            Op::Param(param) => F::param(self, param),
            Op::Builtin(builtin) => F::builtin(self, builtin, ty?),
            Op::Unary(op, a) => self.unary(op, a),
            Op::Binary(op, a, b) => self.binary(op, a, b),
            Op::Compare(op, a, b) => self.compare(op, a, b),
            Op::Select(condition, yes, no) => {
                let operands = [condition, yes, no].map(|value| self.id(value));
                self.out.op(spirv::Op::Select, ty?, &operands)
            }
            Op::Cast(a) => self.cast(ty?, a),
            Op::Bitcast(a) => self.bitcast(ty?, a),
            Op::Math(op, ref operands) => self.math(op, operands)?,
            Op::Load {
                memory,
                index,
                volatile,
            } => {
                return self.load(memory, index, volatile, &inst.results);
            }
            Op::Store {
                memory,
                index,
                ref values,
            } => return self.store(memory, index, values),
            Op::Atomic {
                op,
                memory,
                index,
                ref operands,
                order,
            } => {
                return self.atomic(op, (memory, index), operands, order, &inst.results);
            }
            Op::Fence(order) => {
                self.fence(order);
                return Some(());
            }
            Op::Native(native @ (Native::GroupBarrier | Native::SubgroupBarrier), _) => {
                self.barrier(native);
                return Some(());
            }
            Op::Native(Native::Matrix(op), ref operands) => {
                return self.matrix(op, operands);
            }
            Op::Native(native, ref operands) => self.subgroup(native, operands)?,
            _ => return None,
        };
        self.bind(*inst.results.first()?, id);
        Some(())
    }
}
