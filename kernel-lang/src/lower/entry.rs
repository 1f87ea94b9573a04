//! Lowering a whole kernel or routine.

use std::thread::{self};

use lanefold_ir::{Attributes, Builder, Exit, Function, Scalar, Values};

use super::{
    CallFrame, Callee, Definition, Fact, Flow, LowerError, Lowering, Parameter, Place, Stop, Val,
};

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
        let named = |it: &Parameter| (it.name.to_owned(), it.kind, it.role);
        let args = cx.arguments(parameters.iter().map(named))?;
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
            item: None,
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
