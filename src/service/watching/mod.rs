//! Listens to the systems that announce their changes, and has the objects checked that they name.
//!
//! One worker holds all watches. It remembers nothing that its successor needs: whenever a feed starts, each object is
//! checked whose version is not that of its baseline.

mod feed;
mod registry;
mod watcher;
