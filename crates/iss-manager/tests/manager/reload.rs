//! Reading the file again.

use std::thread;

use iss_manager::{Config, Manager, ManagerError};

use crate::support::{File, Log, PATIENCE, assert_says, stick};

fn fixed(threshold: usize) -> String {
    format!("[instance.a]\npolicy = 'fixed'\nasynchronicity_threshold = {threshold}\n")
}

#[test]
fn a_raised_threshold_starts_the_waiting_jobs() {
    let file = File::toml(&fixed(1));
    let manager = file.load();
    let iss = manager.get("a").unwrap();
    let _stuck = stick(&iss);
    let waiting = iss.submit(|| 7).unwrap();
    assert_eq!(waiting.position(), Some(0));

    file.write(fixed(2));
    let changes: Vec<_> = manager.reload().unwrap().iter().map(ToString::to_string).collect();
    assert_eq!(changes[0], "instance a: asynchronicity_threshold changed from 1 to 2");
    assert_eq!(waiting.wait_timeout(PATIENCE).unwrap(), Ok(7));
    assert_eq!(manager.reload().unwrap(), []);
}

#[test]
fn workers_follow_a_maximum_raised_past_a_groups_default() {
    let file = File::toml(&fixed(1));
    let manager = file.load();
    let iss = manager.get("a").unwrap();
    file.write(fixed(70));
    manager.reload().unwrap();
    let _stuck: Vec<_> = (0..70).map(|_| stick(&iss)).collect();
    assert_eq!(iss.status().workers, 70);
}

#[test]
fn what_the_policy_learnt_and_what_the_program_asked_are_kept() {
    let file = File::toml("[instance.a]\nelements_per_group = 1\nminimum_execution_time = '1h'");
    let manager = file.load();
    let iss = manager.get_with("a", Config::default().queue_capacity(9)).unwrap();
    (0..5).for_each(|_| iss.call(|| ()).unwrap());
    assert_eq!(iss.threshold(), 25);

    file.write("[instance.a]\nelements_per_group = 1\nmaximum_threshold = 40");
    manager.reload().unwrap();
    assert_eq!((iss.threshold(), iss.settings().maximum_threshold()), (25, 40));
    assert_eq!(iss.settings().queue_capacity(), 9);
    assert!(iss.estimated_execution_time().is_some());
}

#[test]
fn a_missing_empty_or_malformed_file_changes_nothing() {
    let file = File::toml(&(fixed(7) + "[instance.later]\nmaximum_threshold = 6"));
    let manager = file.load();
    let before = manager.get("a").unwrap().settings();
    let half_good = fixed(9) + "[instance.z]\nmaximum_threshold = 'many'";
    let cases = [
        ("", "empty"),
        ("# soon\n[host]", "empty"),
        ("[instance.a", "bad TOML"),
        (&half_good, "many"),
    ];
    for (contents, cause) in cases {
        file.write(contents);
        assert_says(&manager.reload().unwrap_err().to_string(), &["iss.toml", cause]);
    }
    std::fs::remove_file(&file.path).unwrap();
    assert_says(&manager.reload().unwrap_err().to_string(), &["iss.toml", "cannot be read"]);
    assert_eq!(manager.get("a").unwrap().settings(), before);
    assert_eq!(manager.get("later").unwrap().threshold(), 6);
}

#[test]
fn an_instance_made_during_a_reload_gets_the_new_settings() {
    let file = File::toml(&fixed(1));
    for _ in 0..100 {
        file.write(fixed(1));
        let manager = file.load();
        file.write(fixed(2));
        let iss = thread::scope(|scope| {
            scope.spawn(|| manager.reload().unwrap());
            scope.spawn(|| manager.get("a").unwrap()).join().unwrap()
        });
        assert_eq!(iss.threshold(), 2);
    }
}

#[test]
fn an_edit_that_will_not_do_what_it_seems_to_gets_a_warning() {
    let log = Log::start();
    let file = File::toml("[instance.renamed]\n[instance.begun]\n[instance.idle]\npolicy = 'auto'");
    let manager = file.load();
    let _in_use = ["renamed", "begun", "idle"].map(|name| manager.get(name).unwrap());
    file.write(
        "[instance.renamd]\n[instance.begun]\nasynchronicity_threshold = 5\n\
         [instance.idle]\npolicy = 'auto'\nminimum_execution_time = 500",
    );
    (0..2).for_each(|_| drop(manager.reload().unwrap()));
    for (name, warning) in [
        ("renamed", "no longer has this instance"),
        ("begun", "only a starting value"),
        ("idle", "`minimum_execution_time` is set"),
    ] {
        assert_eq!(log.about(&format!("WARN {name}:")).matches(warning).count(), 1, "{name}");
    }
}

#[test]
fn there_must_be_a_file() {
    assert!(matches!(Manager::new().reload(), Err(ManagerError::NoFile)));
}
