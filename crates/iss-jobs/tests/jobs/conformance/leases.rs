use std::time::Duration;

use iss_jobs::JobState::*;
use iss_jobs::channel::{Ending, LAPSED, Standing};

use super::{Driver, HOUR, job, on_each_back_end};

const RUN_OUT: Duration = Duration::ZERO;

on_each_back_end!(
    a_renewed_lease_is_not_reclaimed,
    a_job_that_always_kills_its_worker_ends_failed,
    an_old_attempt_cannot_report_or_renew,
    a_report_that_races_a_reclaim_counts_once,
    a_job_put_back_keeps_its_place_and_is_not_blamed,
    a_running_job_is_cancelled_unless_it_succeeds_first,
);

fn a_renewed_lease_is_not_reclaimed(store: &Driver) {
    let id = store.submit(job());
    let lease = store.take(RUN_OUT).unwrap();
    assert_eq!(store.upkeep(&[lease]).standings, [Standing::Held(HOUR)]);
    assert_eq!((store.take(HOUR), store.state(id)), (None, (Running, 1)));
}

fn a_job_that_always_kills_its_worker_ends_failed(store: &Driver) {
    let id = store.submit(job());
    for attempt in 1..=4 {
        assert_eq!(store.take(RUN_OUT).unwrap().attempt, attempt);
    }
    assert_eq!((store.take(HOUR), store.state(id)), (None, (Failed, 4)));
    assert_eq!(store.0.job(id).unwrap().error.unwrap(), LAPSED);
}

fn an_old_attempt_cannot_report_or_renew(store: &Driver) {
    let id = store.submit(job());
    let old = store.take(RUN_OUT).unwrap();
    let new = store.take(HOUR).unwrap();
    assert!(matches!(store.upkeep(&[old, new]).standings[..], [Standing::Lost, Standing::Held(_)]));
    assert!(!store.end(old, Ending::Succeeded));
    assert_eq!(store.state(id), (Running, 2));

    assert!(store.end(new, Ending::Failed));
    for lease in [old, new] {
        assert!(!store.end(lease, Ending::Succeeded) && !store.end(lease, Ending::PutBack));
    }
    assert_eq!(store.state(id), (Failed, 2));
}

fn a_report_that_races_a_reclaim_counts_once(store: &Driver) {
    for _ in 0..30 {
        let id = store.submit(job());
        let lease = store.take(RUN_OUT).unwrap();
        let (recorded, retaken) = std::thread::scope(|scope| {
            let report = scope.spawn(|| store.end(lease, Ending::Succeeded));
            let retaken = store.take(HOUR);
            (report.join().unwrap(), retaken)
        });
        assert_eq!(recorded, retaken.is_none());
        assert_eq!(store.state(id), if recorded { (Succeeded, 1) } else { (Running, 2) });
    }
}

fn a_job_put_back_keeps_its_place_and_is_not_blamed(store: &Driver) {
    let (first, _second) = (store.submit(job()), store.submit(job()));
    for attempt in 1..10 {
        store.end(store.take(HOUR).unwrap(), Ending::PutBack);
        assert_eq!(store.state(first), (Queued, attempt));
    }
}

fn a_running_job_is_cancelled_unless_it_succeeds_first(store: &Driver) {
    for (ending, state) in
        [(Ending::PutBack, Cancelled), (Ending::Failed, Cancelled), (Ending::Succeeded, Succeeded)]
    {
        let id = store.submit(job());
        let lease = store.take(HOUR).unwrap();
        store.0.cancel(id).unwrap();
        assert!(matches!(store.upkeep(&[lease]).standings[..], [Standing::Cancelled(_)]));
        assert!(store.end(lease, ending));
        assert_eq!(store.state(id), (state, 1));
    }

    let orphan = store.submit(job());
    store.take(RUN_OUT);
    store.0.cancel(orphan).unwrap();
    assert_eq!((store.take(HOUR), store.state(orphan)), (None, (Cancelled, 1)));
    store.0.retry(orphan).unwrap();
    let again = store.take(HOUR).unwrap();
    assert!(matches!(store.upkeep(&[again]).standings[..], [Standing::Held(_)]));
}
