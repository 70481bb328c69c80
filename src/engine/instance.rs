//! Asks a backend what one instance will become. The planner asks first. The executor asks again, in the same way,
//! once the inputs that were unknown have arrived.

use super::backend::{BackendError, PlanRequest, Proposal, forget_volatile, propose};
use super::compare::{computed_blocks, diff, omitted_paths, take_paths, take_whole, unmanaged_paths};
use super::providers::ProviderClient;
use crate::model::{
    Diagnostic, Diagnostics, Diff, InstanceAddress, Mode, Object, Path, Place, PlannedBy, ResourceSchema, Value,
};

/// One instance of a block. Its diagnostics have a place, and the caller adds the address.
#[derive(Clone, Copy)]
pub(super) struct Instance<'a> {
    pub client: &'a ProviderClient,
    pub schema: &'a ResourceSchema,
    /// The arguments as the document has them.
    pub written: &'a Value,
    pub ignore_changes: &'a [Path],
    /// The object at this address, even if it is being replaced or has gone missing.
    pub tracked: Option<&'a Object>,
    /// Whether `written` comes from an earlier apply, and not from a document.
    pub was_applied: bool,
    pub place_of: &'a (dyn Fn(&Path) -> Option<Place> + Sync),
}

/// What it would take to change an object in place.
pub(super) struct Update {
    /// The live attributes, with the marks of the planned ones.
    pub before: Value,
    pub proposal: Proposal,
    pub diff: Diff,
    /// The changes that cannot be made in place.
    pub forcing: Vec<Path>,
}

impl Instance<'_> {
    pub async fn plan_create(self) -> Result<Proposal, Diagnostics> {
        self.propose(None, self.written).await
    }

    /// The arguments of an update: those of the document, with the values of `live` wherever changes are ignored.
    pub fn update_arguments(self, live: &Object) -> Value {
        take_paths(&self.schema.block, self.written, &live.attributes, self.ignore_changes)
    }

    pub async fn plan_update(self, live: &Object, arguments: &Value) -> Result<Update, Diagnostics> {
        let block = &self.schema.block;
        let mut proposal = self.propose(Some(live), arguments).await?;
        if self.schema.plan_precision.is_approximate() {
            // The backend may have planned a change to what it was told is unchanged.
            proposal.attributes = take_whole(&proposal.attributes, &live.attributes, self.ignore_changes);
        }
        let before = live.attributes.hidden_like(&proposal.attributes);
        let diff = diff(Some(block), &before, &proposal.attributes);
        let is_ignored = |path: &Path| self.ignore_changes.iter().any(|ignored| path.is_within(ignored));
        let changes = |path: &&Path| match block.planned_by {
            PlannedBy::Schema => diff.iter().any(|change| overlap(&change.path, path)),
            // The diff cannot tell here. It pairs a list's items by content, while the backend names them by
            // position, and a write-only value is not stored.
            PlannedBy::Backend => {
                before.at(path) != proposal.attributes.at(path) || (block.is_write_only(path) && !is_ignored(path))
            }
        };
        let declared = diff.iter().filter(|change| change.forces_replacement).map(|change| &change.path);
        let forcing = proposal.replaces.iter().filter(changes).chain(declared).cloned().collect();
        Ok(Update { before, proposal, diff, forcing })
    }

    /// The attributes that the schema alone gives, with its marks. Those that the system sets are unknown.
    pub fn attributes_by_schema(self) -> Value {
        propose(&self.schema.block, self.written, None)
    }

    /// What is known of a data source or an ephemeral resource before it is read.
    pub fn before_read(self) -> Value {
        self.client.backend.mask_read(self.schema, self.attributes_by_schema())
    }

    /// Reads a data source, or opens an ephemeral resource.
    pub async fn read(self, address: &InstanceAddress) -> Result<Value, Diagnostic> {
        let arguments = &self.before_read();
        if address.resource.mode == Mode::Ephemeral {
            let answer = self.client.open(self.schema, address, arguments).await;
            return answer.map_err(|error| self.diagnose(&error, "Cannot open the ephemeral resource"));
        }
        let answer = self.client.read_data(self.schema, arguments).await;
        answer.map_err(|error| self.diagnose(&error, "Cannot read the data source"))
    }

    /// The paths that later plans and writes leave alone, once `arguments` have been applied as `planned`.
    pub fn ignored_paths(self, arguments: &Value, planned: &Value) -> Vec<Path> {
        let block = &self.schema.block;
        let mut ignored = unmanaged_paths(block, arguments);
        ignored.extend(computed_blocks(block, arguments, planned));
        if (self.schema.imports_existing)(arguments) {
            ignored.extend(omitted_paths(block, arguments));
        }
        ignored.extend(self.ignore_changes.iter().cloned());
        ignored
    }

    /// `error`, placed at the argument that it is about.
    pub fn diagnose(self, error: &BackendError, summary: &str) -> Diagnostic {
        error.diagnose(summary).at((self.place_of)(error.path.as_ref().unwrap_or(&Path::ROOT)))
    }

    async fn propose(self, live: Option<&Object>, arguments: &Value) -> Result<Proposal, Diagnostics> {
        let Self { client, schema, written, tracked, was_applied, place_of, .. } = self;
        let request = PlanRequest { schema, live, tracked, arguments, written, was_applied, place_of };
        let proposal =
            client.propose(request).await.map_err(|error| self.diagnose(&error, "Cannot plan the object"))?;
        if proposal.diagnostics.has_errors() { Err(proposal.diagnostics) } else { Ok(proposal) }
    }
}

impl Update {
    pub fn changes_nothing(&self) -> bool {
        self.diff.is_empty() && !self.proposal.attributes.has_unknown()
    }

    /// The proposal for a write that is really sent, which may also change revision numbers and the like.
    pub fn into_write(self, schema: &ResourceSchema) -> Proposal {
        Proposal { attributes: forget_volatile(&schema.block, &self.proposal.attributes), ..self.proposal }
    }
}

/// Whether one of two paths leads into the other.
pub(super) fn overlap(one: &Path, other: &Path) -> bool {
    one.is_within(other) || other.is_within(one)
}
