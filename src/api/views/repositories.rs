//! Bound repositories, without their secrets.

use super::common::strings;
use crate::api::types;
use crate::domain::{Delivery, Ref, RefName, Stack};
use crate::model::FilePath;
use crate::service::{RepositoryView, StackView};

/// The view of one workspace. `None` if it has no stack.
pub fn repository(view: &RepositoryView) -> Option<types::Repository> {
    let file = view.record.stacks.as_ref().map(|settings| settings.file.to_string());
    Some(types::Repository { binding: binding(view), stack: stack(view.stacks.first()?, &view.refs), file })
}

/// `None` for the binding of one workspace.
pub fn stacks_repository(view: &RepositoryView) -> Option<types::StacksRepository> {
    let settings = view.record.stacks.as_ref()?;
    Some(types::StacksRepository {
        name: view.record.name.clone(),
        binding: binding(view),
        file: settings.file.to_string(),
        workspaces: settings.scope.patterns().map(strings),
        required_approvals: settings.required_approvals,
        repository_only: settings.repository_only,
        stacks: view.stacks.iter().map(|it| stack(it, &view.refs)).collect(),
        problem: view.refs.iter().find(|it| it.name == RefName::Branch).and_then(|branch| branch.problem.clone()),
        webhook_error: view.webhook_problem.clone(),
    })
}

pub fn delivery(workspace: Option<String>, delivery: Delivery) -> types::Delivery {
    let Delivery { id, notice, status, commit, plan_id, detail, received_at, .. } = delivery;
    let (cause, pull_request, sender) = (notice.cause, notice.subject.pull_request(), notice.sender);
    types::Delivery { id, workspace, cause, status, pull_request, commit, plan_id, detail, sender, received_at }
}

fn binding(RepositoryView { record, webhook_url, webhook_secret, .. }: &RepositoryView) -> types::Binding {
    let binding = &record.binding;
    types::Binding {
        forge: binding.forge,
        server: binding.server.clone(),
        repository: binding.repository.clone(),
        branch: binding.branch.clone(),
        auto_apply: binding.auto_apply,
        reviews: binding.reviews,
        status_name: record.status_name(),
        webhook_url: webhook_url.clone(),
        webhook_secret: webhook_secret.clone(),
        poll_error: record.problem.clone(),
        updated_by: record.updated_by.clone(),
        updated_at: record.updated_at,
    }
}

fn stack(StackView { record, heads }: &StackView, refs: &[Ref]) -> types::Stack {
    let head = |of: &Ref| {
        let (head, status) =
            heads.iter().find(|(head, _)| head.ref_id == of.id).map(|(head, status)| (head, status.clone())).unzip();
        (head.is_some() || of.name == RefName::Branch).then(|| types::Head {
            pull_request: of.name.pull_request(),
            commit: head.map(|head| head.commit.clone()).or(of.commit.clone()),
            plan_id: head.and_then(|head| head.plan_id),
            status,
            problem: head.and_then(|head| head.problem.clone()),
            report_error: of.last_error.clone(),
        })
    };
    let Stack { folder, include, var_files, depends_on } = &record.stack;
    types::Stack {
        workspace: record.workspace.to_string(),
        folder: folder.as_str().to_owned(),
        include: strings(include.iter().map(FilePath::as_str)),
        var_files: strings(var_files),
        depends_on: strings(depends_on),
        heads: refs.iter().filter_map(head).collect(),
    }
}
