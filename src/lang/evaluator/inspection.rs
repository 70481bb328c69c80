//! Questions from outside the configuration: a test's assertions, and the lines of the console.

use std::collections::BTreeSet;
use std::sync::PoisonError;

use super::Evaluator;
use super::cache::CacheKey;
use super::module_instance::ModuleInstanceId;
use crate::lang::configuration::{Configuration, ModuleTree};
use crate::lang::interpreter::Interpreter;
use crate::lang::module::{BlockExpressions, Status, TestEdits};
use crate::lang::syntax::Expr;
use crate::model::{Code, Diagnostic, Diagnostics, Str, Value};

impl Configuration {
    /// The providers whose functions `expressions` call, where those stand in the root module.
    pub(in crate::lang) fn providers_called_by<'a>(
        &self,
        expressions: impl IntoIterator<Item = &'a Expr>,
    ) -> BTreeSet<Str> {
        let mut called = BTreeSet::new();
        BlockExpressions::of(expressions)
            .provider_calls(|local, _, _| called.extend(self.tree.required_provider(ModuleTree::ROOT, local)));
        called
    }
}

impl Evaluator {
    /// Runs `work` where the root module's names can be read, and those of `bindings` before them.
    pub(in crate::lang) fn in_root<T>(
        &mut self,
        bindings: Vec<(Str, Value)>,
        work: impl FnOnce(&mut Interpreter) -> T,
    ) -> T {
        self.timed(|this| this.interpret(&ModuleInstanceId::default(), bindings, work))
    }

    /// Gives the root module's local values what they were in the apply that was made with `edits`.
    pub fn recall_locals(&mut self, edits: &TestEdits) {
        let locals = edits.locals.lock().unwrap_or_else(PoisonError::into_inner).clone();
        for (name, value) in locals.into_iter().filter(|(_, value)| !value.has_unknown()) {
            _ = self.store(
                &ModuleInstanceId::default(),
                CacheKey::Local(name),
                Ok(value.into()),
                Default::default(),
                0,
            );
        }
    }

    /// The root module's outputs as one object. One that fails is unknown.
    pub fn root_outputs_so_far(&mut self) -> Value {
        let module = self.configuration.tree[ModuleTree::ROOT].module.clone();
        Value::object(module.outputs.keys().map(|name| {
            let key = CacheKey::Output(name.clone());
            (
                name.clone(),
                self.timed(|this| this.named_value(&ModuleInstanceId::default(), key)).unwrap_or(Value::UNKNOWN),
            )
        }))
    }

    /// A warning for each assertion of a `check` block, in any module, whose result is unknown.
    pub fn undecided_checks(&mut self) -> Diagnostics {
        let (configuration, mut undecided) = (self.configuration.clone(), Diagnostics::default());
        for (id, node) in configuration.tree.iter().enumerate().filter(|(_, node)| !node.module.checks.is_empty()) {
            for within in self.timed(|this| this.instances_of_module(id)).unwrap_or_default() {
                let checks = node.module.checks.iter();
                for (name, assertion) in checks.flat_map(|(name, it)| it.assertions.iter().map(move |it| (name, it))) {
                    let status = self.timed(|this| this.interpret(&within, Vec::new(), |it| assertion.status(it)));
                    if matches!(status, Ok(Status::Unknown)) {
                        let summary = format!("Check \"{name}\" cannot be decided");
                        let detail = "It reads a value that is not known at this point.";
                        let problem = Diagnostic::warning(Code::ConditionFailed, summary, detail);
                        undecided.push(within.with_address(problem.at(assertion.test.place())));
                    }
                }
            }
        }
        undecided
    }
}
