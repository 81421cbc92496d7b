//! Deadlines bound a job's start.

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use iss_core::{Clock, Config, Iss, JobError, Refusal, RequestState, Verdict};

use crate::support::*;

#[test]
fn advancing_the_clock_expires_what_is_due_before_it_returns() {
    let (iss, clock) = virtual_instance(Config::fixed(1));
    let (_stuck, payload) = (take_all_slots(&iss), Arc::new(()));
    let held = Arc::clone(&payload);
    let later = iss.job().deadline(ms(20)).submit(|| ()).unwrap();
    let sooner = iss.job().deadline(ms(10)).submit(move || drop(held)).unwrap();
    let mut acquire = iss.job().deadline(ms(10)).acquire();
    assert!(poll(&mut acquire).is_pending());
    clock.advance(ms(9));
    assert_eq!(iss.queued(), 3);
    clock.advance(ms(1));
    assert_eq!((sooner.state(), Arc::strong_count(&payload)), (RequestState::Expired, 1));
    assert!(matches!(poll(&mut acquire), Poll::Ready(Err(Refusal::Expired))));
    assert_eq!(
        (sooner.wait(), later.position(), iss.queued()),
        (Err(JobError::Expired), Some(0), 1)
    );
}

#[test]
fn they_pass_in_real_time_while_every_slot_is_stuck() {
    struct Outside(Instant);
    impl Clock for Outside {
        fn now(&self) -> Duration {
            self.0.elapsed()
        }
    }
    let outside = Iss::builder(Config::fixed(1)).clock(Outside(Instant::now())).build().unwrap();
    for iss in [instance(Config::fixed(1)), outside] {
        let _stuck = take_all_slots(&iss);
        let far = iss.job().deadline(100 * LONG).submit(|| ()).unwrap();
        let near = iss.job().deadline(ms(2)).submit(|| ()).unwrap();
        assert_eq!(iss.job().deadline(ms(5)).call(|| ()), Err(Refusal::Expired));
        assert_eq!(near.wait_timeout(LONG).ok(), Some(Err(JobError::Expired)));
        assert!(far.cancel());
    }
}

#[test]
fn a_job_that_has_its_slot_is_never_expired() {
    let (iss, clock, executor) = ByHand::instance(Config::fixed(1));
    let request = iss.job().deadline(ms(1)).submit(|| 7).unwrap();
    clock.advance(LONG);
    executor.worker().unwrap().run();
    assert_eq!(request.wait(), Ok(7));
}

#[test]
fn zero_means_at_once_and_the_maximum_means_never() {
    let (iss, clock) = virtual_instance(Config::fixed(1));
    assert_eq!(iss.job().deadline(Duration::ZERO).submit(|| 1).unwrap().wait(), Ok(1));
    let slots = take_all_slots(&iss);
    assert_eq!(iss.job().deadline(Duration::ZERO).call(|| ()), Err(Refusal::Expired));
    let patient = iss.job().deadline(Duration::MAX).submit(|| 2).unwrap();
    clock.advance(Duration::MAX);
    let patient = patient.wait_timeout(Duration::ZERO).unwrap_err();
    drop(slots);
    assert_eq!(patient.wait_timeout(Duration::MAX).ok(), Some(Ok(2)));
    assert_eq!(iss.shutdown(Duration::MAX).still_running, 0);
}

#[test]
fn a_job_that_would_be_late_can_be_refused_at_once() {
    let (iss, clock) = virtual_instance(Config::fixed(1));
    run(&iss, &clock, 1, ms(100), Verdict::Success);
    let _stuck = take_all_slots(&iss);
    let send = || iss.job().deadline(ms(250)).refuse_if_late().submit(|| ());
    let _accepted = [send().unwrap(), send().unwrap()];
    let rejected = send().unwrap_err();
    assert_eq!((rejected.reason(), rejected.retry_after()), (Refusal::Expired, Some(ms(300))));
}

#[test]
fn lateness_counts_the_wait_for_a_worker() {
    let (iss, clock, _executor) = ByHand::instance(Config::fixed(8).maximum_active_workers(1));
    run(&iss, &clock, 1, ms(100), Verdict::Success);
    let _on_the_worker = iss.submit(|| ()).unwrap();
    let hurried = || iss.job().deadline(ms(1)).refuse_if_late();
    assert_eq!(hurried().submit(|| ()).unwrap_err().reason(), Refusal::Expired);
    assert_eq!(hurried().call(|| ()), Ok(()));
}

#[test]
fn a_drop_that_blocks_holds_up_no_other_deadline() {
    let iss = instance(Config::fixed(1));
    let _stuck = take_all_slots(&iss);
    let (enter, entered) = crossbeam_channel::bounded(1);
    let (_release, released) = crossbeam_channel::bounded::<()>(0);
    let sender = std::thread::current().id();
    let blocks = OnDrop(move || {
        enter.send(()).unwrap();
        // On a slow machine the job may have expired before `submit` returned.
        assert!(std::thread::current().id() == sender || released.recv().is_err());
    });
    let _first = iss.job().deadline(ms(20)).submit(move || drop(blocks)).unwrap();
    entered.recv_timeout(LONG).unwrap();
    let second = iss.job().deadline(ms(1)).submit(|| ()).unwrap();
    assert_eq!(second.wait_timeout(LONG).ok(), Some(Err(JobError::Expired)));
}

#[test]
fn a_sender_that_blocked_past_its_deadline_does_not_start() {
    /// After the sender's third reading, which it takes as it blocks, it is an hour later for every
    /// thread: whoever frees the slot judges the deadline.
    struct Leaping(std::sync::atomic::AtomicU32, crossbeam_channel::Sender<()>);
    impl Clock for Leaping {
        fn now(&self) -> Duration {
            let is_sender = std::thread::current().name() == Some("sender");
            let readings = self.0.fetch_add(is_sender.into(), std::sync::atomic::Ordering::SeqCst);
            if is_sender && readings == 2 {
                self.1.send(()).unwrap();
            }
            if readings < 3 { Duration::ZERO } else { 60 * LONG }
        }
    }
    let (blocks, blocked) = crossbeam_channel::bounded(1);
    let builder = Iss::builder(Config::fixed(1).queue_capacity(0)).clock(Leaping(0.into(), blocks));
    let iss = builder.build().unwrap();
    let slots = take_all_slots(&iss);
    let send = move || iss.job().deadline(LONG).wait_for_room(Duration::MAX).call(|| ());
    let sender = std::thread::Builder::new().name("sender".into()).spawn(send).unwrap();
    blocked.recv_timeout(LONG).unwrap();
    drop(slots);
    assert_eq!(sender.join().unwrap(), Err(Refusal::Expired));
}
