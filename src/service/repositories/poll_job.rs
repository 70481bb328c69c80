//! Asks the forge for what no webhook has announced: a push, a pull request, or a new name of the repository.

use std::time::Duration;

use super::reading::Setback;
use crate::domain::{BindingId, BindingRecord, DeliveryCause, Notice, RefName};
use crate::forge::{ForgeErrorKind, Identity};
use crate::service::handle::Service;
use crate::store::{Job, StoreError};

const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

impl Service {
    pub(in crate::service) async fn poll(&self, id: BindingId) -> Result<(), StoreError> {
        let Some(bound) = self.store.binding(id).await? else { return Ok(()) };
        match self.queue_missed_deliveries(bound).await {
            Err(Setback::Store(error)) => Err(error),
            Err(Setback::Forge(error)) => {
                tracing::warn!(binding = %id, %error, "cannot poll the repository");
                let pause = if let ForgeErrorKind::Transient { retry_after } = error.kind { retry_after } else { None };
                self.store.note_poll(id, Some(error.to_string()), pause.unwrap_or_default().min(LONGEST_PAUSE)).await
            }
            _ => self.store.note_poll(id, None, Duration::ZERO).await,
        }
    }

    async fn queue_missed_deliveries(
        &self,
        BindingRecord { id, mut binding, .. }: BindingRecord,
    ) -> Result<(), Setback> {
        let Identity { id: repository_id, name } =
            self.forges.open(&binding).await?.identify(binding.repository_id).await?;
        if (binding.repository_id, &binding.repository) != (Some(repository_id), &name) {
            self.store.note_repository(id, repository_id, &name).await?;
            binding.repository = name;
        }
        let repository = self.forges.open(&binding).await?;
        let mut live = vec![(RefName::Branch, repository.branch_head(&binding.branch).await?)];
        live.extend(repository.open_refs(&binding.branch).await?);
        let (known, awaited) = (self.store.refs(id).await?, self.store.awaited_refs(id).await?);
        let moved = live.iter().filter(|(name, commit)| {
            !known.iter().any(|it| it.name == *name && it.commit.as_deref() == Some(commit.as_str()))
        });
        let (seen, unseen): (Vec<_>, Vec<_>) = known.iter().partition(|it| it.commit.is_some());
        let is_gone = |name: &RefName| live.iter().all(|(other, _)| other != name);
        let gone = seen.iter().filter(|it| !it.is_merged && is_gone(&it.name)).map(|it| &it.name);
        for name in Vec::from_iter(moved.map(|(name, _)| name).chain(gone).filter(|name| !awaited.contains(name))) {
            self.store.receive_delivery(id, &Notice::new(DeliveryCause::Poll, name.clone(), "trueup"), None).await?;
        }
        // Such a ref is left of a request for a pull request that does not exist.
        for stray in unseen.iter().filter(|it| is_gone(&it.name) && !awaited.contains(&it.name)) {
            self.store.forget_ref(stray.id).await?;
        }
        // A report that the forge has refused may be welcome by now.
        for unreported in seen.iter().filter(|it| it.last_error.is_some()) {
            self.store.queue(Job::Report(id, unreported.id)).await?;
        }
        Ok(())
    }
}
