//! A workspace's state: its objects, outputs and provider configurations.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::ops::Not;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Applied, BlockSchema, Dependency, Diff, FilePath, Files, ImportedData, ImportedObject, InstanceAddress, Path,
    ProviderAddress, ResourceIdentity, ServedBy, Str, UniqueKey, Value,
};

/// What a workspace manages, as of one serial.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub serial: Serial,
    pub objects: BTreeMap<Slot, Arc<ManagedObject>>,
    /// The root module's outputs. A sensitive output is marked as a whole.
    pub outputs: BTreeMap<Str, Value>,
    pub providers: BTreeMap<ProviderAddress, Arc<ProviderRecord>>,
}

/// Counts the commits that have changed a workspace's state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Serial(pub i64);

/// The key of an object in state. An address has at most one current object, and any number of deposed ones.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Slot {
    pub address: InstanceAddress,
    /// Set once a replacement has taken the address and this object waits for its delete.
    pub deposed: Option<DeposedKey>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DeposedKey(pub u32);

/// An object as its backend knows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    /// The full identity, in the form that an import takes.
    pub id: Str,
    /// The attributes are wholly known, and in the shape of the type's schema.
    pub attributes: Value,
    pub schema_version: u64,
    /// The backend's private data, which nothing else reads.
    #[serde(with = "serde_bytes")]
    pub private: Vec<u8>,
    /// Its resource identity, where its provider has one for the type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Arc<ResourceIdentity>>,
    /// What the system holds for the settings that `attributes` leave out because the document does. Only drift checks
    /// read it. `None` where the backend did not look.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub omitted: Option<Settings>,
}

/// Some of an object's settings, each by its path.
pub type Settings = BTreeMap<Path, Value>;

/// An object, with all that is needed to check or delete it once its document is gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ManagedObject {
    /// The object as the last apply left it, which is the baseline of drift. Its attributes keep their sensitive marks.
    pub object: Object,
    pub provider: ProviderAddress,
    /// The backend whose schema the attributes follow.
    pub served_by: ServedBy,
    /// The address of the system that holds it. `None` for an object from a state file, until its first apply.
    pub endpoint: Option<Str>,
    pub dependencies: BTreeSet<Dependency>,
    /// The paths that plans and writes leave alone: `ignore_changes`, and omitted attributes that are unmanaged.
    pub ignored: Vec<Path>,
    /// Those of them that drift leaves out too. `None` stands for all, where no apply has read the omitted ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignore_changes: Option<Vec<Path>>,
    /// The changes to omitted settings that `object` has, and that no apply has made. They are still drift.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hand_edits: Diff,
    pub prevent_destroy: bool,
    pub create_before_destroy: bool,
    /// It was made but never became what was planned, so the next plan replaces it.
    pub tainted: bool,
    /// One of its `replace_triggered_by` has changed since it was made.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub owes_replacement: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub applied: Option<Arc<Applied>>,
    /// Once its block is gone, the object is forgotten instead of deleted.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub skip_destroy: bool,
    /// What the state file held, if the object came from one. An update in place keeps it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported: Option<Arc<ImportedObject>>,
    /// The type that it had before a `moved` block, until the backend of the new one has converted it. No plan
    /// leaves that undone, so this is never stored.
    #[serde(skip)]
    pub previous_type: Option<Str>,
}

impl ManagedObject {
    /// An object that depends on nothing, has no lifecycle settings, and has not been applied yet.
    pub fn new(object: Object, provider: ProviderAddress, served_by: ServedBy) -> Self {
        Self {
            object,
            provider,
            served_by,
            endpoint: None,
            dependencies: BTreeSet::new(),
            ignored: Vec::new(),
            ignore_changes: None,
            hand_edits: Diff::new(),
            prevent_destroy: false,
            create_before_destroy: false,
            tainted: false,
            owes_replacement: false,
            applied: None,
            skip_destroy: false,
            imported: None,
            previous_type: None,
        }
    }

    /// The paths that drift leaves out.
    pub fn unwatched(&self) -> &[Path] {
        self.ignore_changes.as_ref().unwrap_or(&self.ignored)
    }

    /// The arguments that were last applied to it, or ones with the same result.
    pub fn arguments(&self, schema: &BlockSchema) -> Value {
        match &self.applied {
            Some(applied) => applied.arguments(schema),
            None => schema.arguments_for(&self.object.attributes, &self.ignored),
        }
    }
}

/// A provider's last applied configuration, which drift checks and late deletes connect with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProviderRecord {
    /// The provider's source address, such as `registry.terraform.io/hashicorp/kubernetes`.
    pub source: Str,
    /// What the document set, without the workspace's connection. `None` where it set nothing.
    pub settings: Option<Value>,
    /// The uploaded files that the settings name.
    pub files: Files,
    /// The folder that their paths start from.
    pub root: FilePath,
    /// The resource types that the server has left to the plugin, as the native ones lack something.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub left_to_plugin: BTreeSet<Str>,
    /// The provider's data sources from an imported state file. They are kept until the first apply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub imported_data: Vec<ImportedData>,
}

impl ProviderRecord {
    /// A configuration that sets nothing.
    pub fn new(source: Str) -> Self {
        let (left_to_plugin, imported_data) = Default::default();
        Self { source, settings: None, files: Files::new(), root: FilePath::ROOT, left_to_plugin, imported_data }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StateEdit {
    Put(Slot, Arc<ManagedObject>),
    Remove(Slot),
    Outputs(BTreeMap<Str, Value>),
    Providers(BTreeMap<ProviderAddress, Arc<ProviderRecord>>),
}

impl State {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.outputs.is_empty()
    }

    /// The object that holds `address`.
    pub fn current(&self, address: &InstanceAddress) -> Option<&Arc<ManagedObject>> {
        self.objects.get(&Slot::current(address.clone()))
    }

    /// The stored configuration of `provider`, or one that sets nothing.
    pub fn provider_or_default(&self, provider: &ProviderAddress) -> Arc<ProviderRecord> {
        self.providers.get(provider).cloned().unwrap_or_else(|| Arc::new(ProviderRecord::new(provider.name.clone())))
    }

    /// A key that no deposed object at `address` has.
    pub fn next_deposed_key(&self, address: &InstanceAddress) -> DeposedKey {
        let is_free =
            |key: &DeposedKey| !self.objects.contains_key(&Slot { address: address.clone(), deposed: Some(*key) });
        (1..u32::MAX).map(DeposedKey).find(is_free).unwrap_or(DeposedKey(0))
    }

    /// Moves objects to new addresses, and updates the dependencies on them. Each new address must be free, or be moved
    /// away from in the same call.
    pub fn move_objects(&mut self, moves: &HashMap<InstanceAddress, InstanceAddress>) {
        if moves.is_empty() {
            return;
        }
        let mut successors: HashMap<Dependency, BTreeSet<Dependency>> = HashMap::new();
        for (from, to) in moves {
            successors.insert(Dependency::Instance(from.clone()), [Dependency::Instance(to.clone())].into());
            let narrowest = Dependency::Group { block: to.block(), within: to.module.clone() };
            let mut new_groups = Dependency::groups_of(to);
            for group in Dependency::groups_of(from) {
                let successor = new_groups.next().unwrap_or_else(|| narrowest.clone());
                successors.entry(group.clone()).or_insert_with(|| [group].into()).insert(successor);
            }
        }
        let moved = std::mem::take(&mut self.objects).into_iter().map(|(slot, mut record)| {
            let follow = |used: &Dependency| successors.get(used).cloned().unwrap_or_else(|| [used.clone()].into());
            let dependencies = record.dependencies.iter().flat_map(follow).collect();
            if record.dependencies != dependencies {
                Arc::make_mut(&mut record).dependencies = dependencies;
            }
            (Slot { address: moves.get(&slot.address).cloned().unwrap_or(slot.address), ..slot }, record)
        });
        self.objects = moved.collect();
    }

    /// Makes one edit. It does not advance the serial, which the store does.
    pub fn edit(&mut self, edit: StateEdit) {
        match edit {
            StateEdit::Put(slot, object) => drop(self.objects.insert(slot, object)),
            StateEdit::Remove(slot) => drop(self.objects.remove(&slot)),
            StateEdit::Outputs(outputs) => self.outputs = outputs,
            StateEdit::Providers(providers) => self.providers = providers,
        }
    }
}

impl Slot {
    pub fn current(address: InstanceAddress) -> Self {
        Self { address, deposed: None }
    }
}

impl Object {
    /// An object with no private data and no resource identity.
    pub fn new(id: Str, attributes: Value, schema_version: u64) -> Self {
        Self { id, attributes, schema_version, private: Vec::new(), identity: None, omitted: None }
    }

    /// One of its [omitted](Self::omitted) settings, or null.
    pub fn setting(&self, path: &Path) -> &Value {
        self.omitted.as_ref().and_then(|settings| settings.get(path)).unwrap_or(const { &Value::NULL })
    }

    /// The texts by which other objects name it, whatever its type.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let attributes = ["id", "name", "arn"].into_iter().filter_map(|name| self.attributes.get(name).as_str());
        attributes.chain([self.id.as_str()])
    }

    pub fn identity_key(&self, type_name: &str) -> Option<UniqueKey> {
        self.identity.as_ref().map(|identity| UniqueKey::of_identity(type_name, &identity.attributes))
    }

    /// The id with any secret masked, as a name can come from a sensitive value.
    pub fn public_id(&self) -> String {
        self.attributes.redact(&self.id)
    }
}

impl fmt::Display for Serial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for DeposedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}", self.0)
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)?;
        self.deposed.iter().try_for_each(|key| write!(f, " (deposed {key})"))
    }
}
