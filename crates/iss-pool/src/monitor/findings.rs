//! What a monitor remembers between looks.

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use iss_core::{Event, JobInfo, RequestState};

use super::Monitor;

#[derive(Default)]
pub(super) struct Findings {
    first_seen_running: HashMap<u64, Instant>,
    /// The newest ticket at each look since the head of the queue joined it, oldest first.
    newest_tickets: VecDeque<(u64, Instant)>,
    slow_jobs: HashSet<u64>,
    is_stalled: bool,
}

impl Findings {
    /// Ages each running job from the first look that found it running.
    pub(super) fn give_ages(&mut self, jobs: &mut [JobInfo], head_age: Duration, now: Instant) {
        let before = mem::take(&mut self.first_seen_running);
        for job in jobs {
            job.age = if job.state == RequestState::Queued {
                head_age
            } else {
                let since = before.get(&job.id).copied().unwrap_or(now);
                self.first_seen_running.insert(job.id, since);
                now - since
            };
        }
    }

    /// The time since the first look by which the head's ticket had been given out. Once that is
    /// past `limit` it is only known to be so, which bounds what is remembered.
    pub(super) fn age_of_head(
        &mut self,
        tickets: Option<RangeInclusive<u64>>,
        limit: Duration,
        now: Instant,
    ) -> Duration {
        let looks = &mut self.newest_tickets;
        let Some(tickets) = tickets.filter(|_| limit != Duration::MAX) else {
            *looks = VecDeque::new();
            return Duration::ZERO;
        };
        if looks.back().is_none_or(|(newest, _)| newest < tickets.end()) {
            looks.push_back((*tickets.end(), now));
        }
        looks.drain(..looks.partition_point(|(newest, _)| newest < tickets.start()));
        let age = looks.front().map_or(Duration::ZERO, |&(_, at)| now - at);
        looks.drain(..looks.partition_point(|&(_, at)| now - at >= limit).saturating_sub(1));
        age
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

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// The head's age in seconds at each of a series of looks, a second apart.
    fn ages(findings: &mut Findings, lines: impl Iterator<Item = RangeInclusive<u64>>) -> Vec<u64> {
        let start = Instant::now();
        let look = |(second, line)| {
            findings.age_of_head(Some(line), 3 * SECOND, start + second * SECOND).as_secs()
        };
        (0..).zip(lines).map(look).collect()
    }

    #[test]
    fn a_head_is_as_old_as_the_first_look_that_knew_its_ticket() {
        let lines = [1..=10, 5..=20, 10..=30, 11..=40, 20..=40, 31..=50, 60..=70];
        assert_eq!(ages(&mut Findings::default(), lines.into_iter()), [0, 1, 2, 2, 3, 2, 0]);
    }

    #[test]
    fn an_endless_stall_takes_bounded_memory() {
        let mut findings = Findings::default();
        let ages = ages(&mut findings, (1..1000).map(|newest| 1..=newest));
        assert!(ages[3..].iter().all(|&age| age >= 3));
        assert_eq!(findings.newest_tickets.len(), 4);
    }
}
