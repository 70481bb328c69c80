//! Reference-counted content that is charged to the memory budget.

use std::cmp::Ordering;
use std::ops::Deref;
use std::rc::Rc;

use super::super::budget;

/// How much work it can take to compare or drop a value.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// The number of items, with shared parts counted each time that they occur.
    pub items: u64,
    pub depth: u32,
}

/// Content that counts against the memory limit for as long as anything refers to it.
pub struct Shared<T: ?Sized>(Rc<Counted<T>>);

struct Counted<T: ?Sized> {
    content: Box<T>,
    extent: Extent,
}

impl<T: ?Sized> Counted<T> {
    fn bytes(&self) -> usize {
        2 * size_of::<usize>() + size_of::<Self>() + size_of_val(&*self.content)
    }
}

impl<T: ?Sized> Drop for Counted<T> {
    fn drop(&mut self) {
        budget::release(self.bytes());
    }
}

impl<T: ?Sized> Shared<T> {
    pub(super) fn new(content: Box<T>, extent: Extent) -> Self {
        let counted = Counted { content, extent };
        budget::hold(counted.bytes(), extent.items, extent.depth);
        Self(Rc::new(counted))
    }

    pub(super) fn extent(&self) -> Extent {
        self.0.extent
    }
}

impl Shared<str> {
    pub(super) fn text(text: impl Into<Box<str>>) -> Self {
        let text = text.into();
        let items = 1 + text.len() as u64 / 64;
        Self::new(text, Extent { items, depth: 0 })
    }
}

impl<T: ?Sized> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.content
    }
}

impl<T: ?Sized + Ord> Ord for Shared<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        if Rc::ptr_eq(&self.0, &other.0) { Ordering::Equal } else { T::cmp(self, other) }
    }
}

impl<T: ?Sized + Ord> PartialOrd for Shared<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: ?Sized + Ord> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || **self == **other
    }
}

impl<T: ?Sized + Ord> Eq for Shared<T> {}
