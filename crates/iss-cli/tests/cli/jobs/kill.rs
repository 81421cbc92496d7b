//! Three workers are killed at random, and Redis restarted once, while they work through a queue.
//!
//! `ISS_KILL_TEST_JOBS=10000 cargo test -p iss-cli kill:: -- --include-ignored --nocapture` runs it
//! at full size.

use std::collections::HashMap;
use std::process::Stdio;

use iss_jobs::{Command, JobState, Store};

use super::redis_server::{DURABLE, RedisServer};
use super::{Process, Site, eventually};

const WORKERS: usize = 3;
const SLOTS: usize = 2;

#[test]
fn no_job_is_lost_from_a_file() {
    kill_workers_at_random(&Site::new(), None);
}

#[test]
#[ignore = "needs redis-server"]
fn no_job_is_lost_from_a_server() {
    let mut server = RedisServer::start(DURABLE);
    kill_workers_at_random(&Site::on(&server), Some(&mut server));
}

fn kill_workers_at_random(site: &Site, mut server: Option<&mut RedisServer>) {
    let jobs = std::env::var("ISS_KILL_TEST_JOBS").map_or(300, |jobs| jobs.parse().unwrap());
    let (kills, restarts) = ((jobs / 100usize).max(6), usize::from(server.is_some()));
    let store = Store::open(&site.store).unwrap();
    let script = "echo $ISS_JOB_ID $ISS_ATTEMPT $WORKER >> runs; sleep 0.01";
    let command = Command::new("sh").unwrap().args(["-c", script]).current_dir(&site.folder);
    let queue = store.queue("default").unwrap();
    queue.job().submit_all(vec![&command; jobs]).unwrap();

    let start = |name: usize| {
        let mut work = site.iss(&["work", "--workers", &SLOTS.to_string(), "--lease", "6s"]);
        (name, Process::start(work.env("WORKER", name.to_string()).stderr(Stdio::null())))
    };
    let mut workers: Vec<_> = (0..WORKERS).map(start).collect();
    let mut random = fastrand::Rng::with_seed(8);
    let mut moments: Vec<_> = (0..kills).map(|_| random.usize(1..jobs * 9 / 10)).collect();
    moments.sort();
    for (nth, runs_so_far) in moments.into_iter().enumerate() {
        eventually(|| site.read("runs").lines().count() >= runs_so_far);
        if let Some(server) = server.take_if(|_| nth == kills / 2) {
            server.restart(DURABLE);
        }
        drop(workers.swap_remove(random.usize(..WORKERS)));
        workers.push(start(WORKERS + nth));
    }
    eventually(|| site.read("runs").lines().count() >= jobs);
    eventually(|| queue.backlog().is_ok_and(|backlog| backlog.is_empty()));

    let ended: Vec<_> = store.jobs().map(Result::unwrap).collect();
    assert_eq!(ended.iter().filter(|job| job.state == JobState::Succeeded).count(), jobs);
    let (mut runs, mut repeated_by_worker) = (HashMap::new(), HashMap::<_, usize>::new());
    for line in site.read("runs").lines() {
        let numbers: Vec<usize> = line.split(' ').map(|number| number.parse().unwrap()).collect();
        let [job, attempt, worker] = numbers[..] else { panic!("{line}") };
        assert_eq!(runs.insert((job, attempt), worker), None, "an attempt ran twice: {line}");
        if attempt < ended[job - 1].attempts as usize {
            *repeated_by_worker.entry(worker).or_default() += 1;
        }
    }
    assert!(ended.iter().all(|job| runs.contains_key(&(job.id as usize, job.attempts as usize))));
    // A run is repeated only if its worker was killed, and then only what was in its slots.
    for (name, repeated) in repeated_by_worker {
        assert!(workers.iter().all(|(alive, _)| *alive != name), "worker {name} was never killed");
        assert!(repeated <= SLOTS, "worker {name} left {repeated} jobs");
    }
    // Jobs leased in an answer that the restart swallowed cost an attempt without running.
    let interrupted = ended.iter().map(|job| job.attempts as usize - 1).sum::<usize>();
    assert!((1..=(kills + restarts * WORKERS) * SLOTS).contains(&interrupted), "{interrupted}");
    println!(
        "{jobs} jobs succeeded through {kills} kills and {restarts} restarts of the broker: \
         {interrupted} attempts were interrupted, {} of them after their command had begun",
        runs.len() - jobs
    );
}
