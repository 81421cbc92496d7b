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
    /// Job 1 ends only once job 2 has been looked at.
    ends_late: AtomicBool,
    /// Log chunks of this size or more are refused, unless it is 0.
    too_large: AtomicUsize,
}

#[derive(Debug)]
struct Flaky(Store, Arc<Faults>);

impl Channel for Flaky {
    fn exchange(&self, exchange: &Exchange) -> Result<Reply, Error> {
        let limit = self.1.too_large.load(SeqCst);
        if limit > 0 && exchange.logs.iter().any(|chunk| chunk.bytes.len() >= limit) {
            return Err(Error::unavailable("full"));
        }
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
        let jobs = self.0.channel().jobs(from, limit)?;
        if from == 2 && self.1.ends_late.swap(false, SeqCst) {
            self.0.cancel(1)?;
        }
        Ok(jobs)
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

#[test]
fn a_result_gets_past_a_refused_log_and_the_loss_is_stated() {
    let notice = "log truncated: the store refused the rest";
    for (limit, log, error) in
        [(100, format!("\n[iss: {notice}]\n"), None), (1, String::new(), Some(notice))]
    {
        let (store, _folder) = sqlite();
        let (queue, faults) = flaky(&store);
        faults.too_large.store(limit, SeqCst);
        let id = queue.submit(&()).unwrap();
        let worker = queue.worker(&slots(1)).start(|(), attempt| {
            attempt.log([0; 100]);
            Ok(())
        });
        let job = store.wait_timeout(id, PATIENCE).unwrap().unwrap();
        assert_eq!((job.state, job.error.as_deref()), (JobState::Succeeded, error));
        assert_eq!(store.log(id, 1).unwrap(), log.as_bytes());
        assert!(worker.unwrap().shutdown(PATIENCE));
    }
}

#[test]
fn waiting_for_several_jobs_looks_at_the_later_ones_meanwhile() {
    let (store, _folder) = sqlite();
    let ids = store.queue("q").unwrap().job().submit_all(&[(), ()]).unwrap();
    store.cancel(2).unwrap();
    let faults = Arc::new(Faults { ends_late: true.into(), ..Faults::default() });
    let jobs = Store::with_channel(Flaky(store, faults)).wait_all(&ids).unwrap();
    let ends: Vec<_> = jobs.iter().map(|job| (job.id, job.state)).collect();
    assert_eq!(ends, [(1, JobState::Cancelled), (2, JobState::Cancelled)]);
}
