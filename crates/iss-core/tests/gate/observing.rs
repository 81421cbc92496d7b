//! Status, events and the jobs in flight.

use iss_core::executor::Probe;
use iss_core::{Config, Event, Reason, Refusal, RequestState, Verdict};

use crate::support::*;

#[test]
fn status_answers_while_every_slot_is_stuck() {
    let (iss, clock) = virtual_instance(Config::fixed(1));
    (1..=100).for_each(|millis| run(&iss, &clock, 1, ms(millis), Verdict::Success));
    let (release, _stuck) = block_a_worker(&iss);
    clock.advance(ms(1000));
    let _waiting = iss.submit(|| ()).unwrap();
    clock.advance(ms(500));

    let status = serde_json::to_value(iss.status()).unwrap();
    for (key, expected) in [
        ("/threshold", 1.0),
        ("/running", 1.0),
        ("/queued", 1.0),
        ("/workers", 1.0),
        ("/totals/succeeded", 100.0),
        ("/inline_share", 1.0),
        ("/execution/mean", 0.0505),
        ("/execution/p50", 0.05),
        ("/execution/p99", 0.099),
        ("/wait/p99", 0.0),
        ("/oldest_queued", 0.5),
        ("/oldest_running", 1.5),
    ] {
        assert_eq!(status.pointer(key).and_then(|value| value.as_f64()), Some(expected), "{key}");
    }
    drop(release);
}

#[test]
fn inline_jobs_are_listed_only_while_a_probe_is_attached() {
    let iss = instance(Config::fixed(1));
    let labels =
        || iss.in_flight().iter().map(|job| job.label.as_deref().map(String::from)).collect();
    assert_eq!(iss.job().label("pdf").call(labels), Ok(Vec::new()));
    let probe = Probe::from(&iss);
    assert_eq!(iss.job().label("pdf").call(labels), Ok(vec![Some("pdf".to_owned())]));
    assert_eq!(probe.look(), Some(Vec::new()));
    drop(probe);
    assert_eq!(iss.call(labels), Ok(Vec::new()));
}

#[test]
fn a_requests_state_can_be_told_by_its_id() {
    let (iss, _, executor) = ByHand::instance(Config::fixed(1));
    let requests: Vec<_> = (0..4).map(|_| iss.submit(|| ()).unwrap()).collect();
    executor.worker().unwrap().run_one();
    assert!(requests[2].cancel());
    let states: Vec<_> =
        requests.iter().filter_map(|request| iss.request_state(request.id())).collect();
    use RequestState::*;
    assert_eq!(states, [Finished, Running, Cancelled, Queued]);
    assert_eq!([0, 99].map(|id| iss.request_state(id)), [None; 2]);
    for _ in 0..1024 {
        assert!(iss.submit(|| ()).unwrap().cancel());
    }
    assert_eq!(iss.request_state(requests[2].id()), None);
}

#[test]
fn a_slow_reader_of_events_learns_how_many_it_missed() {
    let iss = instance(Config::fixed(1).queue_capacity(0));
    let (slow, roomy) = (iss.events(2), iss.events(usize::MAX));
    iss.pin(2).unwrap();
    iss.pause();
    assert!(iss.call(|| ()).is_err());
    iss.resume();
    iss.shutdown(LONG);
    let all = [
        Event::ThresholdChanged { from: 1, to: 2, reason: Reason::Pinned },
        Event::Paused,
        Event::Refused(Refusal::QueueFull),
        Event::Resumed,
        Event::ShutDown,
    ];
    assert_eq!((roomy.try_iter().collect::<Vec<_>>(), roomy.missed()), (all.to_vec(), 0));
    assert_eq!((slow.try_iter().collect::<Vec<_>>(), slow.missed()), (all[..2].to_vec(), 3));
}

#[cfg(feature = "tracing")]
#[test]
fn a_queued_job_runs_in_its_senders_span() {
    let (iss, _, executor) = ByHand::instance(Config::fixed(1));
    tracing::subscriber::with_default(tracing_subscriber::registry(), || {
        let span = tracing::info_span!("sender");
        let request = span.in_scope(|| iss.submit(|| tracing::Span::current().id())).unwrap();
        executor.worker().unwrap().run();
        assert!(span.id().is_some());
        assert_eq!(request.wait(), Ok(span.id()));
    });
}
