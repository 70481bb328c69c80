//! The engine on a strict in-memory system and an in-memory journal.

mod applying;
mod lifecycle;
mod ordering;
mod overwriting;
mod planning;
mod random_graphs;
mod reverting;
mod scheduling;
mod side_effects;
mod strict;
mod without_keys;
mod workspace;
