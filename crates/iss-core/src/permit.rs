//! A slot that its holder frees, for work that is not one closure.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::gate::Slot;
use crate::instance::Lease;
use crate::job::Terms;
use crate::queue::WaitLimits;
use crate::verdict::Ending;
use crate::{Outcome, Refusal, Request, Verdict};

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
    /// With how it ends if the permit is dropped. `None` once freed.
    slot: Option<(Slot, Ending)>,
}

impl Permit {
    #[inline]
    pub(crate) fn new(gate: Lease, slot: Slot) -> Self {
        Self { gate, slot: Some((slot, Ending::Dropped)) }
    }

    /// One that is on its way to a waiting caller, who may never see it.
    pub(crate) fn unclaimed(gate: Lease, slot: Slot) -> Self {
        Self { gate, slot: Some((slot, Ending::Judged(Verdict::Ignored))) }
    }

    #[inline]
    fn if_dropped(mut self, ending: Ending) -> Self {
        self.slot.iter_mut().for_each(|slot| slot.1 = ending);
        self
    }

    /// Frees the slot, and says how the work went.
    #[inline]
    pub fn finish(mut self, verdict: Verdict) {
        if let Some((slot, _)) = self.slot.take() {
            self.gate.release(slot, Ending::Judged(verdict));
        }
    }

    /// Runs a future under the permit, and finishes it with the verdict on the output.
    ///
    /// Dropping the returned future before it is ready, as a time-out or a closed connection does,
    /// counts the job as *abandoned*. From such jobs the instance learns how long its callers wait.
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
    pub fn run<T>(
        self,
        work: impl Future<Output = T>,
        judge: impl FnOnce(&T) -> Verdict,
    ) -> impl Future<Output = T> {
        let permit = self.if_dropped(Ending::Abandoned);
        async move {
            let output = work.await;
            permit.finish(judge(&output));
            output
        }
    }

    pub(crate) fn into_slot(mut self) -> Slot {
        self.slot.take().expect("a permit holds its slot until it is consumed").0
    }
}

impl Drop for Permit {
    #[inline]
    fn drop(&mut self) {
        if let Some((slot, ending)) = self.slot.take() {
            let panicked = std::thread::panicking().then_some(Ending::Judged(Verdict::Failed));
            self.gate.release(slot, panicked.unwrap_or(ending));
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
    Waiting(Request<Result<Permit, Refusal>>),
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
                None => terms.ask_for_slot(&gate, WaitLimits::SetAndLearnt)?,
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

/// Claims a waiting caller's permit.
pub(crate) fn granted(outcome: Outcome<Result<Permit, Refusal>>) -> Result<Permit, Refusal> {
    let permit = outcome.expect("a caller's entry always ends with an answer")?;
    Ok(permit.if_dropped(Ending::Dropped))
}
