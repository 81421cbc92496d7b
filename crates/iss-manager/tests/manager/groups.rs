//! Working groups from the file.

use iss_manager::{Manager, Refusal};

use crate::support::{File, assert_says};

#[test]
fn a_group_has_the_files_settings_and_one_name() {
    let manager = File::toml("[group.mail]\nmax_threads = 1\nqueue_capacity = 0").load();
    assert_eq!(manager.defined_groups(), ["mail"]);
    let (_release, released) = std::sync::mpsc::channel::<()>();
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
    assert_says(&refusal("keepalive = 5"), &["did you mean `keep_alive`"]);
}
