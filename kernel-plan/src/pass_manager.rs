//! Runs passes on a function, and keeps track of the [`Stage`] that it has reached.
//!
//! A debug build validates the function after each pass, so that an error names the pass at fault.
//! Every build validates it once more, in the back end.

use std::fmt::Display;

use lanefold_ir::{Function, Stage};
use lanefold_passes::optimize;

use crate::drivers::WorkaroundKind;
use crate::{Pass, Passes, PlanError};

/// After an error it runs no more passes, and [`finish`](Self::finish) gives that error.
pub(crate) struct PassManager<'a> {
    function: &'a mut Function,
    stage: Stage,
    switches: Passes,
    workarounds: &'a [(WorkaroundKind, &'static str)],
    /// Where to note each workaround that changes the function, if anywhere.
    pub changed: Option<&'a mut Vec<WorkaroundKind>>,
    outcome: Result<(), PlanError>,
}

impl<'a> PassManager<'a> {
    /// Starts at [`Stage::Portable`], for a driver that needs `workarounds`.
    pub fn new(
        function: &'a mut Function,
        switches: Passes,
        workarounds: &'a [(WorkaroundKind, &'static str)],
    ) -> Self {
        let outcome = validate(function, Stage::Portable, "the input of the passes");
        Self {
            function,
            stage: Stage::Portable,
            switches,
            workarounds,
            changed: None,
            outcome,
        }
    }

    /// Runs a pass that keeps the stage.
    pub fn run(&mut self, name: impl Display, pass: impl FnOnce(&mut Function)) {
        self.lower(self.stage, name, pass);
    }

    /// Runs a pass that takes the function to `stage`.
    pub fn lower(&mut self, stage: Stage, name: impl Display, pass: impl FnOnce(&mut Function)) {
        self.try_lower(stage, name, |function| {
            pass(function);
            Ok(())
        });
    }

    /// As [`lower`](Self::lower), for a pass that may refuse the kernel.
    pub fn try_lower(
        &mut self,
        stage: Stage,
        name: impl Display,
        pass: impl FnOnce(&mut Function) -> Result<(), PlanError>,
    ) {
        if self.outcome.is_ok() {
            self.stage = stage;
            self.outcome = pass(self.function).and_then(|()| validate(self.function, stage, name));
        }
    }

    /// Runs `pass` if the driver needs `workaround`.
    pub fn work_around(&mut self, workaround: WorkaroundKind, pass: impl FnOnce(&mut Function)) {
        if self.workarounds.iter().all(|entry| entry.0 != workaround) {
            return;
        }
        // Many workarounds first construct SSA, which is no change of their own.
        let text = |function: &Function| {
            let mut function = function.clone();
            optimize::construct_ssa(&mut function);
            function.to_string()
        };
        let before = self.changed.is_some().then(|| text(self.function));
        self.run(format_args!("the workaround {workaround:?}"), pass);
        if let Some(changed) = &mut self.changed
            && before != Some(text(self.function))
        {
            changed.push(workaround);
        }
    }

    /// Runs an optimisation of simplified code that leaves it so, unless it is switched off.
    pub fn optimize(&mut self, switch: Pass, pass: impl FnOnce(&mut Function)) {
        if self.switches.has(switch) && self.switches.has(Pass::Simplify) {
            self.run(switch.name(), pass);
        }
    }

    /// Removes variables, and simplifies unless that is switched off.
    pub fn simplify(&mut self) {
        match self.switches.has(Pass::Simplify) {
            true => self.run("simplifying", optimize::simplify),
            false => self.run("constructing SSA", optimize::construct_ssa),
        }
    }

    pub fn finish(self) -> Result<(), PlanError> {
        self.outcome
    }
}

fn validate(function: &Function, stage: Stage, pass: impl Display) -> Result<(), PlanError> {
    if !cfg!(debug_assertions) {
        return Ok(());
    }
    lanefold_ir::validate(function, stage).map_err(|error| PlanError::Internal {
        pass: pass.to_string(),
        message: error.to_string(),
    })
}
