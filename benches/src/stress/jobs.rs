//! What a job does once it has its slot.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow};
use iss_manager::Iss;

use super::books::{self, Books, Count};

pub(super) struct Shared {
    pub(super) iss: Iss,
    pub(super) books: Arc<Books>,
    /// The highest that the threshold can be.
    pub(super) most: usize,
    /// The share of permits whose work is abandoned.
    pub(super) hang_ups: f64,
    /// Jobs and permits that are using a slot.
    pub(super) inside: AtomicUsize,
}

impl Shared {
    pub(super) fn in_a_slot(&self, body: impl FnOnce() -> Result<()>) {
        let inside = self.inside.fetch_add(1, Ordering::SeqCst) + 1;
        let result = body();
        self.inside.fetch_sub(1, Ordering::SeqCst);
        let crowded =
            (inside > self.most).then(|| anyhow!("{inside} jobs ran in {} slots", self.most));
        if let Some(fault) = crowded.or(result.err()) {
            self.books.note_fault(fault);
        }
    }

    pub(super) fn submit_child_and_wait(&self) -> Result<()> {
        let (token, receipt) = books::token(&self.books);
        self.books.add(Count::Sent);
        let Ok(child) = self.iss.submit(move || token.run()) else { return receipt.refused() };
        self.books.add(Count::Accepted);
        receipt.ended(child.wait())
    }

    /// A nested call runs on its parent's slot, so it shows in the totals only if it is refused.
    pub(super) fn call_nested(&self) -> Result<()> {
        if self.iss.call(|| self.iss.stop_requested()).is_err() {
            self.books.add(Count::Sent);
        }
        Ok(())
    }
}
