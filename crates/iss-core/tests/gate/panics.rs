//! Panics in jobs, judges, drops and wakers.

use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use iss_core::{Config, JobError, RequestState};

use crate::support::*;

#[test]
fn a_panic_is_the_same_error_inline_and_on_a_worker() {
    let iss = instance(Config::fixed(1));
    let expected = Err::<(), _>(JobError::Panicked("page 7".into()));
    let job = || panic!("page {}", std::hint::black_box(7));
    assert_eq!(iss.execute(job).unwrap().wait(), expected);
    let request = iss.submit(job).unwrap();
    assert!(iss.wait_idle(LONG));
    assert_eq!((request.state(), request.wait()), (RequestState::Finished, expected));
    assert_eq!((iss.status().totals.failed, iss.estimated_execution_time()), (2, None));
}

#[test]
fn a_panic_unwinds_through_call_and_frees_the_slot() {
    let iss = instance(Config::fixed(1));
    let unwinds = |code: &dyn Fn()| catch_unwind(AssertUnwindSafe(code)).is_err();
    assert!(unwinds(&|| _ = iss.call(|| panic!("in the job"))));
    assert!(unwinds(&|| _ = iss.job().judge(|()| panic!("in the judge")).call(|| ())));
    assert!(unwinds(&|| {
        let _permit = iss.try_acquire();
        panic!("with a permit")
    }));
    assert_eq!((iss.status().totals.failed, iss.call(|| iss.running())), (3, Ok(1)));
}

#[test]
fn panics_in_drops_and_wakers_stop_no_other_job() {
    struct Bomb;
    impl Wake for Bomb {
        fn wake(self: Arc<Self>) {
            panic!("in a waker");
        }
    }
    let bomb = || OnDrop(|| panic!("in a drop"));
    let iss = instance(Config::fixed(1));
    iss.pause();
    drop(iss.submit(bomb).unwrap());
    let payload = iss.submit(move || -> () { panic_any(bomb()) }).unwrap();
    let mut woken = iss.submit(|| 1).unwrap();
    let waker = Waker::from(Arc::new(Bomb));
    assert!(Pin::new(&mut woken).poll(&mut Context::from_waker(&waker)).is_pending());
    let captured = bomb();
    let cancelled = iss.submit(move || drop(captured)).unwrap();
    assert!(cancelled.cancel());
    assert_eq!(iss.shutdown(LONG).still_running, 0);
    assert!(matches!(payload.wait(), Err(JobError::Panicked(_))));
    assert_eq!((woken.wait(), cancelled.wait()), (Ok(1), Err(JobError::Cancelled)));
}
