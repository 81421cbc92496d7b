//! A thread that does one random thing after another to an instance.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_lite::future::{block_on, poll_once};
use iss_manager::{
    Execution, JobBuilder, JobError, Permit, Priority, Refusal, Request, Verdict, WorkingGroup,
};

use super::books::{self, Count, Receipt};
use super::jobs::Shared;
use crate::random::Random;

/// Requests that a caller keeps open before it settles one.
const MOST_OPEN: usize = 16;

pub(super) struct Caller<'a> {
    shared: &'a Arc<Shared>,
    group: &'a WorkingGroup,
    random: Random,
    open: VecDeque<(Request<()>, Receipt)>,
}

impl<'a> Caller<'a> {
    pub(super) fn new(shared: &'a Arc<Shared>, group: &'a WorkingGroup, random: Random) -> Self {
        Self { shared, group, random, open: VecDeque::new() }
    }

    pub(super) fn operate(&mut self) -> Result<()> {
        match self.random.below(100) {
            0..35 => self.submit()?,
            35..60 => self.execute()?,
            60..72 => self.call()?,
            72..84 => self.acquire(),
            84..97 => self.submit_to_group()?,
            _ => self.control()?,
        }
        if self.open.len() > self.random.below(2 * MOST_OPEN).min(MOST_OPEN) {
            self.settle_one()?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<()> {
        self.open.drain(..).try_for_each(|(request, receipt)| receipt.ended(request.wait()))
    }

    fn short_time(&mut self) -> Duration {
        Duration::from_micros(self.random.below(200) as u64)
    }

    /// Counts a job as sent, and gives it random options.
    fn options(&mut self) -> JobBuilder<'a> {
        self.shared.books.add(Count::Sent);
        let job = self.shared.iss.job();
        match self.random.below(10) {
            0 => job.deadline(self.short_time()),
            1 => job.deadline(self.short_time()).refuse_if_late(),
            2 => job.priority(Priority::High).label("high"),
            3 => job.priority(Priority::Low),
            4 => job.patient(),
            _ => job,
        }
    }

    fn job(&mut self) -> (impl FnOnce() + Send + use<>, Receipt) {
        let (token, receipt) = books::token(&self.shared.books);
        let (shared, draw) = (Arc::clone(self.shared), self.random.below(100));
        let job = move || {
            token.run();
            shared.in_a_slot(|| match draw {
                0..4 => shared.submit_child_and_wait(),
                4..8 => shared.call_nested(),
                8..16 => {
                    thread::yield_now();
                    Ok(())
                }
                _ => Ok(()),
            });
            if draw >= 97 {
                // Unlike `panic!`, this prints nothing.
                panic::resume_unwind(Box::new("on purpose"));
            }
        };
        (job, receipt)
    }

    fn keep(&mut self, sent: Option<Execution<()>>, receipt: Receipt) -> Result<()> {
        let Some(execution) = sent else { return receipt.refused() };
        self.shared.books.add(Count::Accepted);
        match execution {
            Execution::Finished(outcome) => receipt.ended(outcome)?,
            Execution::Queued(request) => self.open.push_back((request, receipt)),
        }
        Ok(())
    }

    fn submit(&mut self) -> Result<()> {
        let ((job, receipt), options) = (self.job(), self.options());
        let sent = match self.random.below(10) {
            0 => options.wait_for_room(self.short_time()).submit(job).ok(),
            1 => options.judge(|()| Verdict::Overloaded).submit(job).ok(),
            _ => options.submit(job).ok(),
        };
        self.keep(sent.map(Execution::Queued), receipt)
    }

    fn execute(&mut self) -> Result<()> {
        let (job, receipt) = self.job();
        let sent = self.options().execute(job).ok();
        self.keep(sent, receipt)
    }

    fn call(&mut self) -> Result<()> {
        let ((job, receipt), options) = (self.job(), self.options());
        let outcome = match panic::catch_unwind(AssertUnwindSafe(|| options.call(job))) {
            Ok(result) => result.ok().map(Ok),
            Err(_) => Some(Err(JobError::Panicked(String::new()))),
        };
        self.keep(outcome.map(Execution::Finished), receipt)
    }

    fn submit_to_group(&mut self) -> Result<()> {
        let (token, receipt) = books::token(&self.shared.books);
        let sent = self.group.submit(move || token.run()).ok();
        self.keep(sent.map(Execution::Queued), receipt)
    }

    fn acquire(&mut self) {
        let permit = match self.random.below(3) {
            0 => self.shared.iss.try_acquire().inspect(|_| self.shared.books.add(Count::Sent)),
            1 => {
                let answer = block_on(self.options().acquire());
                if matches!(answer, Err(Refusal::WaitTooLong)) {
                    self.shared.books.add(Count::WaitTooLong);
                }
                answer.ok()
            }
            _ => {
                // Dropped while it waits, perhaps just as its slot is granted.
                let mut acquire = self.options().acquire();
                let first_poll = block_on(poll_once(&mut acquire));
                thread::yield_now();
                first_poll.and_then(Result::ok)
            }
        };
        match permit {
            Some(permit) => self.hold(permit),
            None => self.shared.books.add(Count::Refused),
        }
    }

    fn hold(&mut self, permit: Permit) {
        self.shared.books.add(Count::Accepted);
        self.shared.in_a_slot(|| Ok(()));
        match [Verdict::Success, Verdict::Success, Verdict::Failed, Verdict::Overloaded]
            .get(self.random.below(5))
        {
            _ if self.random.chance(self.shared.hang_ups) => {
                block_on(poll_once(permit.run(std::future::pending(), |()| Verdict::Success)));
                self.shared.books.add(Count::HungUp);
            }
            Some(&verdict) => permit.finish(verdict),
            None => drop(permit),
        }
        self.shared.books.add(Count::Finished);
    }

    fn control(&mut self) -> Result<()> {
        let Shared { iss, most, .. } = &**self.shared;
        match self.random.below(8) {
            0 => {
                iss.pause();
                thread::yield_now();
                iss.resume();
            }
            1 => iss.pin(1 + self.random.below(*most))?,
            2 | 3 => iss.unpin(),
            4 => iss.reconfigure(iss.settings()),
            5 => drop((iss.in_flight(), iss.events(4), iss.estimated_wait())),
            6 => drop(iss.wait_idle(self.short_time())),
            _ => {
                let status = iss.status();
                ensure!(
                    status.running <= *most && status.workers <= *most,
                    "too many run: {status:?}"
                );
            }
        }
        Ok(())
    }

    fn settle_one(&mut self) -> Result<()> {
        let at = self.random.below(self.open.len());
        let Some((request, receipt)) = self.open.remove(at) else { return Ok(()) };
        let taken = match self.random.below(10) {
            0 | 1 if request.cancel() => {
                let outcome = request.wait();
                ensure!(
                    outcome == Err(JobError::Cancelled),
                    "a cancelled job ended with {outcome:?}"
                );
                Ok(outcome)
            }
            2 => {
                receipt.abandoned();
                return Ok(());
            }
            3 => request.wait_timeout(self.short_time()),
            4 => {
                std::hint::black_box((
                    request.state(),
                    request.position(),
                    request.estimated_wait(),
                ));
                request.try_take()
            }
            5 => Ok(block_on(request)),
            _ => Ok(request.wait()),
        };
        match taken {
            Ok(outcome) => receipt.ended(outcome)?,
            Err(request) => self.open.push_back((request, receipt)),
        }
        Ok(())
    }
}
