//! Lets a submission wake an idle worker of the same process, which would otherwise find the job
//! only at its next poll.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::task::Waker;

use crate::sync::lock;

#[derive(Debug, Default)]
pub(crate) struct Bells(Mutex<Vec<Weak<Bell>>>);

#[derive(Debug)]
pub(crate) struct Bell {
    queue: String,
    submitted: AtomicUsize,
    worker: Waker,
}

impl Bells {
    /// The bell rings for as long as it is kept.
    pub(crate) fn hang(&self, queue: &str, worker: Waker) -> Arc<Bell> {
        let bell =
            Arc::new(Bell { queue: queue.to_owned(), submitted: AtomicUsize::new(0), worker });
        let mut bells = lock(&self.0);
        bells.retain(|bell| bell.strong_count() > 0);
        bells.push(Arc::downgrade(&bell));
        bell
    }

    pub(crate) fn ring(&self, queue: &str, jobs: usize) {
        for bell in lock(&self.0).iter().filter_map(Weak::upgrade) {
            if bell.queue == queue && bell.submitted.fetch_add(jobs, Ordering::AcqRel) == 0 {
                bell.worker.wake_by_ref();
            }
        }
    }
}

impl Bell {
    /// How many jobs were submitted since the last call.
    pub(crate) fn answer(&self) -> usize {
        self.submitted.swap(0, Ordering::AcqRel)
    }
}
