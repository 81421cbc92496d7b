//! Odd input, fed straight to the controller. The simulator in `benches` tests how well it does.

use std::time::Duration;

use iss_stats::Window;

use super::Auto;
use crate::{Config, Controller, Measurement, Reason, Settings, Verdict};

const MILLISECOND: u64 = 1_000_000;

/// Every slot is always taken, and the jobs end evenly spaced.
struct Rig {
    auto: Auto,
    settings: Settings,
    window: Window,
    threshold: usize,
    now: u64,
    queue: bool,
    reasons: Vec<Reason>,
}

impl Rig {
    fn new() -> Self {
        Self {
            auto: Auto::default(),
            settings: Config::auto().resolve().unwrap(),
            window: Window::new(1, 1).unwrap(),
            threshold: 20,
            now: 1 << 40,
            queue: true,
            reasons: Vec::new(),
        }
    }

    fn report(&mut self, verdict: Verdict, started_ns: u64, ended_ns: u64) {
        let job = Measurement {
            verdict,
            started_ns,
            ended_ns,
            running: if self.queue { self.threshold } else { 1 },
            saw_queue: self.queue,
            saw_refusal: false,
            threshold: self.threshold,
            settings: &self.settings,
            window: &self.window,
        };
        if let Some(decision) = self.auto.observe(&job) {
            let bounds = self.settings.minimum_threshold()..=self.settings.maximum_threshold();
            assert!(bounds.contains(&decision.threshold), "{decision:?}");
            self.threshold = decision.threshold;
            self.reasons.push(decision.reason);
        }
    }

    /// Runs jobs on a plateau, and returns the median threshold, which trials do not sway.
    fn run(
        &mut self,
        jobs: usize,
        capacity: usize,
        verdict: impl Fn(usize, usize) -> Verdict,
    ) -> usize {
        let mut thresholds = Vec::new();
        for job in 0..jobs {
            let time = MILLISECOND * self.threshold.max(capacity) as u64 / capacity as u64;
            self.now += time / self.threshold as u64;
            self.report(verdict(job, self.threshold), self.now - time, self.now);
            thresholds.push(self.threshold);
        }
        thresholds.sort_unstable();
        thresholds[jobs / 2]
    }

    fn begin_a_stay(&mut self, capacity: usize) {
        let began = (0..20_000).any(|_| {
            self.run(1, capacity, |_, _| Verdict::Success);
            self.reasons.last() == Some(&Reason::TryingFarHigher)
        });
        assert!(began && self.threshold > 2 * capacity, "{}", self.threshold);
    }

    fn settles_at(&mut self, capacity: usize) -> usize {
        self.run(8_000, capacity, |_, _| Verdict::Success);
        self.run(2_000, capacity, |_, _| Verdict::Success)
    }
}

#[track_caller]
fn assert_near(threshold: usize, wanted: usize) {
    assert!(threshold.abs_diff(wanted) <= wanted / 6 + 1, "{threshold}, not {wanted}");
}

#[test]
fn jobs_that_take_no_time_do_no_lasting_harm() {
    let mut rig = Rig::new();
    for _ in 0..5_000 {
        rig.report(Verdict::Success, rig.now, rig.now);
    }
    assert_near(rig.settles_at(30), 30);
}

#[test]
fn times_out_of_order_and_of_any_length_do_no_lasting_harm() {
    let mut rig = Rig::new();
    for job in 0..3_000 {
        let ended = rig.now - job * 7_919 % 1_000 * MILLISECOND;
        let started = [ended, ended - 1, ended - MILLISECOND, 0][job as usize % 4];
        rig.report(Verdict::Success, started, ended);
    }
    rig.settles_at(30);
    assert_near(rig.settles_at(30), 30);
}

#[test]
fn it_goes_on_from_a_threshold_or_bounds_moved_from_outside() {
    for jobs_before in [1, 5, 40, 3_000] {
        let mut rig = Rig::new();
        rig.run(jobs_before, 30, |_, _| Verdict::Success);
        rig.threshold = 200;
        assert_near(rig.settles_at(30), 30);

        rig.settings = Config::auto().maximum_threshold(8).resolve().unwrap();
        rig.threshold = 8;
        assert_near(rig.settles_at(30), 8);

        rig.settings = Config::auto().maximum_threshold(usize::from(u16::MAX)).resolve().unwrap();
        assert_near(rig.settles_at(30), 30);
    }
}

#[test]
fn overloaded_verdicts_lower_the_threshold_until_they_stop() {
    let mut rig = Rig::new();
    assert_near(rig.settles_at(100), 100);
    let pushes_back = |job, threshold| match job % 10 {
        0 if threshold > 12 => Verdict::Overloaded,
        _ => Verdict::Success,
    };
    rig.run(2_000, 100, pushes_back);
    assert_near(rig.run(5_000, 100, pushes_back), 12);
    assert!(rig.reasons.contains(&Reason::Overloaded));
    assert_near(rig.settles_at(100), 100);
}

#[test]
fn nothing_but_failures_ends_at_the_minimum_and_is_recovered_from() {
    for verdict in [Verdict::Failed, Verdict::Overloaded] {
        let mut rig = Rig::new();
        rig.run(1_000, 30, |_, _| verdict);
        assert_eq!(rig.threshold, 1);
        assert_near(rig.settles_at(30), 30);
    }
}

#[test]
fn failures_that_do_not_depend_on_the_load_do_not_move_the_knee() {
    let mut rig = Rig::new();
    let flaky = |job, _| if job % 4 == 0 { Verdict::Failed } else { Verdict::Success };
    rig.run(8_000, 30, flaky);
    assert_near(rig.run(4_000, 30, flaky), 30);
}

#[test]
fn short_jobs_with_no_queue_are_mostly_passed_over_and_a_queue_is_not() {
    let mut rig = Rig::new();
    rig.queue = false;
    let mut measured = 0;
    for _ in 0..200_000 {
        rig.now += 100;
        rig.report(Verdict::Success, rig.now - 50, rig.now);
        measured += usize::from(rig.auto.last_end_ns == rig.now);
    }
    assert!(measured < 200_000 / 50, "{measured}");
    assert_eq!(rig.reasons, []);
    rig.queue = true;
    assert_near(rig.settles_at(60), 60);
}

#[test]
fn whatever_interrupts_a_stay_far_above_the_knee_ends_it() {
    let interruptions: [fn(&mut Rig); 3] = [
        |rig| _ = rig.run(5, 1, |_, _| Verdict::Success),
        |rig| {
            rig.now += 10 * MILLISECOND;
            rig.run(3, 30, |_, _| Verdict::Overloaded);
        },
        |rig| {
            rig.settings = Config::auto().maximum_threshold(400).resolve().unwrap();
            rig.run(1, 30, |_, _| Verdict::Success);
        },
    ];
    for interrupt in interruptions {
        let mut rig = Rig::new();
        rig.begin_a_stay(30);
        interrupt(&mut rig);
        assert_near(rig.threshold, 30);
    }
}

#[test]
fn no_stay_is_made_that_would_pass_the_maximum_execution_time() {
    let mut rig = Rig::new();
    let maximum = Duration::from_micros(1300);
    rig.settings = Config::auto().maximum_execution_time(maximum).resolve().unwrap();
    rig.run(20_000, 30, |_, _| Verdict::Success);
    assert!(!rig.reasons.contains(&Reason::TryingFarHigher));
}
