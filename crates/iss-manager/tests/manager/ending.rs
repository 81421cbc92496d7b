//! Shutting a manager down, and dropping it.

use std::thread;
use std::time::Duration;

use iss_manager::{Config, JobError, Manager, ManagerError, Refusal, ShutdownReport};

use crate::support::{PATIENCE, stick};

#[test]
fn the_report_sums_every_instance() {
    let manager = Manager::new();
    let instances = ["a", "b"].map(|name| manager.get_with(name, Config::fixed(1)).unwrap());
    let _stuck = instances.each_ref().map(stick);
    let waiting = instances.each_ref().map(|iss| iss.submit(|| ()).unwrap());
    let group = manager.group("g").unwrap();

    assert_eq!(manager.shutdown(Duration::ZERO), ShutdownReport { cancelled: 2, still_running: 2 });
    assert_eq!(waiting.map(|request| request.wait()), [const { Err(JobError::Cancelled) }; 2]);
    assert_eq!(manager.shutdown(Duration::ZERO).cancelled, 0);
    assert_eq!(manager.get("a").unwrap().call(|| ()), Err(Refusal::ShutDown));
    assert_eq!(group.spawn(|| ()).unwrap_err().reason(), Refusal::ShutDown);
    assert!(matches!(manager.get("new"), Err(ManagerError::ShutDown)));
}

#[test]
fn one_stuck_instance_does_not_keep_another_from_closing_and_draining() {
    let manager = Manager::new();
    let stuck = stick(&manager.get("a").unwrap());
    let paused = manager.get("b").unwrap();
    paused.pause();
    let waiting = paused.submit(|| 7).unwrap();
    let shutdown = thread::spawn(move || manager.shutdown(Duration::MAX));

    assert_eq!(waiting.wait_timeout(PATIENCE).unwrap(), Ok(7));
    assert_eq!(paused.call(|| ()), Err(Refusal::ShutDown));
    drop(stuck);
    assert_eq!(shutdown.join().unwrap(), ShutdownReport::default());
}

#[test]
fn a_group_behind_a_stuck_one_is_closed_and_still_runs_its_timed_job() {
    let manager = Manager::new();
    let (release, released) = std::sync::mpsc::channel::<()>();
    manager.group("a").unwrap().spawn(move || released.iter().for_each(drop)).unwrap();
    let group = manager.group("b").unwrap();
    let timed = group.submit_after(Duration::from_millis(50), || 7).unwrap();
    let events = group.events(1);
    let shutdown = thread::spawn(move || manager.shutdown(Duration::MAX));

    assert!(matches!(events.recv_timeout(PATIENCE), Ok(iss_manager::Event::ShutDown)));
    assert_eq!(group.spawn(|| ()).unwrap_err().reason(), Refusal::ShutDown);
    assert_eq!(timed.wait_timeout(PATIENCE).unwrap(), Ok(7));
    drop(release);
    assert_eq!(shutdown.join().unwrap(), ShutdownReport::default());
}

#[test]
fn a_job_can_shut_its_own_manager_down() {
    let manager = Manager::new();
    let request =
        manager.get("a").unwrap().submit(move || manager.shutdown(Duration::MAX)).unwrap();
    assert_eq!(request.wait_timeout(PATIENCE).unwrap().unwrap().cancelled, 0);
}

#[test]
fn dropping_the_manager_lets_accepted_work_drain() {
    let manager = Manager::new();
    manager.get("a").unwrap().pause();
    let request = manager.get("a").unwrap().submit(|| 7).unwrap();
    drop(manager);
    assert_eq!(request.wait_timeout(PATIENCE).unwrap(), Ok(7));
}
