//! Extreme durations, and pausing.

use std::sync::mpsc;
use std::time::Duration;

use iss_manager::{Config, JobError, Manager, Refusal, ShutdownReport};

use crate::support::{File, PATIENCE, stick};

#[test]
fn the_longest_duration_means_never_and_zero_means_at_once() {
    let manager = Manager::new();
    let iss = manager.get_with("a", Config::fixed(1)).unwrap();
    let stuck = stick(&iss);
    assert_eq!(iss.job().deadline(Duration::ZERO).call(|| ()), Err(Refusal::Expired));
    match iss.job().deadline(Duration::ZERO).submit(|| ()) {
        Ok(request) => assert_eq!(request.wait(), Err(JobError::Expired)),
        Err(rejected) => assert_eq!(rejected.reason(), Refusal::Expired),
    }
    let patient = iss.job().deadline(Duration::MAX).submit(|| 7).unwrap();
    let patient = patient.wait_timeout(Duration::ZERO).unwrap_err();
    drop(stuck);
    assert_eq!(patient.wait_timeout(Duration::MAX).unwrap(), Ok(7));
    assert_eq!(manager.shutdown(Duration::MAX), ShutdownReport::default());
}

#[test]
fn extreme_durations_in_a_file_are_harmless() {
    for time in ["0", "'never'", "9223372036854775807"] {
        let manager = File::toml(&format!(
            "[group.g]\nmin_threads = 0\nkeep_alive = {time}\n\
             [instance.a]\nelements_per_group = 1\nmaximum_execution_time = {time}"
        ))
        .load();
        for job in 0..10 {
            let in_group = manager.group("g").unwrap().submit(move || job).unwrap();
            assert_eq!(in_group.wait_timeout(PATIENCE).unwrap(), Ok(job));
            assert_eq!(manager.get("a").unwrap().call(|| job), Ok(job));
        }
        assert_eq!(manager.shutdown(PATIENCE), ShutdownReport::default());
    }
}

#[test]
fn resuming_starts_the_queued_jobs_in_order_unprompted() {
    let iss = Manager::new().get_with("a", Config::fixed(1)).unwrap();
    iss.pause();
    let (sender, started) = mpsc::channel();
    for job in 0..50 {
        let sender = sender.clone();
        drop(iss.submit(move || sender.send(job)).unwrap());
    }
    assert_eq!((iss.running(), iss.queued()), (0, 50));
    iss.resume();
    (0..50).for_each(|job| assert_eq!(started.recv_timeout(PATIENCE), Ok(job)));
}

/// A thread that spins or polls gains time on a CPU in every interval.
#[cfg(target_os = "linux")]
#[test]
fn a_paused_instance_uses_no_cpu() {
    let iss = Manager::new().get("paused-cpu").unwrap();
    let own_task = || std::fs::canonicalize("/proc/thread-self").unwrap();
    let worker = iss.submit(own_task).unwrap().wait().unwrap();
    iss.pause();
    let _waiting: Vec<_> = (0..10).map(|_| iss.submit(|| ()).unwrap()).collect();

    let activity = || {
        let status = std::fs::read_to_string(worker.join("status")).unwrap();
        let switches =
            status.lines().filter(|line| line.contains("ctxt_switches")).collect::<String>();
        (status.contains("(sleeping)"), switches)
    };
    let is_quiet = || {
        let before = activity();
        std::thread::sleep(Duration::from_millis(200));
        before.0 && activity() == before
    };
    assert!((0..100).any(|_| is_quiet()));
    assert_eq!(iss.queued(), 10);
}
