//! How one run of a test changes the blocks of the modules that it tests.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::ProviderName;
use crate::lang::documents::FileFormat;
use crate::lang::syntax::{Attribute, Block, Body, Expr, ExprKind, Item};
use crate::lang::walker::{Use, Walker, walk_body};
use crate::model::{InstanceAddress, Mode, ModulePath, Place, ResourceAddress, ResourceName, Str, Value};

/// No upload can hold these, so they never reach a workspace's plan.
#[derive(Default)]
pub struct TestEdits {
    /// The `provider` blocks that replace the root module's, or are added to it.
    pub(in crate::lang) providers: BTreeMap<ProviderName, Block>,
    /// The outputs of each overridden module.
    pub(in crate::lang) modules: BTreeMap<ModulePath, Value>,
    /// Each overridden block gets a provider configuration to itself, with this alias, which a mock then serves.
    pub(in crate::lang) aliases: BTreeMap<ResourceAddress, Str>,
    /// The latest value of each instance. No state holds those of data sources, or those of a plan that has failed.
    pub(in crate::lang) seen: Mutex<BTreeMap<InstanceAddress, Value>>,
    /// The root module's local values as the apply has had them, since `uuid` would not give the same again.
    pub(in crate::lang) locals: Mutex<BTreeMap<Str, Value>>,
    /// Whether a plan goes on after a variable has failed its validation, as the run asks about other things too.
    pub outlasts_invalid_variables: bool,
}

impl TestEdits {
    /// The instances that the plans and applies of the run have worked out so far.
    pub fn seen(&self) -> BTreeMap<InstanceAddress, Value> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(in crate::lang) fn note(&self, address: &InstanceAddress, attributes: &Value) {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).insert(address.clone(), attributes.clone());
    }

    pub(in crate::lang) fn note_local(&self, name: &Str, value: &Value) {
        self.locals.lock().unwrap_or_else(PoisonError::into_inner).insert(name.clone(), value.clone());
    }

    pub(in crate::lang) fn changes(&self, module: &ModulePath) -> bool {
        module.is_root() || self.modules.contains_key(module) || self.aliases.keys().any(|it| it.module == *module)
    }

    pub(in crate::lang) fn apply(&self, module: &ModulePath, mut blocks: Vec<Block>) -> Vec<Block> {
        if let Some(outputs) = self.modules.get(module) {
            return blocks.into_iter().filter_map(|block| in_overridden_module(block, outputs)).collect();
        }
        if module.is_root() {
            blocks.retain(|block| block.kind != "provider" || !self.providers.contains_key(&name_of(block)));
            blocks.extend(self.providers.iter().map(|(name, block)| provider(name, block.body.clone(), &block.place)));
        }
        let added = Vec::from_iter(blocks.iter_mut().flat_map(|block| self.redirect(module, block)));
        blocks.extend(added);
        blocks
    }

    /// Gives an overridden block its own provider configuration, and returns the block that declares that.
    fn redirect(&self, module: &ModulePath, block: &mut Block) -> Option<Block> {
        let (mode, type_name, name) = match (block.kind.as_str(), &block.labels[..]) {
            ("resource", [type_name, name]) => (Mode::Managed, type_name.clone(), name.clone()),
            ("data", [type_name, name]) => (Mode::Data, type_name.clone(), name.clone()),
            ("check", _) => {
                let items = block.body.take("data").into_iter();
                let mut data = Vec::from_iter(items.flat_map(|it| it.into_blocks(&["TYPE", "NAME"])).flatten());
                let added = data.iter_mut().find_map(|data| self.redirect(module, data));
                block.body.items.extend(data.into_iter().map(Item::Block));
                return added;
            }
            _ => return None,
        };
        let implied = ProviderName::implied_by(&type_name).local;
        let resource = ResourceName { mode, type_name, name }.into();
        let alias = self.aliases.get(&ResourceAddress { module: module.clone(), resource })?;
        let written = block.body.attribute("provider").and_then(|it| match it.value.unquoted().ok()?.kind() {
            ExprKind::ScopeTraversal(local, _) => Some(local.clone()),
            _ => None,
        });
        let name = ProviderName { local: written.unwrap_or(implied), alias: Some(alias.clone()) };
        set(&mut block.body, "provider", name.to_string().into(), &block.place);
        Some(provider(&name, Body::default(), &block.place))
    }
}

/// An overridden module still takes and checks its variables, and holds nothing else but its fixed outputs.
fn in_overridden_module(mut block: Block, outputs: &Value) -> Option<Block> {
    match block.kind.as_str() {
        "terraform" => {}
        "variable" => block.body.items.retain(|item| item.name() != "validation" || reads_only_variables(item)),
        "output" => {
            block.body.items.retain(|item| item.name() != "depends_on" && item.name() != "precondition");
            set(&mut block.body, "value", outputs.get(block.labels.first()?).clone(), &block.place);
        }
        _ => return None,
    }
    Some(block)
}

fn reads_only_variables(item: &Item) -> bool {
    let mut reads_more = false;
    let mut note = |used: Use| reads_more |= matches!(used, Use::Name { root, .. } if root != "var");
    walk_body(&Body { items: vec![item.clone()] }, &mut Walker::new(&mut note));
    !reads_more
}

fn name_of(provider: &Block) -> ProviderName {
    let alias = provider.body.attribute("alias").and_then(|alias| alias.value.as_text()).map(Str::from);
    ProviderName { local: provider.labels.first().cloned().unwrap_or_default(), alias }
}

fn provider(name: &ProviderName, mut body: Body, place: &Place) -> Block {
    if let Some(alias) = &name.alias {
        set(&mut body, "alias", Value::string(alias.clone()), place);
    }
    Block { kind: "provider".into(), labels: vec![name.local.clone()], body, place: place.clone() }
}

fn set(body: &mut Body, name: &str, value: Value, place: &Place) {
    body.take(name);
    let (value, place) = (Expr::literal(value, place.clone()), place.clone());
    body.items.push(Item::Attribute(Attribute { name: name.into(), value, place, file_format: FileFormat::Hcl }));
}
