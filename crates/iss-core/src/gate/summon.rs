//! Asking the executor for a worker, and coping when none comes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::admit::Refused;
use super::aftermath::Aftermath;
use super::state::State;
use super::{Gate, Locked};
use crate::executor::{Start, Worker};
use crate::queue::Entry;
use crate::result_slot::Withdrawal;

use crate::{Refusal, panics, spin};

const FIRST_RETRY: Duration = Duration::from_millis(1);
const SLOWEST_RETRY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub(super) struct Summons {
    serial: u64,
    most_workers: usize,
}

pub(super) enum Summoned {
    Coming,
    /// The ready jobs are back in line.
    Later,
    /// The sender's own job cannot be kept.
    HandedBack(Refused),
}

impl Gate {
    #[inline(always)]
    pub(super) fn decide_on_summons(&self, state: &mut State) -> Option<Summons> {
        let crew = &mut state.crew;
        if crew.searching && !state.ready.is_empty() {
            if !self.job_is_ready.load(Relaxed) {
                self.job_is_ready.store(true, Relaxed);
            }
            return None;
        }
        if crew.summons.is_some() || (state.ready.is_empty() && !crew.starved) {
            return None;
        }
        Self::issue_summons(state)
    }

    #[inline(never)]
    fn issue_summons(state: &mut State) -> Option<Summons> {
        let crew = &mut state.crew;
        if crew.starved {
            crew.starved = state.queue.in_line() > 0;
            if state.alarms.retry.is_some() && crew.starved {
                return None;
            }
        }
        let is_short_of_workers =
            crew.starved && state.queue.front().is_some_and(Entry::needs_worker);
        if state.ready.is_empty() && !is_short_of_workers {
            return None;
        }
        if let Some(left) = crew.last_left.take() {
            crew.spins = spin::was_short(left);
        }
        crew.last_summons += 1;
        crew.summons = Some(crew.last_summons);
        Some(Summons { serial: crew.last_summons, most_workers: state.worker_cap })
    }

    /// `own` is the job that the calling thread is sending, which can still be handed back.
    pub(super) fn summon(self: &Arc<Self>, summons: Summons, own: Option<u64>) -> Summoned {
        let worker = Worker::new(Arc::clone(self), summons.serial, summons.most_workers);
        match panics::catch(|| self.executor.start(worker)).unwrap_or(Err(Refusal::NoThread)) {
            Ok(Start::Now) => Summoned::Coming,
            Ok(Start::Later) => {
                let mut state = self.lock();
                if state.crew.summons != Some(summons.serial) {
                    return Summoned::Coming;
                }
                state.crew.starved = true;
                self.carry_on_starved(state, own, None)
            }
            Err(refusal) => self.summons_refused(summons.serial, own, refusal),
        }
    }

    /// The executor dropped a worker without running it.
    #[cold]
    pub(crate) fn worker_dropped(self: &Arc<Self>, serial: u64) {
        let mut state = self.lock();
        if self.plan_retry(&mut state, serial) {
            self.carry_on_starved(state, None, None);
        }
    }

    #[cold]
    fn summons_refused(self: &Arc<Self>, serial: u64, own: Option<u64>, why: Refusal) -> Summoned {
        let mut state = self.lock();
        self.plan_retry(&mut state, serial);
        let is_first = state.crew.retry_delay == FIRST_RETRY;
        let crew = &state.crew;
        let is_alone = crew.starved && crew.present == 0 && crew.summons.is_none();
        let is_hopeless = is_alone && (why == Refusal::ShutDown || state.alarms.retry.is_none());
        let summoned = self.carry_on_starved(state, own, is_hopeless.then_some(why));
        if is_first || is_hopeless {
            panics::contain(|| log::warn!("{}: no thread for a worker: {why}", self.name));
        }
        summoned
    }

    /// Returns whether this summons was the one that the gate was counting on.
    fn plan_retry(self: &Arc<Self>, state: &mut State, serial: u64) -> bool {
        if state.crew.summons.take_if(|out| *out == serial).is_none() {
            return false;
        }
        state.crew.starved = true;
        let delay = (2 * state.crew.retry_delay).clamp(FIRST_RETRY, SLOWEST_RETRY);
        state.crew.retry_delay = delay;
        state.alarms.retry = self.settle_after(delay, |alarms| alarms.retry = None);
        true
    }

    /// Puts the ready jobs back at the head of the line, where they can be cancelled and can expire.
    fn send_back(&self, state: &mut State, after: &mut Aftermath) {
        while let Some(entry) = state.ready.pop_back() {
            if entry.is_asked_to_stop() {
                self.stops_asked.fetch_sub(1, Relaxed);
                after.withdraw(state, entry, Withdrawal::Cancelled);
            } else {
                state.queue.push_front(entry);
            }
            // The flag goes up first, so that no newcomer takes the slot ahead of the line.
            self.slots.set_flags(state.flags());
            self.slots.give_back();
            state.crew.jobs -= 1;
        }
        state.alarms.stand_by();
    }

    /// `hopeless` says why no worker will ever come for the jobs in line.
    fn carry_on_starved(
        self: &Arc<Self>,
        mut state: Locked<'_>,
        own: Option<u64>,
        hopeless: Option<Refusal>,
    ) -> Summoned {
        let mut after = Aftermath::default();
        if state.crew.starved {
            self.send_back(&mut state, &mut after);
        }
        let overflows = (state.queue.len() > state.capacity).then_some(Refusal::QueueFull);
        let handed_back = hopeless.or(overflows).and_then(|refusal| {
            state.queue.find(own?).filter(|(entry, _)| entry.needs_worker())?;
            Some(Refused(state.queue.remove(own?)?, refusal))
        });
        if hopeless.is_some() {
            let jobs = state.queue.in_line_ids(Entry::needs_worker);
            for id in jobs {
                if let Some(entry) = state.queue.remove(id) {
                    after.withdraw(&mut state, entry, Withdrawal::Cancelled);
                }
            }
        }
        self.advance(&mut state, None, &mut after);
        if state.crew.searching && !state.ready.is_empty() {
            self.job_is_ready.store(true, Relaxed);
        }
        self.seal_without_summons(state);
        self.deliver(after);
        handed_back.map_or(Summoned::Later, Summoned::HandedBack)
    }
}
