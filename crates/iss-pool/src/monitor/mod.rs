//! Looking at an instance or a working group at intervals, on the shared timer.

mod findings;

use std::io;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use iss_core::executor::{Alarm, Probe, catch_panic};
use iss_core::{Event, JobInfo};

use crate::MonitorError;
use crate::errand::run_elsewhere;
use crate::sync::{Mutex, lock};
use findings::Findings;

/// Reports a job that runs too long, and a queue whose head waits too long, by an [`Event`] and a
/// warning in the log.
///
/// A slow job is reported once. A stalled queue is reported once, and again only after it has
/// recovered. All monitors share the timer's thread.
///
/// A working group does not time its jobs, so there an age counts from the first look after the job
/// started or joined the queue, and may be short by an interval.
///
/// ```
/// use std::time::Duration;
/// use iss_pool::{Event, Monitor, WorkingGroup};
///
/// let group = WorkingGroup::builder("reports").build()?;
/// let events = group.events(16);
/// let tick = Duration::from_millis(10);
/// let _watch = Monitor::new().interval(tick).slow_job_after(2 * tick).watch(&group)?;
///
/// let (finish, finished) = std::sync::mpsc::channel::<()>();
/// group.spawn(move || while finished.recv().is_ok() {})?;
/// assert!(matches!(events.recv()?, Event::SlowJob(_)));
/// drop(finish);
/// group.shutdown(Duration::from_secs(5));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "it does nothing until `watch`"]
pub struct Monitor {
    interval: Duration,
    slow_job_after: Duration,
    stalled_queue_after: Duration,
}

/// A [`Monitor`] at work. It ends when this is dropped, or when what it watches is gone or has been
/// shut down and drained. It keeps neither an instance nor a group alive.
#[derive(Debug)]
#[must_use = "dropping it ends the watch"]
pub struct Watch(#[expect(dead_code, reason = "only its drop matters")] Arc<NextLook>);

type NextLook = Mutex<Option<Alarm>>;

impl Monitor {
    /// A monitor with the default settings.
    pub fn new() -> Self {
        Self {
            interval: Duration::from_secs(1),
            slow_job_after: Duration::from_secs(60),
            stalled_queue_after: Duration::from_secs(30),
        }
    }

    /// The time between two looks. The default is 1 s.
    pub fn interval(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// How long a job may run before it is reported. The default is 60 s.
    pub fn slow_job_after(self, limit: Duration) -> Self {
        Self { slow_job_after: limit, ..self }
    }

    /// How long the head of the queue may wait before it is reported. The default is 30 s.
    pub fn stalled_queue_after(self, limit: Duration) -> Self {
        Self { stalled_queue_after: limit, ..self }
    }

    /// Starts to watch an `&Iss` or a `&WorkingGroup`. While an instance is watched, each of its
    /// inline jobs and permits takes a lock.
    ///
    /// # Errors
    /// If the interval is zero, or the system refuses the timer's thread.
    pub fn watch(self, watched: impl Into<Probe>) -> Result<Watch, MonitorError> {
        if self.interval.is_zero() {
            return Err(MonitorError::ZeroInterval);
        }
        let next_look = Arc::new(Mutex::new(None));
        let watcher =
            Watcher { monitor: self, probe: watched.into(), findings: Findings::default() };
        watcher.look_later(&next_look).map_err(MonitorError::NoThread)?;
        Ok(Watch(next_look))
    }
}

impl Default for Monitor {
    fn default() -> Self {
        Self::new()
    }
}

struct Watcher {
    monitor: Monitor,
    probe: Probe,
    findings: Findings,
}

impl Watcher {
    fn look_later(self, next_look: &Arc<NextLook>) -> io::Result<()> {
        let watch = Arc::downgrade(next_look);
        // Locked first, so that an alarm that rings at once cannot store its successor before it.
        let mut alarm = lock(next_look);
        *alarm = Some(Alarm::set(self.monitor.interval, move || self.ring(watch))?);
        Ok(())
    }

    fn ring(mut self, watch: Weak<NextLook>) {
        let Some(news) = self.look() else { return };
        if news.is_empty() {
            return self.carry_on(&watch);
        }
        news.iter().for_each(|event| self.probe.report(event.clone()));
        // A logger may block. The next look waits for it, so a watch takes one thread at most.
        let standby = Alarm::set(Duration::MAX, || ());
        run_elsewhere(move || {
            for event in &news {
                drop(catch_panic(|| log_finding(self.probe.name(), event)));
            }
            self.carry_on(&watch);
            drop(standby);
        });
    }

    fn carry_on(self, watch: &Weak<NextLook>) {
        if let Some(next_look) = watch.upgrade() {
            // While an alarm rings or stands by, another can always be set.
            drop(self.look_later(&next_look));
        }
    }

    /// `None` when there is nothing left to watch.
    fn look(&mut self) -> Option<Vec<Event>> {
        let mut jobs = self.probe.look()?;
        if !self.probe.is_timed() {
            // Read second: if the queue has moved on meanwhile, its head only seems younger.
            let (tickets, now) = (self.probe.tickets(), Instant::now());
            let head_age =
                self.findings.age_of_head(tickets, self.monitor.stalled_queue_after, now);
            self.findings.give_ages(&mut jobs, head_age, now);
        }
        Some(self.findings.news(jobs, &self.monitor))
    }
}

fn log_finding(name: &str, event: &Event) {
    match event {
        Event::SlowJob(job) => {
            let thread = job.thread.as_ref().map(|thread| format!(" on thread {thread:?}"));
            let thread = thread.unwrap_or_default();
            log::warn!("{name}: {} has run for {:.1?}{thread}", describe(job), job.age);
        }
        Event::StalledQueue(job) => {
            log::warn!("{name}: the queue's head, {}, has waited {:.1?}", describe(job), job.age);
        }
        _ => {}
    }
}

fn describe(job: &JobInfo) -> String {
    match &job.label {
        Some(label) => format!("job {} ({label:?})", job.id),
        None => format!("job {}", job.id),
    }
}
