//! The sections of a plan, and the plan as text.

use std::collections::BTreeSet;

use super::{Colour, Page, Row, Sign, Tone, order};
use crate::engine::{Action, Change, Drift, Plan, PlanMode, PlannedCommand};
use crate::model::{Diagnostic, Mode, Quoted, ResourceName, ServedBy, Slot, Value};

pub fn plan_text(plan: &Plan, colour: Colour) -> String {
    let mut page = Page::default();
    drift(&mut page, plan);
    changes(&mut page, plan);
    outputs(&mut page, plan);
    deferred(&mut page, plan);
    if order::has_order(plan) {
        page.gap().say(Tone::Strong, "Order of steps:").gap();
        order::steps(&mut page, plan);
    }
    warnings(&mut page, plan);
    page.gap().say(Tone::Strong, summary(plan));
    for change in losses(plan) {
        page.say(Tone::Danger, format_args!("Data loss: {}: {}", change.slot, change.data_loss.join("; ")));
    }
    page.to_text(colour)
}

pub fn summary(plan: &Plan) -> String {
    if !plan.has_changes() {
        return "No changes.".to_owned();
    }
    if plan.options.mode == PlanMode::RefreshOnly {
        return format!("Plan: {} to record as found. No object will be changed.", plan.drift.len());
    }
    let doing = |action| plan.changes.iter().filter(|change| change.action == action).count();
    let having = |has: fn(&Change) -> bool| plan.changes.iter().filter(|change| has(change)).count();
    let migrated = BTreeSet::from_iter(plan.migrations.iter().flat_map(|migration| &migration.types)).len();
    let counts = [
        (having(|change| change.import_id.is_some()), "to import", false),
        (doing(Action::Create), "to add", true),
        (doing(Action::Update), "to change", true),
        (doing(Action::Replace), "to replace", false),
        (doing(Action::Delete), "to destroy", true),
        (having(|change| change.previous_address.is_some()), "to move", false),
        (doing(Action::Forget), "to forget", false),
        (plan.new_settings.len(), "with new settings", false),
        (migrated, if migrated == 1 { "type to hand over" } else { "types to hand over" }, false),
        (plan.deferred.len(), "deferred", false),
    ];
    let shown = counts.iter().filter(|(count, _, always)| *always || *count > 0);
    format!("Plan: {}.", shown.map(|(count, what, _)| format!("{count} {what}")).collect::<Vec<_>>().join(", "))
}

pub fn losses(plan: &Plan) -> impl Iterator<Item = &Change> {
    plan.changes.iter().filter(|change| !change.data_loss.is_empty())
}

pub(super) fn drift(page: &mut Page, plan: &Plan) {
    if !plan.drift.is_empty() {
        page.gap().say(Tone::Strong, "Changed outside trueup since the last apply:");
    }
    for finding in &plan.drift {
        match &finding.drift {
            Drift::Modified(diff) => {
                heading(page, &finding.slot, "has changed");
                open_block(page, Sign::Change, &finding.slot.address.resource);
                page.differences(1, diff);
                page.line(0, Sign::Same, "}");
            }
            Drift::Recreated { .. } => heading(page, &finding.slot, "has been deleted and made again"),
            Drift::Missing => heading(page, &finding.slot, "has been deleted"),
            Drift::Unreadable(cause) => heading(page, &finding.slot, &format!("cannot be read: {cause}")),
        }
    }
}

/// The sections of a plan other than its changes, their order and its warnings.
pub fn other_sections(plan: &Plan) -> Page {
    let mut page = Page::default();
    [drift, migrations, new_settings, outputs, deferred].iter().for_each(|section| section(&mut page, plan));
    page
}

fn migrations(page: &mut Page, plan: &Plan) {
    if !plan.migrations.is_empty() {
        page.gap().say(Tone::Strong, "The stored objects of these types are handed over, and upgraded:").gap();
    }
    for migration in &plan.migrations {
        page.line(0, Sign::Change, migration);
    }
}

fn new_settings(page: &mut Page, plan: &Plan) {
    if !plan.new_settings.is_empty() {
        page.gap().say(Tone::Strong, "Only prevent_destroy, what is ignored or what is sensitive changes for:").gap();
    }
    for address in &plan.new_settings {
        page.line(0, Sign::Same, address);
    }
}

pub(super) fn changes(page: &mut Page, plan: &Plan) {
    migrations(page, plan);
    new_settings(page, plan);
    if !plan.changes.is_empty() {
        page.gap().say(Tone::Strong, "trueup will do the following:");
    }
    plan.changes.iter().for_each(|one| change(page, one));
}

fn change(page: &mut Page, change: &Change) {
    let (sign, outcome) = outcome(change);
    heading(page, &change.slot, outcome);
    notes(change).for_each(|note| _ = page.say(Tone::Plain, format_args!("  # ({note})")));
    change.data_loss.iter().for_each(|loss| _ = page.say(Tone::Danger, format_args!("  # DATA LOSS: {loss}")));
    if !matches!(change.action, Action::Move | Action::Forget) {
        open_block(page, sign, &change.slot.address.resource);
        attributes(page, 1, change);
        page.line(0, Sign::Same, "}");
    }
}

/// A change's sign, and the words that follow its address.
pub fn outcome(change: &Change) -> (Sign, &'static str) {
    match change.action {
        Action::Create => (Sign::Add, "will be created"),
        Action::Update => (Sign::Change, "will be updated in place"),
        Action::Replace if change.creates_first => (Sign::CreateThenDelete, "must be replaced"),
        Action::Replace => (Sign::DeleteThenCreate, "must be replaced"),
        Action::Delete => (Sign::Remove, "will be destroyed"),
        Action::Import => (Sign::Same, "will be imported"),
        Action::Move => (Sign::Same, "has moved"),
        Action::Forget => (Sign::Same, "will no longer be managed, and is left as it is"),
        Action::Read => (Sign::Read, "will be read during the apply"),
    }
}

pub fn notes(change: &Change) -> impl Iterator<Item = String> {
    (change.previous_address.iter().map(|from| format!("moved from {from}")))
        .chain(public_import_id(change).map(|id| format!("imported from {}", Quoted(&id))))
        .chain(change.reason.clone())
        .chain((change.served_by != ServedBy::Native).then(|| format!("served by {}", change.served_by)))
}

/// Shows all attributes of an object that is created, read, imported or deleted, and the changed ones of any other.
pub fn attributes(page: &mut Page, depth: usize, change: &Change) {
    let before = change.before.as_ref().map_or(Value::NULL, |object| object.attributes.clone());
    let after = change.after.as_ref().map_or(Value::NULL, |desired| desired.attributes.clone());
    match change.action {
        Action::Move | Action::Forget => {}
        Action::Create | Action::Read => page.body(depth, Sign::Add, &after),
        Action::Delete | Action::Import => page.body(depth, outcome(change).0, &before),
        Action::Update | Action::Replace => page.differences(depth, &change.diff),
    }
    change.commands.iter().for_each(|planned| command(page, depth, planned));
}

fn command(page: &mut Page, depth: usize, planned: &PlannedCommand) {
    let moment = if planned.at_destroy { "before the delete" } else { "after the create" };
    let on_failure = if planned.continues_on_failure { ", and its failure is ignored" } else { "" };
    page.line(depth, Sign::Add, "provisioner \"local-exec\" {");
    page.then(Tone::Caution, format_args!(" # runs {moment}{on_failure}")).body(
        depth + 1,
        Sign::Add,
        &planned.arguments,
    );
    page.line(depth, Sign::Same, "}");
}

/// The import id with secrets masked, as it can repeat a sensitive name.
pub(super) fn public_import_id(change: &Change) -> Option<String> {
    let id = change.import_id.as_ref()?;
    let holders = (change.before.iter().map(|object| &object.attributes))
        .chain(change.after.iter().map(|desired| &desired.attributes));
    Some(holders.fold(id.to_string(), |id, attributes| attributes.redact(&id)))
}

fn heading(page: &mut Page, slot: &Slot, outcome: &str) {
    page.gap().say(Tone::Strong, format_args!("  # {slot}")).then(Tone::Plain, format_args!(" {outcome}"));
}

fn open_block(page: &mut Page, sign: Sign, resource: &ResourceName) {
    let keyword = if resource.mode == Mode::Data { "data" } else { "resource" };
    page.line(0, sign, format_args!("{keyword} {} {} {{", Quoted(&resource.type_name), Quoted(&resource.name)));
}

pub(super) fn outputs(page: &mut Page, plan: &Plan) {
    let names: BTreeSet<_> = plan.prior_outputs.keys().chain(plan.outputs.keys()).collect();
    let rows: Vec<Row> = (names.into_iter())
        .map(|name| Row {
            name: name.to_string(),
            before: plan.prior_outputs.get(name).cloned().unwrap_or(Value::NULL),
            after: plan.outputs.get(name).cloned().unwrap_or(Value::NULL),
            forces_replacement: false,
            undeclared: false,
        })
        .filter(|row| row.before != row.after)
        .collect();
    if !rows.is_empty() {
        page.gap().say(Tone::Strong, "Changes to outputs:").gap().rows(0, &rows);
    }
}

pub(super) fn deferred(page: &mut Page, plan: &Plan) {
    if !plan.deferred.is_empty() {
        page.gap().say(Tone::Strong, "Deferred to a follow-up plan:").gap();
    }
    for deferred in &plan.deferred {
        page.say(Tone::Strong, format_args!("  {}", deferred.block));
        page.then(Tone::Plain, format_args!(": {}", deferred.reason));
    }
}

pub(super) fn warnings(page: &mut Page, plan: &Plan) {
    for Diagnostic { summary, detail, place, address, .. } in plan.diagnostics.iter() {
        page.gap().say(Tone::Caution, "Warning: ").then(Tone::Strong, summary);
        let about: Vec<String> =
            place.iter().map(ToString::to_string).chain(address.iter().map(ToString::to_string)).collect();
        if !about.is_empty() {
            page.say(Tone::Quiet, format_args!("  at {}", about.join(", ")));
        }
        detail.lines().for_each(|line| _ = page.say(Tone::Plain, format_args!("  {line}")));
    }
}
