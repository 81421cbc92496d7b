//! Jobs that start after a delay. Each is held in the group's queue, and an alarm releases it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use iss_core::executor::{Alarm, Held, JobQueue};
use iss_core::{Refusal, Rejected, Request};

use crate::WorkingGroup;
use crate::sync::{Mutex, lock};

static SERIALS: AtomicU64 = AtomicU64::new(0);

impl WorkingGroup {
    /// Sends a job that joins the back of the queue after `delay`. Until then it counts against
    /// the capacity and takes no thread, and [`Request::cancel`] frees it at once. With
    /// `Duration::MAX` it is never due, and is cancelled when the group ends.
    ///
    /// # Errors
    /// As [`spawn`](Self::spawn).
    ///
    /// ```
    /// # use std::time::Duration;
    /// # let group = iss_pool::WorkingGroup::builder("timed").build()?;
    /// let time_out = group.submit_after(Duration::from_secs(30), || "too late")?;
    /// let reply = group.submit_after(Duration::from_millis(5), || "in time")?;
    /// assert_eq!(reply.wait()?, "in time");
    /// assert!(time_out.cancel());
    /// group.shutdown(Duration::from_secs(5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn submit_after<F, T>(&self, delay: Duration, job: F) -> Result<Request<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.0.timetable.add(&self.0.queue, delay, Recurrence::Once, job)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Recurrence {
    Once,
    Repeats,
}

/// A group's timed jobs. Their alarms keep it alive, so they outlive the group's last handle.
#[derive(Clone, Default)]
pub(crate) struct Timetable(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    pending: BTreeMap<u64, Pending>,
    /// The end of the earliest shutdown's time-out.
    last_call: Option<Due>,
}

struct Pending {
    held: Held,
    due: Due,
    recurrence: Recurrence,
    _alarm: Alarm,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    At(Instant),
    Never,
}

/// Goes with the job, so that a cancellation frees its alarm.
struct Booking(Timetable, u64);

impl Timetable {
    pub(crate) fn add<F, T>(
        &self,
        queue: &JobQueue,
        delay: Duration,
        recurrence: Recurrence,
        job: F,
    ) -> Result<Request<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        if delay.is_zero() {
            return queue.submit(job);
        }
        // Once the job is accepted it cannot be handed back, so first make sure of the timer.
        let Ok(_standby) = Alarm::set(Duration::MAX, || ()) else {
            return Err(queue.reject(job, Refusal::NoThread));
        };
        let serial = SERIALS.fetch_add(1, Ordering::Relaxed);
        let (request, held) = queue.hold(job, None, Booking(self.clone(), serial))?;

        let (timetable, due) = (self.clone(), Due::after(delay));
        let ring = move || {
            if let Some(pending) = timetable.remove(serial) {
                pending.held.release();
            }
        };
        let mut state = lock(&self.0);
        // A shutdown may have begun since the job was accepted. Then dropping `held` cancels it.
        if state.last_call.is_none_or(|last_call| runs_by(last_call, due, recurrence))
            && let Ok(_alarm) = Alarm::set(delay, ring)
        {
            state.pending.insert(serial, Pending { held, due, recurrence, _alarm });
        }
        drop(state);
        Ok(request)
    }

    /// Cancels what a shutdown would wait for in vain, and counts all of it but the repeating jobs.
    pub(crate) fn close(&self, timeout: Duration) -> usize {
        let mut state = lock(&self.0);
        let last_call = Due::after(timeout).min(state.last_call.unwrap_or(Due::Never));
        state.last_call = Some(last_call);
        drop(state);
        let too_late = self.remove_all(|job| !runs_by(last_call, job.due, job.recurrence));
        let counts = |job: Pending| job.held.cancel() && job.recurrence == Recurrence::Once;
        too_late.into_iter().map(counts).map(usize::from).sum()
    }

    pub(crate) fn stop_repeating(&self) {
        drop(self.remove_all(|job| job.recurrence == Recurrence::Repeats));
    }

    /// With no handle left to shut it down, a job that is never due would be kept for ever.
    pub(crate) fn abandon(&self) {
        drop(self.remove_all(|job| !runs_by(Due::Never, job.due, job.recurrence)));
    }

    fn remove(&self, serial: u64) -> Option<Pending> {
        lock(&self.0).pending.remove(&serial)
    }

    fn remove_all(&self, is_unwanted: impl Fn(&Pending) -> bool) -> Vec<Pending> {
        let pending = &mut lock(&self.0).pending;
        let unwanted = pending.iter().filter(|(_, job)| is_unwanted(job));
        let serials: Vec<_> = unwanted.map(|(&serial, _)| serial).collect();
        serials.iter().filter_map(|serial| pending.remove(serial)).collect()
    }
}

fn runs_by(last_call: Due, due: Due, recurrence: Recurrence) -> bool {
    recurrence == Recurrence::Once && due < last_call
}

impl Due {
    fn after(delay: Duration) -> Self {
        Instant::now().checked_add(delay).map_or(Self::Never, Self::At)
    }
}

impl Drop for Booking {
    fn drop(&mut self) {
        drop(self.0.remove(self.1));
    }
}
