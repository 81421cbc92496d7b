//! How a back end's throughput depends on the number of jobs inside it.

/// A back end's total rate of work, in units of one job running alone.
#[derive(Clone, Copy, Debug)]
pub enum Curve {
    /// Scales up to its capacity and stays level.
    Plateau,
    /// The Universal Scalability Law, with its peak at the capacity.
    Retrograde {
        /// The share of the work that is serial.
        contention: f64,
    },
    /// Scales up to its capacity, then collapses to a twentieth of its peak.
    Cliff {
        /// The power of the overload by which throughput falls.
        steepness: f64,
    },
    /// Scales up to its capacity, gains a little more up to four times that, and stays level.
    Tail {
        /// The power of the overload by which throughput rises.
        gain: f64,
    },
}

impl Curve {
    /// The total rate with `inside` jobs in a back end of this `capacity`.
    pub fn rate(self, capacity: usize, inside: usize) -> f64 {
        let (c, n) = (capacity as f64, inside as f64);
        match self {
            Self::Retrograde { contention } => {
                let crosstalk = (1.0 - contention) / (c * c);
                n / (1.0 + contention * (n - 1.0) + crosstalk * n * (n - 1.0))
            }
            Self::Cliff { steepness } if n > c => c * (c / n).powf(steepness).max(0.05),
            Self::Tail { gain } if n > c => c * (n / c).min(4.0).powf(gain),
            Self::Plateau | Self::Cliff { .. } | Self::Tail { .. } => n.min(c),
        }
    }
}

/// The total rate with `inside` jobs on a plateau, when `bypass` of the work never reaches it.
///
/// The number of jobs at the plateau is a birth-death chain, so this is exact for any job sizes.
pub(super) fn rate_with_bypass(capacity: usize, inside: usize, bypass: f64) -> f64 {
    let (mut weight, mut total, mut busy) = (1.0, 1.0, 0.0);
    for at_plateau in 1..=inside {
        let serving = at_plateau.min(capacity) as f64;
        weight *= (inside - at_plateau + 1) as f64 / bypass * (1.0 - bypass) / serving;
        total += weight;
        busy += weight * serving;
        // Rescaled at every step, or the weights overflow.
        (weight, busy, total) = (weight / total, busy / total, 1.0);
    }
    busy / (1.0 - bypass)
}
