//! Telling listeners what happened, without ever waiting for them.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crossbeam_channel::{Receiver, Sender, TrySendError};

use crate::{JobInfo, Reason, Refusal};

/// A channel's memory is taken up front, so its capacity has a limit.
const LARGEST_CAPACITY: usize = 1 << 16;

/// Something that happened to an instance or a working group.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The threshold moved.
    ThresholdChanged {
        /// The old threshold.
        from: usize,
        /// The new threshold.
        to: usize,
        /// Why it moved.
        reason: Reason,
    },
    /// A job or a caller was turned away.
    Refused(Refusal),
    /// A waiting job was cancelled.
    Cancelled {
        /// Its request's id.
        id: u64,
    },
    /// A waiting job's deadline passed.
    Expired {
        /// Its request's id.
        id: u64,
    },
    /// The instance was paused.
    Paused,
    /// The instance was resumed.
    Resumed,
    /// Shutdown began.
    ShutDown,
    /// A monitor found a job that has run too long.
    SlowJob(JobInfo),
    /// A monitor found that the job at the head of the queue has waited too long.
    StalledQueue(JobInfo),
}

/// A bounded channel of [`Event`]s. It dereferences to a crossbeam [`Receiver`].
///
/// An event that finds the channel full is dropped and counted, so a slow reader slows no job.
#[derive(Debug)]
#[must_use]
pub struct Events {
    receiver: Receiver<Event>,
    missed: Arc<AtomicU64>,
}

impl Events {
    /// How many events have found the channel full.
    pub fn missed(&self) -> u64 {
        self.missed.load(Ordering::Relaxed)
    }
}

impl Deref for Events {
    type Target = Receiver<Event>;

    fn deref(&self) -> &Receiver<Event> {
        &self.receiver
    }
}

#[derive(Default)]
pub(crate) struct Listeners {
    any: AtomicBool,
    channels: Mutex<Vec<(Sender<Event>, Arc<AtomicU64>)>>,
}

impl Listeners {
    pub(crate) fn subscribe(&self, capacity: usize) -> Events {
        let (sender, receiver) = crossbeam_channel::bounded(capacity.clamp(1, LARGEST_CAPACITY));
        let missed = Arc::new(AtomicU64::new(0));
        let mut channels = self.channels.lock().unwrap_or_else(PoisonError::into_inner);
        // A quiet instance sends nothing, and so would never find out that a reader has gone.
        channels.retain(|(_, missed)| Arc::strong_count(missed) > 1);
        channels.push((sender, Arc::clone(&missed)));
        self.any.store(true, Ordering::Release);
        Events { receiver, missed }
    }

    pub(crate) fn send(&self, event: Event) {
        if !self.any.load(Ordering::Acquire) {
            return;
        }
        let mut channels = self.channels.lock().unwrap_or_else(PoisonError::into_inner);
        channels.retain(|(sender, missed)| match sender.try_send(event.clone()) {
            Ok(()) => true,
            Err(TrySendError::Full(_)) => {
                missed.fetch_add(1, Ordering::Relaxed);
                true
            }
            Err(TrySendError::Disconnected(_)) => false,
        });
        self.any.store(!channels.is_empty(), Ordering::Release);
    }
}
