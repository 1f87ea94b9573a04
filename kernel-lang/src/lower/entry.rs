//! Lowering a whole kernel or routine.

use std::rc::Rc;
use std::thread::{self};

use lanefold_ir::{
    Attributes, Binding, Builder, Exit, Function, Memory, Role, Scalar, Space, Value, Values,
};

use super::buffer::assemble;
use super::value::{Address, RecordKind, StorageRegion};
use super::{
    CallFrame, Callee, Definition, Fact, Flow, LowerError, Lowering, ParamKind, Parameter, Place,
    Stop, Val,
};
use crate::types::TypeLayout;

/// Enough for the deepest nesting that is allowed, in a debug build. Only what is used is touched.
const STACK_BYTES: usize = 256 << 20;

/// Lowers the kernel `body`, which takes `parameters`.
pub fn kernel(
    attributes: Attributes,
    parameters: &[Parameter],
    body: Callee,
) -> Result<Function, LowerError> {
    let Definition::Quoted(text, facts) = body.definition else {
        unreachable!("a kernel is quoted");
    };
    let mut function = Function::new(text.name);
    (function.location, function.attributes) = (text.location, attributes);
    lower(function, Values::new(), |cx| {
        let argument =
            |parameter: &Parameter| cx.argument(parameter.name, parameter.kind, parameter.role);
        let args = parameters.iter().map(argument).collect::<Flow<_>>()?;
        cx.frames.push(CallFrame::new(text, facts.flatten(), None));
        cx.enter(&text.body().code, args)?;
        Err(Stop::Exit(Exit::Return))
    })
}

/// Lowers a `#[device]` function of scalars, as `callee!` gives it. It yields its result's scalars.
pub(crate) fn routine(
    name: &str,
    parameters: &[Scalar],
    callee: Fact,
) -> Result<Function, LowerError> {
    let mut function = Function::new(name);
    let params: Values = parameters
        .iter()
        .map(|&ty| function.add_value(ty))
        .collect();
    lower(function, params.clone(), |cx| {
        let result = cx.call_fact(callee, params.into_iter().map(Val::Scalar).collect())?;
        let mut values = Values::new();
        cx.scalars_of(&result, &mut values)?;
        Ok(values)
    })
}

/// Builds the body on a thread of its own, since the caller's stack may be small.
fn lower(
    mut function: Function,
    params: Values,
    body: impl FnOnce(&mut Lowering<'_>) -> Flow<Values> + Send,
) -> Result<Function, LowerError> {
    let location = function.location;
    super::assumptions::check().map_err(|message| LowerError { location, message })?;
    let build = move || {
        let mut cx = Lowering {
            b: Builder::new(&mut function),
            known: Vec::new(),
            storage: Default::default(),
            tables: Default::default(),
            frames: Vec::new(),
            left: Vec::new(),
            depth: 0,
            nesting: 0,
            steps: 0,
        };
        let block = cx.block(params, body).map_err(|stop| match stop {
            Stop::Error(error) => *error,
            Stop::Exit(_) => unreachable!("a block takes its exit"),
        })?;
        function.body = block;
        Ok(function)
    };
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        match builder.spawn_scoped(scope, build) {
            Ok(thread) => thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => Err(LowerError {
                location,
                message: format!("cannot start a thread to compile the kernel: {error}"),
            }),
        }
    })
}

impl Lowering<'_> {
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
        let binding = Binding::Argument(self.b.function.memories.len());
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
                        axes.push(self.parameter(
                            format!("{name}.{what}.{axis}"),
                            Scalar::U64,
                            role,
                        ));
                    }
                }
                Val::reference(Place::View(address, axes.into()))
            }
            ParamKind::Function { code, captures } => {
                let capture = |(position, &kind): (usize, &ParamKind)| {
                    self.argument(&format!("{name}.{position}"), kind, role)
                };
                let captures = captures
                    .iter()
                    .enumerate()
                    .map(capture)
                    .collect::<Flow<_>>()?;
                Val::Record(RecordKind::Function(code), captures)
            }
        })
    }

    fn scalars_of(&mut self, value: &Val, out: &mut Values) -> Flow<()> {
        let parts = match (value, self.array_len(&Place::of(value.clone()))) {
            (Val::Record(_, fields), _) => fields.to_vec(),
            (_, Some(len)) => self.elements(&Place::of(value.clone()), len)?,
            _ => {
                out.push(self.scalar(value)?);
                return Ok(());
            }
        };
        parts.iter().try_for_each(|part| self.scalars_of(part, out))
    }
}
