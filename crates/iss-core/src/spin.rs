//! Waiting without sleeping, for waits shorter than a wake-up.

use std::time::{Duration, Instant};

/// The longest spin. A sleep and its wake-up cost about this much.
const LONGEST_SPIN: Duration = Duration::from_micros(30);
/// A wait that slept and still ended this soon would probably have ended within a spin.
const SHORT_WAIT: Duration = Duration::from_micros(100);

/// Whether the wait that started at `began` was short enough to make the next worth a spin.
pub(crate) fn was_short(began: Instant) -> bool {
    !cfg!(iss_model) && began.elapsed() < SHORT_WAIT
}

/// Polls until `poll` gives a value or the longest spin has passed.
pub(crate) fn until<T>(began: Instant, mut poll: impl FnMut() -> Option<T>) -> Option<T> {
    loop {
        // Not a busy loop, even at first: the thread that we wait for may need this very core.
        std::thread::yield_now();
        let value = poll();
        if value.is_some() || began.elapsed() >= LONGEST_SPIN {
            return value;
        }
    }
}
