//! Jobs that run one at a time per key.
//!
//! Each busy key has a lane of places. The job in the first place is in the group's queue or runs;
//! the others are held. A job gives up its place however it ends, and whoever is then first goes.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use iss_core::executor::Held;
use iss_core::{Rejected, Request};

use crate::WorkingGroup;
use crate::sync::{Mutex, MutexGuard, lock};

/// Tells lanes apart across every `Ordered`, since several may share a group.
static TOKENS: AtomicU64 = AtomicU64::new(0);

/// Runs jobs on a working group so that those with one key go one at a time, in the order sent.
///
/// Different keys run in parallel. A job that waits for its key takes no thread but counts against
/// the group's capacity, and a key with no jobs takes no memory. Clones share the keys, and each is
/// a handle to the group.
///
/// ```
/// use iss_pool::{Ordered, WorkingGroup};
///
/// let group = WorkingGroup::builder("notify").build()?;
/// let by_client = Ordered::new(&group);
/// let (log, lines) = std::sync::mpsc::channel();
/// for line in ["created", "updated", "deleted"] {
///     let log = log.clone();
///     let _ = by_client.submit("client 7", move || log.send(line))?;
/// }
/// group.shutdown(std::time::Duration::from_secs(60));
/// assert!(lines.try_iter().eq(["created", "updated", "deleted"]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Ordered<K> {
    group: WorkingGroup,
    lanes: Arc<Mutex<Lanes<K>>>,
}

type Lanes<K> = HashMap<Arc<K>, Lane>;

struct Lane {
    token: u64,
    /// `None` for a job that has been released, or whose sender has yet to bring its `Held`.
    places: BTreeMap<u64, Option<Held>>,
    next_place: u64,
    /// A thread is releasing this lane's jobs, and will look again before it stops.
    is_moving: bool,
}

/// Goes with the job. It shares the lane's key, so the key is never dropped under the lock.
struct Place<K: Hash + Eq> {
    lanes: Arc<Mutex<Lanes<K>>>,
    key: Arc<K>,
    number: u64,
}

impl<K: Hash + Eq + Send + Sync + 'static> Ordered<K> {
    /// A set of keys of its own, whose jobs run on `group`.
    pub fn new(group: &WorkingGroup) -> Self {
        Self { group: group.clone(), lanes: Arc::default() }
    }

    /// Sends a job that starts once every earlier job of `key` has returned, panicked or been
    /// cancelled.
    ///
    /// A job that calls `wait()` on a later job of its own key gets
    /// [`JobError::OwnKey`](crate::JobError::OwnKey). One that waits for several children of another
    /// key should do so in the order sent: `wait()` runs that child only, never those before it.
    ///
    /// # Errors
    /// As [`WorkingGroup::spawn`].
    pub fn submit<F, T>(&self, key: K, job: F) -> Result<Request<T>, Rejected<F>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let own_key = Arc::new(key);
        let mut lanes = lock(&self.lanes);
        let entry = lanes.entry(Arc::clone(&own_key));
        let key = Arc::clone(entry.key());
        let lane = entry.or_insert_with(Lane::new);
        let (token, number, is_first) = (Some(lane.token), lane.next_place, lane.places.is_empty());
        lane.next_place += 1;
        lane.places.insert(number, None);
        drop(lanes);

        let place = Place { lanes: Arc::clone(&self.lanes), key: Arc::clone(&key), number };
        let queue = &self.group.0.queue;
        if is_first {
            return queue.submit_guarded(job, token, place);
        }
        let (request, held) = queue.hold(job, token, place)?;
        let mut lanes = lock(&self.lanes);
        let lane = lanes.get_mut(&key).filter(|lane| Some(lane.token) == token);
        // Its place is gone only if a shutdown has cancelled it already.
        if let Some(place) = lane.and_then(|lane| lane.places.get_mut(&number)) {
            *place = Some(held);
            move_up(&self.lanes, lanes, &key);
        }
        Ok(request)
    }

    /// How many keys have a job that waits or runs.
    pub fn busy_keys(&self) -> usize {
        lock(&self.lanes).len()
    }
}

impl Lane {
    fn new() -> Self {
        let token = TOKENS.fetch_add(1, Ordering::Relaxed);
        Self { token, places: BTreeMap::new(), next_place: 0, is_moving: false }
    }
}

/// Releases the first job if it is still held, and forgets a lane that is empty.
///
/// With no thread to be had, releasing a job cancels it, which comes back here for the next. The
/// outermost call does all the work, so a long lane cannot overflow the stack.
fn move_up<'a, K: Hash + Eq>(
    shared: &'a Mutex<Lanes<K>>,
    mut lanes: MutexGuard<'a, Lanes<K>>,
    key: &K,
) {
    if lanes.get(key).is_none_or(|lane| lane.is_moving) {
        return;
    }
    while let Some(lane) = lanes.get_mut(key) {
        let first = lane.places.values_mut().next().and_then(Option::take);
        lane.is_moving = first.is_some();
        let Some(first) = first else {
            if lane.places.is_empty() {
                forget(&mut lanes, key);
            }
            return;
        };
        drop(lanes);
        first.release();
        lanes = lock(shared);
    }
}

fn forget<K: Hash + Eq>(lanes: &mut Lanes<K>, key: &K) {
    lanes.remove(key);
    // Gives back the memory of a burst of keys.
    if lanes.capacity() > 64 + 8 * lanes.len() {
        lanes.shrink_to(2 * lanes.len());
    }
}

impl<K: Hash + Eq> Drop for Place<K> {
    fn drop(&mut self) {
        let mut lanes = lock(&self.lanes);
        let held = lanes.get_mut(&self.key).and_then(|lane| lane.places.remove(&self.number));
        move_up(&self.lanes, lanes, &self.key);
        drop(held);
    }
}

impl<K> Clone for Ordered<K> {
    fn clone(&self) -> Self {
        Self { group: self.group.clone(), lanes: Arc::clone(&self.lanes) }
    }
}

impl<K> fmt::Debug for Ordered<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ordered").field(&self.group.name()).finish()
    }
}
