//! Stored lists, a page at a time.

use uuid::Uuid;

/// A request for one page: the newest `limit` records before a cursor.
#[derive(Clone, Copy, Debug)]
pub struct Window<Cursor = Uuid> {
    pub before: Option<Cursor>,
    pub limit: u32,
}

/// The page that a [`Window`] asks for.
pub struct Listing<T, Cursor = Uuid> {
    pub items: Vec<T>,
    /// The cursor of the next page, if there is one.
    pub next: Option<Cursor>,
}
