//! What the gate's lock guards.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use slab::Slab;

use super::blocked::Blocked;
use super::ready::Ready;
use super::slots::{QUEUED, SLOW};
use super::spell::Spell;
use crate::Priority;
use crate::ledger::Learnt;
use crate::queue::{Entry, Queue};
use crate::result_slot::Withdrawal;
use crate::sync::thread::{self, Thread};
use crate::timer::Alarm;

#[derive(Default)]
pub(super) struct State {
    pub(super) queue: Queue,
    pub(super) ready: Ready,
    pub(super) blocked: Blocked,
    pub(super) last_ticket: u64,
    /// When a slot was last given out under the lock, or the gate resumed.
    pub(super) last_start: u64,
    pub(super) capacity: usize,
    pub(super) worker_cap: usize,
    pub(super) paused: bool,
    pub(super) closed: bool,
    pub(super) crew: Crew,
    pub(super) watchers: Watchers,
    pub(super) alarms: Alarms,
    /// Unlike those, it outlasts the queue.
    pub(super) silence_alarm: Option<Alarm>,
    pub(super) spell: Option<Spell>,
    /// The ledger's, as last collected.
    pub(super) patience: Option<Learnt>,
    /// One seat for each worker, and for each other running job while a probe is attached.
    pub(super) seats: Slab<Seat>,
    pub(super) last_seat: u64,
    pub(super) probes: usize,
    pub(super) tally: Tally,
}

impl State {
    #[inline]
    pub(super) fn next_ticket(&mut self) -> u64 {
        self.last_ticket += 1;
        self.last_ticket
    }

    pub(super) fn add_seat(&mut self, thread: Option<Thread>, job: Option<RunningJob>) -> usize {
        self.last_seat += 1;
        self.seats.insert(Seat { thread, serial: self.last_seat, job })
    }

    #[inline]
    pub(super) fn flags(&self) -> u64 {
        if self.queue.in_line() > 0 || !self.blocked.is_empty() {
            SLOW | QUEUED
        } else if self.paused || self.closed || self.watchers.idle > 0 || self.probes > 0 {
            SLOW
        } else {
            0
        }
    }

    /// Whether nothing waits that would go before a new job of this priority.
    #[inline]
    pub(super) fn has_none_ahead_of(&self, priority: Priority) -> bool {
        self.queue.ahead_of(priority) == 0 && !self.blocked.is_ahead_of(priority)
    }

    #[inline]
    pub(super) fn has_worker_room(&self) -> bool {
        let crew = &self.crew;
        crew.jobs < self.worker_cap && !(crew.starved && self.ready.len() >= crew.free)
    }

    pub(super) fn running_jobs(&self) -> impl Iterator<Item = (&Seat, &RunningJob)> {
        self.seats.iter().filter_map(|(_, seat)| Some((seat, seat.job.as_ref()?)))
    }

    pub(super) fn jobs_on_this_thread(&self) -> impl Iterator<Item = (&Seat, &RunningJob)> {
        let here = Some(thread::current().id());
        self.running_jobs().filter(move |(seat, _)| seat.thread.as_ref().map(Thread::id) == here)
    }
}

/// The gate's workers.
#[derive(Default)]
pub(super) struct Crew {
    /// Jobs that are ready or running on a worker.
    pub(super) jobs: usize,
    /// Workers that have arrived and not left.
    pub(super) present: usize,
    /// Of those, the ones with no job that will take one.
    pub(super) free: usize,
    /// A worker with no job will look at `ready` unprompted.
    pub(super) searching: bool,
    /// The serial number of the one summons that has not been answered.
    pub(super) summons: Option<u64>,
    pub(super) last_summons: u64,
    /// The last summons was refused, or its worker waits for a thread.
    pub(super) starved: bool,
    pub(super) retry_delay: Duration,
    /// The last gap between jobs was short, so the next is worth a spin.
    pub(super) spins: bool,
    pub(super) last_left: Option<Instant>,
}

/// Threads that wait on the gate's condition variable, by what they wait for.
#[derive(Default)]
pub(super) struct Watchers {
    pub(super) idle: usize,
    /// Of those, the ones that are inside a job and so hold a slot.
    pub(super) idle_inside: usize,
    pub(super) held_child: usize,
}

#[derive(Default)]
pub(super) struct Alarms {
    /// The deadline that it is set for, on the gate's clock.
    pub(super) expiry: Option<(u64, Alarm)>,
    pub(super) retry: Option<Alarm>,
    /// Never rings. It keeps the timer's thread alive, so that the other two can always be set.
    pub(super) standby: Option<Alarm>,
}

impl Alarms {
    #[cold]
    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }

    /// Whether the timer is now sure to be there.
    pub(super) fn stand_by(&mut self) -> bool {
        if self.standby.is_none() {
            self.standby = Alarm::set(Duration::MAX, || ()).ok();
        }
        self.standby.is_some()
    }
}

pub(super) struct Seat {
    /// `None` for a permit, which has no thread.
    pub(super) thread: Option<Thread>,
    /// Seats on one thread nest in this order.
    pub(super) serial: u64,
    pub(super) job: Option<RunningJob>,
}

pub(super) struct RunningJob {
    pub(super) id: u64,
    pub(super) started: u64,
    pub(super) label: Option<Arc<str>>,
    pub(super) key: Option<u64>,
    pub(super) asked_to_stop: bool,
}

impl RunningJob {
    #[inline(always)]
    pub(super) fn of(entry: &Entry, started: u64) -> Self {
        let options = entry.options();
        Self {
            id: options.and_then(|options| options.held_as).unwrap_or(entry.ticket()),
            started,
            label: options.and_then(|options| options.label.clone()),
            key: options.and_then(|options| options.key),
            asked_to_stop: entry.is_asked_to_stop(),
        }
    }
}

#[derive(Default)]
pub(super) struct Tally {
    /// Jobs that have run on a worker or a waiting parent.
    pub(super) completed: u64,
    pub(super) cancelled: u64,
    pub(super) expired: u64,
    pub(super) refused: u64,
    /// The latest jobs that never started, so that their state can be told by id.
    pub(super) withdrawn: VecDeque<(u64, Withdrawal)>,
    /// The highest id that has dropped out of `withdrawn`.
    pub(super) forgotten: u64,
}

impl Tally {
    const WITHDRAWALS_KEPT: usize = 1024;

    pub(super) fn withdraw(&mut self, id: u64, why: Withdrawal) {
        match why {
            Withdrawal::Cancelled => self.cancelled += 1,
            Withdrawal::Expired => self.expired += 1,
            Withdrawal::Doomed => self.refused += 1,
        }
        if self.withdrawn.len() == Self::WITHDRAWALS_KEPT
            && let Some((oldest, _)) = self.withdrawn.pop_front()
        {
            self.forgotten = self.forgotten.max(oldest);
        }
        self.withdrawn.push_back((id, why));
    }
}
