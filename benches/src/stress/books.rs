//! The scenario's own account of every job, kept apart from the instance's.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail, ensure};
use iss_manager::{JobError, Outcome};

#[derive(Clone, Copy)]
pub(super) enum Count {
    /// Jobs and callers that the instance's totals must account for.
    Sent,
    Accepted,
    Finished,
    Panicked,
    Cancelled,
    Expired,
    /// Dropped unrun with nobody waiting, so either cancelled or expired.
    Unheard,
    Refused,
    /// An `acquire` that was refused for its wait.
    WaitTooLong,
    HungUp,
    RefusedThreads,
    Made,
    Freed,
}

impl Count {
    pub(super) const SHOWN: [(Self, &str); 10] = [
        (Self::Accepted, "accepted"),
        (Self::Finished, "finished"),
        (Self::Panicked, "of which panicked"),
        (Self::Cancelled, "cancelled"),
        (Self::Expired, "expired"),
        (Self::Unheard, "cancelled or expired after the request was dropped"),
        (Self::Refused, "refused, or given no slot"),
        (Self::WaitTooLong, "of which an acquire, for its wait"),
        (Self::HungUp, "permits abandoned by a hang-up"),
        (Self::RefusedThreads, "threads refused"),
    ];
}

#[derive(Default)]
pub(super) struct Books {
    counts: [AtomicU64; Count::Freed as usize + 1],
    /// The first fault seen inside a job, where it cannot be returned.
    fault: OnceLock<String>,
}

impl Books {
    pub(super) fn add(&self, count: Count) {
        self.counts[count as usize].fetch_add(1, SeqCst);
    }

    pub(super) fn read(&self, count: Count) -> u64 {
        self.counts[count as usize].load(SeqCst)
    }

    /// Grows while anything is sent or ends.
    pub(super) fn activity(&self) -> u64 {
        self.read(Count::Sent) + self.read(Count::Freed)
    }

    pub(super) fn note_fault(&self, fault: anyhow::Error) {
        self.fault.get_or_init(|| format!("{fault:#}"));
    }

    /// Holds once no job is in flight.
    pub(super) fn check_balance(&self) -> Result<()> {
        if let Some(fault) = self.fault.get() {
            bail!("{fault}");
        }
        let (made, freed) = (self.read(Count::Made), self.read(Count::Freed));
        ensure!(made == freed, "{made} closures were made and {freed} freed");
        let endings = [Count::Finished, Count::Cancelled, Count::Expired, Count::Unheard];
        let ended: u64 = endings.map(|count| self.read(count)).iter().sum();
        let accepted = self.read(Count::Accepted);
        ensure!(accepted == ended, "{accepted} jobs were accepted and {ended} ended");
        Ok(())
    }
}

const RAN: u8 = 1;
const FREED: u8 = 2;
const ABANDONED: u8 = 4;

/// Travels in a job's closure, and records whether it ran and when it is freed.
pub(super) struct Token(Arc<Life>);

/// Stays with the job's sender, who closes the job's account by one of its methods.
pub(super) struct Receipt(Arc<Life>);

struct Life {
    books: Arc<Books>,
    flags: AtomicU8,
}

pub(super) fn token(books: &Arc<Books>) -> (Token, Receipt) {
    books.add(Count::Made);
    let life = Arc::new(Life { books: Arc::clone(books), flags: AtomicU8::new(0) });
    (Token(Arc::clone(&life)), Receipt(life))
}

impl Life {
    /// Whichever comes second, the closure's end or its sender's, counts an abandoned job.
    fn set(&self, flag: u8) {
        let flags = self.flags.fetch_or(flag, SeqCst) | flag;
        if flags & FREED != 0 && flags & ABANDONED != 0 {
            self.books.add(if flags & RAN != 0 { Count::Finished } else { Count::Unheard });
        }
    }
}

impl Token {
    pub(super) fn run(&self) {
        self.0.set(RAN);
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        self.0.set(FREED);
        self.0.books.add(Count::Freed);
    }
}

impl Receipt {
    fn ran(&self) -> bool {
        self.0.flags.load(SeqCst) & RAN != 0
    }

    pub(super) fn refused(self) -> Result<()> {
        ensure!(!self.ran(), "a refused job ran");
        self.0.books.add(Count::Refused);
        Ok(())
    }

    pub(super) fn abandoned(self) {
        self.0.set(ABANDONED);
    }

    pub(super) fn ended<T>(self, outcome: Outcome<T>) -> Result<()> {
        let (count, should_have_run) = match &outcome {
            Ok(_) | Err(JobError::Panicked(_)) => (Count::Finished, true),
            Err(JobError::Cancelled) => (Count::Cancelled, false),
            Err(JobError::Expired) => (Count::Expired, false),
            Err(other) => bail!("a job ended with: {other}"),
        };
        ensure!(
            self.ran() == should_have_run,
            "ran: {}, yet the error is {:?}",
            self.ran(),
            outcome.err()
        );
        if matches!(outcome, Err(JobError::Panicked(_))) {
            self.0.books.add(Count::Panicked);
        }
        self.0.books.add(count);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_job_and_a_false_outcome_are_caught() {
        let books = Arc::default();
        let (closure, receipt) = token(&books);
        books.add(Count::Accepted);
        receipt.abandoned();
        assert!(books.check_balance().is_err());
        drop(closure);
        books.check_balance().unwrap();

        let (closure, receipt) = token(&books);
        closure.run();
        assert!(receipt.ended::<()>(Err(JobError::Cancelled)).is_err());
    }
}
