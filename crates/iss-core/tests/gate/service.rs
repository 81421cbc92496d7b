//! An async service in virtual time, before a database that finishes abandoned work.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use iss_core::{Clock, Config, Iss, ManualClock, Refusal, Verdict};

use crate::support::*;

pub(crate) const JOB_TIME: Duration = Duration::from_millis(10);
pub(crate) const PATIENCE: Duration = Duration::from_millis(200);

struct Call {
    number: usize,
    sent: Duration,
    patience: Duration,
    future: Pin<Box<dyn Future<Output = Result<(), Refusal>>>>,
}

#[derive(Debug, Default)]
pub(crate) struct Counts {
    pub(crate) answered: usize,
    pub(crate) refused_at_once: usize,
    pub(crate) refused_later: usize,
    pub(crate) hung_up: usize,
    /// The numbers of the calls, as they started.
    pub(crate) order: Vec<usize>,
}

impl Counts {
    pub(crate) fn refused(&self) -> usize {
        self.refused_at_once + self.refused_later
    }
}

pub(crate) struct Service {
    pub(crate) iss: Iss,
    pub(crate) clock: ManualClock,
    /// When each of the database's workers is next free.
    workers: Rc<RefCell<Vec<Duration>>>,
    counts: Rc<RefCell<Counts>>,
    calls: Vec<Call>,
    sent: usize,
}

impl Service {
    pub(crate) fn new(config: Config, workers: usize) -> Self {
        Self::of(virtual_instance(config), workers)
    }

    pub(crate) fn of((iss, clock): (Iss, ManualClock), workers: usize) -> Self {
        let workers = Rc::new(RefCell::new(vec![Duration::ZERO; workers]));
        Self { iss, clock, workers, counts: Rc::default(), calls: Vec::new(), sent: 0 }
    }

    pub(crate) fn keep_workers(&self, count: usize) {
        self.workers.borrow_mut().truncate(count);
    }

    /// Sends a call. A job `size` of over 1 has a worker of its own, so that it holds up no other.
    pub(crate) fn send(&mut self, patience: Duration, size: u32) {
        let (acquire, clock, number) = (self.iss.acquire(), self.clock.clone(), self.sent);
        let (workers, counts) = (Rc::clone(&self.workers), Rc::clone(&self.counts));
        let future = Box::pin(async move {
            let permit = acquire.await?;
            counts.borrow_mut().order.push(number);
            let mut end = clock.now() + JOB_TIME * size;
            if let Some(free) = workers.borrow_mut().iter_mut().min().filter(|_| size == 1) {
                end = end.max(*free + JOB_TIME);
                *free = end;
            }
            let query =
                poll_fn(|_| if clock.now() < end { Poll::Pending } else { Poll::Ready(()) });
            permit.run(query, |()| Verdict::Success).await;
            Ok(())
        });
        self.sent += 1;
        self.calls.push(Call { number, sent: self.clock.now(), patience, future });
    }

    /// Sends `per_second` calls a second for `time`, each with the patience that its number gives.
    pub(crate) fn load(
        &mut self,
        time: Duration,
        per_second: usize,
        patience: impl Fn(usize) -> Duration,
    ) -> Counts {
        self.load_sized(time, per_second, |number| (patience(number), 1))
    }

    pub(crate) fn load_sized(
        &mut self,
        time: Duration,
        per_second: usize,
        call: impl Fn(usize) -> (Duration, u32),
    ) -> Counts {
        for millisecond in 0..time.as_millis() as usize {
            for _ in millisecond * per_second / 1000..(millisecond + 1) * per_second / 1000 {
                let (patience, size) = call(self.sent);
                self.send(patience, size);
            }
            self.step();
        }
        self.counts.take()
    }

    /// Runs until every call has ended.
    pub(crate) fn drain(&mut self) -> Counts {
        while !self.calls.is_empty() {
            self.step();
        }
        self.counts.take()
    }

    fn step(&mut self) {
        let now = self.clock.now();
        // As a runtime's time-out does, it polls a call once more before it drops it.
        let stays = |call: &mut Call| {
            let (polled, age) = (poll(&mut call.future), now - call.sent);
            let mut counts = self.counts.borrow_mut();
            *match polled {
                Poll::Pending if age < call.patience => return true,
                Poll::Pending => &mut counts.hung_up,
                Poll::Ready(Ok(())) => &mut counts.answered,
                Poll::Ready(Err(_)) if age.is_zero() => &mut counts.refused_at_once,
                Poll::Ready(Err(refusal)) => {
                    assert_eq!(refusal, Refusal::WaitTooLong, "call {}", call.number);
                    &mut counts.refused_later
                }
            } += 1;
            false
        };
        self.calls.retain_mut(stays);
        self.clock.advance(ms(1));
    }
}
