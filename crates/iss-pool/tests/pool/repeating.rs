//! Jobs that run again and again.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, unbounded};
use iss_pool::{Event, Refusal, Repeating, WorkingGroup};

use crate::support::*;

fn beating(group: &WorkingGroup, period: Duration) -> (Repeating, Receiver<()>) {
    let (beat, beats) = unbounded();
    (group.repeat(period, move || beat.send(()).unwrap()).unwrap(), beats)
}

#[track_caller]
fn assert_job_is_dropped(beats: &Receiver<()>) {
    eventually(|| {
        beats.try_iter().count();
        beats.recv_timeout(TICK) == Err(RecvTimeoutError::Disconnected)
    });
}

#[test]
fn runs_missed_behind_a_slow_one_are_not_made_up_for() {
    let (group, period, stuck) = (group(4, 4), 5 * TICK, Latch::new());
    let (wait, (started, starts)) = (stuck.job(), unbounded());
    let job = move || {
        started.send(Instant::now()).unwrap();
        wait();
    };
    let _job = group.repeat(period, job).unwrap();
    stuck.await_arrivals(1);
    thread::sleep(10 * period);
    assert_eq!((starts.try_iter().count(), group.status().queued), (1, 0));

    let freed = Instant::now();
    drop(stuck);
    for periods in 0..5 {
        assert!(next(&starts) >= freed + periods * period);
    }
    drain(&group);
}

#[test]
fn cancelling_between_runs_frees_the_place_and_the_closure_at_once() {
    let (group, token) = (group(0, 1), Arc::new(()));
    for period in [HOUR, Duration::MAX] {
        let job = group.repeat(period, holding(&token)).unwrap();
        assert_eq!(group.status().queued, 1);
        job.cancel();
        assert_eq!((Arc::strong_count(&token), group.status().queued), (1, 0));
    }
}

#[test]
fn it_stops_on_cancel_at_shutdown_and_with_the_last_handle() {
    let endings: [fn(WorkingGroup, Repeating) -> Option<WorkingGroup>; 3] = [
        |group, job| (job.cancel(), Some(group)).1,
        |group, _| (drain(&group), Some(group)).1,
        |_, _| None,
    ];
    for end in endings {
        for period in [Duration::ZERO, TICK, HOUR] {
            let group = group(0, 2);
            let (job, beats) = beating(&group, period);
            if period < HOUR {
                (0..3).for_each(|_| next(&beats));
            }
            let _group = end(group, job.clone());
            assert_job_is_dropped(&beats);
        }
    }
}

#[test]
fn it_outlasts_its_handle_and_its_own_panics() {
    let (group, (beat, beats)) = (group(0, 1), unbounded());
    let job = move || {
        beat.send(()).unwrap();
        panic!("on purpose");
    };
    drop(group.repeat(TICK, job).unwrap());
    (0..3).for_each(|_| next(&beats));
    drain(&group);
}

#[test]
fn a_full_queue_refuses_a_new_one_and_only_delays_an_old_one() {
    let group = sized(1, 1).queue_capacity(1).build().unwrap();
    let (stuck, events, (beat, beats)) = (Latch::new(), group.events(8), unbounded());
    let wait = stuck.job();
    let job = move || {
        wait();
        beat.send(()).unwrap();
    };
    let _job = group.repeat(TICK, job).unwrap();
    stuck.await_arrivals(1);
    let filler = group.submit_after(HOUR, || ()).unwrap();
    drop(stuck);
    assert_eq!(next(&events), Event::Refused(Refusal::QueueFull));
    assert_eq!(group.repeat(TICK, || ()).unwrap_err().reason(), Refusal::QueueFull);
    assert!(filler.cancel());
    (0..3).for_each(|_| next(&beats));
    drain(&group);
}

#[test]
fn one_that_waits_for_a_place_is_refused_once_and_not_dropped_on_the_timer() {
    let group = sized(1, 1).queue_capacity(1).build().unwrap();
    let (stuck, in_drop, events) = (Latch::new(), Latch::new(), group.events(8));
    let (wait, slow_to_drop) = (stuck.job(), OnDrop(in_drop.job()));
    let _job = group.repeat(TICK, move || (&slow_to_drop, wait()).1).unwrap();
    stuck.await_arrivals(1);
    let _filler = group.submit_after(HOUR, || ()).unwrap();
    drop(stuck);
    assert_eq!(next(&events), Event::Refused(Refusal::QueueFull));
    assert_eq!(events.recv_timeout(25 * TICK).ok(), None);

    assert_eq!(group.shutdown(Duration::ZERO).cancelled, 1);
    in_drop.await_arrivals(1);
    assert_eq!(outcome(crate::support::group(0, 1).submit_after(TICK, || 7).unwrap()), Ok(7));
}
