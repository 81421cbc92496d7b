//! What is left to do once the lock is released. All user code that the gate sets off runs here.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::Arc;

use super::state::State;
use super::summon::Summons;
use super::{Gate, Slot};
use crate::instance::Lease;
use crate::queue::Entry;
use crate::result_slot::Withdrawal;
use crate::sync::thread_local;
use crate::timer::hand_off;
use crate::{Event, Permit, panics};

/// A waker may free a slot in place, which grants the next caller's and runs its waker in turn.
/// From this depth on, such a chain runs as a loop, so that a long queue cannot overflow the stack.
const DEEPEST_CHAIN: usize = 16;

type Deliveries = Vec<(Entry, Fate)>;

thread_local! {
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static DEFERRED: RefCell<VecDeque<(Arc<Gate>, Deliveries)>> = const { RefCell::new(VecDeque::new()) };
}

#[derive(Default)]
#[must_use]
pub(super) struct Aftermath {
    deliveries: Deliveries,
    pub(super) summons: Option<Summons>,
}

enum Fate {
    Granted(Slot),
    Withdrawn(Withdrawal),
}

impl Aftermath {
    pub(super) fn grant(&mut self, entry: Entry, slot: Slot) {
        self.deliveries.push((entry, Fate::Granted(slot)));
    }

    pub(super) fn withdraw(&mut self, state: &mut State, entry: Entry, why: Withdrawal) {
        state.tally.withdraw(entry.id(), why);
        self.deliveries.push((entry, Fate::Withdrawn(why)));
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.summons.is_none() && !self.runs_user_code()
    }

    #[inline]
    pub(super) fn runs_user_code(&self) -> bool {
        !self.deliveries.is_empty()
    }
}

impl Gate {
    #[inline]
    pub(super) fn carry_out(self: &Arc<Self>, mut after: Aftermath) {
        if let Some(summons) = after.summons.take() {
            self.summon(summons, None);
        }
        self.deliver(after);
    }

    #[inline]
    pub(super) fn deliver(self: &Arc<Self>, after: Aftermath) {
        if after.runs_user_code() {
            self.deliver_in_chain(after.deliveries);
        }
    }

    /// For the timer's thread, which every gate's deadlines depend on: a drop may block.
    pub(super) fn deliver_elsewhere(self: &Arc<Self>, after: Aftermath) {
        if after.runs_user_code() {
            let gate = Arc::clone(self);
            hand_off("iss-expiry", move || gate.deliver(after));
        }
    }

    fn deliver_in_chain(self: &Arc<Self>, mut deliveries: Deliveries) {
        let depth = DEPTH.with(Cell::get);
        if depth > DEEPEST_CHAIN {
            let defer = |later: &RefCell<VecDeque<_>>| {
                later.borrow_mut().push_back((Arc::clone(self), std::mem::take(&mut deliveries)));
            };
            if DEFERRED.try_with(defer).is_ok() {
                return;
            }
        }
        DEPTH.with(|current| current.set(depth + 1));
        self.deliver_each(deliveries);
        while depth == DEEPEST_CHAIN
            && let Ok(Some((gate, later))) =
                DEFERRED.try_with(|later| later.borrow_mut().pop_front())
        {
            gate.deliver_each(later);
        }
        DEPTH.with(|current| current.set(depth));
    }

    fn deliver_each(self: &Arc<Self>, deliveries: Deliveries) {
        for (mut entry, fate) in deliveries {
            panics::contain(move || match fate {
                Fate::Granted(slot) => entry.work.grant(Permit::unclaimed(Lease::new(self), slot)),
                Fate::Withdrawn(why) => {
                    let id = entry.id();
                    self.listeners.send(match why {
                        Withdrawal::Cancelled => Event::Cancelled { id },
                        Withdrawal::Expired => Event::Expired { id },
                        Withdrawal::Doomed => Event::Refused(why.into()),
                    });
                    self.note_turned_away(why.into());
                    entry.work.withdraw(why);
                }
            });
        }
    }
}
