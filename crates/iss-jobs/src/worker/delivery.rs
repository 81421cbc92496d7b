//! Getting an exchange through to a store that may have no room for all of it.

use crate::Error;
use crate::channel::{Channel, Exchange, Lease, LogChunk, Reply, Upkeep};

const REFUSED: &str = "log truncated: the store refused the rest";

/// Makes the exchange, without its logs if need be, and leaves in it the logs still to be sent.
pub(super) fn deliver(
    store: &dyn Channel,
    next: &mut Exchange,
    label: &str,
) -> Result<Reply, Error> {
    let refusal = match store.exchange(next) {
        Ok(reply) => {
            next.logs.clear();
            return Ok(reply);
        }
        Err(error) => error,
    };
    // An outage costs no log: only a store that accepts an empty exchange is picked at.
    let empty = Exchange { queue: next.queue.clone(), lease: next.lease, ..Exchange::default() };
    store.exchange(&empty)?;
    let accepts = |logs| store.exchange(&Exchange { logs, ..empty.clone() }).is_ok();

    let mut lean = Exchange { logs: Vec::new(), ..next.clone() };
    for (lease, offset) in first_offsets(&next.logs) {
        let its_own = next.logs.iter().filter(|chunk| chunk.lease == lease);
        if !accepts(its_own.cloned().collect()) {
            // While an attempt runs, its log can wait for room.
            let report = lean.reports.iter_mut().find(|report| report.lease == lease);
            let Some(report) = report else { continue };
            log::warn!("{label}: job {}: its log does not fit: {refusal}", lease.job);
            let bytes = format!("\n[iss: {REFUSED}]\n").into_bytes().into();
            if !accepts(vec![LogChunk { lease, offset, bytes }]) {
                let own = report.error.take().map(|error| error + "; ");
                report.error = Some(own.unwrap_or_default() + REFUSED);
                continue;
            }
        }
        next.logs.retain(|chunk| chunk.lease != lease);
    }

    let reply = store.exchange(&lean);
    if reply.is_ok() {
        next.logs.retain(|chunk| lean.reports.iter().all(|report| report.lease != chunk.lease));
    } else if let Some(upkeep) = lean.upkeep {
        // Pruning alone may make room for the next try.
        let upkeep = Some(Upkeep { held: Vec::new(), ..upkeep });
        let _ = store.exchange(&Exchange { upkeep, ..empty });
    }
    reply
}

/// Where each attempt's unsent log begins.
fn first_offsets(logs: &[LogChunk]) -> std::collections::HashMap<Lease, usize> {
    logs.iter().rev().map(|chunk| (chunk.lease, chunk.offset)).collect()
}
