//! Accepting a job into the gate, or refusing it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::aftermath::Aftermath;
use super::state::State;
use super::summon::Summoned;
use super::{Gate, Locked};
use crate::Refusal;
use crate::queue::Entry;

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
        entry: Entry,
        admission: Admission,
        sent: u64,
    ) -> Result<Accepted, Refused> {
        let (mut state, mut after) = (self.lock(), Aftermath::default());
        let is_next = state.has_none_ahead_of(entry.priority());
        let accepted = match self.accept(&mut state, entry, admission, is_next, sent, &mut after) {
            Ok(accepted) => accepted,
            Err(refused) => return self.block_or_refuse(state, refused, admission),
        };
        if accepted.was_queued {
            self.advance(&mut state, None, &mut after);
        }
        self.seal(state, &mut after);
        if after.is_empty() { Ok(accepted) } else { self.follow_up(accepted, after) }
    }

    /// Starts the entry or queues it. It `is_next` if nothing waits ahead of it.
    #[inline(always)]
    pub(super) fn accept(
        &self,
        state: &mut State,
        mut entry: Entry,
        admission: Admission,
        is_next: bool,
        now: u64,
        after: &mut Aftermath,
    ) -> Result<Accepted, Refused> {
        if state.closed {
            return Err(Refused(entry, Refusal::ShutDown));
        }
        let is_held = matches!(admission, Admission::Held);
        let starts_now = is_next
            && !is_held
            && !state.paused
            && (!entry.needs_worker() || state.has_worker_room())
            && self.slots.take(0).is_ok();
        if !starts_now && state.queue.len() >= state.capacity {
            return Err(Refused(entry, Refusal::QueueFull));
        }
        if !starts_now && !self.can_look_after(state, &entry) {
            return Err(Refused(entry, Refusal::NoThread));
        }

        let id = state.next_ticket();
        entry.set_ticket(id);
        if starts_now {
            self.start(state, entry, now, after);
        } else if is_held {
            state.queue.hold(entry);
        } else {
            state.queue.push_back(entry);
        }
        Ok(Accepted { id, was_queued: !starts_now })
    }

    #[cold]
    fn block_or_refuse(
        self: &Arc<Self>,
        state: Locked<'_>,
        refused: Refused,
        admission: Admission,
    ) -> Result<Accepted, Refused> {
        match (refused, admission) {
            (Refused(entry, Refusal::QueueFull), Admission::Within(longest)) => {
                self.wait_for_room(state, entry, longest)
            }
            (refused, _) => Err(refused),
        }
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

    /// Puts a held job at the back of the line, unless it has been cancelled.
    pub(crate) fn release_held(self: &Arc<Self>, id: u64) {
        let mut state = self.lock();
        if let Some(mut entry) = state.queue.take_held(id) {
            entry.set_ticket(state.next_ticket());
            state.queue.push_back(entry);
            self.settle(state);
        }
    }
}
