//! Keeps each token within a rate, so that one runaway client leaves room for the others.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use uuid::Uuid;

/// How far a token that has been quiet may run ahead of its rate.
const BURST: Duration = Duration::from_secs(5);

pub struct Throttle {
    /// The limit, in requests a second.
    pub rate: NonZeroU32,
    /// For each busy token, when its requests so far would have been sent at that rate.
    caught_up: Mutex<HashMap<Option<Uuid>, Instant>>,
}

impl Throttle {
    pub fn new(rate: NonZeroU32) -> Self {
        Self { rate, caught_up: Mutex::default() }
    }

    pub fn admits(&self, token: Option<Uuid>, now: Instant) -> bool {
        let mut busy = self.caught_up.lock().unwrap_or_else(PoisonError::into_inner);
        busy.retain(|_, caught_up| *caught_up > now);
        let caught_up = busy.entry(token).or_insert(now);
        let admitted = *caught_up < now + BURST;
        if admitted {
            *caught_up += Duration::from_secs(1) / self.rate.get();
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_gets_a_burst_and_then_its_rate_whatever_the_others_do() {
        let (throttle, start) = (Throttle::new(10.try_into().unwrap()), Instant::now());
        let admitted =
            |token, second| (0..100).filter(|_| throttle.admits(token, start + Duration::from_secs(second))).count();
        assert_eq!([admitted(None, 0), admitted(None, 1), admitted(None, 3), admitted(None, 60)], [50, 10, 20, 50]);
        assert_eq!(admitted(Some(Uuid::nil()), 60), 50);
    }
}
