//! The one timer: a thread that lives only while an alarm is set.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::panics;

/// How long the thread outlives its last alarm, so that a stream of short ones starts it once.
const LINGER: Duration = Duration::from_millis(50);
/// Stands in for delays too long to add to an `Instant`.
const A_CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

type Key = (Instant, u64);

struct Timer {
    alarms: BTreeMap<Key, Box<dyn FnOnce() + Send>>,
    serial: u64,
    /// When the thread will next look at the alarms unprompted; `None` if there is no thread.
    wakes_at: Option<Instant>,
}

static TIMER: Mutex<Timer> =
    Mutex::new(Timer { alarms: BTreeMap::new(), serial: 0, wakes_at: None });
static CHANGED: Condvar = Condvar::new();

/// A callback that the timer's thread will run, in real time. Dropping the alarm cancels it.
#[derive(Debug)]
#[must_use = "dropping an alarm cancels it"]
pub struct Alarm(Key);

impl Alarm {
    /// Runs `ring` after `delay`. Every alarm shares one thread, so `ring` must not block.
    ///
    /// # Errors
    /// If the timer's thread is not running and the system refuses to start it. While any alarm
    /// is set or ringing, this cannot happen.
    pub fn set(delay: Duration, ring: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let due = Instant::now() + delay.min(A_CENTURY);
        let mut timer = lock();
        match timer.wakes_at {
            None => drop(std::thread::Builder::new().name("iss-timer".into()).spawn(run)?),
            Some(wakes_at) if due < wakes_at => CHANGED.notify_one(),
            Some(_) => {}
        }
        timer.wakes_at = Some(timer.wakes_at.map_or(due, |wakes_at| wakes_at.min(due)));
        timer.serial += 1;
        let key = (due, timer.serial);
        timer.alarms.insert(key, Box::new(ring));
        Ok(Self(key))
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        let mut timer = lock();
        let ring = timer.alarms.remove(&self.0);
        if ring.is_some() && timer.alarms.is_empty() {
            let now = Instant::now();
            if timer.wakes_at > Some(now + LINGER) {
                timer.wakes_at = Some(now);
                CHANGED.notify_one();
            }
        }
        // The callback may own user data, which is dropped after the lock.
        drop(timer);
    }
}

fn lock() -> MutexGuard<'static, Timer> {
    TIMER.lock().unwrap_or_else(PoisonError::into_inner)
}

fn run() {
    let mut timer = lock();
    let mut lingered_at_serial = None;
    loop {
        let (now, serial) = (Instant::now(), timer.serial);
        let wakes_at = match timer.alarms.first_entry() {
            Some(first) if first.key().0 <= now => {
                let ring = first.remove();
                timer.wakes_at = Some(now);
                drop(timer);
                panics::contain(ring);
                timer = lock();
                continue;
            }
            Some(first) => first.key().0,
            None if lingered_at_serial == Some(serial) => break,
            None => {
                lingered_at_serial = Some(serial);
                now + LINGER
            }
        };
        timer.wakes_at = Some(wakes_at);
        timer =
            CHANGED.wait_timeout(timer, wakes_at - now).unwrap_or_else(PoisonError::into_inner).0;
    }
    timer.wakes_at = None;
}

/// Runs what may block on a thread of its own, for an alarm; or here, if the system refuses one.
pub(crate) fn hand_off<F: FnOnce() + Send + 'static>(name: &str, work: F) {
    let (send, receive) = crossbeam_channel::bounded::<F>(1);
    let courier = move || receive.into_iter().for_each(|work| work());
    // If the thread is refused, the receiver goes with it and the work comes back.
    drop(std::thread::Builder::new().name(name.into()).spawn(courier));
    if let Err(returned) = send.send(work) {
        returned.0();
    }
}
