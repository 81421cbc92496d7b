//! Requests and permits on two async runtimes.

use std::task::Poll;

use iss_core::{Config, Iss, JobError, Verdict};

use crate::support::*;

async fn use_both(iss: Iss, number: u64) -> u64 {
    let permit = iss.acquire().await.unwrap();
    let doubled = permit.run(async move { 2 * number }, |_| Verdict::Success).await;
    iss.submit(move || doubled + 1).unwrap().await.unwrap()
}

#[test]
fn they_run_on_tokio() {
    let iss = instance(Config::fixed(2));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).build().unwrap();
    let tasks: Vec<_> =
        (0..300).map(|number| runtime.spawn(use_both(iss.clone(), number))).collect();
    for (number, task) in (0..).zip(tasks) {
        assert_eq!(runtime.block_on(task).unwrap(), 2 * number + 1);
    }
    assert_eq!((iss.running(), iss.status().totals.succeeded), (0, 600));
}

#[test]
fn they_run_on_the_futures_executor() {
    let iss = instance(Config::fixed(1));
    std::thread::scope(|scope| {
        for number in 0..8 {
            let work = use_both(iss.clone(), number);
            scope.spawn(move || assert_eq!(futures_executor::block_on(work), 2 * number + 1));
        }
    });
}

#[test]
fn a_request_wakes_its_latest_waker_and_gives_its_outcome_once() {
    let iss = instance(Config::fixed(1));
    iss.pause();
    let mut request = iss.submit(|| 9).unwrap();
    assert_eq!(poll(&mut request), Poll::Pending);
    iss.resume();
    assert_eq!(futures_executor::block_on(&mut request), Ok(9));
    assert_eq!(request.wait(), Err(JobError::Taken));
}
