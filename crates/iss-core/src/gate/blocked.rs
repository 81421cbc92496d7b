//! Senders that block for room in a full queue.
//!
//! A blocked sender leaves its entry here, and whoever makes room moves that entry on under the same
//! lock. So no newcomer can take the room while the sender is waking up.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::admit::{Accepted, Admission, Refused};
use super::aftermath::Aftermath;
use super::state::State;
use super::{Gate, Locked};
use crate::queue::Entry;
use crate::sync::Timeout;
use crate::{Priority, Refusal};

type Answer = Result<Accepted, Refused>;

#[derive(Default)]
pub(super) struct Blocked {
    /// By priority, then by arrival. Each has its sender's serial number.
    entries: VecDeque<(u64, Entry)>,
    /// For senders that have yet to wake up.
    answers: Vec<(u64, Answer)>,
    last_serial: u64,
}

impl Blocked {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub(super) fn has_answers(&self) -> bool {
        !self.answers.is_empty()
    }

    /// Whether a blocked sender goes before a new job of this priority.
    #[inline]
    pub(super) fn is_ahead_of(&self, priority: Priority) -> bool {
        self.entries.front().is_some_and(|(_, first)| first.priority() as u8 <= priority as u8)
    }

    fn join(&mut self, entry: Entry) -> u64 {
        self.last_serial += 1;
        let rank = entry.priority() as u8;
        let place = self.entries.partition_point(|(_, other)| other.priority() as u8 <= rank);
        self.entries.insert(place, (self.last_serial, entry));
        self.last_serial
    }

    fn leave(&mut self, serial: u64) -> Entry {
        let place = self.entries.iter().position(|(owner, _)| *owner == serial);
        let left = place.and_then(|place| self.entries.remove(place));
        left.expect("a sender with no answer still has its entry here").1
    }

    fn take_answer(&mut self, serial: u64) -> Option<Answer> {
        let place = self.answers.iter().position(|(owner, _)| *owner == serial)?;
        Some(self.answers.swap_remove(place).1)
    }
}

impl Gate {
    /// Blocks until the entry has been accepted or refused, for up to `longest`.
    #[cold]
    pub(super) fn wait_for_room(
        self: &Arc<Self>,
        mut state: Locked<'_>,
        entry: Entry,
        longest: Duration,
    ) -> Answer {
        let (timeout, due) = (Timeout::after(longest), entry.due());
        let serial = state.blocked.join(entry);
        // A slot may have come free on the fast path, which tells no one.
        self.settle(state);
        let mut state = self.lock();
        let refusal = loop {
            if let Some(answer) = state.blocked.take_answer(serial) {
                return answer;
            }
            let to_deadline =
                due.map(|due| Duration::from_nanos(due.saturating_sub(self.clock.deadline_time())));
            let sleep = match to_deadline {
                Some(Duration::ZERO) => break Refusal::Expired,
                _ if timeout.has_passed() => break Refusal::QueueFull,
                Some(left) if !self.moved_by_hand.load(Relaxed) => {
                    Timeout::after(left.min(timeout.left()))
                }
                _ => timeout,
            };
            state = self.changed.wait(state, sleep);
        };
        let entry = state.blocked.leave(serial);
        // The next sender may need less than this one did: a slot, but no worker.
        self.settle(state);
        Err(Refused(entry, refusal))
    }

    /// Answers the blocked senders in order, as far as there is room. Returns whether it answered any.
    #[cold]
    pub(super) fn unblock(&self, state: &mut State, after: &mut Aftermath) -> bool {
        let answered = state.blocked.answers.len();
        while let Some((serial, entry)) = state.blocked.entries.pop_front() {
            let answer = if entry.due().is_some_and(|due| due <= self.clock.deadline_time()) {
                Err(Refused(entry, Refusal::Expired))
            } else {
                let is_next = state.queue.ahead_of(entry.priority()) == 0;
                self.accept(state, entry, Admission::Now, is_next, self.clock.now(), after)
            };
            if let Err(Refused(entry, Refusal::QueueFull)) = answer {
                state.blocked.entries.push_front((serial, entry));
                break;
            }
            state.blocked.answers.push((serial, answer));
        }
        state.blocked.answers.len() > answered
    }
}
