//! The steps that end every change made under the lock.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::aftermath::Aftermath;
use super::state::{Alarms, RunningJob, State};
use super::{Gate, Locked, Slot};
use crate::queue::Entry;
use crate::result_slot::Withdrawal;
use crate::timer::{Alarm, hand_off};

/// Deadlines closer together than this expire together. It also keeps the alarm from spinning on a
/// clock that runs slower than real time.
const SHORTEST_ALARM: Duration = Duration::from_micros(500);

impl Gate {
    /// Acts on whatever has changed outside the lock: the time, or the running count.
    #[inline(never)]
    pub(super) fn tick(self: &Arc<Self>) {
        self.settle(self.lock());
    }

    /// Acts on a move of a clock that is moved by hand.
    pub(crate) fn clock_moved(self: &Arc<Self>) {
        self.tick();
        let now = self.clock.now();
        if self.silence_due.load(Relaxed) <= now {
            self.check_silence();
        }
        if self.spell_due.load(Relaxed) <= now {
            self.check_spell();
        }
    }

    pub(super) fn settle(self: &Arc<Self>, state: Locked<'_>) {
        self.settle_with(state, Aftermath::default());
    }

    pub(super) fn settle_with(self: &Arc<Self>, mut state: Locked<'_>, mut after: Aftermath) {
        self.advance(&mut state, None, &mut after);
        self.seal(state, &mut after);
        self.carry_out(after);
    }

    /// Expires what is due, gives slots to the head of the line while there is room, and gives the
    /// places that this leaves to blocked senders.
    #[inline(always)]
    pub(super) fn advance(&self, state: &mut State, mut now: Option<u64>, after: &mut Aftermath) {
        self.slots.set_flags(state.flags());
        if state.queue.next_deadline().is_some() {
            self.expire(state, after);
        }
        loop {
            while state.queue.in_line() > 0 && !state.paused {
                if state.patience.is_some() && self.refuse_doomed_head(state, &mut now, after) {
                    continue;
                }
                let may_start = state.has_worker_room() || state.queue.head_is_caller();
                if !may_start || self.slots.take(0).is_err() {
                    break;
                }
                let Some(entry) = state.queue.pop_front() else { break };
                let started = *now.get_or_insert_with(|| self.clock.now());
                self.start(state, entry, started, after);
            }
            if state.blocked.is_empty() || !self.unblock(state, after) {
                return;
            }
        }
    }

    /// Refuses the head of the line if its caller would hang up before its job could end.
    #[cold]
    fn refuse_doomed_head(
        &self,
        state: &mut State,
        now: &mut Option<u64>,
        after: &mut Aftermath,
    ) -> bool {
        let (Some(patience), Some(head)) = (state.patience, state.queue.front()) else {
            return false;
        };
        let is_doomed = head.may_hang_up()
            && patience.dooms(head.work.sent(), *now.get_or_insert_with(|| self.clock.now()));
        if is_doomed && let Some(entry) = state.queue.pop_front() {
            after.withdraw(state, entry, Withdrawal::Doomed);
        }
        is_doomed
    }

    /// Starts an entry whose slot has been taken.
    #[inline(always)]
    pub(super) fn start(&self, state: &mut State, entry: Entry, now: u64, after: &mut Aftermath) {
        state.last_start = now;
        if entry.needs_worker() {
            state.crew.jobs += 1;
            state.ready.push_back(entry, now);
        } else {
            self.grant(state, entry, now, after);
        }
    }

    #[inline(never)]
    fn grant(&self, state: &mut State, entry: Entry, now: u64, after: &mut Aftermath) {
        let seat =
            (state.probes > 0).then(|| state.add_seat(None, Some(RunningJob::of(&entry, now))));
        let waited = Some(now.saturating_sub(entry.work.sent()));

        after.grant(entry, Slot::new(now, waited, seat));
    }

    /// The time is read under the lock so that no move of the clock is missed.
    pub(super) fn expire(&self, state: &mut State, after: &mut Aftermath) {
        let now = self.clock.deadline_time();
        while let Some(entry) = state.queue.pop_expired(now) {
            after.withdraw(state, entry, Withdrawal::Expired);
        }
    }

    /// Makes sure that whoever must act next will hear of it, and unlocks.
    #[inline(always)]
    pub(super) fn seal(self: &Arc<Self>, mut state: Locked<'_>, after: &mut Aftermath) {
        after.summons = self.decide_on_summons(&mut state);
        self.seal_without_summons(state);
    }

    #[inline(always)]
    pub(super) fn seal_without_summons(self: &Arc<Self>, mut state: Locked<'_>) {
        self.slots.set_flags(state.flags());
        if state.alarms.standby.is_some() {
            if state.queue.len() == 0 && state.ready.is_empty() {
                state.alarms.clear();
            } else if let Some(due) = state.queue.next_deadline() {
                self.set_expiry_alarm(&mut state, due);
            }
        }
        let watchers = &state.watchers;
        let wake = watchers.held_child > 0
            || state.blocked.has_answers()
            // A blocked sender's deadline may have passed on a clock that is moved by hand.
            || (!state.blocked.is_empty() && self.moved_by_hand.load(Relaxed))
            || (watchers.idle > 0 && self.slots.read().running() <= watchers.idle_inside);
        drop(state);
        if wake {
            self.changed.notify_all();
        }
    }

    fn set_expiry_alarm(self: &Arc<Self>, state: &mut State, due: u64) {
        let is_set = state.alarms.expiry.as_ref().is_some_and(|&(set_for, _)| set_for <= due);
        if is_set || self.moved_by_hand.load(Relaxed) {
            return;
        }
        let delay = Duration::from_nanos(due.saturating_sub(self.clock.deadline_time()));
        let alarm = self.settle_after(delay.max(SHORTEST_ALARM), |alarms| alarms.expiry = None);
        state.alarms.expiry = alarm.map(|alarm| (due, alarm));
    }

    /// Sets an alarm that settles the gate, once `forget` has cleared the alarm from its state.
    pub(super) fn settle_after(
        self: &Arc<Self>,
        delay: Duration,
        forget: fn(&mut Alarms),
    ) -> Option<Alarm> {
        let gate = Arc::clone(self);
        let ring = move || {
            let (mut state, mut after) = (gate.lock(), Aftermath::default());
            forget(&mut state.alarms);
            gate.advance(&mut state, None, &mut after);
            gate.seal(state, &mut after);
            after.summons.take().map(|summons| gate.summon(summons, None));
            gate.deliver_elsewhere(after);
        };
        Alarm::set(delay, ring).ok()
    }

    /// Sets an alarm for a `check` that may run user code, which has no place on the timer's thread.
    /// The alarm does not keep the gate alive.
    pub(super) fn check_after(
        self: &Arc<Self>,
        delay: Duration,
        check: fn(&Arc<Self>),
    ) -> Option<Alarm> {
        let gate = Arc::downgrade(self);
        let check = move || gate.upgrade().iter().for_each(check);
        Alarm::set(delay, move || hand_off("iss-check", check)).ok()
    }
}
