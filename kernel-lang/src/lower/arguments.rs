//! The values of a kernel's parameters, made of the IR's scalar parameters and memories.

use std::rc::Rc;

use lanefold_ir::{Binding, Memory, Role, Scalar, Space, Value};

use super::buffer::assemble;
use super::value::{Address, RecordKind, StorageRegion};
use super::{Definition, Flow, Lowering, ParamKind, ParamLeaf, Place, Val};
use crate::types::{TypeLayout, shapes};

impl Lowering<'_> {
    /// The values of a list of parameters, each with its name.
    pub(super) fn arguments(
        &mut self,
        parameters: impl IntoIterator<Item = (String, ParamKind, Role)>,
    ) -> Flow<Vec<Val>> {
        let mut values: Vec<Val> = Vec::new();
        for (name, kind, role) in parameters {
            values.push(match kind {
                ParamKind::Alias(earlier) => values[earlier].clone(),
                _ => self.argument(&name, kind, role)?,
            });
        }
        Ok(values)
    }

    fn parameter(&mut self, name: String, ty: Scalar, role: Role) -> Value {
        let param = self.b.function.add_param(name, ty, role);
        self.b.param(param)
    }

    fn buffer(
        &mut self,
        name: &str,
        element: &'static TypeLayout,
        writable: bool,
    ) -> Flow<Address> {
        element
            .storable()
            .map_err(|fault| self.error(format!("in `{name}`, {fault}")))?;
        let is_argument = |memory: &&Memory| matches!(memory.space, Space::Global { .. });
        let number = self.b.function.memories.iter().filter(is_argument).count();
        let binding = Binding::Argument(number);
        let memory = self.b.function.add_memory(Memory {
            name: name.to_owned(),
            space: Space::Global { binding, writable },
        });
        Ok(Address {
            region: StorageRegion::Argument(memory, element),
            index: None,
        })
    }

    fn argument(&mut self, name: &str, kind: ParamKind, role: Role) -> Flow<Val> {
        let part = |(at, &kind): (usize, &ParamKind)| (format!("{name}.{at}"), kind, role);
        Ok(match kind {
            ParamKind::Value(ty) => {
                let mut leaf = |path: &str, ty: Scalar| self.parameter(path.to_owned(), ty, role);
                assemble(ty, &mut name.to_owned(), &mut leaf)
            }
            ParamKind::Slice { element, writable } => Val::reference(Place::Slice {
                of: Rc::new(Place::At(self.buffer(name, element, writable)?)),
                start: self.usize(0),
                len: self.parameter(format!("{name}.len"), Scalar::U64, Role::Extent),
            }),
            ParamKind::View {
                element,
                rank,
                writable,
            } => {
                let address = self.buffer(name, element, writable)?;
                let mut axes = Vec::new();
                for (what, role) in [("shape", Role::Extent), ("stride", Role::Stride)] {
                    for axis in 0..rank {
                        let name = format!("{name}.{what}.{axis}");
                        axes.push(self.parameter(name, Scalar::U64, role));
                    }
                }
                Val::reference(Place::View(address, axes.into()))
            }
            ParamKind::Function { code, captures } => {
                let Definition::Quoted(text, _) = code().definition else {
                    unreachable!("a closure is quoted");
                };
                let mut named = Vec::new();
                captures(&mut |kind| {
                    named.push((text.parameter_name(named.len()).to_owned(), kind, role));
                });
                Val::Record(RecordKind::Function(code), self.arguments(named)?.into())
            }
            ParamKind::Array(element, len) => {
                let elements = std::iter::repeat_n(element, len).enumerate();
                Val::array(self.arguments(elements.map(part))?)
            }
            ParamKind::Tuple(fields) => {
                Val::tuple(self.arguments(fields.iter().enumerate().map(part))?)
            }
            ParamKind::Struct(shape, fields) => {
                let field =
                    |(field, &kind): (&&str, &ParamKind)| (format!("{name}.{field}"), kind, role);
                let fields = shape.variants[0].fields.iter().zip(fields);
                Val::record(shape, self.arguments(fields.map(field))?)
            }
            ParamKind::Option(inner) => {
                // Whether memory is there is compiled in, so that no kernel pays for the choice.
                let mut tag_role = role;
                inner.leaves(&mut |leaf| {
                    if let ParamLeaf::Buffer { .. } = leaf {
                        tag_role = Role::Specialized;
                    }
                });
                let tag = self.parameter(name.to_owned(), Scalar::U32, tag_role);
                let value = self.argument(name, *inner, role)?;
                let variants = [Some([].into()), Some([value].into())];
                Val::Enum(shapes::OPTION, tag, variants.into())
            }
            ParamKind::Alias(_) => return Err(self.unexpected("a parameter of its own")),
        })
    }
}
