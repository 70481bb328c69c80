//! Reads a workspace's objects, provider by provider, and reports on them.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;

use super::first_read::{FirstReads, Written};
use super::ignored::IgnoredSettings;
use super::report::DriftReport;
use super::unmanaged::{IgnorePatterns, list};
use super::{editors, undeclared};
use crate::engine::ephemeral::complete_stored;
use crate::engine::plan::{Drift, Finding};
use crate::engine::providers::{BackendKind, ClientKey, Environment, JobBackends, ProviderClient, keys_of};
use crate::engine::refresh::{EndpointChange, RefreshError, RefreshedObject, StoredObject, find_successors, refresh};
use crate::lang::Documents;
use crate::model::{Diagnostic, Diagnostics, ProviderRecord, ReferenceKind, Slot, State, Str, UniqueKey};

#[derive(Clone, Copy)]
pub struct DriftInput<'a> {
    pub environment: &'a Environment,
    pub state: &'a State,
    /// The last applied ones. Plugins may open their files, and ephemeral settings come from them.
    pub documents: &'a Documents,
    /// A check of just these objects does not look for unmanaged ones.
    pub only: Option<&'a BTreeSet<Slot>>,
    pub ignored_settings: &'a IgnoredSettings,
    pub ignored_objects: &'a IgnorePatterns,
    pub first_reads: &'a FirstReads,
}

struct Check<'a> {
    input: DriftInput<'a>,
    backends: JobBackends,
    written: Written,
}

/// One provider's part of a report. Its unmanaged objects still include the managed ones.
#[derive(Default)]
struct ProviderReport {
    report: DriftReport,
    /// The keys that its managed objects hold, with their endpoint.
    managed_keys: Vec<(Str, UniqueKey)>,
    first_reads: FirstReads,
}

/// Reads the objects afresh, with the stored provider settings and the current connections. Also gives the first reads
/// for the next check.
pub async fn check_drift(input: DriftInput<'_>) -> (DriftReport, FirstReads) {
    let DriftInput { environment, state, only, first_reads, .. } = input;
    let mut backends = JobBackends::new(&environment.backends, &environment.plugins);
    backends.load_stored(state, &[]).await;
    let mut by_client: BTreeMap<ClientKey, Vec<StoredObject>> = BTreeMap::new();
    for (slot, record) in state.objects.iter().filter(|(slot, _)| only.is_none_or(|only| only.contains(slot))) {
        let key = backends.client_key(&record.provider, &slot.address.resource);
        by_client.entry(key).or_default().push((slot.clone(), record.clone()));
    }
    let check = &Check { input, backends, written: first_reads.written_since(state) };
    let reports = by_client.iter().map(|(key, objects)| async move {
        check.report_on(key, objects).await.unwrap_or_else(|problems| all_unreadable(objects, problems))
    });
    let (mut whole, mut new_reads) = (DriftReport::default(), Vec::new());
    // Two providers may reach one system, so what either holds is managed.
    let mut seen = BTreeSet::new();
    for ProviderReport { report, managed_keys, first_reads } in join_all(reports).await {
        whole.findings.extend(report.findings);
        whole.edits.extend(report.edits);
        whole.undeclared.extend(report.undeclared);
        whole.unmanaged.extend(report.unmanaged);
        whole.diagnostics.extend(report.diagnostics);
        seen.extend(managed_keys);
        new_reads.push(first_reads);
    }
    whole.diagnostics.extend(check.backends.open_resources.close_all().await);
    whole.findings.sort_by(|a, b| a.slot.cmp(&b.slot));
    let of_plugins = check.keys_of_plugins(&by_client);
    whole.unmanaged.retain(|it| !of_plugins.contains(&it.key) && seen.insert((it.endpoint.clone(), it.key.clone())));
    whole.unmanaged.sort();
    (whole, first_reads.updated(state, new_reads))
}

fn all_unreadable(objects: &[StoredObject], problems: Diagnostics) -> ProviderReport {
    let causes = Vec::from_iter(problems.iter().filter(|it| it.is_error()).map(|it| it.detail.as_str()));
    let drift = Drift::Unreadable(causes.join(" "));
    let findings = objects.iter().map(|(slot, _)| Finding { slot: slot.clone(), drift: drift.clone() }).collect();
    let report = DriftReport { findings, diagnostics: problems, ..DriftReport::default() };
    ProviderReport { report, ..ProviderReport::default() }
}

impl Check<'_> {
    async fn report_on(&self, key: &ClientKey, stored: &[StoredObject]) -> Result<ProviderReport, Diagnostics> {
        let (DriftInput { environment, state, documents, .. }, backends) = (self.input, &self.backends);
        let provider = state.provider_or_default(&key.provider);
        let provider = complete_stored(environment, backends, (documents, state), key, &provider, false).await?;
        let client = &ProviderClient::connect(environment, backends, key, &provider)
            .await
            .map_err(|error| self.with_advice(error.diagnose_connection(&key.provider), key, &provider, stored))?;
        let refreshed = refresh(backends, client, stored.to_vec(), EndpointChange::Refuse).await;
        let mut objects =
            refreshed.map_err(|(RefreshError::Endpoint(problem) | RefreshError::Object(_, problem))| problem)?.objects;
        find_successors(client, &mut objects).await;
        let (first_reads, taken) = self.input.first_reads.apply_to(client, (state, &self.written), &mut objects).await;

        let is_unread = |slot: &Slot| self.input.only.is_some_and(|only| !only.contains(slot));
        let unread = state.objects.iter().filter(|(slot, record)| is_unread(slot) && record.provider == key.provider);
        let unread = unread
            .flat_map(|(slot, it)| keys_of(&environment.backends, &it.provider, &slot.address, &it.object.attributes));
        let held = objects.iter().flat_map(RefreshedObject::keys).chain(unread).collect();
        let mut report = DriftReport { findings: self.findings(client, &objects, &held).await, ..Default::default() };
        report.diagnostics.extend(undeclared::without_baseline(&objects));
        report.diagnostics.extend(objects.iter().filter_map(RefreshedObject::read_error).chain(taken));
        editors::attribute((environment, backends), (client, &provider), &objects, &mut report).await;
        for Finding { slot, drift } in report.findings.iter().filter(|it| it.drift.has_undeclared()) {
            let object = objects.binary_search_by(|object| object.slot.cmp(slot)).map(|at| &objects[at]);
            let settings = object.map(|object| undeclared::changed_settings(object, drift.differences()));
            report.undeclared.insert(slot.clone(), settings.unwrap_or_default());
        }
        if self.input.only.is_none() {
            self.list_unmanaged(client, &objects, &mut report).await;
        }
        let managed_keys = held.into_iter().map(|key| (client.endpoint.clone(), key)).collect();
        Ok(ProviderReport { report, managed_keys, first_reads })
    }

    async fn findings(
        &self,
        client: &ProviderClient,
        objects: &[RefreshedObject],
        held: &BTreeSet<UniqueKey>,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        for object @ RefreshedObject { slot, .. } in objects {
            if let Some(mut drift) = undeclared::drift_of(client, object, held).await
                && drift.retain(|difference| !self.input.ignored_settings.covers(slot, &difference.path))
            {
                findings.push(Finding { slot: slot.clone(), drift });
            }
        }
        findings
    }

    async fn list_unmanaged(&self, client: &ProviderClient, objects: &[RefreshedObject], report: &mut DriftReport) {
        let (mut scopes, mut types) = (BTreeSet::new(), BTreeMap::new());
        for object @ RefreshedObject { slot, schema, .. } in objects {
            let Some(live) = object.live() else { continue };
            let parents =
                (schema.references)(&live.attributes).into_iter().filter(|named| named.kind == ReferenceKind::Parent);
            scopes.extend(parents.map(|parent| parent.target).chain((schema.keys)(&live.attributes)));
            types.entry(&schema.name).or_insert((slot.address.type_name(), schema));
        }
        let declared = &client.backend.schema().resources;
        let contained: Vec<_> = types.values().flat_map(|(_, schema)| schema.contains).collect();
        for schema in contained.into_iter().filter_map(|&name| declared.get(name)) {
            types.entry(&schema.name).or_insert((&schema.name, schema));
        }
        let ignored = self.input.ignored_objects;
        let listings = types.into_values().map(|(name, schema)| list(client, name, schema, &scopes, ignored));
        for listed in join_all(listings).await {
            report.unmanaged.extend(report.diagnostics.absorb(listed).into_iter().flatten());
        }
    }

    /// The keys under which a native backend would list the objects that its provider's plugin manages.
    fn keys_of_plugins(&self, by_client: &BTreeMap<ClientKey, Vec<StoredObject>>) -> BTreeSet<UniqueKey> {
        let of_plugins = by_client.iter().filter(|(key, _)| key.kind == BackendKind::Plugin);
        let keys = of_plugins.flat_map(|(_, objects)| objects).filter_map(|(slot, record)| {
            let native = self.backends.native_backend(&record.provider.name)?;
            native.key_of_plugins(slot.address.type_name(), &record.object.attributes)
        });
        keys.collect()
    }

    /// The backend would only say that a setting is missing, which the user's own provider block may well have.
    fn with_advice(
        &self,
        problem: Diagnostic,
        key: &ClientKey,
        provider: &ProviderRecord,
        objects: &[StoredObject],
    ) -> Diagnostic {
        let is_from_a_file = objects.iter().all(|(_, record)| record.endpoint.is_none());
        if !is_from_a_file || provider.settings.is_some() || self.input.environment.has_connection(&key.provider) {
            return problem;
        }
        let detail = format!(
            "These objects come from a state file, which holds no provider settings. Store a connection with `trueup \
             connect {}` or, if trueup manages the workspace, apply its documents once. Without either: {}",
            key.provider, problem.detail
        );
        Diagnostic { summary: format!("trueup has no settings for provider {} yet", key.provider), detail, ..problem }
    }
}
