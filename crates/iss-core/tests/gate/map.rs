//! The ordered map.

use std::cell::Cell;

use iss_core::{Config, JobError};

use crate::support::*;

#[test]
fn outcomes_come_in_order_with_a_bounded_look_ahead() {
    let (iss, taken) = (instance(Config::fixed(4)), Cell::new(0));
    let endless = (0_usize..).inspect(|_| taken.set(taken.get() + 1));
    let squares = iss.job().map(endless, |number| number * number).look_ahead(10);
    for (number, square) in squares.take(2000).enumerate() {
        assert_eq!(square, Ok(number * number));
        assert!(taken.get() <= number + 10);
    }
}

#[test]
fn a_panic_fails_its_own_item_only() {
    let iss = instance(Config::fixed(2));
    let outcomes: Vec<_> =
        iss.job().map([1, 0, 2], |number: u32| 2 / number).map(Result::ok).collect();
    assert_eq!(outcomes, [Some(2), None, Some(1)]);
}

#[test]
fn dropping_it_cancels_the_rest() {
    let iss = instance(Config::fixed(1));
    let (release, released) = crossbeam_channel::bounded::<()>(0);
    let job = move |number: u32| number > 0 && released.recv().is_err();
    let mut map = iss.job().map(0..100, job).look_ahead(10);
    assert_eq!(map.next(), Some(Ok(false)));
    drop((map, release));
    assert!(iss.wait_idle(LONG));
    let totals = iss.status().totals;
    assert_eq!((totals.succeeded, totals.cancelled), (2, 8));
}

#[test]
fn a_tiny_queue_slows_it_but_loses_no_item_even_inside_a_job() {
    for capacity in [0, 1] {
        let iss = instance(Config::fixed(1).queue_capacity(capacity));
        let sum = || iss.job().map(1..=200, |number: u32| number).sum::<Result<u32, _>>();
        assert_eq!((sum(), iss.call(sum)), (Ok(20_100), Ok(Ok(20_100))));
    }
}

#[test]
fn after_shutdown_every_item_still_has_an_outcome() {
    let iss = instance(Config::fixed(1));
    iss.shutdown(LONG);
    assert_eq!(iss.job().map(0..3, drop).collect::<Vec<_>>(), vec![Err(JobError::Cancelled); 3]);
}
