//! The limit on waiting that is set.

use std::task::Poll;
use std::time::Duration;

use iss_core::{Config, Iss, JobError, ManualClock, Permit, Priority, Refusal, Verdict};

use crate::support::*;

/// One slot, which is taken, and jobs of 10 ms.
fn busy(longest: Duration) -> (Iss, ManualClock, Permit) {
    let (iss, clock) = virtual_instance(Config::fixed(1).maximum_wait(longest));
    run(&iss, &clock, 1, ms(10), Verdict::Success);
    let permit = iss.try_acquire().unwrap();
    (iss, clock, permit)
}

#[test]
fn every_way_in_is_refused_at_once_with_a_time_to_retry() {
    let (iss, _, _permit) = busy(ms(30));
    let _accepted = [(); 3].map(|()| iss.submit(|| ()).unwrap());
    let expected = (Refusal::WaitTooLong, Some(ms(40)));
    for rejected in
        [iss.submit(|| ()).unwrap_err().map(drop), iss.execute(|| ()).unwrap_err().map(drop)]
    {
        assert_eq!((rejected.reason(), rejected.retry_after()), expected);
    }
    let Poll::Ready(Err(by_acquire)) = poll(&mut iss.acquire()) else { panic!("not refused") };
    for refusal in [iss.call(|| ()).unwrap_err(), by_acquire] {
        assert_eq!((refusal, iss.retry_after(refusal)), expected);
    }
    assert_eq!((iss.queued(), iss.status().totals.refused), (3, 4));
    // Each job is judged by its own estimate.
    assert!(iss.job().priority(Priority::High).submit(|| ()).is_ok());
}

#[test]
fn every_way_in_expires_once_it_has_outwaited_the_limit() {
    let (iss, clock, _permit) = busy(ms(50));
    let (submitted, executed) = (iss.submit(|| ()).unwrap(), iss.execute(|| ()).unwrap());
    let mut acquire = iss.job().deadline(LONG).acquire();
    assert!(poll(&mut acquire).is_pending());
    std::thread::scope(|scope| {
        let caller = scope.spawn(|| iss.call(|| ()));
        eventually(|| iss.queued() == 4);
        clock.advance(ms(49));
        assert_eq!(iss.queued(), 4);
        clock.advance(ms(1));
        assert_eq!(caller.join().unwrap(), Err(Refusal::Expired));
    });
    assert_eq!(
        [submitted.wait(), executed.wait()],
        [Err(JobError::Expired), Err(JobError::Expired)]
    );
    assert!(matches!(poll(&mut acquire), Poll::Ready(Err(Refusal::Expired))));
}

#[test]
fn a_shorter_deadline_still_holds_and_a_patient_job_has_only_that() {
    let (iss, clock, permit) = busy(ms(20));
    let hurried = iss.job().deadline(ms(5)).submit(|| ()).unwrap();
    let patient: Vec<_> = (0..10).map(|_| iss.job().patient().submit(|| ()).unwrap()).collect();
    clock.advance(ms(5));
    assert_eq!(hurried.wait(), Err(JobError::Expired));
    clock.advance(LONG);
    drop(permit);
    assert!(patient.into_iter().all(|request| request.wait().is_ok()));
}

#[test]
fn zero_means_at_once_or_not_at_all_and_a_reload_changes_it() {
    let (iss, _, permit) = busy(Duration::ZERO);
    assert_eq!(iss.call(|| ()), Err(Refusal::WaitTooLong));
    iss.reconfigure(Config::fixed(1).maximum_wait(Duration::MAX).resolve().unwrap());
    let queued = iss.submit(|| ()).unwrap();
    iss.reconfigure(Config::fixed(1).maximum_wait(Duration::ZERO).resolve().unwrap());
    drop(permit);
    assert_eq!((queued.wait(), iss.submit(|| 1).unwrap().wait()), (Ok(()), Ok(1)));
}

#[test]
fn a_maps_items_and_a_jobs_children_are_exempt() {
    let (iss, clock, permit) = busy(ms(5));
    drop(permit);
    let timed = clock.clone();
    let slow = move |item| {
        timed.advance(ms(10));
        item
    };
    assert!(iss.job().map(0..100, slow).eq((0..100).map(Ok)));
    assert_eq!(iss.call(|| iss.submit(|| 1).unwrap().wait()), Ok(Ok(1)));
}

#[test]
fn a_closed_instance_says_so_whatever_the_wait() {
    let (iss, _, _permit) = busy(ms(5));
    iss.shutdown(Duration::ZERO);
    assert_eq!(iss.call(|| ()), Err(Refusal::ShutDown));
    assert_eq!(iss.job().deadline(ms(1)).refuse_if_late().call(|| ()), Err(Refusal::ShutDown));
}
