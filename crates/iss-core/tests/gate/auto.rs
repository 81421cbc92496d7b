//! Auto on a plateau, beside long holders and failing jobs. The simulator has the other families.

use std::task::Poll;
use std::time::Duration;

use iss_core::{Acquire, Clock, Config, Iss, ManualClock, Permit, Reason, Verdict};

use crate::support::*;

/// A back end that always has callers waiting, and slows in proportion past its capacity.
struct Saturated {
    iss: Iss,
    clock: ManualClock,
    capacity: u32,
    waiting: Acquire,
    running: Vec<(Duration, Permit)>,
    started: u32,
    /// The times that only the holders ran.
    silences: u32,
}

impl Saturated {
    fn new(capacity: u32) -> Self {
        let (iss, clock) = virtual_instance(Config::auto());
        Self {
            waiting: iss.acquire(),
            iss,
            clock,
            capacity,
            running: Vec::new(),
            started: 0,
            silences: 0,
        }
    }

    /// Ends that many jobs, and returns their mean threshold.
    fn run(&mut self, jobs: usize, verdict: impl Fn(usize) -> Verdict) -> usize {
        let mut thresholds = 0;
        for job in 0..jobs {
            self.admit();
            if self.running.is_empty() {
                self.silences += 1;
                self.clock.advance(ms(1000));
                self.admit();
            }
            let first = (0..self.running.len()).min_by_key(|&index| self.running[index].0);
            let (end, permit) = self.running.swap_remove(first.expect("the instance is frozen"));
            self.clock.advance(end.saturating_sub(self.clock.now()));
            permit.finish(verdict(job));
            thresholds += self.iss.threshold();
        }
        thresholds / jobs
    }

    fn admit(&mut self) {
        while let Poll::Ready(permit) = poll(&mut self.waiting) {
            self.waiting = self.iss.acquire();
            self.started += 1;
            let size = Duration::from_micros(700 + u64::from(self.started) * 373 % 600);
            let time = size * self.capacity.max(self.iss.threshold() as u32) / self.capacity;
            self.running.push((self.clock.now() + time, permit.unwrap()));
        }
    }
}

#[test]
fn long_holders_do_not_freeze_it_and_stop_counting_once_they_end() {
    for (holders, capacity) in [(3, 30), (8, 30), (1, 2), (12, 2)] {
        let mut back_end = Saturated::new(capacity);
        let held: Vec<_> = (0..holders).map(|_| back_end.iss.try_acquire().unwrap()).collect();
        back_end.run(3000, |_| Verdict::Success);
        assert!(back_end.silences <= 2 && back_end.iss.threshold() > holders, "{holders} held");
        drop(held);
        back_end.run(10_000, |_| Verdict::Success);
        assert!(back_end.run(1000, |_| Verdict::Success) <= 2 * capacity as usize);
    }
}

#[test]
fn in_real_time_a_caller_gets_past_long_holders_with_no_further_event() {
    let iss = instance(Config::auto());
    let mut held = take_all_slots(&iss);
    held.pop().unwrap().finish(Verdict::Success);
    assert_eq!(iss.job().deadline(10 * LONG).call(|| ()), Ok(()));
    let reasons: Vec<_> = iss.threshold_changes().iter().map(|change| change.reason).collect();
    assert_eq!(reasons[..2], [Reason::CheckingStart, Reason::LongHolders]);
}

#[test]
fn slow_jobs_taken_for_long_holders_cost_one_slot_and_no_more() {
    let (iss, clock) = virtual_instance(Config::auto());
    let mut crowd = take_all_slots(&iss);
    clock.advance(ms(1));
    crowd.pop().unwrap().finish(Verdict::Success);
    clock.advance(ms(1000));
    let _beside = iss.try_acquire().expect("a slot is kept beside the holders");
    while let Some(slow) = crowd.pop() {
        slow.finish(Verdict::Success);
        assert_eq!(iss.threshold(), (crowd.len() + 1).max(3));
    }
}

#[test]
fn a_holder_that_ends_does_not_take_the_last_free_slot_with_it() {
    let (iss, clock) = virtual_instance(Config::auto());
    let mut held: Vec<_> = (0..9).map(|_| iss.try_acquire().unwrap()).collect();
    clock.advance(ms(1));
    held.pop().unwrap().finish(Verdict::Success);
    clock.advance(ms(1000));
    iss.try_acquire().unwrap().finish(Verdict::Ignored);
    let _newcomer = iss.try_acquire().unwrap();
    drop(held.pop());
    clock.advance(ms(1000));
    assert!(iss.try_acquire().is_some(), "the instance is frozen");
}

#[test]
fn an_outage_that_begins_in_mid_block_lowers_it() {
    for offset in 0..20 {
        let mut back_end = Saturated::new(30);
        back_end.run(1500 + 37 * offset, |_| Verdict::Success);
        back_end.run(1500, |_| Verdict::Failed);
        assert_eq!(back_end.iss.threshold(), 1, "offset {offset}");
    }
}

#[test]
fn a_few_overloads_that_have_nothing_to_do_with_load_do_not_collapse_it() {
    let scattered =
        |job: usize| (job as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(20) % 50;
    let verdict = |job| if scattered(job) == 0 { Verdict::Overloaded } else { Verdict::Success };
    let mut back_end = Saturated::new(30);
    back_end.run(5000, verdict);
    assert!(back_end.run(10_000, verdict) >= 24);
}

#[test]
fn the_slot_opened_beside_long_holders_may_go_to_another() {
    let (iss, clock) = virtual_instance(Config::auto());
    let mut held: Vec<_> = (0..11).map(|_| iss.try_acquire().unwrap()).collect();
    held.pop().unwrap().finish(Verdict::Success);
    assert!(iss.try_acquire().is_none());
    for _ in 10..20 {
        clock.advance(ms(1000));
        held.push(iss.try_acquire().expect("the instance is frozen"));
    }
    clock.advance(ms(1000));
    assert_eq!(iss.threshold(), 20);
}

#[test]
fn a_refusal_is_demand() {
    let ways: [fn(&Iss) -> Option<Permit>; 2] =
        [Iss::try_acquire, |iss| futures_executor::block_on(iss.acquire()).ok()];
    for (ask, knee) in ways.into_iter().flat_map(|ask| [(ask, 100), (ask, 70)]) {
        let (iss, clock) = virtual_instance(Config::auto().queue_capacity(0));
        let (mut running, mut refused) = (Vec::<(u64, Permit)>::new(), 0);
        let mut random = 1u64;
        let mut below = |bound: u64| {
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (random >> 33) % bound
        };
        // A job every fourth tick, at random, for 200 ticks: 50 run at once.
        for tick in 0..80_000 {
            let ended = running.extract_if(.., |(end, _)| *end <= tick);
            ended.for_each(|(_, permit)| permit.finish(Verdict::Success));
            if below(4) == 0 {
                let time = (100 + below(200)) * knee.max(running.len() as u64) / knee;
                let permit = ask(&iss);
                refused += usize::from(permit.is_none());
                running.extend(permit.map(|permit| (tick + time, permit)));
            }
            clock.advance(ms(1));
        }
        assert!(refused < 1000, "{refused} of 20,000 were refused, at {}", iss.threshold());
    }
}

#[test]
fn a_run_of_overloads_is_a_stall() {
    let mut back_end = Saturated::new(30);
    back_end.run(3000, |_| Verdict::Success);
    let before = back_end.iss.threshold();
    back_end.run(5, |_| Verdict::Overloaded);
    let last = *back_end.iss.threshold_changes().last().unwrap();
    assert!(last.reason == Reason::Stalled && last.to < before, "{last:?}");
    back_end.run(1000, |_| Verdict::Success);
    assert!(back_end.run(1000, |_| Verdict::Success) >= 24);
}
