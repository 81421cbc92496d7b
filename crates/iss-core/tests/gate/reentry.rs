//! User code that calls back into the instance would hang if it ran under one of its locks.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Duration;

use iss_core::{Config, Iss};

use crate::support::*;

/// Takes the gate's lock and the ledger's, and notes that it did.
struct Meddler(Iss, Trace);

impl Meddler {
    fn meddle(&self) {
        self.0.status();
        self.1.job(0)();
    }
}

impl Drop for Meddler {
    fn drop(&mut self) {
        self.meddle();
    }
}

impl Wake for Meddler {
    fn wake(self: Arc<Self>) {
        self.meddle();
    }
}

#[test]
fn drops_and_wakers_may_use_the_instance_on_every_way_out() {
    let ((iss, clock), trace) = (virtual_instance(Config::fixed(1)), Trace::default());
    let meddler = || Meddler(iss.clone(), trace.clone());
    let send = |deadline| {
        let captured = meddler();
        let mut request = iss.job().deadline(deadline).submit(move || drop(captured)).unwrap();
        for _replaced_once in 0..2 {
            let waker = Waker::from(Arc::new(meddler()));
            assert!(Pin::new(&mut request).poll(&mut Context::from_waker(&waker)).is_pending());
        }
        request
    };
    // Each way out: the closure's drop, two wakers' drops and one wake.
    let slots = take_all_slots(&iss);
    assert!(send(LONG).cancel());
    let _expired = send(ms(1));
    clock.advance(ms(1));
    let _finished = send(LONG);
    drop(slots);
    assert!(iss.wait_idle(LONG));
    let _stuck = take_all_slots(&iss);
    let _shut_out = send(LONG);
    iss.shutdown(Duration::ZERO);
    assert_eq!(trace.list().len(), 4 * 4);
}

#[test]
fn dropping_an_unwanted_outcome_may_wait_for_a_slot() {
    let (iss, trace) = (instance(Config::fixed(1)), Trace::default());
    iss.pause();
    let (inner, noted) = (iss.clone(), trace.clone());
    drop(iss.submit(move || OnDrop(move || inner.call(noted.job(1)).unwrap())));
    let next = iss.submit(trace.job(2)).unwrap();
    iss.resume();
    assert_eq!((next.wait(), trace.list()), (Ok(()), vec![1, 2]));
}

#[test]
fn a_long_chain_of_wakers_that_free_their_slot_in_place_does_not_overflow_the_stack() {
    struct GivesUp(std::sync::Mutex<Option<iss_core::Acquire>>);
    impl Wake for GivesUp {
        fn wake(self: Arc<Self>) {
            let acquire = self.0.lock().unwrap().take();
            drop(acquire);
        }
    }
    let iss = instance(Config::fixed(1));
    let slots = take_all_slots(&iss);
    for _ in 0..20_000 {
        let (task, mut acquire) = (Arc::new(GivesUp(None.into())), iss.acquire());
        let waker = Waker::from(Arc::clone(&task));
        assert!(Pin::new(&mut acquire).poll(&mut Context::from_waker(&waker)).is_pending());
        *task.0.lock().unwrap() = Some(acquire);
    }
    drop(slots);
    assert_eq!((iss.running(), iss.queued()), (0, 0));
}
