//! The accepter's thread. Each request that it takes is sent, refused or handed back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use iss_core::executor::catch_panic;
use iss_core::{Refusal, Rejected};

use super::Destination;
use super::source::{GLANCE, Source, StopSignal};
use crate::parcel::Parcel;

pub(super) type RefusalHandler<T> = Box<dyn FnMut(Rejected<T>) + Send>;

pub(super) struct Feeder<T> {
    pub(super) destination: Destination,
    pub(super) handler: Arc<dyn Fn(T) + Send + Sync>,
    pub(super) on_refusal: Option<RefusalHandler<T>>,
    pub(super) is_awaited: Arc<AtomicBool>,
}

impl<T: Send + 'static> Feeder<T> {
    /// Returns a request that it has taken and found no home for.
    pub(super) fn run(mut self, source: &dyn Source<T>, stop: &StopSignal) -> Option<T> {
        let inlet = &self.destination.inlet;
        loop {
            let Err(rejected) = self.send(source.next(stop, inlet.name())?) else { continue };
            let Some(on_refusal) = &mut self.on_refusal else { return Some(rejected.into_inner()) };
            let reason = rejected.reason();
            if let Err(message) = catch_panic(|| on_refusal(rejected)) {
                log::error!("{}: a refusal handler panicked: {message:?}", inlet.name());
            }
            if reason == Refusal::ShutDown {
                return None;
            }
        }
    }

    fn send(&self, mut request: T) -> Result<(), Rejected<T>> {
        let inlet = &self.destination.inlet;
        let patience = if self.on_refusal.is_some() { Duration::ZERO } else { GLANCE };
        loop {
            let ((sent, kept), handler) = (Parcel::pair(request), Arc::clone(&self.handler));
            let Err(refusal) = inlet.offer(move || handler(sent.open()), patience) else {
                return Ok(());
            };
            request = kept.open();
            let is_stopping = self.is_awaited.load(Ordering::Acquire);
            if patience.is_zero() || is_stopping || refusal == Refusal::ShutDown {
                return Err(inlet.reject(request, refusal));
            }
            // Only a full queue has held this thread up already.
            if refusal != Refusal::QueueFull {
                thread::sleep(GLANCE);
            }
        }
    }
}
