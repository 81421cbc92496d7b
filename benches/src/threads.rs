//! Threads that start together, and a thread that watches them.

use std::sync::{RwLock, mpsc};
use std::time::{Duration, Instant};
use std::{fs, panic, thread};

use anyhow::{Context, Result};

/// Runs `body` on a thread for each input, all let go at once.
///
/// Returns their results in order, and the time from the start until the last one ended.
pub fn together<I: Send, T: Send>(
    inputs: impl IntoIterator<Item = I>,
    body: impl Fn(I) -> T + Sync,
) -> Result<(Vec<T>, Duration)> {
    // Unlike a barrier, this lets the waiting threads go home if the system refuses a later one.
    let all_started = RwLock::new(false);
    thread::scope(|scope| {
        let mut gate = all_started.write().expect("no thread has had the lock");
        let (all_started, body) = (&all_started, &body);
        let threads = inputs
            .into_iter()
            .map(|input| {
                thread::Builder::new().spawn_scoped(scope, move || {
                    let go = all_started.read().is_ok_and(|go| *go);
                    go.then(|| (body(input), Instant::now()))
                })
            })
            .collect::<Result<Vec<_>, _>>()
            .context("cannot start a caller's thread")?;
        *gate = true;
        let start = Instant::now();
        drop(gate);
        let (results, ends): (Vec<T>, Vec<Instant>) = threads
            .into_iter()
            .filter_map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
            .unzip();
        Ok((results, ends.into_iter().max().unwrap_or(start) - start))
    })
}

/// Runs `body` while another thread calls `read` at intervals, and once more at the end.
///
/// Each reading comes with its time in seconds.
pub fn watching<R: Send, T>(
    interval: Duration,
    read: impl Fn() -> R + Send,
    body: impl FnOnce() -> T,
) -> (T, Vec<(f64, R)>) {
    let (running, ended) = mpsc::channel::<()>();
    let start = Instant::now();
    thread::scope(|scope| {
        let watcher = scope.spawn(move || {
            let reading = || (start.elapsed().as_secs_f64(), read());
            let mut readings = vec![reading()];
            while ended.recv_timeout(interval) == Err(mpsc::RecvTimeoutError::Timeout) {
                readings.push(reading());
            }
            readings.push(reading());
            readings
        });
        let result = {
            let _running = running;
            body()
        };
        (result, watcher.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}

/// How many threads this process has, where the system says (on Linux).
pub fn count() -> Option<usize> {
    fs::read_dir("/proc/self/task").ok().map(Iterator::count)
}

/// How many threads can run at once.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}
