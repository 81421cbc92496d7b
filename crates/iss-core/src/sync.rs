//! The gate's locks and atomics. `--cfg iss_model` swaps in the model checker's.
//!
//! Poisoning is ignored: no user code runs under these locks, so a panic cannot leave them torn.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

#[cfg(iss_model)]
use shuttle::sync as imp;
#[cfg(iss_model)]
pub(crate) use shuttle::{thread, thread_local};
#[cfg(not(iss_model))]
use std::sync as imp;
#[cfg(not(iss_model))]
pub(crate) use std::{thread, thread_local};

pub(crate) use imp::MutexGuard;
pub(crate) use imp::atomic::{AtomicU64, Ordering};

/// Pauses of the processor between tries at a busy lock: some microseconds each, and together
/// about the cost of sleeping on it.
const BACK_OFF: [u32; 3] = [192, 256, 384];

pub(crate) struct Mutex<T>(imp::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(imp::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For a lock that two threads take once per job. The loser stays away for a while, so that
    /// the winner gets through many jobs with the data in its own cache.
    #[inline]
    pub(crate) fn lock_politely(&self) -> MutexGuard<'_, T> {
        if cfg!(iss_model) {
            return self.lock();
        }
        self.0.try_lock().unwrap_or_else(|_| self.back_off_and_lock())
    }

    #[cold]
    fn back_off_and_lock(&self) -> MutexGuard<'_, T> {
        for pauses in BACK_OFF {
            (0..pauses).for_each(|_| std::hint::spin_loop());
            if let Ok(guard) = self.0.try_lock() {
                return guard;
            }
        }
        self.lock()
    }
}

#[derive(Default)]
pub(crate) struct Condvar(imp::Condvar);

impl Condvar {
    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }

    /// Waits for a notification or the time-out, whichever comes first. It may wake early.
    pub(crate) fn wait<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        timeout: Timeout,
    ) -> MutexGuard<'a, T> {
        match timeout.left() {
            Duration::MAX => self.0.wait(guard).unwrap_or_else(PoisonError::into_inner),
            left => self.0.wait_timeout(guard, left).unwrap_or_else(PoisonError::into_inner).0,
        }
    }
}

/// A moment in real time, or never.
#[derive(Clone, Copy)]
pub(crate) struct Timeout(Option<Instant>);

impl Timeout {
    pub(crate) const NEVER: Self = Self(None);

    pub(crate) fn after(duration: Duration) -> Self {
        Self(Instant::now().checked_add(duration))
    }

    /// `Duration::MAX` for never.
    pub(crate) fn left(self) -> Duration {
        self.0.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()))
    }

    pub(crate) fn is_never(self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn has_passed(self) -> bool {
        self.left().is_zero()
    }
}
