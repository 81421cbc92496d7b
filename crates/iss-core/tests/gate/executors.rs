//! An executor from outside, which may be slow, refuse, or go away.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use iss_core::executor::{Start, Worker};
use iss_core::{Config, Executor, Iss, JobError, Refusal, RequestState};

use crate::support::*;

#[test]
fn a_refused_thread_is_retried_with_no_further_job_sent() {
    struct Reluctant(AtomicUsize);
    impl Executor for Reluctant {
        fn start(&self, worker: Worker) -> Result<Start, Refusal> {
            match self.0.fetch_add(1, SeqCst) {
                0 => return Err(Refusal::NoThread),
                1 => panic!("a broken executor"),
                2 => drop(worker),
                _ => drop(thread::spawn(|| worker.run())),
            }
            Ok(Start::Now)
        }
    }
    let iss =
        Iss::builder(Config::fixed(1)).executor(Reluctant(AtomicUsize::new(0))).build().unwrap();
    assert_eq!(iss.submit(|| 4).unwrap().wait_timeout(LONG).ok(), Some(Ok(4)));
}

#[test]
fn jobs_whose_worker_must_wait_stay_queued_and_can_be_cancelled_or_expire() {
    let (iss, clock, executor) = ByHand::instance(Config::fixed(4));
    executor.answer(Ok(Start::Later));
    let cancelled = iss.submit(|| 1).unwrap();
    let expired = iss.job().deadline(ms(1)).submit(|| 2).unwrap();
    let patient = iss.submit(|| 3).unwrap();
    assert_eq!((cancelled.state(), cancelled.was_queued()), (RequestState::Queued, true));
    assert_eq!((iss.running(), patient.position()), (0, Some(2)));
    assert!(cancelled.cancel());
    clock.advance(ms(1));
    assert_eq!(expired.wait(), Err(JobError::Expired));
    executor.worker().unwrap().run();
    assert_eq!(patient.wait(), Ok(3));
}

#[test]
fn a_worker_that_is_here_runs_the_jobs_of_those_refused() {
    let ((iss, _, executor), trace) = (ByHand::instance(Config::fixed(4)), Trace::default());
    (0..20).for_each(|number| drop(iss.submit(trace.job(number)).unwrap()));
    let worker = executor.worker().unwrap();
    executor.answer(Err(Refusal::NoThread));
    worker.run();
    assert_eq!((trace.list(), iss.running()), ((0..20).collect(), 0));
}

#[test]
fn an_executor_that_is_gone_for_good_strands_no_job() {
    let (iss, _, executor) = ByHand::instance(Config::fixed(1));
    let slots = take_all_slots(&iss);
    let accepted = iss.submit(|| ()).unwrap();
    executor.answer(Err(Refusal::ShutDown));
    drop(slots);
    assert_eq!(accepted.wait(), Err(JobError::Cancelled));
    let rejected = iss.submit(|| 8).unwrap_err();
    assert_eq!((rejected.reason(), rejected.into_inner()()), (Refusal::ShutDown, 8));
    assert_eq!(iss.call(|| iss.running()), Ok(1));
}

#[test]
fn with_no_queue_a_job_that_would_wait_for_a_thread_is_refused() {
    let (iss, _, executor) = ByHand::instance(Config::fixed(4).queue_capacity(0));
    executor.answer(Ok(Start::Later));
    assert_eq!(iss.submit(|| ()).unwrap_err().reason(), Refusal::QueueFull);
    executor.answer(Ok(Start::Now));
    executor.worker().unwrap().run();
    assert!(!iss.submit(|| ()).unwrap().was_queued());
}

#[test]
fn a_worker_that_runs_one_job_gives_no_slot_to_a_job_that_it_leaves_behind() {
    let (iss, _, executor) = ByHand::instance(Config::fixed(4));
    executor.answer(Ok(Start::Later));
    let (_first, second) = (iss.submit(|| ()).unwrap(), iss.submit(|| ()).unwrap());
    executor.worker().unwrap().run_one();
    assert_eq!((iss.running(), second.state(), second.cancel()), (0, RequestState::Queued, true));
}

#[test]
fn a_raised_worker_cap_is_told_to_the_executor() {
    let (iss, _, executor) = ByHand::instance(Config::fixed(8).maximum_active_workers(2));
    let _requests = [(); 3].map(|()| iss.submit(|| ()).unwrap());
    let kept_waiting = executor.worker().unwrap();
    iss.reconfigure(Config::fixed(8).maximum_active_workers(8).resolve().unwrap());
    assert_eq!((kept_waiting.most_workers(), executor.worker().unwrap().most_workers()), (2, 8));
}

#[test]
fn a_cancellation_is_not_lost_when_a_job_gives_back_its_slot() {
    let (iss, _, executor) = ByHand::instance(Config::fixed(1));
    let request = iss.submit(|| ()).unwrap();
    assert!(!request.cancel());
    drop(executor.worker());
    assert_eq!(request.wait(), Err(JobError::Cancelled));
}
