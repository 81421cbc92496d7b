//! Working groups from the file.

use std::sync::mpsc;
use std::time::Duration;

use iss_manager::{Event, Manager, Monitor, Refusal};

use crate::support::{File, PATIENCE, assert_says};

#[test]
fn a_group_has_the_files_settings_and_one_name() {
    let manager = File::toml("[group.mail]\nmax_threads = 1\nqueue_capacity = 0").load();
    assert_eq!(manager.defined_groups(), ["mail"]);
    let (_release, released) = mpsc::channel::<()>();
    manager.group("mail").unwrap().spawn(move || released.iter().for_each(drop)).unwrap();
    assert_eq!(
        manager.group("mail").unwrap().spawn(|| ()).unwrap_err().reason(),
        Refusal::QueueFull
    );
    assert_eq!(manager.status().groups[0].threads, 1);
}

#[test]
fn a_group_starts_with_the_minimum_that_is_explained() {
    let manager = (Manager::builder().shipped_toml("[group.lowered]\nmin_threads = 8"))
        .environment([("ISS_GROUP_LOWERED_MAX_THREADS", "2")])
        .build()
        .unwrap();
    for (name, minimum) in [("lowered", 2), ("plain", 4)] {
        assert_eq!(manager.group(name).unwrap().threads(), minimum);
        assert_eq!(manager.explain_group(name).unwrap()[0].value, minimum.to_string());
    }
}

#[test]
fn a_bad_group_is_refused_when_the_file_is_loaded() {
    let refusal = |keys: &str| File::toml(&format!("[group.mail]\n{keys}")).refusal();
    assert_says(&refusal("max_threads = 0"), &["[group.mail]", "max_threads", "at least 1"]);
    assert_says(&refusal("min_threads = 9\nmax_threads = 4"), &["min_threads", "max_threads"]);
    assert_says(&refusal("min_threads = 100000000"), &["min_threads", "at most 10000"]);
    assert_says(&refusal("priority = 'top'"), &["priority", "top", "low, normal or high"]);
    assert_says(&refusal("keepalive = 5"), &["did you mean `keep_alive`"]);
}

#[test]
fn a_reload_that_raises_the_maximum_starts_the_waiting_job() {
    let file = File::toml("[group.mail]\nmax_threads = 1");
    let manager = file.load();
    let group = manager.group("mail").unwrap();
    let (_release, released) = mpsc::channel::<()>();
    group.spawn(move || released.iter().for_each(drop)).unwrap();
    let waiting = group.submit(|| 7).unwrap();

    file.write("[group.mail]\nmin_threads = 1\nmax_threads = 2");
    assert_eq!(
        manager.reload().unwrap()[0].to_string(),
        "group mail: max_threads changed from 1 to 2"
    );
    assert_eq!(waiting.wait_timeout(PATIENCE).unwrap(), Ok(7));
}

#[test]
fn a_reload_that_a_group_cannot_take_changes_no_instance_either() {
    let file = File::toml("[instance.a]\nmaximum_threshold = 7\n[group.mail]\npriority = 'low'");
    let manager = file.load();
    let (iss, _group) = (manager.get("a").unwrap(), manager.group("mail").unwrap());
    file.write("[instance.a]\nmaximum_threshold = 5\n[group.mail]");
    assert_says(&manager.reload().unwrap_err().to_string(), &["mail", "priority cannot change"]);
    assert_eq!(iss.threshold(), 7);
    assert_eq!(manager.explain_group("mail").unwrap()[3].value, "low");
}

#[test]
fn the_monitor_watches_instances_and_groups() {
    let tick = Duration::from_millis(5);
    let manager = Manager::builder().monitor(Monitor::new().interval(tick).slow_job_after(tick));
    let manager = manager.build().unwrap();
    let (iss, group) = (manager.get("a").unwrap(), manager.group("g").unwrap());
    let listeners = [iss.events(8), group.events(8)];
    let _permit = iss.try_acquire().unwrap();
    let (_release, released) = mpsc::channel::<()>();
    group.spawn(move || released.iter().for_each(drop)).unwrap();
    for events in listeners {
        assert!(matches!(events.recv_timeout(PATIENCE), Ok(Event::SlowJob(_))));
    }
}
