//! What a worker does between arriving and leaving.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::aftermath::Aftermath;
use super::state::RunningJob;
use super::{Gate, Locked};
use crate::ledger::News;
use crate::queue::Entry;
use crate::sync::thread;
use crate::verdict::Ending;
use crate::{Verdict, nesting, panics, spin};

/// How long a worker stays.
pub(crate) enum Shift {
    WhileThereIsWork,
    /// On a thread of another gate, which it leaves as soon as other work waits there.
    Guest(Arc<Gate>),
    OneJob,
}

#[derive(Clone, Copy)]
enum Next {
    Run {
        started: u64,
    },
    /// Look once more before leaving, after a spin if that is likely to pay.
    Search {
        spin: bool,
    },
    Leave,
}

#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Arrival,
    Job,
    Search,
}

struct OnShift<'a> {
    gate: &'a Arc<Gate>,
    shift: Shift,
    /// Whether it takes no job after its first.
    makes_way: bool,
    seat: usize,
    /// Whether this worker is the crew's searching one.
    is_searching: bool,
    next: Next,
    after: Aftermath,
    news: Vec<News>,
}

impl Gate {
    pub(crate) fn work(self: &Arc<Self>, summons: u64, shift: Shift) {
        let thread = thread::current();
        let mut state = self.lock();
        state.crew.summons.take_if(|out| *out == summons);
        state.crew.starved = false;
        state.crew.retry_delay = Duration::ZERO;
        state.crew.present += 1;
        state.alarms.retry = None;
        let worker = OnShift {
            gate: self,
            makes_way: matches!(shift, Shift::OneJob),
            shift,
            seat: state.add_seat(Some(thread), None),
            is_searching: false,
            next: Next::Leave,
            after: Aftermath::default(),
            news: Vec::new(),
        };
        worker.work(state);
    }

    /// Forgets a job that has ended.
    #[inline]
    pub(super) fn vacate(&self, job: Option<RunningJob>) {
        if job.is_some_and(|job| job.asked_to_stop) {
            self.stops_asked.fetch_sub(1, Relaxed);
        }
    }
}

impl OnShift<'_> {
    fn work(mut self, state: Locked<'_>) {
        let gate = self.gate;
        // A job runs where it lies, while the next is put in the other place.
        let (mut job, mut next_job) = (&mut None, &mut None);
        self.choose_next(state, Previous::Arrival, None, next_job);
        // Drops and wakers between two jobs count as nested too: this thread may hold the next
        // job's slot already, and must not wait for another.
        let inside = nesting::enter(gate.id());
        loop {
            if !self.after.is_empty() {
                gate.carry_out(std::mem::take(&mut self.after));
            }
            match std::mem::replace(&mut self.next, Next::Leave) {
                Next::Run { started } => {
                    inside.next_job();
                    std::mem::swap(&mut job, &mut next_job);
                    self.run(job, started, next_job);
                }
                Next::Search { spin } => self.search(spin, next_job),
                Next::Leave => return,
            }
        }
    }

    #[inline]
    fn run(&mut self, job: &mut Option<Entry>, started: u64, next_job: &mut Option<Entry>) {
        let (gate, Some(entry)) = (self.gate, &mut *job) else { return };
        let waited = started.saturating_sub(entry.work.sent());
        let mut free_slot = |verdict| self.free(started, waited, verdict, next_job);
        panics::contain(|| entry.work.run(&gate.name, &mut free_slot));
        // Out of its place first, so that a drop that panics leaves nothing there.
        let ended = job.take();
        panics::contain(|| drop(ended));
    }

    #[inline]
    fn free(&mut self, started: u64, waited: u64, verdict: Verdict, next_job: &mut Option<Entry>) {
        let gate = self.gate;
        let now = gate.clock.now();
        let has_news = gate.record(started, now, Some(waited), Ending::Judged(verdict));
        let host_line = if let Shift::Guest(host) = &self.shift { host.in_line() } else { 0 };
        let mut state = gate.lock();
        // This gate's own late worker is no reason to make way.
        if host_line > usize::from(state.crew.starved && state.crew.summons.is_some()) {
            self.makes_way = true;
        }
        if has_news {
            self.news = gate.collect_news(&mut state);
        }
        gate.slots.give_back();
        state.crew.jobs -= 1;
        state.tally.completed += 1;
        gate.vacate(state.seats[self.seat].job.take());
        self.choose_next(state, Previous::Job, Some(now), next_job);
        if has_news {
            // Now, so that a waiter who wakes finds the change logged.
            gate.announce(std::mem::take(&mut self.news));
        }
    }

    fn search(&mut self, spin: bool, next_job: &mut Option<Entry>) {
        let gate = self.gate;
        let found = || gate.job_is_ready.load(Relaxed).then_some(());
        let spun_in_vain = spin && spin::until(Instant::now(), found).is_none();
        let mut state = gate.lock();
        if std::mem::take(&mut self.is_searching) {
            state.crew.searching = false;
            state.crew.spins &= !spun_in_vain;
            gate.job_is_ready.store(false, Relaxed);
        }
        self.choose_next(state, Previous::Search, None, next_job);
    }

    #[inline(always)]
    fn choose_next(
        &mut self,
        mut state: Locked<'_>,
        previous: Previous,
        now: Option<u64>,
        next_job: &mut Option<Entry>,
    ) {
        let gate = self.gate;
        let stays = !self.makes_way;
        let takes_a_job = stays || previous == Previous::Arrival;
        state.crew.free += usize::from(takes_a_job && previous != Previous::Search);
        gate.advance(&mut state, now, &mut self.after);
        let started = if takes_a_job { state.ready.pop_front_into(next_job) } else { None };
        self.next = if let (Some(entry), Some(started)) = (next_job, started) {
            state.seats[self.seat].job.get_or_insert_with(|| RunningJob::of(entry, started));
            Next::Run { started }
        } else if previous == Previous::Job {
            // It stays until the outcome is out, so that a shutdown does not return before then.
            // No one is summoned while it searches, so it must not be held up by a drop or a logger.
            let is_held_up = self.after.runs_user_code() || !self.news.is_empty();
            self.is_searching = stays && !state.crew.searching && !is_held_up;
            state.crew.searching |= self.is_searching;
            Next::Search { spin: self.is_searching && state.crew.spins && !state.closed }
        } else {
            state.seats.remove(self.seat);
            state.crew.present -= 1;
            state.crew.last_left = Some(Instant::now());
            if state.crew.present == 0 && state.queue.len() > 0 {
                state.alarms.stand_by();
            }
            Next::Leave
        };
        state.crew.free -= usize::from(takes_a_job && !matches!(self.next, Next::Search { .. }));
        gate.seal(state, &mut self.after);
    }
}
