//! Drift reports, and the results of accepting and adopting.

use super::common::{all, deposed, strings};
use crate::api::types;
use crate::domain::{DriftRecord, FindingRecord};
use crate::engine::{self, Drift};
use crate::service::{Acceptance, Adoption, EditedFile, Proposed};

impl From<DriftRecord> for types::DriftReport {
    fn from(record: DriftRecord) -> Self {
        let resource = |(finding, known): (&engine::Finding, &FindingRecord)| types::DriftedResource {
            id: Some(known.id),
            first_seen: Some(known.first_seen),
            changed_by: all(record.report.edits.get(&finding.slot).into_iter().flatten()),
            acknowledged: (known.acknowledged_by.clone().zip(known.acknowledged_at))
                .map(|(by, at)| types::Acknowledgement { by, at }),
            ..finding.into()
        };
        Self {
            resources: record.findings().map(resource).collect(),
            cause: record.cause,
            id: record.id,
            workspace: record.workspace.to_string(),
            status: record.status,
            serial: record.serial.map(|serial| serial.0),
            requested_by: record.requested_by,
            checked_at: record.finished_at,
            unmanaged: all(&record.report.unmanaged),
            diagnostics: all(record.report.diagnostics.iter()),
        }
    }
}

impl From<&engine::Unmanaged> for types::UnmanagedObject {
    fn from(object: &engine::Unmanaged) -> Self {
        Self { r#type: object.type_name.to_string(), id: object.id.to_string(), provider: object.provider.to_string() }
    }
}

impl From<&engine::Finding> for types::DriftedResource {
    fn from(finding: &engine::Finding) -> Self {
        let (status, diff, error) = match &finding.drift {
            Drift::Modified(diff) => (types::Finding::Modified, all(diff), None),
            Drift::Missing | Drift::Recreated { .. } => {
                (types::Finding::Missing, all(finding.drift.differences()), None)
            }
            Drift::Unreadable(cause) => (types::Finding::Unreadable, Vec::new(), Some(cause.clone())),
        };
        Self {
            address: finding.slot.address.to_string(),
            status,
            diff,
            recreated: matches!(finding.drift, Drift::Recreated { .. }),
            error,
            deposed: deposed(&finding.slot),
            id: None,
            first_seen: None,
            changed_by: Vec::new(),
            acknowledged: None,
        }
    }
}

impl From<&engine::Edit> for types::Edit {
    fn from(engine::Edit { by, at, paths, .. }: &engine::Edit) -> Self {
        Self { by: by.clone(), at: *at, paths: strings(paths) }
    }
}

impl From<Acceptance> for types::Acceptance {
    fn from(acceptance: Acceptance) -> Self {
        let (patch, Acceptance { root, files, left, pull_request }) = (acceptance.patch(), acceptance);
        let file =
            |EditedFile { path, sha256, hunks }| types::EditedFile { path: path.as_str().to_owned(), sha256, hunks };
        let (root, files) = (root.as_str().to_owned(), files.into_iter().map(file).collect());
        Self { patch, root, files, left: all(left), pull_request: pull_request.map(Into::into) }
    }
}

impl From<Adoption> for types::Adoption {
    fn from(Adoption { hcl, left, pull_request }: Adoption) -> Self {
        Self { hcl, left: all(left), pull_request: pull_request.map(Into::into) }
    }
}

impl From<Proposed> for types::PullRequest {
    fn from(proposed: Proposed) -> Self {
        match proposed {
            Ok(pull) => Self { number: Some(pull.number), url: Some(pull.url), error: None },
            Err(cause) => Self { number: None, url: None, error: Some(cause) },
        }
    }
}

impl From<(String, String)> for types::Left {
    fn from((subject, reason): (String, String)) -> Self {
        Self { subject, reason }
    }
}
