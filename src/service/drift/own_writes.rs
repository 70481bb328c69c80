//! Keeps the work of an apply, trueup's or Terraform's, out of a check that has run beside it.

use std::collections::HashSet;

use crate::domain::Workspace;
use crate::engine::{DriftReport, Finding, keys_of};
use crate::model::{Code, Diagnostic, ServedBy, State};
use crate::service::handle::Service;
use crate::store::StoreError;

impl Service {
    /// Terraform does not say what it is writing. So while it holds its lock, the report stays as it was. It posts its
    /// state before it unlocks, so the state that is read after this has all of its work. Says whether it is locked.
    pub(super) async fn leave_out_terraform(
        &self,
        of: &Workspace,
        report: &mut DriftReport,
    ) -> Result<bool, StoreError> {
        let Some(lock) = self.store.terraform_lock(of.id).await?.filter(|lock| lock.request.may_write) else {
            return Ok(false);
        };
        let earlier = self.latest_check(of).await?.map(|check| check.report).unwrap_or_default();
        (report.findings, report.edits, report.unmanaged) = (earlier.findings, earlier.edits, earlier.unmanaged);
        let detail = format!(
            "{} has held its lock since {}. New drift shows once that is released.",
            lock.taken_by,
            lock.taken_at.format("%F %T UTC")
        );
        report.diagnostics.push(Diagnostic::warning(Code::Incomplete, "Terraform is at work", detail));
        Ok(true)
    }

    /// What an apply has written since `checked` was read is not drift. Its intent is durable before the write, and
    /// goes only with the change of state. So the intents, and after them the state, show every such write.
    pub(super) async fn leave_out_applies(
        &self,
        of: &Workspace,
        checked: &State,
        report: &mut DriftReport,
    ) -> Result<(), StoreError> {
        let workspace = of.id;
        let intents = self.store.intents_under_way(workspace).await?;
        let is_applying = self.store.is_applying(workspace).await?;
        let serial = self.store.workspace(workspace).await?.serial;
        let mut held = HashSet::new();
        for intent in &intents {
            if let Some(desired) = &intent.desired {
                held.extend(keys_of(&self.backends, &intent.provider, &intent.address, &desired.attributes));
            }
        }
        let under_way: HashSet<_> = intents.iter().map(|intent| &intent.address).collect();
        let current = if serial == checked.serial { None } else { Some(self.store.state(workspace, serial).await?) };
        for (slot, record) in current.iter().flat_map(|state| &state.objects) {
            held.extend(keys_of(&self.backends, &record.provider, &slot.address, &record.object.attributes));
        }
        let is_in_flux = |Finding { slot, drift }: &Finding| {
            let baseline = |state: &State| state.objects.get(slot).map(|record| record.object.clone());
            // A write may change other objects, whose baselines are only renewed when the apply ends.
            let may_be_changed_by_others =
                drift.has_undeclared() || checked.objects.get(slot).is_some_and(|it| it.served_by != ServedBy::Native);
            under_way.contains(&slot.address)
                || ((is_applying || current.is_some()) && may_be_changed_by_others)
                || current.as_ref().is_some_and(|current| baseline(current) != baseline(checked))
        };
        report.findings.retain(|finding| !is_in_flux(finding));
        // The write may yet fail, so what was known of such an object stands until the check after the apply.
        if (is_applying || current.is_some())
            && let Some(earlier) = self.latest_check(of).await?
        {
            report.findings.extend(earlier.report.findings.into_iter().filter(is_in_flux));
            report.findings.sort_by(|a, b| a.slot.cmp(&b.slot));
            report.findings.dedup_by(|later, first| later.slot == first.slot);
        }
        report.unmanaged.retain(|object| !held.contains(&object.key));
        Ok(())
    }
}
