//! Keeping the gate alive for a permit, without every thread counting references in one place.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crate::gate::Gate;

const STRIPES: usize = 16;

static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);
thread_local! {
    static STRIPE: usize = THREADS_SEEN.fetch_add(1, Ordering::Relaxed) % STRIPES;
}

/// A reference to the gate, with a count of its own.
#[derive(Clone)]
pub(crate) struct Lease(Arc<Padded>);

/// The padding keeps one count out of the next one's cache line.
struct Padded(Arc<Gate>, #[expect(dead_code)] [u8; 96]);

impl Lease {
    pub(crate) fn new(gate: &Arc<Gate>) -> Self {
        Self(Arc::new(Padded(Arc::clone(gate), [0; 96])))
    }
}

impl Deref for Lease {
    type Target = Arc<Gate>;

    #[inline]
    fn deref(&self) -> &Arc<Gate> {
        &self.0.0
    }
}

#[derive(Default)]
pub(super) struct Leases([OnceLock<Lease>; STRIPES]);

impl Leases {
    #[inline]
    pub(super) fn for_this_thread(&self, gate: &Arc<Gate>) -> Lease {
        self.0[STRIPE.with(|stripe| *stripe)].get_or_init(|| Lease::new(gate)).clone()
    }
}
