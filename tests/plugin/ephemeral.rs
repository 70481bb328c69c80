//! Ephemeral values, which reach providers and are never stored.
