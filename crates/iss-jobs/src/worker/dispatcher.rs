//! The one thread of a worker that talks to the store.
//!
//! Each turn it gathers the results that are in, claims the slots that are free, and trades the
//! one for new jobs on the other in a single exchange. What an exchange could not deliver stays in
//! it for the next. Stopping in time does not depend on this thread: each attempt knows its [`Term`].

use std::collections::HashMap;
use std::mem;
use std::sync::{Arc, OnceLock};
use std::task::{Wake, Waker};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use iss_core::{Permit, Verdict};

use super::delivery::deliver;
use super::runner::{Handler, Runner};
use super::slots::Slots;
use super::{Attempt, Event, Stop, Term, Worker, WorkerBuilder};
use crate::bell::Bell;
use crate::channel::{Exchange, Lease, Reply, Report, Standing, Upkeep};
use crate::record::{duration, millis};
use crate::{Error, Store};

/// How often the store is asked for new jobs and cancellations, and given the logs.
const TICK: Duration = Duration::from_millis(100);

/// The longest that a result waits for others to share its write.
const LONGEST_LINGER: Duration = Duration::from_millis(1);

/// How long no job is taken after one could not be started.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Working,
    Draining,
    Interrupting,
}

struct Dispatcher {
    store: Store,
    /// Names the instance and the queue in log lines.
    label: String,
    retention: Duration,
    events: Receiver<Event>,
    bell: Arc<Bell>,
    slots: Slots,
    runner: Runner,
    phase: Phase,
    running: HashMap<Lease, Arc<Attempt>>,
    next: Exchange,
    /// How many jobs are thought to be queued.
    queued: usize,
    /// The last reply said that jobs wait, and no slot has been asked for since.
    just_told: bool,
    store_is_down: bool,
    paused_until: Instant,
    next_tick: Instant,
    last_round_trip: Duration,
}

struct Nudge(Sender<Event>);

impl Wake for Nudge {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(Event::Look);
    }
}

pub(super) fn start<T>(options: WorkerBuilder<T>, handler: Handler) -> Result<Worker, Error> {
    let WorkerBuilder { queue, iss, lease, retention } = options;
    let (events, inbox) = crossbeam_channel::unbounded();
    let waker = Waker::from(Arc::new(Nudge(events.clone())));
    let lease = duration(millis(lease));
    let dispatcher = Dispatcher {
        store: queue.store.clone(),
        label: format!("{}: queue {:?}", iss.name(), queue.name()),
        retention,
        events: inbox,
        bell: queue.store.bells.hang(queue.name(), waker.clone()),
        slots: Slots::new(iss, waker),
        runner: Runner::new(queue.name(), handler, events.clone())?,
        phase: Phase::Working,
        running: HashMap::new(),
        next: Exchange { queue: queue.name().to_owned(), lease, ..Exchange::default() },
        queued: 0,
        just_told: false,
        store_is_down: false,
        paused_until: Instant::now(),
        next_tick: Instant::now(),
        last_round_trip: Duration::ZERO,
    };
    let (alive, ended) = crossbeam_channel::bounded(0);
    let worker = Worker { events, ended, recorded_all: Arc::default() };
    let recorded_all = worker.recorded_all.clone();
    let thread = std::thread::Builder::new().name("iss-dispatcher".to_owned()).spawn(move || {
        dispatcher.run(&recorded_all);
        drop(alive);
    });
    thread.map(|_| worker).map_err(|error| Error::NoThread(error.to_string()))
}

impl Dispatcher {
    fn run(mut self, recorded_all: &OnceLock<()>) {
        loop {
            self.gather();
            let permits = self.claim_slots();
            let delivered = self.exchange(permits);
            if self.phase == Phase::Working || !self.running.is_empty() {
                continue;
            }
            let unrecorded = self.next.reports.len();
            if unrecorded == 0 {
                let _ = recorded_all.set(());
                return;
            }
            if self.phase == Phase::Interrupting && delivered == Some(false) {
                log::error!("{}: {unrecorded} unrecorded jobs will run again", self.label);
                return;
            }
        }
    }

    /// Sleeps until there is something to do, then takes in everything that has happened.
    fn gather(&mut self) {
        let until = if mem::take(&mut self.just_told) { Instant::now() } else { self.next_tick };
        if let Ok(event) = self.events.recv_deadline(until) {
            self.handle(event);
        }
        while let Ok(event) = self.events.try_recv() {
            self.handle(event);
        }
        // Short jobs that began together end together. Waiting for them costs less than a write.
        let until = Instant::now() + (self.last_round_trip / 2).min(LONGEST_LINGER);
        while !self.next.reports.is_empty() && !self.running.is_empty() {
            let Ok(event) = self.events.recv_deadline(until) else { break };
            self.handle(event);
        }
        self.queued += self.bell.answer();
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Ended(report) => self.queue_report(report),
            Event::Starved(report) => {
                if Instant::now() >= self.paused_until {
                    let (job, error) =
                        (report.lease.job, report.error.as_deref().unwrap_or_default());
                    log::warn!("{}: job {job} goes back, as {error}; pausing", self.label);
                }
                self.paused_until = Instant::now() + PAUSE;
                self.queue_report(report);
            }
            Event::Look => {}
            Event::Drain => self.phase = self.phase.max(Phase::Draining),
            Event::Interrupt => {
                self.phase = Phase::Interrupting;
                self.running.values().for_each(|attempt| attempt.request_stop(Stop::Shutdown));
            }
        }
    }

    fn queue_report(&mut self, report: Report) {
        let Lease { job, attempt } = report.lease;
        match &report.error {
            Some(error) => log::info!("{}: job {job}, attempt {attempt}: {error:?}", self.label),
            None => log::debug!("{}: job {job} succeeded", self.label),
        }
        if let Some(attempt) = self.running.remove(&report.lease) {
            attempt.close_log();
            self.next.logs.extend(attempt.take_log());
        }
        self.next.reports.push(report);
    }

    fn claim_slots(&mut self) -> Vec<Permit> {
        if self.slots.are_closed() {
            self.phase = self.phase.max(Phase::Draining);
        }
        let can_take = self.phase == Phase::Working
            && !self.store_is_down
            && Instant::now() >= self.paused_until;
        self.slots.claim(if can_take { self.queued } else { 0 }, self.running.len())
    }

    /// Says whether the store answered, or `None` if there was no reason to ask it.
    fn exchange(&mut self, permits: Vec<Permit>) -> Option<bool> {
        let asked = Instant::now();
        let has_news = !permits.is_empty() || !self.next.reports.is_empty();
        self.next.take = permits.len();
        self.next.upkeep = None;
        if asked >= self.next_tick {
            self.next_tick = asked + TICK.min(self.next.lease / 12);
            self.next.logs.extend(self.running.values().filter_map(|attempt| attempt.take_log()));
            let held = self.running.keys().copied().collect();
            self.next.upkeep = Some(Upkeep { held, retention: self.retention });
        } else if !has_news || self.store_is_down {
            return None;
        }
        let reply = deliver(self.store.channel(), &mut self.next, &self.label);
        self.last_round_trip = asked.elapsed();
        match (&reply, self.store_is_down) {
            (Err(error), false) => log::warn!("{}: {error}; trying again", self.label),
            (Ok(_), true) => log::info!("{}: the store is back", self.label),
            _ => {}
        }
        self.store_is_down = reply.is_err();
        Some(reply.map(|reply| self.accept(reply, permits, asked)).is_ok())
    }

    fn accept(&mut self, reply: Reply, permits: Vec<Permit>, asked: Instant) {
        self.next.reports.clear();
        (self.queued, self.just_told) = (reply.queued, reply.queued > 0);
        for Lease { job, attempt } in reply.refused {
            log::warn!("{}: job {job}, attempt {attempt}: its lease had already ended", self.label);
        }
        let term = |left| Term::new(asked, left, self.next.lease);
        let held = self.next.upkeep.iter().flat_map(|upkeep| &upkeep.held);
        for (lease, standing) in held.zip(reply.standings) {
            let (left, stop) = match standing {
                Standing::Held(left) => (left, None),
                Standing::Cancelled(left) => (left, Some(Stop::Cancelled)),
                Standing::Lost => (Duration::ZERO, Some(Stop::Lapsing)),
            };
            self.running[lease].set_term(term(left));
            if let Some(why) = stop {
                self.running[lease].request_stop(why);
            }
        }
        let mut permits = permits.into_iter();
        for ((lease, payload), permit) in reply.taken.into_iter().zip(&mut permits) {
            let attempt = Arc::new(Attempt::new(lease, term(self.next.lease)));
            self.running.insert(lease, attempt.clone());
            self.runner.run(attempt, payload, permit);
        }
        permits.for_each(|spare| spare.finish(Verdict::Ignored));
    }
}
