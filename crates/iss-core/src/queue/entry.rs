//! One place in the queue: five words, with a small closure stored inside them.

use std::any::Any;
use std::num::NonZeroU64;
use std::sync::Arc;

use stack_dst::Value;
use stack_dst::buffers::ConstArrayBuf;

use crate::nesting::Family;
use crate::result_slot::Withdrawal;
use crate::{Permit, Priority, Verdict};

/// What waits in the queue. The owner of the entry ends it by calling exactly one of `run`,
/// `grant`, `withdraw` and `hand_back`, with no lock held.
pub(crate) trait Work: Send + 'static {
    /// When it was sent, on the gate's clock.
    fn sent(&self) -> u64 {
        0
    }

    /// Runs a job. It calls `free_slot` once, after the job and before any waiter can know.
    fn run(&mut self, _name: &str, _free_slot: &mut dyn FnMut(Verdict)) {}

    /// Gives a waiting caller its slot.
    fn grant(&mut self, _permit: Permit) {}

    fn withdraw(&mut self, _why: Withdrawal) {}

    /// Moves a job that has no result slot into `place`, an `Option` of its type.
    fn hand_back(&mut self, _place: &mut dyn Any) {}

    fn options(&self) -> Option<&Options> {
        None
    }

    fn options_mut(&mut self) -> Option<&mut Options> {
        None
    }
}

/// Which of the instance's limits on waiting apply to a job.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WaitLimits {
    Neither,
    /// Only `maximum_wait`: its sender cannot hang up.
    Set,
    SetAndLearnt,
}

/// What only some jobs have. The others pay nothing for it.
#[derive(Default)]
pub(crate) struct Options {
    pub(crate) label: Option<Arc<str>>,
    pub(crate) priority: Priority,
    /// When it expires, on the gate's clock.
    pub(crate) due: Option<u64>,
    pub(crate) parent: Option<Family>,
    /// Jobs that share a key run one at a time.
    pub(crate) key: Option<u64>,
    /// The id of a job that was held, and so has a later ticket.
    pub(crate) held_as: Option<u64>,
    #[cfg(feature = "tracing")]
    pub(crate) span: Option<tracing::Span>,
}

impl Options {
    /// The options that a job has by being sent from here, if any.
    #[inline]
    pub(crate) fn inherited(parent: Option<Family>) -> Option<Self> {
        #[cfg(feature = "tracing")]
        if let Some(span) = Some(tracing::Span::current()).filter(|span| !span.is_none()) {
            return Some(Self { parent, span: Some(span), ..Self::default() });
        }
        parent.map(|_| Self { parent, ..Self::default() })
    }
}

/// Work that has options, or is too large to store inline.
struct Boxed<W, O>(Box<(W, O)>);

trait MaybeOptions: Send + 'static {
    fn get(&self) -> Option<&Options> {
        None
    }

    fn get_mut(&mut self) -> Option<&mut Options> {
        None
    }
}

impl MaybeOptions for () {}

impl MaybeOptions for Options {
    fn get(&self) -> Option<&Options> {
        Some(self)
    }

    fn get_mut(&mut self) -> Option<&mut Options> {
        Some(self)
    }
}

impl<W: Work, O: MaybeOptions> Work for Boxed<W, O> {
    fn sent(&self) -> u64 {
        self.0.0.sent()
    }

    fn run(&mut self, name: &str, free_slot: &mut dyn FnMut(Verdict)) {
        #[cfg(feature = "tracing")]
        let _entered = self.0.1.get().and_then(|options| options.span.as_ref()).map(|s| s.enter());
        self.0.0.run(name, free_slot);
    }

    fn grant(&mut self, permit: Permit) {
        self.0.0.grant(permit);
    }

    fn withdraw(&mut self, why: Withdrawal) {
        self.0.0.withdraw(why);
    }

    fn hand_back(&mut self, place: &mut dyn Any) {
        self.0.0.hand_back(place);
    }

    fn options(&self) -> Option<&Options> {
        self.0.1.get()
    }

    fn options_mut(&mut self) -> Option<&mut Options> {
        self.0.1.get_mut()
    }
}

/// Three words of data and the vtable.
type Inline = Value<dyn Work, ConstArrayBuf<usize, 4>>;

const ALWAYS_SET: NonZeroU64 = NonZeroU64::new(1 << 63).unwrap();
const CALLER: u64 = 1 << 62;
const HAS_OPTIONS: u64 = 1 << 61;
const ASKED_TO_STOP: u64 = 1 << 60;
const MAY_HANG_UP: u64 = 1 << 59;
const TICKET: u64 = MAY_HANG_UP - 1;

/// In this order, a move of the whole and a move field by field use the same pieces. Otherwise
/// each move stalls on the stores of the last, which doubles the cost of a queued job.
#[repr(C)]
pub(crate) struct Entry {
    pub(crate) work: Inline,
    /// The ticket, and flags that spare the gate a dynamic call.
    bits: NonZeroU64,
}

impl Entry {
    /// A job for a worker.
    #[inline]
    pub(crate) fn job(work: impl Work, options: Option<Options>) -> Self {
        match options {
            None if fits(&work) => Self { bits: ALWAYS_SET, work: inline(work) },
            None => Self { bits: ALWAYS_SET, work: inline(Boxed(Box::new((work, ())))) },
            Some(options) => {
                let work = inline(Boxed(Box::new((work, options))));
                Self { bits: ALWAYS_SET | HAS_OPTIONS, work }
            }
        }
    }

    /// A caller who waits for a slot to use itself.
    pub(crate) fn caller(work: impl Work, options: Option<Options>, limits: WaitLimits) -> Self {
        let mut entry = Self::job(work, options);
        entry.bits |=
            if limits == WaitLimits::SetAndLearnt { CALLER | MAY_HANG_UP } else { CALLER };
        entry
    }

    /// Whether the learnt patience applies to it.
    pub(crate) fn may_hang_up(&self) -> bool {
        self.bits.get() & MAY_HANG_UP != 0
    }

    #[inline]
    pub(crate) fn needs_worker(&self) -> bool {
        self.bits.get() & CALLER == 0
    }

    /// Whether it was cancelled after it was given its slot.
    #[inline]
    pub(crate) fn is_asked_to_stop(&self) -> bool {
        self.bits.get() & ASKED_TO_STOP != 0
    }

    pub(crate) fn ask_to_stop(&mut self) {
        self.bits |= ASKED_TO_STOP;
    }

    /// Its place in the order of arrival.
    #[inline]
    pub(crate) fn ticket(&self) -> u64 {
        self.bits.get() & TICKET
    }

    #[inline]
    pub(crate) fn set_ticket(&mut self, ticket: u64) {
        self.bits = ALWAYS_SET | (self.bits.get() & !TICKET) | ticket;
    }

    /// What its request knows it by: its first ticket.
    #[inline]
    pub(crate) fn id(&self) -> u64 {
        self.options().and_then(|options| options.held_as).unwrap_or(self.ticket())
    }

    #[inline]
    pub(crate) fn options(&self) -> Option<&Options> {
        if self.bits.get() & HAS_OPTIONS == 0 { None } else { self.work.options() }
    }

    #[inline]
    pub(crate) fn priority(&self) -> Priority {
        self.options().map_or(Priority::Normal, |options| options.priority)
    }

    #[inline]
    pub(crate) fn due(&self) -> Option<u64> {
        self.options()?.due
    }

    #[inline]
    pub(crate) fn label(&self) -> Option<Arc<str>> {
        self.options()?.label.clone()
    }
}

fn fits<W>(_: &W) -> bool {
    size_of::<W>() <= size_of::<[usize; 3]>() && align_of::<W>() <= align_of::<usize>()
}

#[inline]
fn inline(work: impl Work) -> Inline {
    Value::new_stable(work, |work| work as _)
        .unwrap_or_else(|_| unreachable!("the size is checked"))
}
