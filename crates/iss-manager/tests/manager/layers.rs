//! Which source wins, and how each value says so.

use iss_manager::{Config, Manager, Origin};

use crate::support::{File, Log, assert_says};

#[test]
fn later_layers_win_key_by_key_and_each_value_names_its_own() {
    let file = File::toml(
        "[defaults]\nelements_per_group = 2\nminimum_threshold = 2\n\
         [instance.pdf-small]\nmaximum_threshold = 50\nqueue_capacity = 5",
    );
    let manager = Manager::builder()
        .environment([("ISS_INSTANCE_PDF_SMALL_QUEUE_CAPACITY", "6"), ("HOME", "/")])
        .file(&file.path)
        .shipped_toml("[defaults]\nnumber_of_groups = 1\nelements_per_group = 1")
        .shipped_properties("pdf-small.iss.minimumThreshold = 1")
        .shipped_map([
            ("pdf-small.iss.minimumThreshold", 3),
            ("pdf-small.iss.asynchronicityThreshold", 3),
        ])
        .build()
        .unwrap();
    let config = Config::default().asynchronicity_threshold(4).maximum_threshold(40);
    let settings = manager.get_with("pdf-small", config).unwrap().settings();
    let expected = Config::default().number_of_groups(1).elements_per_group(2).minimum_threshold(3);
    let expected = expected.asynchronicity_threshold(4).maximum_threshold(50).queue_capacity(6);
    assert_eq!(settings, expected.resolve().unwrap());

    let explained = manager.explain("pdf-small").unwrap();
    let origin = |key| explained.iter().find(|it| it.key == key).unwrap().origin.clone();
    assert_eq!(origin("policy"), Origin::Default);
    assert_eq!(origin("number_of_groups"), Origin::ShippedDefaults);
    assert_eq!(origin("elements_per_group"), Origin::FileDefaults(file.path.clone()));
    assert_eq!(origin("minimum_threshold"), Origin::Shipped);
    assert_eq!(origin("asynchronicity_threshold"), Origin::Program);
    assert_eq!(origin("maximum_threshold"), Origin::File(file.path.clone()));
    assert_eq!(origin("queue_capacity").to_string(), "$ISS_INSTANCE_PDF_SMALL_QUEUE_CAPACITY");
}

#[test]
fn the_programs_value_gives_way_to_the_file_with_a_log_line() {
    let log = Log::start();
    let manager = File::toml("[instance.capped]\nmaximum_threshold = 2").load();
    assert_eq!(manager.get_with("capped", Config::fixed(8)).unwrap().threshold(), 2);
    assert_says(&log.about("capped"), &["`asynchronicity_threshold` is 2, not the program's 8"]);
    let start = &manager.explain("capped").unwrap()[2];
    assert_eq!((start.value.as_str(), start.asked.as_deref()), ("2", Some("8")));
}

#[test]
fn a_setting_that_the_policy_does_not_use_gets_one_warning() {
    let log = Log::start();
    File::toml("[instance.unread]\npolicy = 'auto'\nminimum_execution_time = 5")
        .load()
        .get("unread")
        .unwrap();
    assert_eq!(log.about("unread").matches("minimum_execution_time").count(), 1);
}

#[test]
fn so_does_one_given_to_a_bare_builder() {
    let log = Log::start();
    let config = Config::fixed(2).maximum_execution_time(std::time::Duration::from_secs(1));
    drop(iss_manager::Iss::builder(config).name("bare").build().unwrap());
    assert_says(&log.about("bare:"), &["WARN", "`maximum_execution_time` is set"]);
}

#[test]
fn a_java_file_with_a_threshold_of_zero_gets_one_line() {
    let log = Log::start();
    let text = "serial.iss.asynchronicityThreshold=0\nserial.iss.maximumExecutionTime=5000";
    File::new("iss.properties", text).load().get("serial").unwrap();
    assert_eq!(log.about("serial:").lines().count(), 1);
}

#[test]
fn a_bad_variable_is_refused_by_name() {
    let refusal = |variables: &[(&str, &str)]| {
        Manager::builder().environment(variables.iter().copied()).build().unwrap_err().to_string()
    };
    assert_says(&refusal(&[("ISS_INSTANCE_A_POLICY", "best")]), &["ISS_INSTANCE_A_POLICY", "best"]);
    assert_says(
        &refusal(&[("ISS_INSTANCE_A_B_MAXIMUM_TRESHOLD", "5")]),
        &["did you mean `ISS_INSTANCE_A_B_MAXIMUM_THRESHOLD`"],
    );
    let both = ["ISS_GROUP_A_MIN_THREADS", "ISS_GROUP_A_MAX_THREADS"];
    assert_says(&refusal(&[(both[0], "9"), (both[1], "4")]), &both);
}

#[test]
fn a_variable_of_the_wrong_form_gets_a_warning() {
    let log = Log::start();
    drop(Manager::builder().environment([("ISS_SHORT_MAXIMUM_THRESHOLD", "5")]).build().unwrap());
    assert_says(&log.about("ISS_SHORT"), &["WARN", "ISS_INSTANCE_<NAME>_MAXIMUM_THRESHOLD"]);
}

#[test]
fn a_variable_for_a_name_that_the_file_lacks_gets_a_warning() {
    let (log, file) = (Log::start(), File::toml("[instance.spelt]"));
    let variables = [("ISS_INSTANCE_SPELT_POLICY", "auto"), ("ISS_INSTANCE_SPLET_POLICY", "auto")];
    drop(Manager::builder().file(&file.path).environment(variables).build().unwrap());
    assert_says(&log.about("ISS_INSTANCE_SPLET_"), &["WARN", "has no such instance"]);
    assert_eq!(log.about("ISS_INSTANCE_SPELT_"), "");
}
