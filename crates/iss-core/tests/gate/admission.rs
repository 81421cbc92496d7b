//! Who starts when, and where.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::task::Poll;
use std::thread;

use iss_core::{Config, Execution, Priority, RequestState};

use crate::support::*;

#[test]
fn a_job_runs_on_the_caller_while_there_is_room_and_is_queued_otherwise() {
    let iss = instance(Config::fixed(1));
    let here = thread::current().id();
    let whereabouts = || thread::current().id();
    assert!(matches!(iss.execute(whereabouts), Ok(Execution::Finished(Ok(id))) if id == here));

    let slots = take_all_slots(&iss);
    let Ok(Execution::Queued(request)) = iss.execute(whereabouts) else { panic!("not queued") };
    assert_eq!((request.state(), request.position()), (RequestState::Queued, Some(0)));
    assert_eq!((iss.running(), iss.queued(), request.was_queued()), (1, 1, true));
    drop(slots);
    assert_ne!(request.wait().unwrap(), here);
    assert_eq!((iss.running(), iss.queued()), (0, 0));
}

#[test]
fn a_submitted_job_with_room_has_its_slot_at_once() {
    let (iss, _, executor) = ByHand::instance(Config::fixed(1));
    let request = iss.submit(|| 1).unwrap();
    assert_eq!((request.state(), request.position()), (RequestState::Running, None));
    assert_eq!((iss.running(), iss.queued(), request.was_queued()), (1, 0, false));
    executor.worker().unwrap().run();
    assert_eq!(request.state(), RequestState::Finished);
}

#[test]
fn slots_go_out_in_arrival_order_through_every_door() {
    let (iss, trace) = (instance(Config::fixed(1)), Trace::default());
    let slots = take_all_slots(&iss);
    let (mut requests, mut acquires, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    thread::scope(|scope| {
        for number in 0..200 {
            let (job, iss) = (trace.job(number), &iss);
            match number % 4 {
                0 => requests.push((number, iss.submit(job).unwrap())),
                1 => match iss.execute(job).unwrap() {
                    Execution::Queued(request) => requests.push((number, request)),
                    Execution::Finished(_) => panic!("it jumped the queue"),
                },
                2 => drop(scope.spawn(move || iss.call(job).unwrap())),
                _ => {
                    let mut acquire = iss.acquire();
                    assert!(poll(&mut acquire).is_pending());
                    acquires.push((acquire, job));
                }
            }
            expected.push(number);
            eventually(|| iss.queued() == expected.len());
            if number % 25 == 24 {
                let (cancelled, request) = requests.remove(requests.len() - 3);
                assert!(request.cancel());
                expected.retain(|&number| number != cancelled);
            }
        }
        for (number, request) in &requests {
            assert_eq!(request.position(), expected.iter().position(|other| other == number));
        }
        drop(slots);
        for (acquire, job) in acquires {
            let _permit = futures_executor::block_on(acquire).unwrap();
            job();
        }
    });
    assert!(iss.wait_idle(LONG));
    assert_eq!(trace.list(), expected);
}

#[test]
fn priorities_go_first_and_keep_their_own_order() {
    let (iss, trace) = (instance(Config::fixed(1)), Trace::default());
    iss.pause();
    let priorities = [Priority::Low, Priority::Normal, Priority::High].repeat(2);
    let send = |(number, priority)| iss.job().priority(priority).submit(trace.job(number)).unwrap();
    let requests: Vec<_> = priorities.into_iter().enumerate().map(send).collect();
    let positions: Vec<_> = requests.iter().map(|request| request.position().unwrap()).collect();
    assert_eq!(positions, [4, 2, 0, 5, 3, 1]);
    iss.resume();
    assert!(iss.wait_idle(LONG));
    assert_eq!(trace.list(), [2, 5, 1, 4, 0, 3]);
}

#[test]
fn as_many_jobs_as_the_threshold_run_together() {
    let (iss, barrier) = (instance(Config::fixed(16)), Arc::new(Barrier::new(16)));
    let meet = |barrier: Arc<Barrier>| iss.submit(move || barrier.wait()).unwrap();
    let requests: Vec<_> = std::iter::repeat_n(barrier, 16).map(meet).collect();
    assert!(requests.into_iter().all(|request| request.wait_timeout(LONG).is_ok()));
}

#[test]
fn the_threshold_is_never_passed_from_many_threads() {
    static INSIDE: AtomicUsize = AtomicUsize::new(0);
    fn job() -> usize {
        let together = INSIDE.fetch_add(1, SeqCst) + 1;
        INSIDE.fetch_sub(1, SeqCst);
        together
    }
    let iss = instance(Config::fixed(1));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..1000 {
                    assert_eq!(iss.execute(job).unwrap().wait(), Ok(1));
                    assert_eq!(iss.call(job), Ok(1));
                }
            });
        }
    });
    assert_eq!((iss.running(), iss.status().totals.succeeded), (0, 8000));
}

#[test]
fn the_worker_cap_holds_back_jobs_and_whoever_is_behind_them() {
    let iss = instance(Config::fixed(4).maximum_active_workers(1));
    let (release, _first) = block_a_worker(&iss);
    assert_eq!(iss.call(|| iss.running()), Ok(2));
    let second = iss.submit(|| ()).unwrap();
    assert_eq!((second.position(), iss.status().workers), (Some(0), 1));
    assert!(iss.try_acquire().is_none());
    assert!(matches!(poll(&mut iss.job().priority(Priority::High).acquire()), Poll::Ready(Ok(_))));
    drop(release);
    assert_eq!(second.wait(), Ok(()));
}

#[test]
fn raising_the_threshold_starts_jobs_and_lowering_it_interrupts_none() {
    let (iss, _, _executor) = ByHand::instance(Config::fixed(1));
    let _requests: Vec<_> = (0..5).map(|_| iss.submit(|| ()).unwrap()).collect();
    iss.pin(3).unwrap();
    assert_eq!((iss.running(), iss.queued()), (3, 2));
    iss.unpin();
    assert_eq!((iss.threshold(), iss.running(), iss.queued()), (1, 3, 2));
    assert!(iss.pin(0).is_err());
}

#[test]
fn a_threshold_of_zero_runs_one_job_at_a_time_on_a_worker() {
    let (iss, trace) = (instance(Config::default().asynchronicity_threshold(0)), Trace::default());
    for number in 0..100 {
        assert!(matches!(iss.execute(trace.job(number)), Ok(Execution::Queued(_))));
    }
    assert!(iss.wait_idle(LONG));
    assert_eq!((iss.threshold(), trace.list()), (1, (0..100).collect()));
}
