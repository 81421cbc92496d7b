//! Jobs that run again and again. Each run books the next as it ends, so no two overlap.

use std::fmt;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use iss_core::executor::{Alarm, catch_panic};
use iss_core::{Refusal, Rejected, Request};

use crate::WorkingGroup;
use crate::errand::run_elsewhere;
use crate::group::Group;
use crate::parcel::Parcel;
use crate::sync::{Mutex, lock};
use crate::timed::Recurrence;

/// How often a run that found the queue full looks for a place.
const RETRY: Duration = Duration::from_millis(10);

impl WorkingGroup {
    /// Runs `job` after `period`, and from then on a `period` after each start. Runs never overlap,
    /// and missed ones are not made up for. A panic is logged, and the job runs again.
    ///
    /// It stops on [`Repeating::cancel`], at shutdown, and when the group's last handle is dropped.
    /// Between runs it takes one place in the queue; if there is none, its next run waits for one.
    ///
    /// # Errors
    /// As [`spawn`](Self::spawn).
    ///
    /// ```
    /// # use std::time::Duration;
    /// # let group = iss_pool::WorkingGroup::builder("timed").build()?;
    /// let (beat, beats) = std::sync::mpsc::channel();
    /// let heart = group.repeat(Duration::from_millis(5), move || drop(beat.send("alive")))?;
    /// assert_eq!(beats.iter().take(3).count(), 3);
    /// heart.cancel();
    /// group.shutdown(Duration::from_secs(5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn repeat<F>(&self, period: Duration, job: F) -> Result<Repeating, Rejected<F>>
    where
        F: FnMut() + Send + 'static,
    {
        let Ok(_standby) = Alarm::set(Duration::MAX, || ()) else {
            return Err(self.0.queue.reject(job, Refusal::NoThread));
        };
        let handle = Repeating(Arc::default());
        let series = Series {
            job,
            period,
            since: Instant::now(),
            group: Arc::downgrade(&self.0),
            handle: handle.clone(),
            _standby,
        };
        series.book(&self.0).map_err(|rejected| rejected.map(|series| series.job))?;
        Ok(handle)
    }
}

/// The handle to a job from [`WorkingGroup::repeat`]. Dropping it leaves the job to repeat.
#[derive(Clone)]
#[must_use = "the job repeats anyway, but can no longer be cancelled"]
pub struct Repeating(Arc<Mutex<Progress>>);

#[derive(Default)]
struct Progress {
    is_cancelled: bool,
    /// Numbers the steps, since one may be over before its sender has come to record it.
    last_step: u64,
    step: Option<Step>,
}

/// What the series waits for.
enum Step {
    Run(Request<()>),
    Retry(Alarm),
}

impl Repeating {
    /// Stops the job and frees its place and closure. A run that has started goes on, and sees
    /// [`WorkingGroup::stop_requested`].
    pub fn cancel(&self) {
        let mut progress = lock(&self.0);
        progress.is_cancelled = true;
        let step = progress.step.take();
        drop(progress);
        if let Some(step) = step {
            step.cancel();
        }
    }

    fn is_cancelled(&self) -> bool {
        lock(&self.0).is_cancelled
    }

    fn begin_step(&self) -> u64 {
        let mut progress = lock(&self.0);
        progress.last_step += 1;
        progress.last_step
    }

    fn record(&self, number: u64, step: Step) {
        let mut progress = lock(&self.0);
        if progress.is_cancelled {
            drop(progress);
            step.cancel();
        } else if number == progress.last_step {
            let over = progress.step.replace(step);
            drop(progress);
            drop(over);
        }
    }
}

impl Step {
    fn cancel(self) {
        match self {
            Self::Run(request) => drop(request.cancel()),
            Self::Retry(alarm) => drop(alarm),
        }
    }
}

/// Owned by the one run or retry that is pending, so cancelling that one ends the series.
struct Series<F> {
    job: F,
    period: Duration,
    since: Instant,
    group: Weak<Group>,
    handle: Repeating,
    /// Keeps the timer's thread, so that the next alarm can always be set.
    _standby: Alarm,
}

impl<F: FnMut() + Send + 'static> Series<F> {
    fn book(self, group: &Group) -> Result<(), Rejected<Self>> {
        let delay = match self.period {
            Duration::MAX => Duration::MAX,
            period => period.saturating_sub(self.since.elapsed()),
        };
        let (handle, number) = (self.handle.clone(), self.handle.begin_step());
        let (sent, kept) = Parcel::pair(self);
        let run = move || sent.open().run();
        match group.timetable.add(&group.queue, delay, Recurrence::Repeats, run) {
            Ok(request) => {
                handle.record(number, Step::Run(request));
                Ok(())
            }
            Err(rejected) => Err(rejected.map(|_| kept.open())),
        }
    }

    fn run(mut self) {
        let has_ended = self.group.upgrade().is_none_or(|group| group.queue.stop_requested());
        if has_ended || self.handle.is_cancelled() {
            return;
        }
        self.since = Instant::now();
        if let Err(message) = catch_panic(&mut self.job)
            && let Some(group) = self.group.upgrade()
        {
            log::error!("{}: a repeating job panicked: {message:?}", group.queue.name());
        }
        if let Some(group) = self.group.upgrade().filter(|group| !group.queue.is_closed()) {
            self.carry_on(&group);
        }
    }

    fn carry_on(self, group: &Group) {
        if let Err(rejected) = self.book(group) {
            rejected.into_inner().look_for_room_later();
        }
    }

    fn look_for_room_later(self) {
        let (handle, number) = (self.handle.clone(), self.handle.begin_step());
        if let Ok(alarm) = Alarm::set(RETRY, move || self.look_for_room()) {
            handle.record(number, Step::Retry(alarm));
        }
    }

    /// On the timer's thread, where neither the job nor the group may be dropped.
    fn look_for_room(self) {
        let group = self.group.upgrade();
        match group.as_deref().filter(|group| !group.queue.is_closed()) {
            None => run_elsewhere(move || drop(self)),
            // Asking in vain would announce a refusal each time.
            Some(group) if group.is_full() => self.look_for_room_later(),
            Some(group) => self.carry_on(group),
        }
        if let Some(last_handle) = group.and_then(Arc::into_inner) {
            run_elsewhere(move || drop(last_handle));
        }
    }
}

impl fmt::Debug for Repeating {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Repeating").field("is_cancelled", &self.is_cancelled()).finish()
    }
}
