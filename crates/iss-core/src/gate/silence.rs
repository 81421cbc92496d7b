//! Watching the time after a cut by auto, for `ledger::holders`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Gate;
use crate::ledger::Ledger;
use crate::timer::{Alarm, hand_off};

/// In `silence_due`: no cut is being watched.
pub(super) const NEVER: u64 = u64::MAX;

impl Gate {
    /// Acts on a move of a clock that is moved by hand.
    pub(crate) fn clock_moved(self: &Arc<Self>) {
        self.tick();
        if self.silence_due.load(Relaxed) <= self.clock.now() {
            self.check_silence();
        }
    }

    /// Checks now, and again later if the cut is still to be watched. With no lock held.
    pub(super) fn check_silence(self: &Arc<Self>) {
        let (now, running) = (self.clock.now(), self.running());
        // Stored under the ledger's lock, so that a cut cannot fall between the check and the store.
        let check = |ledger: &mut Ledger| {
            let due = ledger.check_silence(running, now);
            self.silence_due.store(due.unwrap_or(NEVER), Relaxed);
            due
        };
        let due = self.with_ledger(check).flatten();
        if let Some(due) = due.filter(|_| !self.moved_by_hand.load(Relaxed)) {
            let gate = Arc::downgrade(self);
            // The check may start jobs and so run wakers, which have no place on the timer's thread.
            let check = move || gate.upgrade().iter().for_each(Self::check_silence);
            let ring = move || hand_off("iss-silence", check);
            let mut state = self.lock();
            state.silence_alarm = Alarm::set(Duration::from_nanos(due - now), ring).ok();
            if state.silence_alarm.is_none() {
                // The next cut tries again.
                self.silence_due.store(NEVER, Relaxed);
            }
        }
    }
}
