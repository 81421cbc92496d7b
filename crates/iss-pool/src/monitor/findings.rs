//! What a monitor remembers between two looks, which is no more than the last look showed.

use std::collections::{HashMap, HashSet};
use std::mem;
use std::time::Instant;

use iss_core::{Event, JobInfo, RequestState};

use super::Monitor;

#[derive(Default)]
pub(super) struct Findings {
    first_seen: HashMap<(u64, RequestState), Instant>,
    slow_jobs: HashSet<u64>,
    is_stalled: bool,
}

impl Findings {
    /// Ages each job from the first look that found it in its present state.
    pub(super) fn give_ages(&mut self, jobs: &mut [JobInfo], now: Instant) {
        let before = mem::take(&mut self.first_seen);
        for job in jobs {
            let since = before.get(&(job.id, job.state)).copied().unwrap_or(now);
            self.first_seen.insert((job.id, job.state), since);
            job.age = now - since;
        }
    }

    /// What is wrong now that was not at the last look.
    pub(super) fn news(&mut self, jobs: Vec<JobInfo>, limits: &Monitor) -> Vec<Event> {
        let (were_slow, was_stalled) =
            (mem::take(&mut self.slow_jobs), mem::take(&mut self.is_stalled));
        let news = jobs.into_iter().filter_map(|job| {
            if job.state == RequestState::Queued {
                self.is_stalled = job.age >= limits.stalled_queue_after;
                return (self.is_stalled && !was_stalled).then_some(Event::StalledQueue(job));
            }
            let is_slow = job.age >= limits.slow_job_after && self.slow_jobs.insert(job.id);
            (is_slow && !were_slow.contains(&job.id)).then_some(Event::SlowJob(job))
        });
        news.collect()
    }
}
