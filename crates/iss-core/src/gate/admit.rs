//! Accepting a job into the gate, or refusing it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::aftermath::Aftermath;
use super::state::State;
use super::summon::Summoned;
use super::{Gate, Locked, Route};
use crate::queue::Entry;
use crate::sync::Timeout;
use crate::{Event, Priority, Refusal, Rejected};

/// How a job asks to be let in.
#[derive(Clone, Copy, Default)]
pub(crate) enum Admission {
    /// At once, or not at all if the queue is full.
    #[default]
    Now,
    /// The sender blocks this long for room in the queue.
    Within(Duration),
    /// It takes a place in the queue, but joins the line only on [`Gate::release_held`].
    Held,
}

pub(crate) struct Accepted {
    pub(crate) id: u64,
    pub(crate) was_queued: bool,
}

/// An entry that was not accepted, and has not been ended.
pub(crate) struct Refused(pub(crate) Entry, pub(crate) Refusal);

impl Gate {
    /// `sent` is the time, which the caller has just read.
    pub(crate) fn admit(
        self: &Arc<Self>,
        mut entry: Entry,
        admission: Admission,
        mut sent: u64,
    ) -> Result<Accepted, Refused> {
        let mut state = self.lock();
        let mut timeout = None;
        let starts_now = loop {
            if state.closed {
                return Err(Refused(entry, Refusal::ShutDown));
            }
            if !matches!(admission, Admission::Held)
                && could_start(&state, &entry)
                && self.slots.take(0).is_ok()
            {
                break true;
            }
            if state.queue.len() < state.capacity {
                break false;
            }
            let Admission::Within(patience) = admission else {
                return Err(Refused(entry, Refusal::QueueFull));
            };
            let timeout = *timeout.get_or_insert_with(|| Timeout::after(patience));
            state = match self.wait_for_room(state, timeout, &entry) {
                Ok(state) => state,
                Err(refusal) => return Err(Refused(entry, refusal)),
            };
            sent = self.clock.now();
            if entry.due().is_some_and(|due| due <= self.clock.deadline_time()) {
                return Err(Refused(entry, Refusal::Expired));
            }
        };
        if !starts_now && !self.can_look_after(&mut state, &entry) {
            return Err(Refused(entry, Refusal::NoThread));
        }

        let id = state.next_ticket();
        entry.set_ticket(id);
        let mut after = Aftermath::default();

        if starts_now {
            self.start(&mut state, entry, sent, &mut after);
        } else if let Admission::Held = admission {
            state.queue.hold(entry);
        } else {
            state.queue.push_back(entry);
            self.advance(&mut state, None, &mut after);
        }
        self.seal(state, &mut after);

        let accepted = Accepted { id, was_queued: !starts_now };
        if after.is_empty() { Ok(accepted) } else { self.follow_up(accepted, after) }
    }

    #[inline(never)]
    fn follow_up(
        self: &Arc<Self>,
        accepted: Accepted,
        mut after: Aftermath,
    ) -> Result<Accepted, Refused> {
        let summoned = after.summons.take().map(|summons| self.summon(summons, Some(accepted.id)));
        self.deliver(after);
        match summoned {
            Some(Summoned::HandedBack(refused)) => Err(refused),
            Some(Summoned::Later) => Ok(Accepted { was_queued: true, ..accepted }),
            Some(Summoned::Coming) | None => Ok(accepted),
        }
    }

    /// Whether a thread will be there to expire the entry, or to retry a refused worker for it.
    #[inline]
    fn can_look_after(&self, state: &mut State, entry: &Entry) -> bool {
        let expires = entry.due().is_some() && !self.moved_by_hand.load(Relaxed);
        let unattended = entry.needs_worker() && state.crew.present == 0;
        !(expires || unattended) || state.alarms.stand_by()
    }

    #[cold]
    fn wait_for_room<'a>(
        &self,
        mut state: Locked<'a>,
        mut timeout: Timeout,
        entry: &Entry,
    ) -> Result<Locked<'a>, Refusal> {
        let to_deadline = entry
            .due()
            .map(|due| Duration::from_nanos(due.saturating_sub(self.clock.deadline_time())));
        if to_deadline == Some(Duration::ZERO) {
            return Err(Refusal::Expired);
        }
        if timeout.has_passed() {
            return Err(Refusal::QueueFull);
        }
        if let Some(left) = to_deadline.filter(|_| !self.moved_by_hand.load(Relaxed)) {
            timeout = Timeout::after(left.min(timeout.left()));
        }
        state.watchers.room += 1;
        // With no queue to join, room comes as a free slot, which only the slow path announces.
        self.slots.set_flags(state.flags());
        if !(could_start(&state, entry) && self.slots.read().has_room()) {
            state = self.changed.wait(state, timeout);
        }
        state.watchers.room -= 1;
        Ok(state)
    }

    /// Puts a held job at the back of the line, unless it has been cancelled.
    pub(crate) fn release_held(self: &Arc<Self>, id: u64) {
        let mut state = self.lock();
        if let Some(mut entry) = state.queue.take_held(id) {
            entry.set_ticket(state.next_ticket());
            state.queue.push_back(entry);
            self.settle(state);
        }
    }

    /// Counts and announces a refusal. Every refusal passes through here once.
    #[cold]
    pub(crate) fn refuse(self: &Arc<Self>, refusal: Refusal) -> Refusal {
        let mut state = self.lock();
        state.tally.refused += 1;
        self.slots.set_flags(state.flags());
        drop(state);
        self.listeners.send(Event::Refused(refusal));
        refusal
    }

    #[cold]
    pub(crate) fn reject<F>(self: &Arc<Self>, job: F, refusal: Refusal) -> Rejected<F> {
        let retry_after = match self.refuse(refusal) {
            Refusal::QueueFull | Refusal::Expired => {
                self.estimate_for_new(Priority::Low, Route::Worker)
            }
            Refusal::ShutDown | Refusal::NoThread => None,
        };
        Rejected::new(job, refusal, retry_after)
    }

    /// Hands a refused job back as the type that it was sent as.
    #[cold]
    pub(crate) fn hand_back<F: 'static>(self: &Arc<Self>, refused: Refused) -> Rejected<F> {
        let Refused(mut entry, refusal) = refused;
        let mut job: Option<F> = None;
        entry.work.hand_back(&mut job);
        self.reject(job.expect("a refused entry still holds its job"), refusal)
    }
}

/// Whether it could start at once, given a slot.
#[inline]
fn could_start(state: &State, entry: &Entry) -> bool {
    !state.paused
        && (!entry.needs_worker() || state.has_worker_room())
        && state.queue.ahead_of(entry.priority()) == 0
}
