//! Taking a job out of turn: to cancel it, or for its waiting parent to run it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::aftermath::Aftermath;
use super::state::{RunningJob, State};
use super::{Gate, Locked};
use crate::nesting::{self, Family};
use crate::queue::Entry;
use crate::result_slot::Withdrawal;
use crate::sync::{Timeout, thread};
use crate::verdict::Ending;
use crate::{Verdict, panics};

/// What came of a waiter's offer to run the job itself.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Help {
    Ran,
    /// It is not the waiter's child, or it has started or ended.
    NotNeeded,
    /// It waits for the waiter's own key.
    OwnKey,
}

impl Gate {
    /// Cancels a job that has no slot yet. One that has is asked to stop.
    pub(crate) fn cancel(self: &Arc<Self>, id: u64) -> bool {
        let mut state = self.lock();
        let Some(entry) = state.queue.remove(id) else {
            self.ask_to_stop(&mut state, id);
            return false;
        };
        let (mut after, leaver_sent) =
            (Aftermath::default(), entry.may_hang_up().then(|| entry.work.sent()));
        after.withdraw(&mut state, entry, Withdrawal::Cancelled);
        self.settle_with(state, after);
        if let Some(age) = leaver_sent.map(|sent| self.clock.now().saturating_sub(sent)) {
            self.with_ledger(|ledger| ledger.note_left_queue(age));
        }
        true
    }

    fn ask_to_stop(&self, state: &mut State, id: u64) {
        let mut running = state.seats.iter_mut().filter_map(|(_, seat)| seat.job.as_mut());
        let is_news = if let Some(job) = running.find(|job| job.id == id) {
            !std::mem::replace(&mut job.asked_to_stop, true)
        } else {
            let unasked = state.ready.get_mut(id).filter(|entry| !entry.is_asked_to_stop());
            unasked.map(Entry::ask_to_stop).is_some()
        };
        self.stops_asked.fetch_add(u64::from(is_news), Relaxed);
    }

    pub(crate) fn stop_requested(&self) -> bool {
        self.stops_asked.load(Relaxed) > 0 && {
            let state = self.lock();
            let innermost = state.jobs_on_this_thread().max_by_key(|(seat, _)| seat.serial);
            state.closed || innermost.is_some_and(|(_, job)| job.asked_to_stop)
        }
    }

    /// Runs the job here if it is an unstarted child of the calling job.
    #[inline]
    pub(crate) fn help(self: &Arc<Self>, id: u64) -> Help {
        self.family().map_or(Help::NotNeeded, |family| self.help_child(id, family))
    }

    fn help_child(self: &Arc<Self>, id: u64, family: Family) -> Help {
        let is_child = |entry: &Entry| entry.options().is_some_and(|o| o.parent == Some(family));
        let mut state = self.lock();
        while let Some(held) = state.queue.held(id) {
            let key = held.options().and_then(|options| options.key);
            if key.is_some() && state.jobs_on_this_thread().any(|(_, job)| job.key == key) {
                return Help::OwnKey;
            }
            if !is_child(held) {
                return Help::NotNeeded;
            }
            state.watchers.held_child += 1;
            state = self.changed.wait(state, Timeout::NEVER);
            state.watchers.held_child -= 1;
        }

        let mut after = Aftermath::default();
        self.expire(&mut state, &mut after);
        let Some(entry) = self.take_unstarted(&mut state, id, is_child) else {
            self.settle_with(state, after);
            return Help::NotNeeded;
        };
        let job = RunningJob::of(&entry, self.clock.now());
        let seat = state.add_seat(Some(thread::current()), Some(job));
        self.settle_with(state, after);
        self.run_child(entry, seat);
        Help::Ran
    }

    fn take_unstarted(
        &self,
        state: &mut Locked<'_>,
        id: u64,
        is_child: impl Fn(&Entry) -> bool,
    ) -> Option<Entry> {
        if let Some((entry, _)) = state.queue.find(id) {
            return is_child(entry).then(|| state.queue.remove(id))?;
        }
        // A ready child may yet be sent back to the line, and by then its parent would be asleep.
        let entry = state.ready.remove(|entry| entry.id() == id && is_child(entry))?;
        state.crew.jobs -= 1;
        self.slots.give_back();
        Some(entry)
    }

    /// On the parent's slot, so it adds no count and no sample.
    fn run_child(self: &Arc<Self>, mut entry: Entry, seat: usize) {
        let _inside = nesting::enter(self.id());
        let mut count = |verdict: Verdict| {
            self.with_ledger(|ledger| ledger.totals.count(Ending::Judged(verdict)));
            let mut state = self.lock();
            state.tally.completed += 1;
            self.vacate(state.seats.remove(seat).job);
        };
        panics::contain(move || entry.work.run(&self.name, &mut count));
    }
}
