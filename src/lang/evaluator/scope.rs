//! What references stand for, inside one instance of a module.

use std::sync::Arc;

use super::Evaluator;
use super::cache::Name;
use super::module_instance::Site;
use super::reads::Reads;
use crate::lang::configuration::{ModuleId, Resource, Tree};
use crate::lang::errors::undeclared;
use crate::lang::functions::absolute_path;
use crate::lang::interpreter::{Budget, Host, Interpreter, Library, Lookup, Outcome, access};
use crate::lang::module::Repetition;
use crate::lang::reference::{Reference, Target};
use crate::lang::syntax::Expr;
use crate::model::{Code, Diagnostic, InstanceKey, Str, Value};

pub struct Scope<'a> {
    evaluator: &'a mut Evaluator,
    site: &'a Site,
    /// The variable whose validations are being evaluated, which has no value outside them yet.
    validating: Option<(&'a Str, &'a Value)>,
    /// What was read before each expression that may turn out to be invariant.
    outer_reads: Vec<Reads>,
}

impl Evaluator {
    pub(super) fn evaluate(&mut self, site: &Site, bindings: Vec<(Str, Value)>, expression: &Expr) -> Outcome {
        self.interpret(site, bindings, |interpreter| interpreter.evaluate(expression))
    }

    pub(super) fn interpret<T>(
        &mut self,
        site: &Site,
        bindings: Vec<(Str, Value)>,
        work: impl FnOnce(&mut Interpreter) -> T,
    ) -> T {
        work(&mut Interpreter::new(&mut Scope::new(self, site, None), bindings))
    }

    /// Notes what the entries of a `depends_on` stand for.
    pub(super) fn await_all(&mut self, site: &Site, entries: &[Expr]) {
        let configuration = &self.configuration;
        for entry in entries.iter().filter_map(|entry| Reference::of(entry).ok()) {
            for &id in configuration.awaited(site.module, &entry) {
                let resource = &configuration.resources()[id];
                if resource.module == site.module && resource.repetition == Repetition::Single {
                    self.reads.add_instance(id, &site.address, &InstanceKey::None);
                } else {
                    self.reads.add_group(id, &site.address.leading_to(&resource.address.module));
                }
            }
        }
    }

    /// Notes what the calls that lead to `site` wait for.
    pub(super) fn await_caller(&mut self, site: &Site) -> Outcome<()> {
        match site.caller(&self.configuration.tree) {
            Some((caller, _)) => self.named(&caller, Name::Entry(site.module)).map(drop),
            None => Ok(()),
        }
    }

    /// An instance as it was published, without noting the read.
    pub(super) fn published(&mut self, site: &Site, resource: &Resource, key: InstanceKey) -> Value {
        let value = self.blocks[resource.id].values.get(&(site.address.clone(), key));
        self.reads.has_gap |= value.is_none();
        value.cloned().unwrap_or(Value::UNKNOWN)
    }

    fn read_resource(&mut self, site: &Site, resource: &Resource, key: Option<&Value>) -> Outcome<Lookup> {
        if self.blocks[resource.id].is_withheld {
            self.reads.has_gap = true;
            self.reads.add_group(resource.id, &site.address);
            return Ok(Lookup::Found(Value::UNKNOWN));
        }
        if resource.repetition == Repetition::Single {
            self.reads.add_instance(resource.id, &site.address, &InstanceKey::None);
            return Ok(indexed(self.published(site, resource, InstanceKey::None), key));
        }
        let Some(key) = key else { return self.named(site, Name::Resource(resource.id)).map(Lookup::Found) };
        Ok(match self.expansion(site, Name::Instances(resource.id))?.pick(key) {
            Ok(Some(picked)) => {
                self.reads.add_instance(resource.id, &site.address, &picked);
                Lookup::Found(marked_by(key, &picked, self.published(site, resource, picked.clone())))
            }
            Ok(None) => {
                self.reads.add_group(resource.id, &site.address);
                Lookup::Found(Value::UNKNOWN)
            }
            Err(problem) => Lookup::Failed(problem),
        })
    }

    /// Only the output that is asked for is evaluated: the others may need what is being computed.
    fn read_module(
        &mut self,
        site: &Site,
        child: ModuleId,
        reference: &Reference,
        key: Option<&Value>,
    ) -> Outcome<Lookup> {
        let configuration = self.configuration.clone();
        let node = &configuration.tree[child];
        let is_repeated = node.caller.as_ref().is_some_and(|(_, call)| call.repeat.is_some());
        let output = reference.member(is_repeated);
        if let Some(name) = output {
            match node.module.output(name) {
                Ok(declared) => self.warnings.extend(declared.deprecation.iter().map(|advice| {
                    let summary = format!("The output \"{name}\" is deprecated");
                    Diagnostic::warning(Code::Invalid, summary, advice.as_str()).at(reference.place.clone())
                })),
                Err(problem) => return Ok(Lookup::Failed(problem)),
            }
        }
        if is_repeated && let Some(key) = key {
            match self.expansion(site, Name::Calls(child))?.pick(key) {
                Ok(Some(picked)) => {
                    let outputs = self.outputs(&site.child(&configuration.tree, child, picked.clone()), output)?;
                    return Ok(Lookup::Found(marked_by(key, &picked, outputs)));
                }
                Ok(None) => {}
                Err(problem) => return Ok(Lookup::Failed(problem)),
            }
        }
        Ok(indexed(self.named(site, Name::Module(child, output.cloned()))?, key))
    }
}

fn indexed(value: Value, key: Option<&Value>) -> Lookup {
    match key {
        Some(key) => access::index(&value, key).into(),
        None => Lookup::Found(value),
    }
}

/// As when indexing the block's whole value: a tuple passes its key's mark on, and an object does not.
fn marked_by(key: &Value, picked: &InstanceKey, instance: Value) -> Value {
    if matches!(picked, InstanceKey::Index(_)) { instance.marked(key.mark()) } else { instance }
}

impl<'a> Scope<'a> {
    pub(super) fn new(evaluator: &'a mut Evaluator, site: &'a Site, validating: Option<(&'a Str, &'a Value)>) -> Self {
        Self { evaluator, site, validating, outer_reads: Vec::new() }
    }
}

impl Host for Scope<'_> {
    fn budget(&mut self) -> &mut Budget {
        &mut self.evaluator.budget
    }

    fn library(&self) -> Option<Arc<Library>> {
        Some(self.evaluator.library.clone())
    }

    fn provider(&self, local: &str) -> Option<Str> {
        self.evaluator.configuration.tree[self.site.module].module.required_provider(local)
    }

    fn read(&mut self, reference: &Reference, key: Option<&Value>) -> Outcome<Lookup> {
        let (this, site) = (&mut *self.evaluator, self.site);
        let configuration = this.configuration.clone();
        let (tree, node) = (&configuration.tree, &configuration.tree[site.module]);
        let value = match &reference.target {
            Target::Variable(name) => match self.validating {
                Some((own, value)) if own == name => value.clone(),
                _ => this.named(site, Name::Variable(name.clone()))?,
            },
            Target::Local(name) => this.named(site, Name::Local(name.clone()))?,
            Target::Resource(name) => match configuration.resource_in(site.module, name) {
                Some(resource) => return this.read_resource(site, resource, key),
                None => return Err(node.module.undeclared_resource(name).at(reference.place.clone()).into()),
            },
            Target::Module(name) => match node.children.get(name) {
                Some(&child) => return this.read_module(site, child, reference, key),
                None => return Err(undeclared("module", name).at(reference.place.clone()).into()),
            },
            Target::ModuleFolder => tree.relative_folder(site.module).into(),
            Target::RootFolder => ".".into(),
            Target::WorkingFolder => absolute_path(configuration.files(), &tree[Tree::ROOT].folder, ".").into(),
            Target::Workspace => Value::string(this.run.workspace.clone()),
            // These are bound wherever they have a value, and refused on loading wherever they cannot.
            Target::Count | Target::Each | Target::Itself => Value::UNKNOWN,
        };
        Ok(Lookup::Found(value))
    }

    fn may_read(&mut self, reference: &Reference) -> Outcome<()> {
        let key = reference.key().map(|key| key.as_literal().cloned().unwrap_or(Value::UNKNOWN));
        self.read(reference, key.as_ref()).map(drop)
    }

    fn recall_or_begin(&mut self, expression: &Expr) -> Option<Value> {
        let recalled = self.evaluator.recall(self.site, &Name::Invariant(expression.clone())).and_then(Result::ok);
        if recalled.is_none() {
            self.outer_reads.push(std::mem::take(&mut self.evaluator.reads));
        }
        recalled
    }

    fn finish(&mut self, kept: Option<(&Expr, &Value)>) -> Outcome<()> {
        let own = std::mem::replace(&mut self.evaluator.reads, self.outer_reads.pop().unwrap_or_default());
        self.evaluator.reads.merge(&own);
        let Some((expression, value)) = kept else { return Ok(()) };
        let name = Name::Invariant(expression.clone());
        self.evaluator.keep(self.site, name, Ok(value.clone().into()), own, value.size()).map(drop)
    }
}
