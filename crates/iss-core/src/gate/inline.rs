//! Slots that a caller holds itself: inline jobs and permits.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::Gate;
use super::slots::SLOW;
use super::state::RunningJob;
use crate::sync::thread;
use crate::verdict::Ending;
use crate::{Priority, Verdict};

/// Owns one slot, until it is passed to [`Gate::release`].
#[derive(Debug)]
pub(crate) struct Slot {
    started: u64,
    /// `None` on the fast path, where a slot so fits in two registers.
    detour: Option<Box<Detour>>,
}

#[derive(Debug, Default)]
struct Detour {
    waited: Option<u64>,
    seat: Option<usize>,
}

impl Slot {
    /// `waited` is `None` if it was taken at once on the caller's thread.
    pub(super) fn new(started: u64, waited: Option<u64>, seat: Option<usize>) -> Self {
        Self { started, detour: Some(Box::new(Detour { waited, seat })) }
    }
}

impl Gate {
    /// Takes a slot if a job of this priority may start at once.
    #[inline(always)]
    pub(crate) fn try_enter(&self, priority: Priority, label: Option<&str>) -> Option<Slot> {
        match self.slots.take(SLOW) {
            Ok(before) => {
                let started = self.clock.now();
                if before.running() + 1 == before.threshold() {
                    self.filled_at.store(started, Relaxed);
                }
                Some(Slot { started, detour: None })
            }
            Err(word) if word.has_room() => self.try_enter_with_lock(priority, label),
            Err(_) => None,
        }
    }

    #[cold]
    fn try_enter_with_lock(&self, priority: Priority, label: Option<&str>) -> Option<Slot> {
        let mut state = self.lock();
        if state.closed || state.paused || !state.has_none_ahead_of(priority) {
            return None;
        }
        self.slots.take(0).ok()?;
        let started = self.clock.now();
        state.last_start = started;
        let seat = (state.probes > 0).then(|| {
            let (id, label) = (state.next_ticket(), label.map(Arc::from));
            let job = RunningJob { id, started, label, key: None, asked_to_stop: false };
            state.add_seat(None, Some(job))
        });
        Some(Slot::new(started, None, seat))
    }

    /// Notes for a monitor that the job in this slot runs on the current thread.
    #[inline]
    pub(crate) fn note_thread(&self, slot: &Slot) {
        if let Some(detour) = &slot.detour
            && let Some(seat) = detour.seat
        {
            self.seat_current_thread(seat);
        }
    }

    #[cold]
    fn seat_current_thread(&self, seat: usize) {
        self.lock().seats[seat].thread = Some(thread::current());
    }

    #[inline(always)]
    pub(crate) fn release(self: &Arc<Self>, slot: Slot, ending: Ending) {
        match (slot.detour, ending) {
            (None, Ending::Judged(Verdict::Success)) => self.release_usual(slot.started),
            (detour, _) => self.release_unusual(slot.started, detour, ending),
        }
    }

    /// The compiler's copy of `record_and_free` for the fast path, with every other case left out.
    #[inline(never)]
    fn release_usual(self: &Arc<Self>, started: u64) {
        self.record_and_free(started, Detour::default(), Ending::Judged(Verdict::Success));
    }

    #[inline(never)]
    fn release_unusual(
        self: &Arc<Self>,
        started: u64,
        detour: Option<Box<Detour>>,
        ending: Ending,
    ) {
        self.record_and_free(
            started,
            detour.map_or_else(Detour::default, |detour| *detour),
            ending,
        );
    }

    #[inline(always)]
    fn record_and_free(self: &Arc<Self>, started: u64, detour: Detour, ending: Ending) {
        let has_news = self.record(started, self.clock.now(), detour.waited, ending);
        if has_news || detour.seat.is_some() {
            self.release_with_lock(detour.seat);
        } else if self.slots.give_back().has(SLOW) {
            self.tick();
        }
    }

    /// A lowered threshold is in force before the slot is free.
    #[cold]
    fn release_with_lock(self: &Arc<Self>, seat: Option<usize>) {
        let mut state = self.lock();
        if let Some(seat) = seat {
            self.vacate(state.seats.remove(seat).job);
        }
        let news = self.collect_news(&mut state);
        self.slots.give_back();
        self.settle(state);
        self.announce(news);
    }
}
