use crate::api::types::{Binding, Delivery, Head, Repository, Reviewers, StacksRepository};
use crate::cli::commands::table::{or_dash, table, time};
use crate::cli::commands::token::workspaces;
use crate::render::{Page, Tone};

pub fn workspace(page: &mut Page, Repository { binding, stack, file }: &Repository) {
    describe(page, binding, &format!("folder /{}", stack.folder));
    match file {
        Some(file) => _ = page.say(Tone::Plain, format_args!("It is a stack of the file {file}.")),
        None => webhook(page, binding),
    }
    table(
        page.gap(),
        ["FOR", "COMMIT", "PLAN", "STATUS"],
        stack.heads.iter().map(head_row),
        "Nothing has been planned yet.",
    );
}

pub fn stacks(page: &mut Page, bound: &StacksRepository) {
    describe(page, &bound.binding, &format!("file {}", bound.file));
    page.say(Tone::Plain, format_args!("The file may name {}.", workspaces(&bound.workspaces)));
    bound.problem.iter().flat_map(|problem| problem.lines()).for_each(|line| _ = page.say(Tone::Danger, line));
    let rows = bound.stacks.iter().flat_map(|stack| {
        stack.heads.iter().map(head_row).map(|[subject, commit, plan, status]| {
            [
                stack.workspace.clone(),
                or_dash(Some(stack.folder.clone()).filter(|folder| !folder.is_empty())),
                subject,
                commit,
                plan,
                status,
            ]
        })
    });
    table(page.gap(), ["STACK", "FOLDER", "FOR", "COMMIT", "PLAN", "STATUS"], rows, "The file lists no stack.");
}

pub fn webhook(page: &mut Page, Binding { forge, webhook_url, webhook_secret, .. }: &Binding) {
    let url = webhook_url.clone().unwrap_or_else(|| format!("this server's /webhooks/{forge}"));
    page.say(
        Tone::Plain,
        format_args!("Have the forge send pushes, pull requests and their comments, as JSON, to {url}"),
    );
    if let Some(secret) = webhook_secret {
        page.say(Tone::Plain, format_args!("The webhook's secret is {secret}, which is not shown again."));
    }
}

pub fn repositories(page: &mut Page, all: &[StacksRepository]) {
    let rows = all.iter().map(|StacksRepository { name, binding, stacks, problem, .. }| {
        let (address, problem) =
            (format!("{}/{}", binding.server, binding.repository), problem.clone().or(binding.poll_error.clone()));
        [name.clone(), address, binding.branch.clone(), stacks.len().to_string(), or_dash(problem)]
    });
    table(
        page,
        ["NAME", "REPOSITORY", "BRANCH", "STACKS", "PROBLEM"],
        rows,
        "No repository is bound by a stacks file.",
    );
}

pub fn deliveries(page: &mut Page, deliveries: &[Delivery]) {
    let rows = deliveries.iter().map(|it| {
        let result = or_dash(it.plan_id.map(|id| format!("plan {id}")).or(it.detail.clone()));
        let (subject, commit) = (subject(it.pull_request), short(it.commit.as_ref()));
        [time(it.received_at), it.cause.to_string(), subject, commit, it.status.to_string(), result]
    });
    table(page, ["RECEIVED (UTC)", "CAUSE", "FOR", "COMMIT", "STATUS", "RESULT"], rows, "No webhook has arrived yet.");
}

fn describe(page: &mut Page, binding: &Binding, part: &str) {
    let Binding { server, repository, branch, status_name, .. } = binding;
    page.say(Tone::Strong, format_args!("{server}/{repository}, branch {branch}, {part}"));
    let merge = if binding.auto_apply { "is applied once nothing stands in its way" } else { "waits for approval" };
    let reviews = match binding.reviews {
        Reviewers::None => String::new(),
        whose => format!(" The reviews of {whose} count as approvals."),
    };
    page.say(Tone::Plain, format_args!("A merge {merge}.{reviews} Commits get the status {status_name}."));
    if let Some(cause) = &binding.poll_error {
        page.say(Tone::Danger, format_args!("The last poll has failed: {cause}."));
    }
}

fn head_row(head: &Head) -> [String; 4] {
    let status = head.problem.clone().or(head.report_error.clone()).or(head.status.clone());
    [
        subject(head.pull_request),
        short(head.commit.as_ref()),
        or_dash(head.plan_id.map(|id| id.to_string())),
        or_dash(status),
    ]
}

fn subject(pull_request: Option<i64>) -> String {
    pull_request.map_or("the branch".to_owned(), |number| format!("pull request {number}"))
}

fn short(commit: Option<&String>) -> String {
    or_dash(commit.map(|commit| format!("{commit:.12}")))
}
