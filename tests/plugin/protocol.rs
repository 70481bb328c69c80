//! Resource identity, listing, and moves between types.
