//! Time as an instance sees it.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use crate::gate::Gate;

/// The time that an instance measures jobs and deadlines by. The default is the system's.
pub trait Clock: Send + Sync + 'static {
    /// The time since a fixed moment of the clock's choosing. It never goes back.
    fn now(&self) -> Duration;

    /// A clock that is moved by hand keeps `listener`, notifies it after every move, and returns
    /// `true`. The default returns `false`: the clock is taken to keep pace with real time.
    fn listen(&self, listener: ClockListener) -> bool {
        drop(listener);
        false
    }
}

/// An instance that wants to hear when its [`Clock`] is moved by hand.
#[derive(Clone, Debug)]
pub struct ClockListener(Weak<Gate>);

impl ClockListener {
    /// Expires what has come due before it returns. Call it with no lock of the clock's held.
    pub fn notify(&self) {
        if let Some(gate) = self.0.upgrade() {
            gate.clock_moved();
        }
    }
}

/// A clock that moves only when told to, for tests and simulations. Clones share one time.
///
/// ```
/// use std::time::Duration;
/// use iss_core::{Config, Iss, ManualClock};
///
/// let clock = ManualClock::new();
/// let iss = Iss::builder(Config::default()).clock(clock.clone()).build()?;
/// iss.call(|| clock.advance(Duration::from_secs(3)))?;
/// assert_eq!(iss.estimated_execution_time(), Some(Duration::from_secs(3)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct ManualClock(Arc<Manual>);

#[derive(Default)]
struct Manual {
    nanos: AtomicU64,
    listeners: Mutex<Arc<[ClockListener]>>,
}

impl ManualClock {
    /// A clock at zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// Moves time on, and expires the deadlines that have come due before it returns.
    pub fn advance(&self, duration: Duration) {
        let add = |now: u64| Some(now.saturating_add(nanos(duration)));
        let _always_ok = self.0.nanos.fetch_update(Ordering::SeqCst, Ordering::SeqCst, add);
        let listeners = self.listeners().clone();
        listeners.iter().for_each(ClockListener::notify);
    }

    fn listeners(&self) -> MutexGuard<'_, Arc<[ClockListener]>> {
        self.0.listeners.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Duration {
        Duration::from_nanos(self.0.nanos.load(Ordering::SeqCst))
    }

    fn listen(&self, listener: ClockListener) -> bool {
        let mut listeners = self.listeners();
        let alive = listeners.iter().filter(|old| old.0.strong_count() > 0).cloned();
        *listeners = alive.chain([listener]).collect();
        true
    }
}

impl fmt::Debug for ManualClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ManualClock").field(&self.now()).finish()
    }
}

const FRACTION_BITS: u32 = 32;

/// A gate's clock, in nanoseconds. The system's is read with no dynamic call.
pub(crate) enum TimeSource {
    System {
        counter: quanta::Clock,
        /// Where the time of deadlines starts.
        epoch: Instant,
        /// Nanoseconds for each tick, with `FRACTION_BITS` after the point.
        scale: u64,
    },
    Custom(Box<dyn Clock>),
    /// A working group times nothing.
    Stopped,
}

impl TimeSource {
    pub(crate) fn system() -> Self {
        let counter = quanta::Clock::new();
        Self::System {
            epoch: Instant::now(),
            scale: counter.delta_as_nanos(0, 1 << FRACTION_BITS),
            counter,
        }
    }

    /// The time that jobs are measured by. Counters on different cores may disagree slightly, and
    /// a suspend may reset them, so differences must saturate.
    #[inline(always)]
    pub(crate) fn now(&self) -> u64 {
        match self {
            Self::System { counter, scale, .. } => {
                ((u128::from(counter.raw()) * u128::from(*scale)) >> FRACTION_BITS) as u64
            }
            Self::Custom(clock) => read(&**clock),
            Self::Stopped => 0,
        }
    }

    /// The time that deadlines follow, which never goes back. It may start elsewhere than `now`.
    pub(crate) fn deadline_time(&self) -> u64 {
        if let Self::System { epoch, .. } = self { nanos(epoch.elapsed()) } else { self.now() }
    }

    /// Whether the clock is moved by hand, and will tell `gate` so.
    pub(crate) fn listen(&self, gate: &Arc<Gate>) -> bool {
        matches!(self, Self::Custom(clock) if clock.listen(ClockListener(Arc::downgrade(gate))))
    }
}

#[inline(never)]
fn read(clock: &dyn Clock) -> u64 {
    nanos(clock.now())
}

pub(crate) fn nanos(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

/// How long ago `since` was; no time, if it was read a moment after `now`.
pub(crate) fn age(now: u64, since: u64) -> Duration {
    Duration::from_nanos(now.saturating_sub(since))
}
