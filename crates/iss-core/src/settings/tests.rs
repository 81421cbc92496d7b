use std::time::Duration;

use super::*;

fn unset() -> Config {
    Config::default()
}

fn thresholds(config: Config) -> [usize; 3] {
    let settings = config.resolve().unwrap();
    [
        settings.minimum_threshold(),
        settings.asynchronicity_threshold(),
        settings.maximum_threshold(),
    ]
}

fn refusal(config: Config) -> String {
    config.resolve().unwrap_err().to_string()
}

#[test]
fn defaults_depend_on_the_policy() {
    assert_eq!(thresholds(unset()), [3, 20, 50]);
    assert_eq!(thresholds(Config::auto()), [1, 20, 512]);
    assert_eq!(unset().resolve().unwrap().maximum_execution_time(), Some(Duration::from_secs(5)));
    assert_eq!(Config::auto().resolve().unwrap().maximum_execution_time(), None);
}

#[test]
fn unset_values_give_way() {
    assert_eq!(thresholds(unset().maximum_threshold(2)), [2, 2, 2]);
    assert_eq!(thresholds(unset().minimum_threshold(70)), [70, 70, 70]);
    assert_eq!(thresholds(unset().minimum_threshold(0)), [1, 20, 50]);
    assert_eq!(thresholds(Config::fixed(1)), [1, 1, 50]);
    assert_eq!(thresholds(Config::fixed(200)), [3, 200, 200]);
    assert_eq!(Config::fixed(200).resolve().unwrap().maximum_active_workers(), 200);

    let (short, long) = (Duration::from_millis(10), Duration::from_secs(60));
    let settings = unset().maximum_execution_time(short).resolve().unwrap();
    assert_eq!(settings.minimum_execution_time(), short);
    let settings = unset().minimum_execution_time(long).resolve().unwrap();
    assert_eq!(settings.maximum_execution_time(), Some(long));
    assert_eq!(unset().elements_per_group(500_000).resolve().unwrap().number_of_groups(), 2);
}

#[test]
fn a_contradiction_names_both_settings() {
    assert_eq!(
        refusal(Config::fixed(9).maximum_threshold(4)),
        "`asynchronicity_threshold` = 9 contradicts `maximum_threshold` = 4: \
         the first may not exceed the second"
    );
    let window = refusal(unset().number_of_groups(1025).elements_per_group(1024));
    assert!(window.contains("number_of_groups") && window.contains("elements_per_group"));
    assert!(unset().number_of_groups(1024).elements_per_group(1024).resolve().is_ok());
    assert!(refusal(Config::fixed(0).always_queue(false)).contains("always_queue"));
}

#[test]
fn values_out_of_range_are_quoted() {
    assert!(refusal(unset().maximum_active_workers(0)).contains("\"0\" must be at least 1"));
    assert!(refusal(Config::fixed(MAX_THRESHOLD + 1)).contains("\"1000001\" is too large"));
    assert!(refusal(unset().number_of_groups(usize::MAX)).contains("too large"));
}

#[test]
fn a_zero_threshold_means_one_queued_job_at_a_time() {
    for config in [Config::fixed(0).minimum_threshold(3), Config::auto().maximum_threshold(0)] {
        let settings = config.resolve().unwrap();
        assert!(settings.always_queue());
        assert_eq!(settings.policy(), Policy::Fixed);
        assert_eq!(thresholds(config), [1, 1, 1]);
    }
}

#[test]
fn a_lower_layer_gives_way_only_to_values_in_force() {
    let low = unset().minimum_threshold(10);
    let middle = unset().maximum_threshold(5);
    assert_eq!(thresholds(middle.or(&low)), [5, 5, 5]);
    assert_eq!(thresholds(unset().maximum_threshold(40).or(&middle).or(&low)), [10, 20, 40]);
}

#[test]
fn a_zero_threshold_gives_way_to_a_higher_layer_that_it_would_override() {
    let zero = unset().maximum_threshold(0);
    let serial = |config: Config| config.resolve().unwrap().always_queue();
    assert!(!serial(Config::fixed(8).or(&zero)));
    assert!(!serial(Config::auto().or(&zero)));
    assert!(!serial(unset().always_queue(false).or(&zero)));
    assert!(serial(unset().queue_capacity(5).or(&zero)));
    assert!(serial(zero.or(&Config::fixed(8).always_queue(false))));
}

#[test]
fn a_zero_threshold_gives_way_no_further_than_it_must() {
    assert_eq!(thresholds(unset().minimum_threshold(3).or(&Config::fixed(0))), [3, 3, 50]);
    assert_eq!(thresholds(unset().always_queue(false).or(&Config::fixed(0))), [1, 1, 50]);
    assert_eq!(thresholds(Config::fixed(8).or(&unset().maximum_threshold(0))), [3, 8, 8]);
}

#[test]
fn equal_values_are_equal_settings_however_they_were_asked_for() {
    let spelt_out = Config::fixed(1).maximum_threshold(1).always_queue(true);
    let spelt_out = spelt_out.maximum_execution_time(Duration::from_secs(5));
    assert_eq!(Config::fixed(0).resolve(), spelt_out.resolve());
}

#[test]
fn any_two_valid_layers_stack_into_valid_settings() {
    let choices = [None, Some(0), Some(1), Some(7), Some(90)];
    let keys =
        [Setting::MinimumThreshold, Setting::AsynchronicityThreshold, Setting::MaximumThreshold];
    let mut layers = vec![unset()];
    for key in keys {
        let vary = |layer: &Config| {
            choices.map(|n| n.map_or(layer.clone(), |n| layer.clone().with(key, Value::Count(n))))
        };
        layers = layers.iter().flat_map(vary).collect();
    }
    layers.retain(|layer| layer.resolve().is_ok());
    for (high, low) in layers.iter().flat_map(|high| layers.iter().map(move |low| (high, low))) {
        let merged = high.or(low);
        assert!(merged.resolve().is_ok(), "{high:?} over {low:?}");
        assert!(high.entries().all(|(setting, value)| merged.get(setting) == Some(value)));
        assert!(thresholds(merged).is_sorted());
    }
}

#[test]
fn durations_are_read_as_people_write_them() {
    let read = |written| text::parse::<Duration>("key", written).ok();
    for written in ["1500", " 1500 ", "1500ms", "1500 MS", "1.5s", "1s 500ms"] {
        assert_eq!(read(written), Some(Duration::from_millis(1500)), "{written}");
    }
    assert_eq!(read("never"), Some(Duration::MAX));
    for written in ["", "5,000", "5.000", "5M", "-1", "soon", "99999999999999999999999"] {
        assert_eq!(read(written), None, "{written}");
    }
}

#[test]
fn a_misspelt_key_gets_a_suggestion() {
    let error = |key| Setting::find(key, Setting::key).unwrap_err().to_string();
    assert!(error("maximumThreshold").ends_with("did you mean `maximum_threshold`?"));
    assert!(error("min_threshold").ends_with("did you mean `minimum_threshold`?"));
    assert_eq!(error("colour"), "unknown setting `colour`");
}
