//! One job for each item of an iterator, with the outcomes in order.

use std::collections::VecDeque;
use std::fmt;
use std::iter::Fuse;
use std::sync::Arc;
use std::time::Duration;

use crate::{Execution, JobBuilder, JobError, Judge, Outcome, Refusal, Rejected, Request};

/// Jobs sent ahead for each slot, so that one slow job does not leave the other slots idle.
const LOOK_AHEAD_PER_SLOT: usize = 4;

/// The iterator of [`JobBuilder::map`]. Dropping it cancels the jobs that have not started.
#[must_use = "no job is sent until it is iterated"]
pub struct OrderedMap<'a, I: Iterator, F, J, T> {
    options: JobBuilder<'a, J>,
    items: Fuse<I>,
    job: Arc<F>,
    look_ahead: Option<usize>,
    sent: VecDeque<Request<T>>,
    /// The next job, which a full queue handed back.
    refused: Option<Box<dyn FnOnce() -> T + Send>>,
}

impl<'a, J> JobBuilder<'a, J> {
    /// Runs `job` on each item, on workers and with these options, and yields the outcomes in the
    /// order of the items.
    ///
    /// Only a few items are taken ahead of the one that is yielded, so memory does not grow with
    /// their number. A full queue slows it down. Its jobs are [`patient`](Self::patient), since it is
    /// the map itself that makes them wait. Once the instance is shut down, each item that is
    /// left gives [`JobError::Cancelled`].
    ///
    /// ```
    /// # let iss = iss_core::Iss::builder(iss_core::Config::auto()).build()?;
    /// let lines = ["1", "2", "three"];
    /// let mut numbers = iss.job().fallible().map(lines, |line| line.parse::<u32>());
    /// assert_eq!(numbers.next(), Some(Ok(Ok(1))));
    /// assert_eq!(numbers.count(), 2);
    /// iss.shutdown(std::time::Duration::from_secs(5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn map<I, F, T>(self, items: I, job: F) -> OrderedMap<'a, I::IntoIter, F, J, T>
    where
        I: IntoIterator<Item: Send + 'static>,
        F: Fn(I::Item) -> T + Send + Sync + 'static,
        J: Judge<T> + Clone + Send + 'static,
        T: Send + 'static,
    {
        let (items, job) = (items.into_iter().fuse(), Arc::new(job));
        OrderedMap {
            options: self.patient(),
            items,
            job,
            look_ahead: None,
            sent: VecDeque::new(),
            refused: None,
        }
    }
}

impl<I: Iterator, F, J, T> OrderedMap<'_, I, F, J, T> {
    /// The most items that are taken but not yet yielded; at least one. The default is four times
    /// the threshold, as that moves.
    pub fn look_ahead(mut self, items: usize) -> Self {
        self.look_ahead = Some(items.max(1));
        self
    }
}

impl<I, F, J, T> Iterator for OrderedMap<'_, I, F, J, T>
where
    I: Iterator<Item: Send + 'static>,
    F: Fn(I::Item) -> T + Send + Sync + 'static,
    J: Judge<T> + Clone + Send + 'static,
    T: Send + 'static,
{
    type Item = Outcome<T>;

    fn next(&mut self) -> Option<Outcome<T>> {
        let look_ahead =
            self.look_ahead.unwrap_or_else(|| LOOK_AHEAD_PER_SLOT * self.options.iss().threshold());
        while self.sent.len() < look_ahead {
            let options = self.options.clone();
            let sent = if let Some(job) = self.refused.take() {
                options.submit(job).map_err(Rejected::into_inner)
            } else {
                let Some(item) = self.items.next() else { break };
                let job = Arc::clone(&self.job);
                options
                    .submit(move || job(item))
                    .map_err(|refused| Box::new(refused.into_inner()) as _)
            };
            match sent {
                Ok(request) => self.sent.push_back(request),
                Err(job) => {
                    self.refused = Some(job);
                    break;
                }
            }
        }
        if let Some(request) = self.sent.pop_front() {
            return Some(request.wait());
        }
        // Others have filled the queue, and no job of ours will make room.
        let sent = self.options.clone().wait_for_room(Duration::MAX).execute(self.refused.take()?);
        let error = |refused: Rejected<_>| match refused.reason() {
            Refusal::Expired => JobError::Expired,
            _ => JobError::Cancelled,
        };
        Some(sent.map_err(error).and_then(Execution::wait))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let taken = self.sent.len() + usize::from(self.refused.is_some());
        let (least, most) = self.items.size_hint();
        (least.saturating_add(taken), most.and_then(|most| most.checked_add(taken)))
    }
}

impl<I: Iterator, F, J, T> Drop for OrderedMap<'_, I, F, J, T> {
    fn drop(&mut self) {
        // From the back, so that cancelling one job does not let a later one start.
        for request in self.sent.drain(..).rev() {
            request.cancel();
        }
    }
}

impl<I: Iterator, F, J, T> fmt::Debug for OrderedMap<'_, I, F, J, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OrderedMap").field("sent", &self.sent.len()).finish_non_exhaustive()
    }
}
