//! Between the gate and its ledger: ended jobs go in, thresholds and log lines come out.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::slots::QUEUED;
use super::state::State;
use super::{Gate, Limits, silence};
use crate::ledger::{Change, Ended, Ledger, News};
use crate::verdict::Ending;
use crate::{Event, Settings, Verdict, panics};

/// A job this long loses nothing by waiting for the ledger's lock, so its sample never lags.
const WORTH_THE_LOCK_NS: u64 = 2_000;

impl Gate {
    /// Records a job that still holds its slot. Returns whether the ledger has news.
    #[inline(always)]
    pub(super) fn record(
        &self,
        started: u64,
        now: u64,
        waited: Option<u64>,
        ending: Ending,
    ) -> bool {
        let Some(ledger) = &self.ledger else { return false };
        let word = self.slots.read();
        let saw_refusal = started < self.demand_until.load(Relaxed);
        let job = Ended {
            started,
            ended: now.max(started),
            waited,
            running: word.running() as u32,
            ending,
            saw_queue: word.has(QUEUED) || saw_refusal,
            saw_refusal,
        };
        let may_lag = |job: &Ended| {
            job.ended - job.started < WORTH_THE_LOCK_NS
                && !matches!(job.ending, Ending::Judged(Verdict::Overloaded) | Ending::Abandoned)
                && !self.moved_by_hand.load(Relaxed)
        };
        ledger.record(job, may_lag).is_some_and(|ledger| !ledger.news.is_empty())
    }

    /// Puts the ledger's threshold and patience in force. The caller must settle.
    #[cold]
    pub(super) fn collect_news(&self, state: &mut State) -> Vec<News> {
        let Some(ledger) = &self.ledger else { return Vec::new() };
        let mut ledger = ledger.lock();
        let (threshold, news) = (ledger.threshold(), std::mem::take(&mut ledger.news));
        state.patience = ledger.patience();
        drop(ledger);
        self.has_learnt_patience.store(state.patience.is_some(), Relaxed);
        self.slots.set_threshold(threshold);
        news
    }

    /// With no lock held.
    pub(super) fn announce(self: &Arc<Self>, news: Vec<News>) {
        let was_cut =
            news.iter().any(|item| matches!(item, News::Moved(change) if change.to < change.from));
        // Withheld slots are watched more closely than the cut that a pending check may be for.
        let is_urgent = news.iter().any(|item| matches!(item, News::WithholdingSlots));
        for item in news {
            panics::contain(|| self.announce_one(item));
        }
        // While one check is pending, it will see the later cuts too.
        if is_urgent || (was_cut && self.silence_due.load(Relaxed) == silence::NEVER) {
            self.check_silence();
        }
    }

    fn announce_one(&self, news: News) {
        let name = &self.name;
        match news {
            News::Moved(Change { from, to, reason, .. }) => {
                self.listeners.send(Event::ThresholdChanged { from, to, reason });
                log::debug!("{name}: threshold {from} -> {to}: {reason}");
            }
            News::LogLine { mean_wait, mean_execution } => {
                let (word, queued) = (self.slots.read(), self.queued());
                let show =
                    |mean: Option<_>| mean.map_or("none".into(), |mean| format!("{mean:.1?}"));
                log::info!(
                    "{name}: threshold {}, running {}, queued {queued}, mean wait {}, mean execution {}",
                    word.threshold(),
                    word.running(),
                    show(mean_wait),
                    show(mean_execution),
                );
            }
            News::ControllerPanicked(message) => {
                log::error!("{name}: the controller panicked, so the threshold stays: {message:?}");
            }
            News::LearntPatience(typical) => {
                log::debug!("{name}: callers hang up after about {typical:.1?}");
            }
            News::WithholdingSlots => {}
            News::OnlyDroppedPermits => log::warn!(
                "{name}: every permit so far was dropped with no verdict, so the instance cannot \
                 learn its threshold, its waits or its callers' patience; \
                 use `Permit::run` or `Permit::finish`"
            ),
        }
    }

    /// Reads or changes the ledger, with every ended job in it. `None` for a working group.
    pub(crate) fn with_ledger<T>(
        self: &Arc<Self>,
        act: impl FnOnce(&mut Ledger) -> T,
    ) -> Option<T> {
        let mut ledger = self.ledger.as_ref()?.lock();
        let value = act(&mut ledger);
        let has_news = !ledger.news.is_empty();
        drop(ledger);
        if has_news {
            let mut state = self.lock();
            let news = self.collect_news(&mut state);
            self.settle(state);
            self.announce(news);
        }
        Some(value)
    }

    pub(crate) fn threshold(self: &Arc<Self>) -> usize {
        if self.ledger.as_ref().is_some_and(|ledger| !ledger.is_settled()) {
            self.with_ledger(|_| ());
        }
        self.slots.read().threshold()
    }

    pub(crate) fn reconfigure(self: &Arc<Self>, settings: Settings) {
        let Some(ledger) = &self.ledger else { return };
        let now = self.clock.now();
        let mut state = self.lock();
        self.copy_settings(&settings);
        let limits = {
            let mut ledger = ledger.lock();
            ledger.reconfigure(settings, now);
            Limits::of(&ledger)
        };
        self.apply(&mut state, limits);
        let news = self.collect_news(&mut state);
        self.settle(state);
        self.announce(news);
    }
}
