//! Logging a spell of refusals for load: one line as it starts, and one once it has ended.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Gate;
use super::state::State;
use crate::clock::{age, nanos};
use crate::timer::Alarm;
use crate::{Refusal, panics};

/// A spell ends after this long with no refusal,
const QUIET: Duration = Duration::from_secs(5);
/// or this many of the callers' patiences if that is longer, since none is refused while a learnt
/// limit is lifted to see whether it is still needed.
const QUIET_PATIENCES: u32 = 5;

pub(super) struct Spell {
    first: u64,
    last: u64,
    refusals: u64,
    alarm: Option<Alarm>,
}

impl Gate {
    pub(super) fn extend_spell(self: &Arc<Self>, refusal: Refusal) {
        let mut state = self.lock();
        let now = self.clock.now();
        if let Some(spell) = &mut state.spell {
            (spell.last, spell.refusals) = (now, spell.refusals + 1);
            if spell.alarm.is_none() {
                self.watch_spell(&mut state, QUIET);
            }
            return;
        }
        if state.closed {
            return;
        }
        state.spell = Some(Spell { first: now, last: now, refusals: 1, alarm: None });
        self.watch_spell(&mut state, QUIET);
        drop(state);
        panics::contain(|| {
            let limit = self.with_ledger(|ledger| ledger.wait_limit(now)).flatten();
            let limit = limit.filter(|_| refusal == Refusal::WaitTooLong);
            let limit = limit.map(|limit| format!(" of {limit}")).unwrap_or_default();
            log::warn!("{}: overloaded, so jobs are being refused: {refusal}{limit}", self.name);
        });
    }

    /// Ends the spell if it has been quiet for long enough, or the gate is closed. With no lock held.
    pub(super) fn check_spell(self: &Arc<Self>) {
        let mut state = self.lock();
        let Some(spell) = &state.spell else { return };
        let patience = state.patience.map(|learnt| learnt.typical()).unwrap_or_default();
        let quiet = QUIET.max(patience.saturating_mul(QUIET_PATIENCES));
        // The distance either way, in case the processor's counter has been reset.
        let left =
            quiet.saturating_sub(Duration::from_nanos(self.clock.now().abs_diff(spell.last)));
        if !left.is_zero() && !state.closed {
            return self.watch_spell(&mut state, left);
        }
        let (refusals, length) = (spell.refusals, age(spell.last, spell.first));
        state.spell = None;
        self.spell_due.store(u64::MAX, Relaxed);
        drop(state);
        panics::contain(|| {
            log::info!("{}: no longer refusing jobs, after {refusals} in {length:.1?}", self.name);
        });
    }

    fn watch_spell(self: &Arc<Self>, state: &mut State, delay: Duration) {
        self.spell_due.store(self.clock.now().saturating_add(nanos(delay)), Relaxed);
        if let Some(spell) = state.spell.as_mut().filter(|_| !self.moved_by_hand.load(Relaxed)) {
            spell.alarm = self.check_after(delay, Self::check_spell);
        }
    }
}
