//! How a job went, as far as the policy is concerned.

/// How a job went. Only a [`Success`](Verdict::Success) adds a sample to the window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// The job did its work, so its time says how loaded the back end is.
    Success,
    /// The job failed. Its time is left out: fast errors must not look like spare capacity.
    Failed,
    /// The back end timed out or pushed back. The policy lowers the threshold.
    Overloaded,
    /// The job says nothing about the back end, and the policy never hears of it.
    Ignored,
}
