//! Writes the blocks that import unmanaged objects.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::pull_requests::Proposed;
use crate::domain::{AuditAction, ErrorCode, Role, Workspace, WorkspaceName};
use crate::engine::{Unmanaged, WantedObject};
use crate::lang::{Documents, Variables};
use crate::model::{
    FilePath, InstanceAddress, InstanceKey, Mode, ModuleInstance, Object, Quoted, ResourceName, ResourceSchema,
};
use crate::render;
use crate::service::access::caller::Caller;
use crate::service::error::{Error, Result};
use crate::service::handle::Service;
use crate::service::plans::documents::DocumentSource;

const MAX_ADOPTED: usize = 500;
/// The file of the root module that a pull request adds the blocks to.
const FILE: &str = "adopted.tf";

pub struct Adoption {
    pub hcl: String,
    /// The objects that could not be read, each with the reason.
    pub left: Vec<(String, String)>,
    /// `None` where none was wanted, or the workspace has no repository.
    pub pull_request: Option<Proposed>,
}

struct Found {
    listed: Unmanaged,
    schema: Arc<ResourceSchema>,
    live: Object,
}

type Names = HashSet<Arc<ResourceName>>;

impl Service {
    /// The blocks for the objects that `only` names as `TYPE:ID`, or else for all of the latest report.
    pub async fn adopt(
        &self,
        caller: &Caller,
        name: &WorkspaceName,
        only: &[String],
        wants_pull_request: bool,
    ) -> Result<Adoption> {
        let workspace = self.workspace_for(caller, name, Role::Planner).await?;
        let objects = self.still_unmanaged(&workspace, only).await?;
        let entry = caller.actor.audit_entry(AuditAction::ObjectLookUp, render::counted(objects.len(), "object"));
        self.store.audit(entry.about(name)).await?;
        let wanted = objects.iter().map(|object| WantedObject {
            provider: object.provider.clone(),
            type_name: object.type_name.clone(),
            target: object.import_target(),
        });
        let source = DocumentSource::LastApplied(Variables::default());
        let lookups = self.look_up_all(&workspace, source, wanted.collect()).await?;
        let (mut found, mut left) = (Vec::new(), Vec::new());
        for (listed, lookup) in objects.into_iter().zip(lookups) {
            match lookup {
                Ok((schema, live)) => found.push(Found { listed, schema, live }),
                Err(problem) => left.push((listed.label(), problem.detail)),
            }
        }
        let taken: Names =
            self.current_state(&workspace).await?.objects.into_keys().map(|slot| slot.address.resource).collect();
        let mut pull_request = None;
        if wants_pull_request && !found.is_empty() {
            let edit = async |documents, _: &mut _| added_to(&documents, &found, taken.clone());
            pull_request = self.propose(caller, &workspace, "Adopt unmanaged objects", edit).await?;
        }
        Ok(Adoption { hcl: blocks(found.iter(), taken, ""), left, pull_request })
    }

    /// Some of the report's objects may have been imported since.
    async fn still_unmanaged(&self, workspace: &Workspace, only: &[String]) -> Result<Vec<Unmanaged>> {
        let mut objects = self.latest_report(workspace).await?.report.unmanaged;
        objects.retain(|object| only.is_empty() || only.contains(&object.label()));
        self.store.leave_out_managed_elsewhere(&mut objects, None).await?;
        if let Some(unknown) = only.iter().find(|label| !objects.iter().any(|object| object.label() == **label)) {
            let detail = format!("The latest report has no unmanaged object {}. Name one as TYPE:ID.", Quoted(unknown));
            Err(Error::not_found(ErrorCode::FindingNotFound, detail))
        } else if objects.is_empty() {
            let detail = format!("The latest report of \"{}\" has no unmanaged object.", workspace.name);
            Err(Error::conflict(ErrorCode::NoDrift, detail))
        } else if objects.len() > MAX_ADOPTED {
            let detail = format!("Name the objects: the limit is {MAX_ADOPTED} at a time.");
            Err(Error::invalid(ErrorCode::InvalidBody, detail))
        } else {
            Ok(objects)
        }
    }
}

/// The new text of [`FILE`], if it lacks any of the objects.
fn added_to(documents: &Documents, found: &[Found], taken: Names) -> Result<BTreeMap<FilePath, String>, String> {
    let path = documents.root.join(FILE).map_err(|error| error.to_string())?;
    let old = documents.files.get(&path).map(|content| str::from_utf8(content)).transpose();
    let old = old.map_err(|error| format!("cannot read {path}: {error}"))?.unwrap_or_default();
    let new = found.iter().filter(|it| !render::has_import(old, &it.listed.type_name, &it.schema, &it.live));
    let blocks = blocks(new, taken, old);
    let text = if old.trim().is_empty() { blocks.clone() } else { format!("{}\n\n{blocks}", old.trim_end()) };
    Ok(BTreeMap::from_iter((!blocks.is_empty()).then_some((path, text))))
}

/// Their names are neither `taken` nor declared in the text `beside` them.
fn blocks<'a>(found: impl Iterator<Item = &'a Found>, mut taken: Names, beside: &str) -> String {
    let block = |Found { listed: Unmanaged { provider, type_name, id, .. }, schema, live }: &Found| {
        let mut name = render::name_for_import(id);
        let resource = loop {
            let resource = Arc::new(ResourceName {
                mode: Mode::Managed,
                type_name: type_name.clone(),
                name: name.as_str().into(),
            });
            if !beside.contains(&format!("{} {}", Quoted(type_name), Quoted(&name))) && taken.insert(resource.clone()) {
                break resource;
            }
            name.push_str("_2");
        };
        let address = InstanceAddress { module: ModuleInstance::default(), resource, key: InstanceKey::None };
        let alias = provider.alias.as_ref().map(|alias| format!("{}.{alias}{}", provider.name, provider.key));
        render::import_hcl(&address, alias.as_deref(), schema, live)
    };
    Vec::from_iter(found.map(block)).join("\n")
}
