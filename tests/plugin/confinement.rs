//! What a plugin, and whatever it starts, can and cannot reach.
