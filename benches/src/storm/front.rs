//! What stands before the back end: ISS or a peer, as a tower service.

use std::time::Duration;

use iss_manager::{GateLayer, Iss, ManualClock, Permit, Refusal, Verdict};
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Layer, ServiceBuilder, ServiceExt, service_fn};

use super::codel::Codel;
use crate::control::Policy;

/// A request of type `R` is answered with `Ok`, and refused with `Err`.
pub(crate) type Service<R> = BoxCloneSyncService<R, (), BoxError>;

/// A way to protect a back end.
#[derive(Clone, Debug)]
pub enum Front {
    /// Every request goes straight in.
    NoLimit,
    /// `GateLayer`, with nothing set.
    Iss(Policy),
    /// tower's `ConcurrencyLimit` of so many, under `LoadShed`.
    Tower(usize),
    /// An adaptive limiter used as its authors do: with no queue, and told of every time-out.
    Adaptive(Policy),
    /// A model of CoDel with a newest-first queue, before a fixed limit.
    Codel {
        /// The most requests in the back end.
        limit: usize,
        /// The longest wait while the queue stands.
        target: Duration,
        /// The longest wait otherwise, and how long the queue must go without emptying to stand.
        interval: Duration,
    },
    /// The `little-loadshedder` crate, with this target for the response time.
    #[cfg(feature = "storm")]
    Little(Duration),
}

impl Front {
    /// Whether it reads the system's clock, and so cannot run in virtual time.
    pub(super) fn needs_real_time(&self) -> bool {
        #[cfg(feature = "storm")]
        if let Self::Little(_) = self {
            return true;
        }
        false
    }

    /// One replica, on `clock` or else the system's; and its instance, if it has one.
    pub(crate) fn before<R: Send + 'static>(
        &self,
        inner: Service<R>,
        clock: Option<&ManualClock>,
    ) -> (Service<R>, Option<Iss>) {
        match self {
            Self::NoLimit => (inner, None),
            Self::Iss(policy) => {
                let iss = policy.instance(clock);
                (Service::new(GateLayer::new(iss.clone()).layer(inner)), Some(iss))
            }
            Self::Tower(limit) => {
                let layers = ServiceBuilder::new().load_shed().concurrency_limit(*limit);
                (Service::new(layers.service(inner)), None)
            }
            Self::Adaptive(policy) => {
                let iss = policy.instance(clock);
                (shedding(iss.clone(), inner), Some(iss))
            }
            &Self::Codel { limit, target, interval } => {
                (Codel::new(limit, target, interval, clock).before(inner), None)
            }
            #[cfg(feature = "storm")]
            Self::Little(target) => {
                use little_loadshedder::{LoadShed, LoadShedResponse};
                // The weight that the crate's documentation gives as its example.
                let shedder =
                    LoadShed::new(inner, 0.25, *target).map_result(|result| match result? {
                        LoadShedResponse::Inner(()) => Ok(()),
                        LoadShedResponse::Overload => Err(BoxError::from(Refusal::QueueFull)),
                    });
                (Service::new(shedder), None)
            }
        }
    }
}

fn shedding<R: Send + 'static>(iss: Iss, inner: Service<R>) -> Service<R> {
    struct OverloadedIfDropped(Option<Permit>);

    impl Drop for OverloadedIfDropped {
        fn drop(&mut self) {
            self.0.take().into_iter().for_each(|permit| permit.finish(Verdict::Overloaded));
        }
    }

    Service::new(service_fn(move |request| {
        let admitted = iss.try_acquire().map(|permit| (permit, inner.clone()));
        async move {
            let (permit, inner) = admitted.ok_or(Refusal::QueueFull)?;
            let mut held = OverloadedIfDropped(Some(permit));
            inner.oneshot(request).await?;
            held.0.take().into_iter().for_each(|permit| permit.finish(Verdict::Success));
            Ok(())
        }
    }))
}
