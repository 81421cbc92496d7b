//! Pausing, draining and shutting down.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::aftermath::Aftermath;
use super::state::State;
use super::{Gate, Locked};
use crate::result_slot::Withdrawal;
use crate::sync::Timeout;
use crate::{Event, ShutdownReport, panics};

impl Gate {
    pub(crate) fn pause(self: &Arc<Self>) {
        let mut state = self.lock();
        // A closed gate must drain.
        let changed = !state.closed && !std::mem::replace(&mut state.paused, true);
        self.settle(state);
        if changed {
            self.report(Event::Paused, "paused");
        }
    }

    pub(crate) fn resume(self: &Arc<Self>) {
        let mut state = self.lock();
        let changed = self.end_pause(&mut state);
        self.settle(state);
        if changed {
            self.report(Event::Resumed, "resumed");
        }
    }

    fn end_pause(&self, state: &mut State) -> bool {
        if state.paused {
            // Time spent paused is no sign that the slots are stuck.
            state.last_start = self.clock.now();
        }
        std::mem::take(&mut state.paused)
    }

    fn report(&self, event: Event, what: &str) {
        self.listeners.send(event);
        panics::contain(|| log::info!("{}: {what}", self.name));
    }

    /// The last handle is gone: accepted work drains, then the threads exit.
    pub(crate) fn abandon(self: &Arc<Self>) {
        self.resume();
        self.executor.close(Duration::ZERO);
    }

    pub(crate) fn wait_idle(self: &Arc<Self>, timeout: Duration) -> bool {
        let state = self.drain(self.lock(), Timeout::after(timeout));
        let own = usize::from(self.is_nested());
        let is_idle = state.queue.len() == 0 && self.slots.read().running() <= own;
        self.settle(state);
        is_idle
    }

    pub(crate) fn shutdown(self: &Arc<Self>, timeout: Duration) -> ShutdownReport {
        let timeout = Timeout::after(timeout);
        self.close();
        let mut state = self.drain(self.lock(), timeout);
        let mut after = Aftermath::default();
        // Without a time-out, only jobs that wait for the calling job can be left. They run after it.
        let leftovers = if timeout.is_never() { Vec::new() } else { state.queue.take_all() };
        let cancelled = leftovers.len();
        for entry in leftovers {
            after.withdraw(&mut state, entry, Withdrawal::Cancelled);
        }
        let still_running = self.slots.read().running();
        state.silence_alarm = None;
        self.settle_with(state, after);
        self.executor.close(if still_running == 0 { timeout.left() } else { Duration::ZERO });
        ShutdownReport { cancelled, still_running }
    }

    /// Refuses new jobs from now on.
    pub(crate) fn close(self: &Arc<Self>) {
        let mut state = self.lock();
        let is_first = !std::mem::replace(&mut state.closed, true);
        self.stops_asked.fetch_add(u64::from(is_first), Relaxed);
        self.end_pause(&mut state);
        self.settle(state);
        if is_first {
            self.listeners.send(Event::ShutDown);
            self.check_spell();
        }
    }

    /// Waits until nothing is left that can end without the calling job.
    fn drain<'a>(&self, mut state: Locked<'a>, timeout: Timeout) -> Locked<'a> {
        let inside = usize::from(self.is_nested());
        state.watchers.idle += 1;
        state.watchers.idle_inside += inside;
        self.slots.set_flags(state.flags());
        if inside > 0 {
            // Another job may be waiting here for this one.
            self.changed.notify_all();
        }
        loop {
            let done = if inside > 0 {
                self.only_watchers_run(&state, timeout)
            } else {
                self.is_idle(&state)
            };
            if done || timeout.has_passed() {
                break;
            }
            state = self.changed.wait(state, timeout);
        }
        state.watchers.idle -= 1;
        state.watchers.idle_inside -= inside;
        state
    }

    fn is_idle(&self, state: &State) -> bool {
        state.queue.len() == 0 && state.crew.present == 0 && self.slots.read().running() == 0
    }

    /// Any job that is left then waits for the watchers themselves.
    fn only_watchers_run(&self, state: &State, timeout: Timeout) -> bool {
        let word = self.slots.read();
        let line_cannot_move =
            !word.has_room() || state.crew.jobs >= state.worker_cap || state.paused;
        // A held job may be waiting for a watcher's key, so it is not waited for without end.
        let awaited = if timeout.is_never() { state.queue.in_line() } else { state.queue.len() };
        word.running() <= state.watchers.idle_inside
            && state.crew.present <= state.crew.jobs
            && (awaited == 0 || line_cannot_move)
    }
}
