//! Workers whose store fails, on a back end plugged in from outside.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use crossbeam_channel::unbounded;
use iss_jobs::channel::{Channel, Exchange, Lease, Reply, Submission};
use iss_jobs::{Backlog, Error, Job, JobId, JobState, Queue, Store};

use crate::support::{PATIENCE, eventually, slots, sqlite};

#[derive(Debug, Default)]
struct Faults {
    down: AtomicBool,
    /// Exchanges take effect, but their answers never arrive.
    deaf: AtomicBool,
    failed_reports: AtomicUsize,
}

#[derive(Debug)]
struct Flaky(Store, Arc<Faults>);

impl Channel for Flaky {
    fn exchange(&self, exchange: &Exchange) -> Result<Reply, Error> {
        if !self.1.down.load(SeqCst) {
            let deaf = self.1.deaf.load(SeqCst);
            let reply = self.0.channel().exchange(exchange);
            if !deaf {
                return reply;
            }
        }
        self.1.failed_reports.fetch_add(exchange.reports.len(), SeqCst);
        Err(Error::unavailable("unplugged"))
    }
    fn submit(&self, jobs: Submission) -> Result<Vec<JobId>, Error> {
        self.0.channel().submit(jobs)
    }
    fn cancel(&self, id: JobId) -> Result<Option<JobState>, Error> {
        self.0.channel().cancel(id)
    }
    fn retry(&self, id: JobId) -> Result<Option<JobState>, Error> {
        self.0.channel().retry(id)
    }
    fn jobs(&self, from: JobId, limit: usize) -> Result<Vec<Job>, Error> {
        self.0.channel().jobs(from, limit)
    }
    fn position(&self, id: JobId) -> Result<Option<usize>, Error> {
        self.0.channel().position(id)
    }
    fn backlog(&self, queue: &str) -> Result<Backlog, Error> {
        self.0.channel().backlog(queue)
    }
    fn log(&self, attempt: Lease, offset: usize) -> Result<Vec<u8>, Error> {
        self.0.channel().log(attempt, offset)
    }
}

fn flaky(store: &Store) -> (Queue<()>, Arc<Faults>) {
    let faults = Arc::<Faults>::default();
    (Store::with_channel(Flaky(store.clone(), faults.clone())).queue("q").unwrap(), faults)
}

#[test]
fn a_result_and_its_log_wait_out_an_outage_and_are_kept_once() {
    let switches: [fn(&Faults) -> &AtomicBool; 2] = [|faults| &faults.down, |faults| &faults.deaf];
    for switch in switches {
        let (store, _folder) = sqlite();
        let (queue, faults) = flaky(&store);
        let (id, in_handler) = (queue.submit(&()).unwrap(), faults.clone());
        let worker = queue.worker(&slots(1)).start(move |(), attempt| {
            switch(&in_handler).store(true, SeqCst);
            attempt.log("once");
            Ok(())
        });
        let worker = worker.unwrap();
        eventually(|| faults.failed_reports.load(SeqCst) >= 2);
        worker.drain();
        assert!(!worker.wait_timeout(Duration::ZERO));

        switch(&faults).store(false, SeqCst);
        assert!(worker.shutdown(PATIENCE));
        assert_eq!(
            store.job(id).map(|job| (job.state, job.attempts)).unwrap(),
            (JobState::Succeeded, 1)
        );
        assert_eq!(store.log(id, 1).unwrap(), b"once");
    }
}

#[test]
fn a_handler_is_told_to_stop_when_its_lease_cannot_be_renewed() {
    let (store, _folder) = sqlite();
    let (queue, faults) = flaky(&store);
    let id = queue.job().backoff(Duration::ZERO).submit(&()).unwrap();
    let (stopped, was_stopped) = unbounded();
    let cut_off =
        queue.worker(&slots(1)).lease(Duration::from_millis(100)).start(move |(), attempt| {
            faults.down.store(true, SeqCst);
            eventually(|| attempt.stop_requested());
            Ok(stopped.send(())?)
        });
    was_stopped.recv_timeout(PATIENCE).unwrap();

    let healthy = store.queue("q").unwrap().worker(&slots(1)).start(|(), _| Ok(())).unwrap();
    let job = store.wait(id).unwrap();
    assert_eq!((job.state, job.attempts), (JobState::Succeeded, 2));
    assert!(healthy.shutdown(PATIENCE));
    assert!(!cut_off.unwrap().shutdown(Duration::ZERO));
}
