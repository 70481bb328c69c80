//! The SQL side of a [`Window`].

use uuid::Uuid;

use crate::domain::{Listing, Window};

impl<Cursor> Window<Cursor> {
    /// The query's `LIMIT`. The one row beyond the page tells whether there is a next page.
    pub(in crate::store) fn row_limit(&self) -> i64 {
        i64::from(self.limit) + 1
    }

    /// Cuts the rows of such a query down to the page.
    pub(in crate::store) fn listing<T>(&self, mut items: Vec<T>, cursor: impl Fn(&T) -> Cursor) -> Listing<T, Cursor> {
        let has_more = items.len() > self.limit as usize;
        items.truncate(self.limit as usize);
        let next = if has_more { items.last().map(cursor) } else { None };
        Listing { items, next }
    }
}

impl Window {
    /// The id that all rows of the page are below.
    pub(in crate::store) fn upper_bound(&self) -> Uuid {
        self.before.unwrap_or(Uuid::max())
    }
}
