use std::time::Duration;

use iss_jobs::JobState::*;
use iss_jobs::channel::{Ending, Exchange, LogChunk, Report, Submission, Upkeep};
use iss_jobs::{Error, MAX_PAYLOAD};

use super::{Driver, HOUR, QUEUE, exchange, job, on_each_back_end, report};
use crate::support::eventually;

on_each_back_end!(
    jobs_are_taken_in_order_from_their_own_queue,
    a_result_and_the_next_job_share_an_exchange,
    a_delay_holds_a_job_back,
    a_failing_job_is_retried_to_its_limit_and_keeps_its_error,
    a_retry_waits_for_its_backoff,
    a_waiting_job_is_cancelled_at_once_and_can_be_retried,
    logs_come_back_byte_for_byte_and_once,
    pruning_removes_only_old_ended_jobs_and_frees_no_id,
    a_payload_may_fill_the_limit_but_not_pass_it,
    threads_never_share_an_id_or_a_job,
    an_unknown_job_is_named,
);

fn jobs_are_taken_in_order_from_their_own_queue(store: &Driver) {
    let other = store.submit(Submission { queue: "other".into(), ..job() });
    let payloads: Vec<Vec<u8>> = (0..=255).map(|byte| vec![byte, 0]).collect();
    let ids = store.0.channel().submit(Submission { payloads: payloads.clone(), ..job() }).unwrap();
    assert_eq!(ids, (2..258).collect::<Vec<_>>());
    assert_eq!(store.0.jobs().map(|job| job.unwrap().id).collect::<Vec<_>>()[1..], ids);

    let first = store.send(Exchange { take: 6, ..exchange() });
    assert_eq!(
        [ids[0], ids[6], ids[255]].map(|id| store.0.position(id).unwrap()),
        [None, Some(0), Some(249)]
    );
    let backlog = store.0.channel().backlog(QUEUE).unwrap();
    assert_eq!((backlog.queued, backlog.running, backlog.mean_execution_time), (250, 6, None));
    let rest = store.send(Exchange { take: 250, ..exchange() });
    assert_eq!((first.queued, rest.queued), (250, 0));
    let taken = first.taken.into_iter().chain(rest.taken).map(|(lease, json)| (lease.job, json));
    assert_eq!(taken.unzip(), (ids, payloads));
    assert_eq!(store.state(other), (Queued, 0));
}

fn a_result_and_the_next_job_share_an_exchange(store: &Driver) {
    let (first, second) = (store.submit(job()), store.submit(job()));
    let done =
        Report { exit_code: Some(0), ..report(store.take(HOUR).unwrap(), Ending::Succeeded) };
    let reply = store.send(Exchange { reports: vec![done], take: 5, ..exchange() });
    assert_eq!(reply.taken.len(), 1);
    assert_eq!([store.state(first), store.state(second)], [(Succeeded, 1), (Running, 1)]);

    let job = store.0.job(first).unwrap();
    assert_eq!((job.queue.as_str(), job.exit_code, job.error), (QUEUE, Some(0), None));
    let took = job.ended_at.unwrap().duration_since(job.started_at.unwrap()).unwrap();
    assert_eq!(store.0.channel().backlog(QUEUE).unwrap().mean_execution_time, Some(took));
}

fn a_delay_holds_a_job_back(store: &Driver) {
    let never = store.submit(Submission { delay: Duration::MAX, ..job() });
    let soon = store.submit(Submission { delay: Duration::from_millis(20), ..job() });
    eventually(|| store.state(soon) == (Queued, 0));
    assert_eq!(store.take(Duration::MAX).unwrap().job, soon);
    assert_eq!(store.take(HOUR), None);
    assert_eq!([store.state(never), store.state(soon)], [(Scheduled, 0), (Running, 1)]);
    assert_eq!(store.0.channel().backlog(QUEUE).unwrap().scheduled, 1);
}

fn a_failing_job_is_retried_to_its_limit_and_keeps_its_error(store: &Driver) {
    let id = store.submit(Submission { retries: 2, ..job() });
    for attempts in [3, 6] {
        while let Some(lease) = store.take(HOUR) {
            let error = Some(format!("try {}", lease.attempt));
            let failed = Report { lease, ending: Ending::Failed, exit_code: Some(7), error };
            store.send(Exchange { reports: vec![failed], ..exchange() });
        }
        let job = store.0.job(id).unwrap();
        assert_eq!((job.state, job.attempts, job.exit_code), (Failed, attempts, Some(7)));
        assert_eq!(job.error, Some(format!("try {attempts}")));
        store.0.retry(id).unwrap();
    }
    store.end(store.take(HOUR).unwrap(), Ending::FailedForGood);
    assert_eq!(store.state(id), (Failed, 7));
    assert_eq!(store.0.job(id).unwrap().exit_code, None);
}

fn a_retry_waits_for_its_backoff(store: &Driver) {
    for ending in [Ending::Failed, Ending::Interrupted] {
        let id = store.submit(Submission { retries: 1, backoff: HOUR, ..job() });
        store.end(store.take(HOUR).unwrap(), ending);
        assert_eq!((store.take(HOUR), store.state(id)), (None, (Scheduled, 1)));
    }
}

fn a_waiting_job_is_cancelled_at_once_and_can_be_retried(store: &Driver) {
    for delay in [Duration::ZERO, HOUR] {
        let id = store.submit(Submission { delay, ..job() });
        assert!(matches!(store.0.retry(id), Err(Error::NotRetryable(..))));
        store.0.cancel(id).unwrap();
        assert_eq!((store.take(HOUR), store.state(id)), (None, (Cancelled, 0)));

        store.0.retry(id).unwrap();
        store.end(store.take(HOUR).unwrap(), Ending::Succeeded);
        assert!(matches!(store.0.cancel(id), Err(Error::NotCancellable(_, Succeeded))));
        assert!(matches!(store.0.retry(id), Err(Error::NotRetryable(_, Succeeded))));
        assert_eq!(store.state(id), (Succeeded, 1));
    }
}

fn logs_come_back_byte_for_byte_and_once(store: &Driver) {
    let id = store.submit(job());
    let lease = store.take(HOUR).unwrap();
    let chunk = |offset, bytes: &[u8]| LogChunk { lease, offset, bytes: bytes.into() };
    store.send(Exchange { logs: vec![chunk(0, b"a\0")], ..exchange() });
    store.send(Exchange { logs: vec![chunk(0, b"a\0"), chunk(2, b"\xff\r")], ..exchange() });
    store.end(lease, Ending::PutBack);
    store.send(Exchange { logs: vec![chunk(4, b"late")], ..exchange() });
    for offset in 0..=5 {
        let expected = b"a\0\xff\r".get(offset..).unwrap_or_default();
        assert_eq!(store.0.channel().log(lease, offset).unwrap(), expected);
    }
    assert_eq!(store.0.log(id, 2).unwrap(), b"");
}

fn pruning_removes_only_old_ended_jobs_and_frees_no_id(store: &Driver) {
    let prune = |retention| {
        store.send(Exchange { upkeep: Some(Upkeep { held: vec![], retention }), ..exchange() });
        store.0.jobs().map(|job| job.unwrap().id).collect::<Vec<_>>()
    };
    let [running, succeeded, failed, queued, cancelled] = [(); 5].map(|()| store.submit(job()));
    store.take(HOUR);
    let lease = store.take(HOUR).unwrap();
    let logs = vec![LogChunk { lease, offset: 0, bytes: b"log".as_slice().into() }];
    store.send(Exchange { logs, reports: vec![report(lease, Ending::Succeeded)], ..exchange() });
    store.end(store.take(HOUR).unwrap(), Ending::Failed);
    store.0.cancel(cancelled).unwrap();

    assert_eq!(prune(HOUR), [running, succeeded, failed, queued, cancelled]);
    assert_eq!(store.0.log(succeeded, 1).unwrap(), b"log");
    assert_eq!(prune(Duration::ZERO), [running, queued]);
    assert_eq!(store.0.log(succeeded, 1).unwrap(), b"");
    assert_eq!(store.submit(job()), cancelled + 1);
}

fn a_payload_may_fill_the_limit_but_not_pass_it(store: &Driver) {
    let queue = store.0.queue(QUEUE).unwrap();
    let (fits, over) = ("x".repeat(MAX_PAYLOAD - 2), "x".repeat(MAX_PAYLOAD - 1));
    assert!(matches!(queue.job().submit_all([&fits, &over]), Err(Error::PayloadTooLarge)));
    assert!(queue.backlog().unwrap().is_empty());
    queue.submit(&fits).unwrap();
    assert_eq!(store.send(Exchange { take: 1, ..exchange() }).taken[0].1.len(), MAX_PAYLOAD);
}

fn threads_never_share_an_id_or_a_job(store: &Driver) {
    let (mut submitted, mut taken): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
        let turn = |_| (store.submit(job()), store.take(HOUR).unwrap().job);
        let threads = [(); 8].map(|()| scope.spawn(move || (0..25).map(turn).collect::<Vec<_>>()));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).unzip()
    });
    submitted.sort();
    taken.sort();
    assert_eq!(submitted, (1..=200).collect::<Vec<_>>());
    assert_eq!(taken, submitted);
}

fn an_unknown_job_is_named(store: &Driver) {
    store.submit(job());
    for id in [0, 2, u64::MAX] {
        for result in [store.0.wait(id).map(drop), store.0.cancel(id), store.0.retry(id)] {
            assert_eq!(result.unwrap_err().to_string(), format!("there is no job {id}"));
        }
    }
}
