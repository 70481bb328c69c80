//! A binding as its readers see it.

use crate::domain::{BindingRecord, Head, Ref, StackRecord};
use crate::service::error::Result;
use crate::service::handle::Service;

pub struct RepositoryView {
    pub record: BindingRecord,
    /// The branch, and then the open pull requests.
    pub refs: Vec<Ref>,
    pub stacks: Vec<StackView>,
    pub webhook_url: Option<String>,
    /// The webhook's secret, if the caller must now give it to the forge.
    pub webhook_secret: Option<String>,
    /// Why trueup has not set the webhook up itself.
    pub webhook_problem: Option<String>,
}

pub struct StackView {
    pub record: StackRecord,
    /// Each has the words of its status at the forge.
    pub heads: Vec<(Head, String)>,
}

impl Service {
    pub(super) async fn repository_view(
        &self,
        record: BindingRecord,
        stacks: Vec<StackRecord>,
    ) -> Result<RepositoryView> {
        let mut refs = self.store.refs(record.id).await?;
        refs.retain(|it| it.commit.is_some() && !it.is_merged && it.name.queue_branch().is_none());
        let mut views = Vec::new();
        for record in stacks {
            let mut heads = Vec::new();
            for head in self.store.heads_of(record.workspace_id).await? {
                let status = self.progress(head.plan_id, None).await?.result.text;
                heads.push((head, status));
            }
            views.push(StackView { record, heads });
        }
        let webhook_url = self.webhook_url(&record);
        Ok(RepositoryView { record, refs, stacks: views, webhook_url, webhook_secret: None, webhook_problem: None })
    }

    /// The query only tells the forge's webhooks for two bindings of one repository apart.
    pub(super) fn webhook_url(&self, bound: &BindingRecord) -> Option<String> {
        let url = self.public_url.as_ref()?.webhook(bound.binding.forge);
        Some(if bound.stacks.is_some() { format!("{url}?binding={}", bound.id) } else { url })
    }
}
