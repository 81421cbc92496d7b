//! What each format accepts and refuses.

use std::time::Duration;

use iss_manager::{Config, Manager};

use crate::support::{File, Log, assert_says};

fn maximum(file: &File, name: &str) -> usize {
    file.load().get(name).unwrap().settings().maximum_threshold()
}

fn properties(contents: impl AsRef<[u8]>) -> File {
    File::new("iss.properties", contents)
}

#[test]
fn a_name_may_hold_dots() {
    for header in ["[instance.pdf.small]", "[instance.\"pdf.small\"]"] {
        let file = File::toml(&format!("{header}\nmaximum_threshold = 7"));
        assert_eq!(file.load().defined_instances(), ["pdf.small"]);
        assert_eq!(maximum(&file, "pdf.small"), 7);
    }
    assert_eq!(maximum(&properties("a.stats.b.iss.maximumThreshold=7"), "a.stats.b"), 7);
    assert_says(&File::toml("[instance.a.b]\n[instance.\"a.b\"]").refusal(), &["defined twice"]);
}

#[test]
fn the_hosts_tables_are_left_alone_but_a_near_miss_is_refused() {
    let host =
        "group = 'www'\n[server]\nport = 80\n[insurance]\n[instance.a]\nqueue_capacity = 1_000";
    assert_eq!(File::toml(host).load().get("a").unwrap().settings().queue_capacity(), 1000);
    for header in ["[instances.x]", "[Instance.x]", "[instnace.x]", "[[instance]]"] {
        assert_says(&File::toml(header).refusal(), &["iss.toml:1", "did you mean [instance.NAME]"]);
    }
    assert_says(&File::toml("[groups.x]").refusal(), &["[group.NAME]"]);
    assert_says(&File::toml("[default]").refusal(), &["[defaults]"]);
    assert_says(&File::toml("[instance]\npolicy = 'auto'").refusal(), &["[instance.NAME]"]);
}

#[test]
fn a_setting_among_the_hosts_keys_gets_a_warning() {
    let log = Log::start();
    drop(File::new("stray.toml", "[reports]\nmaximum_threshold = 7").load());
    assert_says(&log.about("stray.toml"), &["WARN", "`maximum_threshold` is not read"]);
    drop(File::new("stray.properties", "reports.maximumThreshold = 7").load());
    assert_says(
        &log.about("stray.properties"),
        &["WARN", "`reports.maximumThreshold` is not read"],
    );
}

#[test]
fn a_java_key_in_the_wrong_form_gets_a_warning() {
    let log = Log::start();
    drop(File::new("java.toml", "[instance.a]\niss.policy = 'auto'\n[instance.'b.iss']").load());
    assert_says(&log.about("java.toml"), &["WARN", "`iss` within [instance.a] is not read"]);
    assert_eq!(log.about("java.toml").lines().count(), 1);
    let text = "iss.policy=auto\na.ISS.logEvery=5\na.maximumthreshold=5\ncache.policy=lru";
    drop(File::new("java.properties", text).load());
    assert_says(&log.about("java.properties"), &[":1:", ":2:", ":3:"]);
    assert_eq!(log.about("cache.policy"), "");
}

#[test]
fn a_bad_value_is_quoted_as_it_was_typed() {
    for (value, quoted) in
        [("5.000", "5.000"), ("-5", "-5"), ("''", "blank"), ("[1]", "[1]"), ("5s", "5s")]
    {
        let message =
            File::toml(&format!("[instance.a]\nmaximum_execution_time = {value}")).refusal();
        assert_says(&message, &["iss.toml:2", "maximum_execution_time", quoted]);
    }
    assert_says(&properties("a.iss.policy =").refusal(), &["a.iss.policy", "blank"]);
}

#[test]
fn a_repeated_property_takes_its_last_value_with_a_warning() {
    let log = Log::start();
    let file = properties("twice.iss.maximumThreshold = x\ntwice.iss.maximumThreshold = 9");
    assert_eq!(maximum(&file, "twice"), 9);
    assert_says(&log.about("twice.iss"), &["WARN", ":2:", "repeated"]);
}

#[test]
fn only_our_own_properties_must_be_well_escaped() {
    let file = properties(
        "home = C:\\users\\a.iss.b\nsmile = \\ud83d\\ude00\na.iss.maximumThreshold = 7\\",
    );
    assert_eq!(maximum(&file, "a"), 7);
    assert_says(&properties("a.iss.policy = \\user").refusal(), &["a.iss.policy", "Malformed"]);
}

#[test]
fn a_name_is_never_misread() {
    assert_eq!(maximum(&properties("relatórios.iss.maximumThreshold=7"), "relatórios"), 7);
    assert_eq!(maximum(&properties("relat\\u00f3rios.iss.maximumThreshold=7"), "relatórios"), 7);
    assert_says(&properties(b"relat\xf3rios.iss.maximumThreshold=7").refusal(), &["UTF-8"]);
    for invisible in ['\u{a0}', '\u{feff}'] {
        assert_eq!(
            maximum(&properties(format!("x=1\n{invisible}a.iss.maximumThreshold=7")), "a"),
            7
        );
    }
    assert_says(&File::toml("[instance.a]\nlog_every =\u{a0}7").refusal(), &["no-break space"]);
    let utf16 =
        "\u{feff}[instance.a]\nmaximum_threshold = 7".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(maximum(&File::new("iss.toml", utf16.collect::<Vec<_>>()), "a"), 7);
}

#[test]
fn a_file_over_one_mebibyte_is_refused() {
    assert!(Manager::from_file(&File::toml(&"#".repeat(1 << 20)).path).is_ok());
    assert_says(&File::toml(&"#".repeat((1 << 20) + 1)).refusal(), &["iss.toml", "1 MiB"]);
}

#[test]
fn the_format_must_be_known() {
    assert_says(&File::new("iss.yaml", "").refusal(), &["iss.yaml", ".toml or .properties"]);
}

#[test]
fn a_config_embeds_in_a_hosts_own_settings() {
    #[derive(Debug, serde::Deserialize)]
    struct Host {
        gate: Config,
    }
    let read = serde_json::from_str::<Host>;
    let host = read(r#"{"gate": {"policy": "auto", "maximum_execution_time": 250}}"#).unwrap();
    assert_eq!(
        host.gate,
        Config::auto().maximum_execution_time(std::time::Duration::from_millis(250))
    );
    assert_says(
        &read(r#"{"gate": {"polcy": "auto"}}"#).unwrap_err().to_string(),
        &["mean `policy`"],
    );

    let settings = host.gate.resolve().unwrap();
    let again: Config = serde_json::from_value(serde_json::to_value(&settings).unwrap()).unwrap();
    assert_eq!(again.resolve().unwrap(), settings);
}

#[test]
fn maximum_wait_is_a_time_or_never() {
    let longest = |file: File| file.load().get("a").unwrap().settings().maximum_wait();
    assert_eq!(longest(properties("a.iss.maximumWait=250")), Some(Duration::from_millis(250)));
    assert_eq!(longest(File::toml("[instance.a]\nmaximum_wait = 'never'")), Some(Duration::MAX));
    assert_eq!(longest(File::toml("[instance.a]")), None);
    assert_says(
        &properties("a.iss.maximumWait=soon").refusal(),
        &["maximumWait", "not a duration"],
    );
}
