//! One folder of configuration files, decoded and checked on its own.

mod attributes;
mod call;
mod condition;
mod constraint;
mod folder;
mod names;
mod overrides;
mod reader;
mod refactoring;
mod repeat;
mod resource;
mod settings;
mod values;
mod version;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

pub use call::{Argument, ModuleCall};
pub use condition::Condition;
pub use folder::{Decoder, files_in};
pub use names::Needs;
pub use refactoring::{ImportBlock, MovedBlock, RemovedBlock};
pub use repeat::{Repeat, Repetition};
pub use resource::{Lifecycle, ResourceBlock};
pub use settings::{Pin, ProviderBlock, ProviderName, Requirement};
pub use values::{Check, Local, Output, Variable};
pub use version::{TERRAFORM_VERSION, allows as version_allowed, newest_allowed, newest_allowed_module};

use super::interpreter::invalid;
use super::reference::ephemeral_values;
use super::syntax::{Block, Item};
use crate::model::{Code, Diagnostic, FilePath, Mode, Place, Quoted, ResourceName, Str};

/// The blocks that a file can hold, with their labels.
const TOP_LEVEL: [(&str, &[&str]); 14] = [
    ("terraform", &[]),
    ("provider", &["NAME"]),
    ("variable", &["NAME"]),
    ("locals", &[]),
    ("output", &["NAME"]),
    ("resource", &["TYPE", "NAME"]),
    ("data", &["TYPE", "NAME"]),
    ("module", &["NAME"]),
    ("check", &["NAME"]),
    ("moved", &[]),
    ("removed", &[]),
    ("import", &[]),
    ("ephemeral", &["TYPE", "NAME"]),
    ("action", &["TYPE", "NAME"]),
];

#[derive(Default)]
pub struct Module {
    /// False where a file could not be read, so that a name may be declared without our knowing.
    pub is_complete: bool,
    pub requirements: BTreeMap<Str, Requirement>,
    pub providers: BTreeMap<ProviderName, Arc<ProviderBlock>>,
    pub variables: BTreeMap<Str, Variable>,
    pub locals: BTreeMap<Str, Local>,
    pub outputs: BTreeMap<Str, Output>,
    pub resources: BTreeMap<ResourceName, Arc<ResourceBlock>>,
    pub calls: BTreeMap<Str, Arc<ModuleCall>>,
    pub checks: BTreeMap<Str, Check>,
    pub moves: Vec<MovedBlock>,
    pub removals: Vec<RemovedBlock>,
    pub imports: Vec<Arc<ImportBlock>>,
    pub named_parts: attributes::NamedParts,
}

impl Module {
    /// As much of the module as can be made out. The problems go to the decoder.
    pub fn load(folder: &FilePath, decoder: &mut Decoder) -> Self {
        let module = Self::declared_in(folder, decoder);
        module.check_names(&mut decoder.problems);
        module.check_refactoring(&mut decoder.problems);
        Self { named_parts: module.find_named_parts(), ..module }
    }

    /// The declarations, without a look at what they refer to.
    pub fn declared_in(folder: &FilePath, decoder: &mut Decoder) -> Self {
        let (blocks, is_complete) = decoder.blocks_in(folder);
        let mut module = Self { is_complete, ..Self::default() };
        blocks.into_iter().for_each(|block| module.add(block, decoder));
        module
    }

    /// The output that a caller asks for.
    pub fn output(&self, name: &str) -> Result<&Output, Diagnostic> {
        self.outputs.get(name).ok_or_else(|| {
            let problem = invalid("Unsupported attribute", format!("The module has no output {}.", Quoted(name)));
            problem.suggesting(name, self.outputs.keys())
        })
    }

    fn add(&mut self, block: Block, decoder: &mut Decoder) {
        let (name, place) = (block.labels.last().cloned().unwrap_or_default(), block.place.clone());
        decoder.check_labels(&block);
        let added = match block.kind.clone().as_str() {
            "terraform" => return self.add_settings(block, decoder),
            "locals" => return block.body.items.into_iter().for_each(|item| self.add_local(item, decoder)),
            "resource" => return self.add_resource(ResourceBlock::decode(block, Mode::Managed, decoder), decoder),
            "data" => return self.add_resource(ResourceBlock::decode(block, Mode::Data, decoder), decoder),
            "moved" => return self.moves.extend(MovedBlock::decode(block, decoder)),
            "removed" => return self.removals.extend(RemovedBlock::decode(block, decoder)),
            "import" => return self.imports.extend(ImportBlock::decode(block, decoder).map(Arc::new)),
            "variable" => declare(&mut self.variables, name, Variable::decode(block, decoder), |it| &it.place),
            "output" => declare(&mut self.outputs, name, Output::decode(block, decoder), |it| &it.place),
            "module" => declare(&mut self.calls, name, Arc::new(ModuleCall::decode(block, decoder)), |it| &it.place),
            "provider" => {
                let provider = Arc::new(ProviderBlock::decode(block, decoder));
                declare(&mut self.providers, provider.name.clone(), provider, |it| &it.place)
            }
            "check" => {
                let (check, data) = Check::decode(block, decoder);
                data.into_iter().for_each(|data| self.add_resource(data, decoder));
                declare(&mut self.checks, name, check, |it| &it.place)
            }
            "ephemeral" => Err(ephemeral_values()),
            _ => Err(actions()),
        };
        decoder.problems.absorb(added.map_err(|problem| problem.at(place)));
    }

    fn add_local(&mut self, item: Item, decoder: &mut Decoder) {
        let added = item.into_attribute().and_then(|attribute| {
            let local = Local { value: attribute.value, place: attribute.place };
            declare(&mut self.locals, attribute.name, local, |it| &it.place)
        });
        decoder.problems.absorb(added);
    }

    fn add_resource(&mut self, resource: ResourceBlock, decoder: &mut Decoder) {
        let name = ResourceName::clone(&resource.name);
        decoder.problems.absorb(declare(&mut self.resources, name, Arc::new(resource), |it| &it.place));
    }
}

fn declare<K: Ord + std::fmt::Display, V>(
    declared: &mut BTreeMap<K, V>,
    name: K,
    declaration: V,
    place: fn(&V) -> &Place,
) -> Result<(), Diagnostic> {
    match declared.entry(name) {
        Entry::Vacant(entry) => {
            entry.insert(declaration);
            Ok(())
        }
        Entry::Occupied(entry) => {
            let detail = format!("\"{}\" is already declared at {}.", entry.key(), place(entry.get()));
            Err(invalid("Duplicate declaration", detail).at(place(&declaration).clone()))
        }
    }
}

fn unsupported(summary: &str, detail: &str) -> Diagnostic {
    Diagnostic::error(Code::Unsupported, summary, detail)
}

fn actions() -> Diagnostic {
    unsupported("Actions are not supported", "trueup only does what a plan can show and a drift check can verify.")
}

fn provisioners() -> Diagnostic {
    let detail = "They would run a document's commands on a server that holds everyone's credentials, and their \
                  effects can be neither planned nor checked for drift. Run the command in your pipeline instead.";
    unsupported("Provisioners are not supported", detail)
}
