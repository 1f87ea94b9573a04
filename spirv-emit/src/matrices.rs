//! Cooperative matrices, from `SPV_KHR_cooperative_matrix`. Each array of them is a variable.

use lanefold_ir::{
    Element, IndexOrder, MATRIX_ALIGNMENT, MatrixArray, MatrixId, MatrixOp, MatrixUse, MemoryId,
    Scalar, Value,
};
use spirv::{
    Capability, CooperativeMatrixLayout, CooperativeMatrixOperands, CooperativeMatrixUse,
    FPEncoding, Op, Scope, StorageClass, Word,
};

use crate::flavour::{Flavour, Span};
use crate::writer::Writer;

impl<F: Flavour> Writer<'_, F> {
    fn element_type(&mut self, element: Element) -> Word {
        match element {
            Element::Number(scalar) => self.out.scalar(scalar),
            Element::F16 => self.out.half(),
            Element::Bf16 => {
                self.out.extension("SPV_KHR_bfloat16");
                self.out.capability(Capability::BFloat16TypeKHR);
                self.out
                    .capability(Capability::BFloat16CooperativeMatrixKHR);
                self.out
                    .shared_type(Op::TypeFloat, &[16, FPEncoding::BFloat16KHR as Word])
            }
        }
    }

    fn matrix_type(&mut self, array: MatrixId) -> Word {
        let MatrixArray { ty, used_as, .. } = self.function[array];
        let used_as = match used_as {
            MatrixUse::A => CooperativeMatrixUse::MatrixAKHR,
            MatrixUse::B => CooperativeMatrixUse::MatrixBKHR,
            MatrixUse::Accumulator => CooperativeMatrixUse::MatrixAccumulatorKHR,
        };
        self.out.extension("SPV_KHR_cooperative_matrix");
        self.out.capability(Capability::CooperativeMatrixKHR);
        let mut operands = vec![self.element_type(ty.element)];
        operands.extend(
            [
                Scope::Subgroup as Word,
                ty.rows,
                ty.columns,
                used_as as Word,
            ]
            .map(|n| self.out.u32(n)),
        );
        self.out
            .shared_type(Op::TypeCooperativeMatrixKHR, &operands)
    }

    /// A pointer to one matrix of an array.
    fn matrix_pointer(&mut self, array: MatrixId, index: Value) -> Option<Word> {
        let (ty, len) = (
            self.matrix_type(array),
            self.function[array].len.try_into().ok()?,
        );
        let all = if len == 1 {
            ty
        } else {
            self.out.array(ty, len)
        };
        let declare = || self.out.variable(StorageClass::Function, all, None);
        let variable = *self.matrices.entry(array).or_insert_with(declare);
        if len == 1 {
            return Some(variable);
        }
        let (pointer, index) = (
            self.out.pointer(StorageClass::Function, ty),
            self.short(index),
        );
        Some(self.out.typed(Op::AccessChain, pointer, &[variable, index]))
    }

    fn read_matrix(&mut self, array: MatrixId, index: Value) -> Option<Word> {
        let (ty, pointer) = (self.matrix_type(array), self.matrix_pointer(array, index)?);
        Some(self.out.typed(Op::Load, ty, &[pointer]))
    }

    fn short(&mut self, value: Value) -> Word {
        self.out
            .resize(self.id(value), self.scalar(value), Scalar::U32)
    }

    /// The pointer of a load or a store, and then its layout, its stride and its memory operands.
    fn in_memory(
        &mut self,
        (array, memory, order): (MatrixId, MemoryId, IndexOrder),
        operands: &[Value],
    ) -> Option<(Word, Vec<Word>)> {
        let (&[_, first, stride], ty) = (operands, self.function[array].ty) else {
            return None;
        };
        let (layout, line) = match order {
            IndexOrder::RowMajor => (CooperativeMatrixLayout::RowMajorKHR, ty.columns),
            IndexOrder::ColumnMajor => (CooperativeMatrixLayout::ColumnMajorKHR, ty.rows),
        };
        let scalar = ty.element.scalar();
        let mut rest = vec![self.out.u32(layout as Word), self.short(stride)];
        rest.extend(self.access(
            memory,
            (line * scalar.bytes()).min(MATRIX_ALIGNMENT as u32),
            false,
        ));
        let stored = self.function[memory].space.element().unwrap_or(scalar);
        Some((self.locate((memory, first), stored, Span::Array)?, rest))
    }

    /// Writes `op`. It gives `None` if the operands do not fit it.
    pub fn matrix(&mut self, op: MatrixOp, operands: &[Value]) -> Option<()> {
        let made = match op {
            MatrixOp::IsAligned(_) => return None,
            MatrixOp::Store(array, memory, order) => {
                let (pointer, rest) = self.in_memory((array, memory, order), operands)?;
                let matrix = self.read_matrix(array, operands[0])?;
                self.out
                    .code
                    .put_both(Op::CooperativeMatrixStoreKHR, &[pointer, matrix], &rest);
                return Some(());
            }
            MatrixOp::Load(array, memory, order) => {
                let (pointer, rest) = self.in_memory((array, memory, order), operands)?;
                let ty = self.matrix_type(array);
                self.out.typed(
                    Op::CooperativeMatrixLoadKHR,
                    ty,
                    &[&[pointer], &rest[..]].concat(),
                )
            }
            MatrixOp::Splat(array) => {
                let (mut value, element) =
                    (self.id(*operands.get(1)?), self.function[array].ty.element);
                if !matches!(element, Element::Number(_)) {
                    let float = self.element_type(element);
                    value = self.out.typed(Op::Bitcast, float, &[value]);
                }
                let ty = self.matrix_type(array);
                self.out.typed(Op::CompositeConstruct, ty, &[value])
            }
            MatrixOp::Copy([_, from]) => self.read_matrix(from, *operands.get(1)?)?,
            MatrixOp::MulAdd(arrays) => {
                let read = |k: usize| self.read_matrix(arrays[k], *operands.get(k)?);
                let mut words: Vec<Word> = (1..4).map(read).collect::<Option<_>>()?;
                if self.function[arrays[0]].ty.element.scalar().is_signed() {
                    let signed = CooperativeMatrixOperands::all()
                        - CooperativeMatrixOperands::SATURATING_ACCUMULATION_KHR;
                    words.push(signed.bits());
                }
                let ty = self.matrix_type(arrays[0]);
                self.out.typed(Op::CooperativeMatrixMulAddKHR, ty, &words)
            }
        };
        let pointer = self.matrix_pointer(op.arrays()[0], *operands.first()?)?;
        self.out.code.put(Op::Store, &[pointer, made]);
        Some(())
    }
}
