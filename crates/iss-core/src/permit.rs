//! A slot that its holder frees, for work that is not one closure.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::gate::Slot;
use crate::instance::Lease;
use crate::job::Terms;
use crate::{JobError, Outcome, Refusal, Request, Verdict};

/// One slot of an instance, timed from when it was granted until it is finished or dropped.
///
/// Dropping it frees the slot with no sample: the verdict is [`Verdict::Ignored`], or
/// [`Verdict::Failed`] during a panic. It is not re-entrant: a thread that holds one and then calls
/// the instance needs a second slot.
///
/// ```
/// use iss_core::{Config, Iss, Verdict};
///
/// let iss = Iss::builder(Config::fixed(1)).build()?;
/// let permit = iss.try_acquire().expect("there is room");
/// assert!(iss.try_acquire().is_none());
/// permit.finish(Verdict::Success);
/// assert_eq!(iss.running(), 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "dropping a permit frees its slot"]
pub struct Permit {
    gate: Lease,
    /// `None` once freed.
    slot: Option<Slot>,
}

impl Permit {
    #[inline]
    pub(crate) fn new(gate: Lease, slot: Slot) -> Self {
        Self { gate, slot: Some(slot) }
    }

    /// Frees the slot, and says how the work went.
    #[inline]
    pub fn finish(mut self, verdict: Verdict) {
        if let Some(slot) = self.slot.take() {
            self.gate.release(slot, verdict);
        }
    }

    /// Runs a future under the permit, and finishes it with the verdict on the output.
    ///
    /// ```
    /// # use iss_core::{Iss, Verdict};
    /// # async fn fetch() -> std::io::Result<String> { Ok(String::new()) }
    /// async fn gated_fetch(iss: &Iss) -> Result<String, Box<dyn std::error::Error>> {
    ///     let page = iss.acquire().await?.run(fetch(), |result| match result {
    ///         Ok(_) => Verdict::Success,
    ///         Err(error) if error.kind() == std::io::ErrorKind::TimedOut => Verdict::Overloaded,
    ///         Err(_) => Verdict::Failed,
    ///     });
    ///     Ok(page.await?)
    /// }
    /// ```
    pub async fn run<T>(
        self,
        work: impl Future<Output = T>,
        judge: impl FnOnce(&T) -> Verdict,
    ) -> T {
        let output = work.await;
        self.finish(judge(&output));
        output
    }

    pub(crate) fn into_slot(mut self) -> Slot {
        self.slot.take().expect("a permit holds its slot until it is consumed")
    }
}

impl Drop for Permit {
    #[inline]
    fn drop(&mut self) {
        if let Some(slot) = self.slot.take() {
            let verdict = if std::thread::panicking() { Verdict::Failed } else { Verdict::Ignored };
            self.gate.release(slot, verdict);
        }
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Permit").field(&self.gate.name).finish()
    }
}

/// The future of [`Iss::acquire`](crate::Iss::acquire).
///
/// It joins the queue at its first poll. Dropping it passes its place, or its slot, on.
#[must_use = "it joins the queue only when polled"]
pub struct Acquire(Stage);

enum Stage {
    Unpolled(Lease, Terms<'static>),
    Waiting(Request<Permit>),
    Done,
}

impl Acquire {
    #[inline]
    pub(crate) fn new(gate: Lease, terms: Terms<'static>) -> Self {
        Self(Stage::Unpolled(gate, terms))
    }

    /// As [`Request::position`].
    pub fn position(&self) -> Option<usize> {
        if let Stage::Waiting(request) = &self.0 { request.position() } else { None }
    }
}

impl Future for Acquire {
    type Output = Result<Permit, Refusal>;

    /// # Panics
    /// If it is polled again after it was ready, as a future may.
    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut request = match std::mem::replace(&mut self.0, Stage::Done) {
            Stage::Unpolled(gate, terms) => match terms.try_enter(&gate) {
                Some(slot) => return Poll::Ready(Ok(Permit::new(gate, slot))),
                None => terms.ask_for_slot(&gate)?,
            },
            Stage::Waiting(request) => request,
            Stage::Done => panic!("`Acquire` was polled after it was ready"),
        };
        let polled = Pin::new(&mut request).poll(context);
        if polled.is_pending() {
            self.0 = Stage::Waiting(request);
        }
        Poll::Ready(granted(ready!(polled)))
    }
}

impl Drop for Acquire {
    #[inline]
    fn drop(&mut self) {
        if let Stage::Waiting(request) = &self.0 {
            request.cancel();
        }
    }
}

impl fmt::Debug for Acquire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Acquire").field("position", &self.position()).finish()
    }
}

/// A waiting caller is cancelled only by a shutdown.
pub(crate) fn granted(outcome: Outcome<Permit>) -> Result<Permit, Refusal> {
    outcome.map_err(|error| match error {
        JobError::Expired => Refusal::Expired,
        _ => Refusal::ShutDown,
    })
}
