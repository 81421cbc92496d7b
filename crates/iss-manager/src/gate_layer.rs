//! A tower layer that lets a service's calls through an instance.

use std::error::Error;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use iss_core::{Fallible, Iss, Judge};
use tower_layer::Layer;
use tower_service::Service;

type BoxError = Box<dyn Error + Send + Sync>;

/// Gates a tower service: each call waits for a slot, and holds it until the response is ready.
///
/// The service's error is boxed. A call that gets no slot fails with a [`Refusal`](crate::Refusal)
/// in the box. `examples/axum_server.rs` turns that into a 503.
///
/// A call whose future is dropped, as when its client hangs up, counts as abandoned. From those the
/// instance learns how long clients wait, and refuses at once the calls that would outwait them.
///
/// ```
/// use std::time::Duration;
/// use iss_manager::{Config, GateLayer, Manager};
///
/// let manager = Manager::new();
/// let layer = GateLayer::new(manager.get_with("api", Config::auto())?)
///     .deadline(Duration::from_secs(2));
/// # manager.shutdown(Duration::ZERO);
/// # Ok::<(), iss_manager::ManagerError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct GateLayer<J = Fallible> {
    iss: Iss,
    deadline: Duration,
    judge: J,
}

impl GateLayer {
    /// Gates with `iss`. An `Ok` is a success, an `Err` a failure, and a call has no deadline.
    pub fn new(iss: Iss) -> Self {
        GateLayer { iss, deadline: Duration::MAX, judge: Fallible }
    }
}

impl<J> GateLayer<J> {
    /// Refuses a call that has waited this long for its slot.
    pub fn deadline(self, deadline: Duration) -> Self {
        GateLayer { deadline, ..self }
    }

    /// Judges each call by its `&Result<Response, Error>`. An HTTP service needs this, since its
    /// errors are `Ok` responses, and fast errors must not look like spare capacity.
    pub fn judge<K>(self, judge: K) -> GateLayer<K> {
        GateLayer { iss: self.iss, deadline: self.deadline, judge }
    }
}

impl<S, J: Clone> Layer<S> for GateLayer<J> {
    type Service = Gated<S, J>;

    fn layer(&self, inner: S) -> Gated<S, J> {
        Gated { inner, gate: self.clone() }
    }
}

/// A service behind a [`GateLayer`].
#[derive(Clone, Debug)]
pub struct Gated<S, J = Fallible> {
    inner: S,
    gate: GateLayer<J>,
}

impl<S, J, R> Service<R> for Gated<S, J>
where
    S: Service<R, Future: Send, Error: Into<BoxError>> + Clone + Send + 'static,
    J: Judge<Result<S::Response, S::Error>> + Clone + Send + 'static,
    R: Send + 'static,
{
    type Response = S::Response;
    type Error = BoxError;
    type Future = Pin<Box<dyn Future<Output = Result<S::Response, BoxError>> + Send>>;

    /// Always ready. The inner service is asked once a call has its slot, so that waiting calls
    /// reserve nothing in it.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: R) -> Self::Future {
        let slot = self.gate.iss.job().deadline(self.gate.deadline).acquire();
        let (mut inner, judge) = (self.inner.clone(), self.gate.judge.clone());
        Box::pin(async move {
            let permit = slot.await?;
            let response = async move {
                poll_fn(|context| inner.poll_ready(context)).await?;
                inner.call(request).await
            };
            permit.run(response, move |result: &_| judge.verdict(result)).await.map_err(Into::into)
        })
    }
}
