//! One instance to a name.

use std::sync::Barrier;
use std::thread;

use iss_manager::{Config, Manager, ManagerError};

use crate::support::{File, Log, assert_says};

#[test]
fn each_name_has_its_own_slots_and_threads() {
    let manager = Manager::new();
    let permit = manager.get_with("one", Config::fixed(1)).unwrap().try_acquire().unwrap();
    assert!(manager.get("one").unwrap().try_acquire().is_none());
    let job = || thread::current().name().unwrap().to_owned();
    assert!(
        manager.get("other").unwrap().submit(job).unwrap().wait().unwrap().starts_with("other")
    );
    drop(permit);
}

#[test]
fn a_name_that_the_file_lacks_gets_the_defaults_with_a_warning() {
    let log = Log::start();
    let manager = File::toml("[defaults]\nmaximum_threshold = 9\n[instance.listed]").load();
    assert_eq!(manager.get("absent").unwrap().threshold(), 9);
    manager.get("listed").unwrap();
    assert_says(&log.about("absent"), &["WARN", "iss.toml has no such instance"]);
    assert_eq!(log.about("listed:"), "");
}

#[test]
fn get_with_fails_only_if_it_would_change_the_instance() {
    let manager = File::toml("[instance.a]\nqueue_capacity = 5").load();
    manager.get_with("a", Config::fixed(8)).unwrap();
    for same in [Config::fixed(8), Config::default(), Config::default().maximum_threshold(50)] {
        manager.get_with("a", same).unwrap();
    }
    manager.get_with("a", Config::default().queue_capacity(7)).expect("the file overrides it");
    let refusal = |config| manager.get_with("a", config).unwrap_err().to_string();
    assert_says(&refusal(Config::fixed(9)), &["`a`", "`asynchronicity_threshold` = 8, not 9"]);
    assert_says(&refusal(Config::auto()), &["`policy` = fixed, not auto"]);
    assert_says(&refusal(Config::default().maximum_threshold(4)), &["`maximum_threshold`"]);
    assert_eq!(manager.get("a").unwrap().threshold(), 8);
}

#[test]
fn of_two_contradicting_calls_at_once_exactly_one_wins() {
    for _ in 0..200 {
        let (manager, barrier) = (Manager::new(), Barrier::new(2));
        let ask = |threshold| {
            barrier.wait();
            manager.get_with("a", Config::fixed(threshold))
        };
        let results = thread::scope(|scope| {
            let other = scope.spawn(|| ask(2));
            (ask(1), other.join().unwrap())
        });
        let ((Ok(iss), Err(error)) | (Err(error), Ok(iss))) = results else {
            panic!("{results:?}")
        };
        assert_says(&error.to_string(), &["asynchronicity_threshold"]);
        let _permit = iss.try_acquire().unwrap();
        assert_eq!(manager.get("a").unwrap().running(), 1);
    }
}

#[test]
fn a_bad_config_is_refused_even_where_the_file_overrides_it() {
    let manager = File::toml("[instance.a]\nnumber_of_groups = 5").load();
    let error = manager.get_with("a", Config::default().number_of_groups(0)).unwrap_err();
    assert_says(&error.to_string(), &["`a`", "number_of_groups"]);
    assert!(manager.instances().is_empty());
}

#[test]
fn a_name_is_one_short_visible_line() {
    for name in ["", " ", "a\nb", "a\0", &"a".repeat(257)] {
        assert!(matches!(Manager::new().get(name), Err(ManagerError::BadName { .. })), "{name:?}");
    }
}

#[test]
fn a_thousand_instances_load_each_with_its_own_settings() {
    let text: String =
        (1..=1000).map(|n| format!("[instance.i{n}]\nmaximum_threshold = {n}\n")).collect();
    let manager = File::toml(&text).load();
    for n in 1..=1000 {
        assert_eq!(manager.get(&format!("i{n}")).unwrap().settings().maximum_threshold(), n);
    }
}
