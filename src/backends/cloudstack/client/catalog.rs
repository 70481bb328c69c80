//! Resolves what a document may give by name or by UUID: projects, zones, offerings and templates.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::answer::{CatalogEntry, Id};
use super::command::Command;
use super::http::Client;
use crate::engine::BackendError;
use crate::model::{Path, Quoted, nearest};

impl Client {
    pub async fn project_id(&self, project: Option<&str>) -> Result<Option<String>, BackendError> {
        match project {
            Some(name) if Uuid::try_parse(name).is_err() => Ok(Some(self.project(name).await?.id.0)),
            _ => Ok(project.map(Into::into)),
        }
    }

    pub async fn project(&self, written: &str) -> Result<CatalogEntry, BackendError> {
        self.resolve("project", written, Command::new("listProjects").with("listall", true)).await
    }

    pub async fn zone(&self, written: &str) -> Result<CatalogEntry, BackendError> {
        self.resolve("zone", written, Command::new("listZones")).await
    }

    pub async fn network_offering(&self, written: &str) -> Result<CatalogEntry, BackendError> {
        self.resolve("network_offering", written, Command::new("listNetworkOfferings")).await
    }

    pub async fn service_offering(&self, written: &str, zone: &Id) -> Result<CatalogEntry, BackendError> {
        self.resolve("service_offering", written, Command::new("listServiceOfferings").with("zoneid", zone)).await
    }

    pub async fn template(
        &self,
        written: &str,
        zone: &Id,
        project: Option<&str>,
    ) -> Result<CatalogEntry, BackendError> {
        let command = Command::new("listTemplates").with("templatefilter", "executable").with("zoneid", zone);
        self.resolve("template", written, command.maybe("projectid", self.project_id(project).await?)).await
    }

    async fn resolve(&self, attribute: &str, written: &str, command: Command) -> Result<CatalogEntry, BackendError> {
        let mut cache = self.shared.catalogs.lock().await;
        let entries = match cache.get(&command) {
            Some(entries) => entries.clone(),
            None => self.list::<CatalogEntry>(&command, &attribute.replace('_', "")).await?.into(),
        };
        cache.insert(command, entries.clone());
        pick(&entries, &attribute.replace('_', " "), written)
            .map_err(|cause| BackendError::rejected(cause).at(Path::ROOT.attribute(attribute)))
    }
}

fn pick(entries: &[CatalogEntry], noun: &str, written: &str) -> Result<CatalogEntry, String> {
    let matching = entries.iter().filter(|entry| entry.id.0.eq_ignore_ascii_case(written) || entry.name == written);
    // A template is listed once for each of its copies.
    let matching: BTreeMap<&str, &CatalogEntry> = matching.map(|entry| (&*entry.id.0, entry)).collect();
    match Vec::from_iter(matching.values())[..] {
        [only] => Ok(CatalogEntry::clone(only)),
        [] => {
            let near = nearest(written, entries.iter().map(|entry| &entry.name));
            let hint = near.map(|name| format!(" Did you mean {}?", Quoted(name))).unwrap_or_default();
            Err(format!("This account sees no {noun} {}.{hint}", Quoted(written)))
        }
        _ => {
            let ids = Vec::from_iter(matching.into_keys()).join(", ");
            Err(format!("More than one {noun} is named {}. Give one of these ids instead: {ids}.", Quoted(written)))
        }
    }
}
