//! Describes the drafts to [`order`], and explains why there is none where that fails.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::context::Context;
use super::draft::DraftChange;
use crate::engine::order::{Member, Order, OrderError, Relations, Replacement, order};
use crate::engine::plan::{Action, Operation};
use crate::model::{
    Code, Dependency, Diagnostic, ManagedObject, Mode, Reference, ReferenceKind, ResourceAddress, ResourceSchema, Slot,
    State, Value,
};

/// The order's members are the drafts, by position, and then the stored objects that are out of scope.
pub(super) fn order_drafts(context: &Context, drafts: &[DraftChange], state: &State) -> Result<Order, Diagnostic> {
    if drafts.iter().all(|draft| draft.action.is_none()) {
        return Ok(Order { steps: Vec::new(), detached: BTreeMap::new() });
    }
    let planned: HashSet<&Slot> = drafts.iter().map(|draft| &draft.slot).collect();
    let unplanned = state.objects.iter().filter(|(slot, _)| !planned.contains(slot));
    let losing: HashSet<_> = drafts.iter().filter(|it| it.deletes()).map(|it| it.slot.address.block()).collect();
    // Hints only order a delete or an update, so a plan of creates does without them.
    let needs_hints = !losing.is_empty() || drafts.iter().any(|draft| draft.action == Some(Action::Update));
    let members: Vec<Member> = (drafts.iter())
        .map(|draft| Member {
            awaits: awaited_deletes(context, draft, &losing),
            hints: if needs_hints { draft.hints() } else { None },
            ..member(draft, is_deleted_late(context, draft))
        })
        .chain(unplanned.filter_map(|(slot, record)| unplanned_member(context, slot, record)))
        .collect();
    let can_detach = |at: usize, reference: &Reference| {
        let draft =
            drafts.get(at).filter(|draft| reference.kind != ReferenceKind::Parent || draft.schema.can_leave_parent);
        draft.and_then(|draft| (draft.schema.detach)(&draft.live.as_ref()?.attributes, &reference.target)).is_some()
    };
    order(&members, can_detach).map_err(|error| explain(context, error, &members))
}

/// The groups in the draft's `depends_on` that are among the `losing` blocks, which have a delete.
fn awaited_deletes(context: &Context, draft: &DraftChange, losing: &HashSet<ResourceAddress>) -> Vec<Dependency> {
    if losing.is_empty() || draft.desired.is_none() {
        return Vec::new();
    }
    let address = &draft.slot.address;
    let declared = context.configuration.resource(&address.block());
    let blocks = declared.into_iter().flat_map(|resource| &resource.depends_on).filter(|it| losing.contains(it));
    blocks.map(|it| Dependency::Group { block: it.clone(), within: address.module.leading_to(&it.module) }).collect()
}

/// Whether `create_before_destroy` holds for it: as its block says now or, once that is gone, as it was applied.
fn is_deleted_late(context: &Context, draft: &DraftChange) -> bool {
    match &draft.desired {
        Some(desired) => desired.create_before_destroy,
        None if draft.slot.deposed.is_some() => true,
        None if draft.place.is_some() => context.creating_first.contains(&draft.slot.address.block()),
        None => draft.record.as_ref().is_some_and(|record| record.create_before_destroy),
    }
}

fn member(draft: &DraftChange, is_deleted_late: bool) -> Member<'_> {
    let is_managed = draft.slot.address.resource.mode == Mode::Managed;
    let live = draft.live.as_ref().map(|live| &live.attributes);
    let is_gone = draft.desired.is_none() && live.is_none();
    let stored = if live.is_some() || is_gone { draft.record.as_ref() } else { None };
    let desired = draft.desired.as_ref();
    Member {
        slot: &draft.slot,
        endpoint: &draft.client.endpoint,
        put: desired.map(|_| match draft.action {
            Some(Action::Create | Action::Replace) => Operation::Create,
            Some(Action::Update) => Operation::Update,
            Some(Action::Read) => Operation::Read,
            _ if draft.needs_check || draft.may_need_restoring => Operation::Check,
            _ => Operation::Wait,
        }),
        delete: if draft.deletes() { Some(Operation::Delete) } else { is_gone.then_some(Operation::Wait) },
        before: relations(&draft.schema, stored.map(|record| &record.dependencies), live),
        after: relations(
            &draft.schema,
            desired.map(|desired| &desired.dependencies),
            if is_managed { desired.map(|desired| &desired.attributes) } else { None },
        ),
        replacement: if is_deleted_late {
            Replacement::CreateFirst
        } else if draft.may_stay {
            Replacement::Undecided
        } else if draft.may_keep_its_name() {
            Replacement::DeleteFirst
        } else {
            Replacement::Free
        },
        follows: draft.schema.follows,
        awaits: Vec::new(),
        hints: None,
    }
}

fn relations<'a>(
    schema: &ResourceSchema,
    dependencies: Option<&'a BTreeSet<Dependency>>,
    attributes: Option<&Value>,
) -> Relations<'a> {
    Relations {
        dependencies,
        keys: attributes.map(schema.keys).unwrap_or_default(),
        references: attributes.map(schema.references).unwrap_or_default(),
    }
}

/// An object that the plan leaves alone can still name what the plan would delete.
fn unplanned_member<'m>(context: &Context, slot: &'m Slot, record: &'m ManagedObject) -> Option<Member<'m>> {
    let schema = context.backends.served_schema(&record.provider, &slot.address.resource)?;
    let named = || Relations { references: (schema.references)(&record.object.attributes), ..Relations::default() };
    Some(Member {
        slot,
        endpoint: record.endpoint.as_ref()?,
        put: Some(Operation::Wait),
        delete: None,
        before: Relations { dependencies: Some(&record.dependencies), ..named() },
        after: named(),
        replacement: Replacement::Free,
        follows: &[],
        awaits: Vec::new(),
        hints: None,
    })
}

fn explain(context: &Context, error: OrderError, members: &[Member]) -> Diagnostic {
    let (culprit, problem) = match error {
        OrderError::Cycle { member, reasons } => {
            let detail = format!(
                "Each of these waits for the next:\n  {}\nUse two applies: first give one of the objects a \
                     temporary name, or take out one of the references.",
                reasons.join("\n  ")
            );
            (member, Diagnostic::error(Code::Unorderable, "No order of steps is safe", detail))
        }
        OrderError::InUse { user, target, path } => {
            let (user_slot, target_slot) = (members[user].slot, members[target].slot);
            let summary = format!("{target_slot} cannot be deleted while it is in use");
            let detail = format!(
                "{user_slot} stays, and needs it for {path}. Remove or replace that object in the same plan, or \
                     point it elsewhere first."
            );
            (Some(user), Diagnostic::error(Code::InUse, summary, detail))
        }
    };
    match culprit.map(|at| members[at].slot) {
        Some(slot) => problem.about(slot).at(context.place_of(&slot.address)),
        None => problem,
    }
}
