//! The log lines, from a logger that itself uses the instance.

use std::sync::{Mutex, Once};

use iss_core::{Config, Iss, ManualClock, Verdict};
use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::service::{PATIENCE, Service};
use crate::support::*;

static LINES: Mutex<Vec<(Level, String)>> = Mutex::new(Vec::new());
static ASKED_BY_LOGGER: Mutex<Option<Iss>> = Mutex::new(None);

struct Capture;

impl Log for Capture {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        let line = record.args().to_string();
        if line.starts_with("log-reentrant") {
            ASKED_BY_LOGGER.lock().unwrap().as_ref().map(Iss::status);
        }
        if line.starts_with("log-") {
            LINES.lock().unwrap().push((record.level(), line));
        }
    }

    fn flush(&self) {}
}

fn logged(name: &str, config: Config) -> (Iss, ManualClock) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        log::set_logger(&Capture).unwrap();
        log::set_max_level(LevelFilter::Debug);
    });
    let clock = ManualClock::new();
    (Iss::builder(config).name(name).clock(clock.clone()).build().unwrap(), clock)
}

fn lines(iss: &Iss, level: Level) -> Vec<String> {
    let prefix = format!("{}: ", iss.name());
    let all = LINES.lock().unwrap();
    let at_level = all.iter().filter(|line| line.0 == level);
    at_level.filter_map(|line| Some(line.1.strip_prefix(&prefix)?.to_owned())).collect()
}

#[test]
fn a_line_every_so_many_jobs_and_each_change_with_its_reason() {
    let (iss, clock) = logged("log-every", Config::default().log_every(10));
    run(&iss, &clock, 25, ms(4), Verdict::Success);
    let line = |threshold| {
        format!("threshold {threshold}, running 0, queued 0, mean wait 0.0ns, mean execution 4.0ms")
    };
    assert_eq!(lines(&iss, Level::Info), [line(20), line(21)]);
    let change = "threshold 20 -> 21: mean execution time 4.0ms is below the minimum of 500ms";
    assert_eq!(lines(&iss, Level::Debug), [change]);
}

#[test]
fn unset_gives_at_most_a_line_a_second_and_zero_gives_none() {
    for (name, config, expected) in
        [("log-unset", Config::fixed(1), 3), ("log-off", Config::fixed(1).log_every(0), 0)]
    {
        let (iss, clock) = logged(name, config);
        run(&iss, &clock, 3000, ms(1), Verdict::Success);
        assert_eq!(lines(&iss, Level::Info).len(), expected);
    }
}

#[test]
fn a_threshold_of_zero_is_explained_once_and_a_name_cannot_forge_a_line() {
    let (iss, _) = logged("log-zero\n\0", Config::default().maximum_threshold(0));
    assert_eq!(iss.submit(|| 1).unwrap().wait(), Ok(1));
    assert_eq!((iss.name(), lines(&iss, Level::Info).len()), ("log-zero\\n\\u{0}", 1));
}

#[test]
fn a_logger_may_call_the_instance() {
    let (iss, _) = logged("log-reentrant", Config::default().log_every(1).elements_per_group(1));
    *ASKED_BY_LOGGER.lock().unwrap() = Some(iss.clone());
    iss.call(|| ()).unwrap();
    iss.submit(|| ()).unwrap().wait().unwrap();
    assert_eq!((lines(&iss, Level::Info).len(), lines(&iss, Level::Debug).len()), (2, 2));
}

#[test]
fn a_spell_of_refusals_gets_one_line_as_it_starts_and_one_as_it_ends() {
    let mut service = Service::of(logged("log-spell", Config::fixed(4).log_every(0)), 4);
    let refused = service.load(ms(12_000), 800, |_| PATIENCE).refused() + service.drain().refused();
    let (iss, clock) = (&service.iss, &service.clock);
    let [start] = &lines(iss, Level::Warn)[..] else { panic!("{:?}", lines(iss, Level::Warn)) };
    let expected =
        "overloaded, so jobs are being refused: the wait would be longer than the limit of ";
    assert!(start.starts_with(expected) && start.ends_with("ms (learnt)"), "{start}");
    assert!(lines(iss, Level::Info).is_empty());

    clock.advance(ms(5000));
    let [end] = &lines(iss, Level::Info)[..] else { panic!("{:?}", lines(iss, Level::Info)) };
    assert!(end.starts_with(&format!("no longer refusing jobs, after {refused} in 11.")), "{end}");

    iss.reconfigure(Config::fixed(4).log_every(0).queue_capacity(0).resolve().unwrap());
    let slots = take_all_slots(iss);
    assert!(iss.call(|| ()).is_err());
    drop(slots);
    iss.shutdown(LONG);
    assert!(iss.call(|| ()).is_err());
    assert_eq!(
        lines(iss, Level::Warn)[1..],
        ["overloaded, so jobs are being refused: the queue is full"]
    );
    assert_eq!(lines(iss, Level::Info)[1..], ["no longer refusing jobs, after 1 in 0.0ns"]);
}

#[test]
fn an_instance_that_sees_only_dropped_permits_warns_once() {
    for (name, verdicts, warnings) in [("log-dropped", 0, 1), ("log-some-dropped", 1, 0)] {
        let (iss, clock) = logged(name, Config::auto());
        run(&iss, &clock, verdicts, ms(1), Verdict::Success);
        run(&iss, &clock, 100, ms(1), Verdict::Ignored);
        assert!(lines(&iss, Level::Warn).is_empty());
        (0..1000).for_each(|_| drop(iss.try_acquire()));
        let lines = lines(&iss, Level::Warn);
        assert_eq!(lines.iter().filter(|line| line.contains("cannot learn")).count(), warnings);
    }
}

#[test]
fn expiries_make_a_spell_too() {
    let (iss, clock) = logged("log-expiry", Config::fixed(1).maximum_wait(ms(5)));
    let _stuck = (take_all_slots(&iss), [(); 3].map(|()| iss.submit(|| ()).unwrap()));
    clock.advance(ms(5));
    let line = "overloaded, so jobs are being refused: no slot before the deadline";
    assert_eq!(lines(&iss, Level::Warn), [line]);
}
