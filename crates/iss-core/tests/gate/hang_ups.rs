//! Callers who give up, and callers who only look as if they did.

use std::collections::VecDeque;
use std::task::Poll;
use std::time::Duration;

use iss_core::{
    Config, Event, Iss, ManualClock, Permit, Reason, Refusal, Verdict, WaitLimitSource,
};

use crate::service::*;
use crate::support::*;

const NEVER: Duration = Duration::MAX;

fn policies() -> [Config; 3] {
    let band = Config::default().minimum_execution_time(ms(12)).maximum_execution_time(ms(30));
    [Config::auto(), band, Config::fixed(4)]
}

/// Four slots before four workers, at three times their capacity, once the limit has been learnt.
fn in_a_storm(config: Config) -> Service {
    let mut service = Service::new(config, 4);
    service.load(ms(1000), 1200, |_| PATIENCE);
    service
}

fn limit(iss: &Iss) -> Option<(Duration, WaitLimitSource)> {
    iss.status().wait_limit.map(|limit| (limit.longest, limit.source))
}

#[test]
fn under_every_policy_goodput_stays_near_capacity_and_the_order_holds() {
    for config in policies() {
        let counts = in_a_storm(config.clone()).load(ms(10_000), 1200, |_| PATIENCE);
        assert!(counts.answered > 3600, "{config:?}: {}", counts.answered);
        assert!(counts.refused_at_once > 5 * (counts.refused_later + counts.hung_up), "{config:?}");
        assert!(counts.order.is_sorted());
    }
}

#[test]
fn a_patience_of_only_a_few_job_times_is_learnt_too() {
    for patience in [ms(20), ms(35)] {
        let counts = Service::new(Config::fixed(4), 4).load(ms(5000), 1200, |_| patience);
        assert!(counts.answered > 1500, "{patience:?}: {}", counts.answered);
    }
}

#[test]
fn never_turns_the_learnt_limit_off() {
    let mut service = in_a_storm(Config::fixed(4).maximum_wait(NEVER));
    let counts = service.load(ms(1000), 1200, |_| PATIENCE);
    assert_eq!((counts.answered, counts.refused(), limit(&service.iss)), (0, 0, None));
    service.iss.reconfigure(Config::fixed(4).resolve().unwrap());
    assert!(service.load(ms(1000), 1200, |_| PATIENCE).refused() > 1000);
}

#[test]
fn the_status_shows_the_shorter_limit_and_its_source() {
    let iss = in_a_storm(Config::fixed(4).maximum_wait(ms(5000))).iss;
    let (learnt, source) = limit(&iss).unwrap();
    assert!(source == WaitLimitSource::Learnt && (ms(40)..ms(50)).contains(&learnt), "{learnt:?}");
    iss.reconfigure(Config::fixed(4).maximum_wait(ms(7)).resolve().unwrap());
    assert_eq!(limit(&iss), Some((ms(7), WaitLimitSource::MaximumWait)));
}

#[test]
fn a_doomed_caller_is_refused_and_one_who_outwaits_the_others_is_started() {
    for (waited, is_refused) in [(ms(90), false), (ms(150), true), (ms(500), false)] {
        let mut service = in_a_storm(Config::fixed(4));
        service.drain();
        let (iss, events) = (&service.iss, service.iss.events(8));
        let (slots, refused) = (take_all_slots(iss), iss.status().totals.refused);
        let mut acquire = iss.acquire();
        assert!(poll(&mut acquire).is_pending());
        service.clock.advance(waited);
        drop(slots);
        let Poll::Ready(answer) = poll(&mut acquire) else { panic!("no answer") };
        assert_eq!(answer.err(), is_refused.then_some(Refusal::WaitTooLong), "{waited:?}");
        assert_eq!(iss.status().totals.refused - refused, u64::from(is_refused));
        assert_eq!(
            events.try_recv().ok(),
            is_refused.then_some(Event::Refused(Refusal::WaitTooLong))
        );
    }
}

#[test]
fn jobs_that_cannot_hang_up_and_patient_ones_wait_as_long_as_they_must() {
    let mut service = in_a_storm(Config::fixed(4));
    service.drain();
    let (iss, slots) = (&service.iss, take_all_slots(&service.iss));
    let requests: Vec<_> = (0..100).map(|_| iss.submit(|| ()).unwrap()).collect();
    let executed = iss.execute(|| ()).unwrap();
    assert!(matches!(poll(&mut iss.acquire()), Poll::Ready(Err(Refusal::WaitTooLong))));
    let mut patient = iss.job().patient().acquire();
    assert!(poll(&mut patient).is_pending());
    std::thread::scope(|scope| {
        let caller = scope.spawn(|| iss.call(|| ()));
        eventually(|| iss.queued() == 103);
        service.clock.advance(ms(150));
        drop(slots);
        assert_eq!(caller.join().unwrap(), Ok(()));
    });
    assert!(requests.into_iter().all(|request| request.wait().is_ok()) && executed.wait().is_ok());
    assert!(matches!(poll(&mut patient), Poll::Ready(Ok(_))));
}

#[test]
fn the_limit_lets_go_once_callers_stop_hanging_up() {
    let mut service = in_a_storm(Config::fixed(4));
    service.load(ms(20_000), 800, |_| PATIENCE);
    service.load(48 * PATIENCE, 500, |_| NEVER);
    assert_eq!(service.load(ms(1000), 500, |_| NEVER).refused(), 0);

    let mut service = in_a_storm(Config::fixed(4));
    service.drain();
    service.clock.advance(12 * PATIENCE);
    (0..1000).for_each(|_| service.send(NEVER, 1));
    assert_eq!((limit(&service.iss), service.drain().answered), (None, 1000));
}

#[test]
fn a_batch_is_not_refused_when_part_of_it_gives_up() {
    for config in policies() {
        let mut service = Service::new(config, 4);
        (0..1500)
            .for_each(|number| service.send(if number % 3 == 0 { PATIENCE } else { NEVER }, 1));
        let counts = service.drain();
        assert!(counts.refused() == 0 && counts.answered >= 1000, "{}", counts.refused());
    }
}

#[test]
fn leaving_the_queue_or_dropping_a_bare_permit_teaches_nothing() {
    let (iss, clock) = virtual_instance(Config::auto().maximum_threshold(1));
    let mut held = iss.try_acquire();
    for _ in 0..200 {
        let (mut leaves, mut stays) = (iss.acquire(), iss.acquire());
        assert!(poll(&mut leaves).is_pending() && poll(&mut stays).is_pending());
        clock.advance(PATIENCE);
        drop((leaves, held.take()));
        let Poll::Ready(Ok(permit)) = poll(&mut stays) else { panic!("it was refused") };
        held = Some(permit);
    }
    let totals = iss.status().totals;
    assert_eq!((limit(&iss), totals.abandoned, totals.ignored), (None, 0, 200));
}

#[test]
fn hedges_and_huge_jobs_neither_shut_the_door_nor_lower_the_threshold() {
    let hedged = |number| (if number % 3 == 0 { ms(6) } else { NEVER }, 1);
    let huge = |number| (PATIENCE, if number % 50 == 49 { 100 } else { 1 });
    let mixes: [&dyn Fn(usize) -> (Duration, u32); 2] = [&hedged, &huge];
    for (config, mix) in policies().iter().flat_map(|config| mixes.map(|mix| (config, mix))) {
        let mut service = Service::new(config.clone(), 4);
        let counts = service.load_sized(ms(10_000), 200, mix);
        let (status, changes) = (service.iss.status(), service.iss.threshold_changes());
        assert!(counts.refused() == 0 && status.totals.abandoned > 30, "{status:?}");
        assert!(changes.iter().all(|change| change.to > change.from), "{changes:?}");
    }
    // Nor do hedges among callers who wait in a long queue.
    let mut service = Service::new(Config::fixed(4), 4);
    assert_eq!(service.load_sized(ms(2000), 700, hedged).refused(), 0);
}

#[test]
fn when_capacity_falls_and_every_call_times_out_the_threshold_falls_and_goodput_returns() {
    for config in &policies()[..2] {
        let config = config.clone().asynchronicity_threshold(64).maximum_threshold(64);
        let mut service = Service::new(config, 64);
        service.load(ms(1000), 6000, |_| ms(100));
        service.keep_workers(4);
        service.load(ms(8000), 2000, |_| ms(100));
        let answered = service.load(ms(2000), 2000, |_| ms(100)).answered;
        assert!(answered > 700 && service.iss.threshold() <= 16, "{answered}, {:?}", service.iss);
    }
}

fn never_ending(permit: Permit) -> impl Future<Output = ()> {
    permit.run(std::future::pending(), |()| Verdict::Success)
}

/// After one success.
fn abandon_every_slot(iss: &Iss, clock: &ManualClock) {
    run(iss, clock, 1, JOB_TIME, Verdict::Success);
    let jobs: Vec<_> = take_all_slots(iss).into_iter().map(never_ending).collect();
    clock.advance(PATIENCE);
    drop(jobs);
}

fn abandon_all(config: Config) -> Iss {
    let (iss, clock) = virtual_instance(config);
    abandon_every_slot(&iss, &clock);
    iss
}

#[test]
fn abandoned_jobs_keep_their_slots_from_new_ones_until_others_finish() {
    let iss = abandon_all(Config::default().asynchronicity_threshold(8).minimum_threshold(2));
    assert_eq!((iss.threshold(), iss.running(), iss.status().totals.abandoned), (2, 0, 8));
    assert_eq!(iss.threshold_changes()[0].reason, Reason::AbandonedJobs);
    let finish_one = |_| {
        iss.try_acquire().unwrap().finish(Verdict::Success);
        iss.threshold()
    };
    assert_eq!([(); 4].map(finish_one), [5, 7, 8, 8]);
    assert_eq!(abandon_all(Config::fixed(8)).threshold(), 8);
}

#[test]
fn one_crowd_that_leaves_together_teaches_no_limit() {
    for config in policies() {
        assert_eq!(limit(&abandon_all(config.asynchronicity_threshold(20))), None);
    }
}

#[test]
fn time_outs_that_do_not_come_of_load_do_not_sink_the_threshold() {
    // Calls to a dead dependency, and hedges that are dropped after twice the usual time.
    for (patience, one_in) in [(PATIENCE, 10), (PATIENCE, 3), (2 * JOB_TIME, 5)] {
        for config in [Config::auto(), Config::default()] {
            let mut service = Service::new(config, 8);
            let is_lost =
                |number: usize| (number.wrapping_mul(2_654_435_761) >> 8).is_multiple_of(one_in);
            let call = |number| if is_lost(number) { (patience, 1000) } else { (NEVER, 1) };
            let events = service.iss.events(1 << 16);
            let counts = service.load_sized(ms(20_000), 200, call);
            let is_a_cut = |event| {
                matches!(
                    event,
                    Event::ThresholdChanged { reason: Reason::Overloaded | Reason::Stalled, .. }
                )
            };
            let possible = 4000 - 4000 / one_in;
            assert!(!events.try_iter().any(is_a_cut), "{patience:?}, one in {one_in}");
            assert!(
                counts.answered > possible * 95 / 100,
                "{}: {:?}",
                counts.answered,
                service.iss
            );
        }
    }
}

#[test]
fn a_rare_caller_with_a_long_time_out_does_not_stretch_the_patience() {
    let mut service = in_a_storm(Config::fixed(8));
    let call = |number| if number % 1000 == 0 { (20 * PATIENCE, 1000) } else { (PATIENCE, 1) };
    for _ in 0..40 {
        service.load_sized(ms(1000), 1200, call);
        assert!(limit(&service.iss).is_none_or(|(longest, _)| longest < PATIENCE / 2));
    }
}

#[test]
fn withheld_slots_do_not_freeze_an_instance_beside_long_holders() {
    let mut service = Service::new(Config::default(), 4);
    service.load(ms(100), 100, |_| NEVER);
    let _streams: Vec<_> = (0..8).map(|_| service.iss.try_acquire().unwrap()).collect();
    service.drain();
    let hung_up_late = never_ending(service.iss.try_acquire().unwrap());
    service.clock.advance(ms(600_000));
    drop(hung_up_late);
    service.load_sized(ms(3000), 100, |_| (PATIENCE, 100));
    service.load(ms(1000), 100, |_| PATIENCE);
    let answered = service.load(ms(1000), 100, |_| PATIENCE).answered;
    assert!(answered > 90, "{answered}");
}

#[test]
fn estimates_count_the_time_that_abandoned_jobs_hold_their_slots() {
    let mut service = Service::new(Config::fixed(4), 4);
    service.load_sized(ms(10_000), 100, |number| (ms(110), if number % 10 == 9 { 100 } else { 1 }));
    service.drain();
    let _slots = take_all_slots(&service.iss);
    // Nine jobs of 10 ms for each of 110 ms, on four slots.
    let wait = service.iss.estimated_wait().unwrap();
    assert!(wait.abs_diff(ms(5)) < Duration::from_micros(500), "{wait:?}");
}

#[test]
fn a_batch_is_not_refused_for_time_outs_on_the_work_alone() {
    // One job in ten is dropped: early, or after ten times the usual time.
    for (config, dropped_after) in
        policies().into_iter().flat_map(|config| [(config.clone(), 1), (config, 80)])
    {
        let (iss, clock) = virtual_instance(config.maximum_threshold(4));
        let mut waiting: VecDeque<_> = (0..2000).map(|number| (number, iss.acquire())).collect();
        iss.pause();
        assert!(waiting.iter_mut().all(|(_, acquire)| poll(acquire).is_pending()));
        iss.resume();
        let mut running: Vec<(u32, bool, Permit)> = Vec::new();
        for tick in 0.. {
            for (_, is_dropped, permit) in running.extract_if(.., |job| job.0 <= tick) {
                if is_dropped {
                    drop(never_ending(permit))
                } else {
                    permit.finish(Verdict::Success)
                }
            }
            let Some((number, acquire)) = waiting.front_mut() else { break };
            if let Poll::Ready(answer) = poll(acquire) {
                let is_dropped = *number % 10 == 9;
                let end = tick + if is_dropped { dropped_after } else { 8 };
                running.push((end, is_dropped, answer.expect("it was refused")));
                waiting.pop_front();
            }
            clock.advance(ms(1));
        }
    }
}

#[test]
fn withheld_slots_come_back_when_the_instance_is_idle_or_its_policy_changes() {
    let steps: [fn(&Iss, &ManualClock); 2] = [
        |_, clock| clock.advance(2 * PATIENCE),
        |iss, _| iss.reconfigure(Config::auto().resolve().unwrap()),
    ];
    for (step, is_pinned) in steps.into_iter().flat_map(|step| [(step, false), (step, true)]) {
        let (iss, clock) = virtual_instance(Config::default());
        is_pinned.then(|| iss.pin(20));
        abandon_every_slot(&iss, &clock);
        step(&iss, &clock);
        iss.unpin();
        assert_eq!(iss.threshold(), 20);
    }
}

#[test]
fn a_long_job_in_the_last_slot_does_not_freeze_an_instance_after_an_outage() {
    let mut service = Service::new(Config::default().minimum_threshold(1), 4);
    service.load_sized(ms(3000), 100, |_| (PATIENCE, 1000));
    service.drain();
    let _stream = service.iss.try_acquire().unwrap();
    assert!(service.iss.try_acquire().is_none());
    service.load(ms(1000), 100, |_| PATIENCE);
    assert!(service.load(ms(1000), 100, |_| PATIENCE).answered > 90);
}
