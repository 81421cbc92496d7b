//! The tower layer, polled by hand.

use std::future::{Pending, Ready, pending, ready};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use iss_manager::{Config, GateLayer, Iss, ManualClock, Refusal, Verdict, WaitLimitSource};
use tower_layer::Layer;
use tower_service::Service;

type Answer = Result<u16, &'static str>;

#[derive(Clone)]
struct Echo;

impl Service<Answer> for Echo {
    type Response = u16;
    type Error = &'static str;
    type Future = Ready<Answer>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, answer: Answer) -> Self::Future {
        ready(answer)
    }
}

fn poll<F: Future + Unpin>(future: &mut F) -> Option<F::Output> {
    match Pin::new(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}

#[test]
fn a_call_waits_for_its_slot_and_a_dropped_one_gives_up_its_place() {
    let iss = Iss::builder(Config::fixed(1)).build().unwrap();
    let mut service = GateLayer::new(iss.clone()).layer(Echo);
    let permit = iss.try_acquire().unwrap();
    let (mut first, mut second) = (service.call(Ok(1)), service.call(Ok(2)));
    assert!(poll(&mut first).is_none() && poll(&mut second).is_none());
    assert_eq!(iss.queued(), 2);
    drop((first, permit));
    assert_eq!(poll(&mut second).unwrap().unwrap(), 2);
    assert_eq!((iss.running(), iss.queued()), (0, 0));
}

#[test]
fn a_late_call_fails_with_the_refusal() {
    let clock = ManualClock::new();
    let iss = Iss::builder(Config::fixed(1)).clock(clock.clone()).build().unwrap();
    let _permit = iss.try_acquire().unwrap();
    let mut call = GateLayer::new(iss).deadline(Duration::from_secs(1)).layer(Echo).call(Ok(1));
    assert!(poll(&mut call).is_none());
    clock.advance(Duration::from_secs(2));
    assert_eq!(poll(&mut call).unwrap().unwrap_err().downcast_ref(), Some(&Refusal::Expired));
}

#[test]
fn each_call_is_judged() {
    let iss = Iss::builder(Config::default()).build().unwrap();
    let layer = GateLayer::new(iss.clone());
    assert!(poll(&mut layer.layer(Echo).call(Ok(200))).unwrap().is_ok());
    assert_eq!(
        poll(&mut layer.layer(Echo).call(Err("down"))).unwrap().unwrap_err().to_string(),
        "down"
    );
    let judged = layer.judge(|_: &Answer| Verdict::Overloaded);
    assert!(poll(&mut judged.layer(Echo).call(Ok(503))).unwrap().is_ok());
    let totals = iss.status().totals;
    assert_eq!((totals.succeeded, totals.failed, totals.overloaded), (1, 1, 1));
}

#[test]
fn calls_that_are_dropped_unfinished_teach_a_limit_on_waiting() {
    let clock = ManualClock::new();
    let iss = Iss::builder(Config::fixed(1)).clock(clock.clone()).build().unwrap();
    let mut service = GateLayer::new(iss.clone()).layer(Silent);
    let mut calls = [(); 5].map(|()| service.call(()));
    assert!(calls.iter_mut().all(|call| poll(call).is_none()));
    clock.advance(Duration::from_secs(1));
    for mut call in calls.into_iter().take(4) {
        assert!(poll(&mut call).is_none());
    }
    let status = iss.status();
    assert_eq!((status.totals.abandoned, status.totals.ignored, status.totals.refused), (4, 0, 1));
    assert_eq!(status.wait_limit.map(|limit| limit.source), Some(WaitLimitSource::Learnt));
}

#[derive(Clone)]
struct Silent;

impl Service<()> for Silent {
    type Response = ();
    type Error = &'static str;
    type Future = Pending<Result<(), Self::Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, (): ()) -> Self::Future {
        pending()
    }
}
