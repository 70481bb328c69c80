//! Puts a plan's writes in a safe order. `docs/architecture.md` lists the rules.
//!
//! Each object has up to two nodes: a *put*, which creates it, updates it or leaves it as it is, and
//! a *delete* of its old self. Required edges only lead to puts, so only names that change hands can
//! make them cycle. All others are added by priority, and yield where they would close a cycle.

mod bundles;
mod graph;
mod hints;
mod member;
mod rules;

pub(super) use bundles::bundled;
pub(super) use member::{IdentityHints, Member, Name, Relations, Replacement};
use rules::Rules;
pub(super) use rules::{Order, OrderError};

use crate::model::Reference;

/// `members` are sorted by address. `can_detach` says whether a member can be left without a reference.
pub(super) fn order(members: &[Member], can_detach: impl Fn(usize, &Reference) -> bool) -> Result<Order, OrderError> {
    let mut rules = Rules::new(members);
    for at in 0..members.len() {
        rules.after_what_it_uses(at)?;
        rules.after_what_it_may_name(at);
        rules.after_its_names_are_free(at);
        rules.after_the_deletes_it_awaits(at);
        rules.before_what_it_used_goes(at);
        rules.before_what_it_used_changes(at);
        rules.between_its_halves(at);
    }
    rules.between_what_may_be_the_same();
    rules.by_the_names_they_hold();
    rules.finish(can_detach)
}
