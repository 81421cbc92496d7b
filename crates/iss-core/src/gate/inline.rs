//! Slots that a caller holds itself: inline jobs and permits.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Gate;
use super::slots::SLOW;
use super::state::RunningJob;
use crate::sync::thread;
use crate::{Priority, Verdict};

/// Owns one slot, until it is passed to [`Gate::release`].
#[derive(Debug)]
pub(crate) struct Slot {
    pub(super) started: u64,
    pub(super) waited: u64,
    pub(super) inline: bool,
    pub(super) seat: Option<u32>,
}

impl Gate {
    /// Takes a slot if a job of this priority may start at once.
    #[inline]
    pub(crate) fn try_enter(&self, priority: Priority, label: Option<&str>) -> Option<Slot> {
        match self.slots.take(SLOW) {
            Ok(before) => {
                let started = self.clock.now();
                if before.running() + 1 == before.threshold() {
                    self.filled_at.store(started, Relaxed);
                }
                Some(Slot { started, waited: 0, inline: true, seat: None })
            }
            Err(word) if word.has_room() => self.try_enter_with_lock(priority, label),
            Err(_) => None,
        }
    }

    #[cold]
    fn try_enter_with_lock(&self, priority: Priority, label: Option<&str>) -> Option<Slot> {
        let mut state = self.lock();
        if state.closed || state.paused || state.queue.ahead_of(priority) > 0 {
            return None;
        }
        self.slots.take(0).ok()?;
        let started = self.clock.now();
        state.last_start = started;
        let seat = (state.probes > 0).then(|| {
            let (id, label) = (state.next_ticket(), label.map(Arc::from));
            let job = RunningJob { id, started, label, key: None, asked_to_stop: false };
            state.add_seat(None, Some(job)) as u32
        });
        Some(Slot { started, waited: 0, inline: true, seat })
    }

    /// Notes for a monitor that the job in this slot runs on the current thread.
    #[inline]
    pub(crate) fn note_thread(&self, slot: &Slot) {
        if let Some(seat) = slot.seat {
            self.seat_current_thread(seat);
        }
    }

    #[cold]
    fn seat_current_thread(&self, seat: u32) {
        self.lock().seats[seat as usize].thread = Some(thread::current());
    }

    #[inline]
    pub(crate) fn release(self: &Arc<Self>, slot: Slot, verdict: Verdict) {
        let has_news = self.record(&slot, self.clock.now(), verdict);
        if has_news || slot.seat.is_some() {
            self.release_with_lock(slot.seat);
        } else if self.slots.give_back().has(SLOW) {
            self.tick();
        }
    }

    /// A lowered threshold is in force before the slot is free.
    #[cold]
    fn release_with_lock(self: &Arc<Self>, seat: Option<u32>) {
        let mut state = self.lock();
        if let Some(seat) = seat {
            self.vacate(state.seats.remove(seat as usize).job);
        }
        let news = self.collect_news();
        self.slots.give_back();
        self.settle(state);
        self.announce(news);
    }
}
