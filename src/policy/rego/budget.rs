//! The time and memory that policies may use. Values never leave their thread, so usage is counted for each thread.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// How deeply collections may nest. Comparing and dropping a value both recurse this deep.
pub(super) const VALUE_DEPTH: u32 = 500;
/// How many items one value may have, with shared parts counted each time. A comparison may have to read them all.
const VALUE_ITEMS: u64 = 1 << 28;

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    /// The bytes that may be used on top of those already held at the start.
    pub memory: usize,
}

#[derive(Clone, Copy)]
struct Allowance {
    limits: Limits,
    deadline: Instant,
    ceiling: usize,
}

thread_local! {
    static HELD: Cell<usize> = const { Cell::new(0) };
    static HAS_OVERSIZED_VALUE: Cell<bool> = const { Cell::new(false) };
    static ALLOWANCE: Cell<Option<Allowance>> = const { Cell::new(None) };
}

/// Enforces limits on this thread until it is dropped.
pub struct Budget(());

impl Budget {
    pub fn start(limits: Limits) -> Self {
        let (deadline, ceiling) = (Instant::now() + limits.time, HELD.get() + limits.memory);
        ALLOWANCE.set(Some(Allowance { limits, deadline, ceiling }));
        Self(())
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        ALLOWANCE.set(None);
        HAS_OVERSIZED_VALUE.set(false);
    }
}

/// Counts a new value. One that is too large fails the next `check`, so that making a value cannot fail.
pub(super) fn hold(bytes: usize, items: u64, depth: u32) {
    HELD.set(HELD.get() + bytes);
    if items > VALUE_ITEMS || depth > VALUE_DEPTH {
        HAS_OVERSIZED_VALUE.set(true);
    }
}

pub(super) fn release(bytes: usize) {
    HELD.set(HELD.get() - bytes);
}

pub(super) fn check() -> Result<(), String> {
    room_for(0)
}

/// Checks every limit, as if `bytes` more were held.
pub(super) fn room_for(bytes: usize) -> Result<(), String> {
    let Some(Allowance { limits, deadline, ceiling }) = ALLOWANCE.get() else { return Ok(()) };
    if HAS_OVERSIZED_VALUE.get() {
        Err(format!("a value passes the limit of {VALUE_DEPTH} levels or of {VALUE_ITEMS} items"))
    } else if HELD.get().saturating_add(bytes) > ceiling {
        Err(format!("the policies need more than the limit of {} MiB of memory", limits.memory >> 20))
    } else if Instant::now() >= deadline {
        Err(format!("the policies took more than the limit of {} seconds", limits.time.as_secs()))
    } else {
        Ok(())
    }
}

/// Memory that is in use outside of values, such as a collection that is still being built.
#[derive(Default)]
pub(super) struct Reserved(usize);

impl Reserved {
    pub fn grow(&mut self, bytes: usize) {
        self.0 += bytes;
        HELD.set(HELD.get() + bytes);
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        release(self.0);
    }
}
