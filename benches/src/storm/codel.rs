//! A model of CoDel with a newest-first queue, as Meta describes it in "Fail at Scale" (2015).
//!
//! A queue that has not been empty for an interval *stands*. A request that joins it may then wait
//! only for the target, and the newest is served first.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use iss_manager::{Clock, ManualClock, Refusal};
use tokio::sync::oneshot;
use tower::{ServiceExt, service_fn};

use super::Service;

pub(super) struct Codel {
    limit: usize,
    target: Duration,
    interval: Duration,
    clock: Option<ManualClock>,
    began: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    running: usize,
    /// Each with the time at which it joined. Dropping the sender refuses it.
    queue: VecDeque<(Duration, oneshot::Sender<Slot>)>,
    last_empty: Duration,
}

struct Slot(Option<Arc<Codel>>);

impl Drop for Slot {
    fn drop(&mut self) {
        if let Some(codel) = self.0.take() {
            codel.lock().running -= 1;
            codel.advance(None);
        }
    }
}

impl Codel {
    pub(super) fn new(
        limit: usize,
        target: Duration,
        interval: Duration,
        clock: Option<&ManualClock>,
    ) -> Arc<Self> {
        let (clock, began) = (clock.cloned(), Instant::now());
        Arc::new(Self { limit, target, interval, clock, began, state: Mutex::default() })
    }

    pub(super) fn before<R: Send + 'static>(self: Arc<Self>, inner: Service<R>) -> Service<R> {
        Service::new(service_fn(move |request| {
            let ((sender, turn), inner) = (oneshot::channel(), inner.clone());
            self.advance(Some(sender));
            async move {
                let _slot = turn.await.map_err(|_| Refusal::Expired)?;
                inner.oneshot(request).await
            }
        }))
    }

    fn advance(self: &Arc<Self>, newcomer: Option<oneshot::Sender<Slot>>) {
        let now = self.clock.as_ref().map_or_else(|| self.began.elapsed(), Clock::now);
        let mut state = self.lock();
        if state.queue.is_empty() {
            state.last_empty = now;
        }
        let stands = now.saturating_sub(state.last_empty) > self.interval;
        let longest = if stands { self.target } else { self.interval };
        state.queue.extend(newcomer.map(|sender| (now, sender)));
        while state.queue.front().is_some_and(|&(joined, _)| joined + longest < now) {
            state.queue.pop_front();
        }
        while state.running < self.limit
            && let Some((_, sender)) =
                if stands { state.queue.pop_back() } else { state.queue.pop_front() }
        {
            match sender.send(Slot(Some(Arc::clone(self)))) {
                Ok(()) => state.running += 1,
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("the model does not panic")
    }
}
