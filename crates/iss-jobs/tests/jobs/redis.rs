//! What is particular to a store on a server.

use std::sync::Arc;
use std::sync::Barrier;

use iss_jobs::{Error, JobState, Store};

use crate::redis_server::{DURABLE, RedisServer};
use crate::support::{PATIENCE, eventually, slots};

#[test]
#[ignore = "needs redis-server"]
fn a_server_that_may_lose_writes_is_refused_unless_the_risk_is_accepted() {
    for (settings, cause) in [
        (vec![], "appendonly is no"),
        (vec!["--appendonly", "yes"], "appendfsync is everysec"),
        ([DURABLE, &["--maxmemory-policy", "allkeys-lru"]].concat(), "is allkeys-lru"),
        ([DURABLE, &["--rename-command", "CONFIG", ""]].concat(), "hides its settings"),
    ] {
        let server = RedisServer::start(&settings);
        let error = Store::open(server.url()).unwrap_err().to_string();
        for part in [cause, "appendonly yes\n", "appendfsync always\n", "policy noeviction\n"] {
            assert!(error.contains(part), "{error}");
        }
        let store = Store::open(server.url() + "?accept_data_loss=true").unwrap();
        assert_eq!(store.queue("q").unwrap().submit(&1).unwrap(), 1);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_server_restarted_with_careless_settings_is_given_no_job() {
    let mut server = RedisServer::start(DURABLE);
    let queue = Store::open(server.url()).unwrap().queue("q").unwrap();
    server.restart(&[]);
    eventually(|| matches!(queue.submit(&1).unwrap_err(), Error::NotDurable(_)));
}

#[test]
#[ignore = "needs redis-server"]
fn a_newer_store_is_refused() {
    let server = RedisServer::start(DURABLE);
    let mut raw = ::redis::Client::open(server.url()).unwrap();
    ::redis::cmd("HSET").arg(("{iss}:meta", "version", 2)).exec(&mut raw).unwrap();
    assert!(matches!(Store::open(server.url()), Err(Error::NewerFormat { found: 2, known: 1 })));
}

#[test]
#[ignore = "needs redis-server"]
fn a_password_is_used_and_never_shown() {
    let server = RedisServer::start(&[DURABLE, &["--requirepass", "sesame"]].concat());
    let url = |password| server.url().replace("://", &format!("://:{password}@"));
    let store = Store::open(url("sesame")).unwrap();
    let error = Store::open(url("sesame2")).unwrap_err();
    assert!(!format!("{store:?} {error} {error:?}").contains("sesame"));
    assert!(matches!(Store::open(server.url()), Err(Error::Open { .. })));
}

#[test]
#[ignore = "needs redis-server"]
fn a_crash_of_the_server_loses_no_job_or_result() {
    let mut server = RedisServer::start(DURABLE);
    let store = Store::open(server.url()).unwrap();
    let queue = store.queue::<bool>("q").unwrap();
    let ids = queue.job().submit_all(&[true, false, false]).unwrap();
    let step = Arc::new(Barrier::new(2));
    let handler_step = step.clone();
    let worker = queue.worker(&slots(1)).start(move |pauses, _| {
        if pauses {
            handler_step.wait();
            handler_step.wait();
        }
        Ok(())
    });

    step.wait();
    server.kill();
    step.wait();
    assert!(matches!(queue.submit(&false), Err(Error::Unavailable(_))));
    server.restart(DURABLE);
    for id in ids {
        let job = store.wait(id).unwrap();
        assert_eq!((job.state, job.attempts), (JobState::Succeeded, 1));
    }
    assert!(worker.unwrap().shutdown(PATIENCE));
}

#[test]
#[ignore = "needs redis-server"]
fn a_full_server_still_gives_out_jobs_takes_results_and_is_pruned() {
    let server = RedisServer::start(DURABLE);
    let store = Store::open(server.url()).unwrap();
    let queue = store.queue::<()>("q").unwrap();
    let id = queue.submit(&()).unwrap();
    let mut raw = ::redis::Client::open(server.url()).unwrap();
    ::redis::cmd("CONFIG").arg(("SET", "maxmemory", 1)).exec(&mut raw).unwrap();
    assert!(queue.submit(&()).is_err());
    let worker = queue.worker(&slots(1)).start(|(), attempt| {
        attempt.log("no room");
        Ok(())
    });
    let job = store.wait_timeout(id, PATIENCE).unwrap().unwrap();
    assert!(job.state == JobState::Succeeded && job.error.unwrap().contains("log truncated"));
    assert!(worker.unwrap().shutdown(PATIENCE));
    let pruner = queue.worker(&slots(1)).retention(Default::default()).start(|(), _| Ok(()));
    eventually(|| store.jobs().count() == 0);
    assert!(pruner.unwrap().shutdown(PATIENCE));
}
