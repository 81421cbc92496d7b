//! The one atomic word: the running count, the threshold and two flags.

use crate::sync::{AtomicU64, Ordering};

const COUNT_BITS: u32 = 30;
const COUNT: u64 = (1 << COUNT_BITS) - 1;
/// Taking a slot needs the lock, and freeing one must be followed by a look at the queue.
pub(super) const SLOW: u64 = 1 << 63;
/// A job is in line, or its sender is blocked.
pub(super) const QUEUED: u64 = 1 << 62;

#[derive(Clone, Copy)]
pub(super) struct Reading(u64);

impl Reading {
    #[inline]
    pub(super) fn running(self) -> usize {
        (self.0 & COUNT) as usize
    }

    #[inline]
    pub(super) fn threshold(self) -> usize {
        (self.0 >> COUNT_BITS & COUNT) as usize
    }

    #[inline]
    pub(super) fn has_room(self) -> bool {
        self.running() < self.threshold()
    }

    #[inline]
    pub(super) fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }
}

pub(super) struct Slots(AtomicU64);

impl Slots {
    pub(super) fn new(threshold: usize) -> Self {
        Self(AtomicU64::new(shifted(threshold)))
    }

    #[inline]
    pub(super) fn read(&self) -> Reading {
        Reading(self.0.load(Ordering::Acquire))
    }

    /// Takes a slot if there is room and none of the `unless` flags is set. Returns the word as it
    /// was before.
    #[inline]
    pub(super) fn take(&self, unless: u64) -> Result<Reading, Reading> {
        let take = |word| (word & unless == 0 && Reading(word).has_room()).then_some(word + 1);
        self.0.fetch_update(Ordering::AcqRel, Ordering::Acquire, take).map(Reading).map_err(Reading)
    }

    #[inline]
    pub(super) fn give_back(&self) -> Reading {
        Reading(self.0.fetch_sub(1, Ordering::AcqRel))
    }

    /// For the lock's holder.
    #[inline]
    pub(super) fn set_flags(&self, flags: u64) {
        let changed = (self.read().0 ^ flags) & (SLOW | QUEUED);
        if changed != 0 {
            self.0.fetch_xor(changed, Ordering::AcqRel);
        }
    }

    /// For the lock's holder.
    pub(super) fn set_threshold(&self, threshold: usize) {
        self.0.fetch_xor(shifted(self.read().threshold()) ^ shifted(threshold), Ordering::AcqRel);
    }
}

fn shifted(threshold: usize) -> u64 {
    (threshold as u64).min(COUNT) << COUNT_BITS
}
