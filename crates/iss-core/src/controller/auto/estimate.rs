//! A figure with its variance, and how a new measurement moves it.

/// The variance of a sudden change of level: jobs that become a few times larger or smaller.
const JUMP_VARIANCE: f64 = 1.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Estimate {
    pub(super) value: f64,
    pub(super) variance: f64,
}

/// How well a measurement fitted an estimate.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fit {
    /// Its likelihood, up to a constant factor. It is never 0.
    pub(super) likelihood: f64,
    /// The chance that the level has jumped.
    pub(super) jumped: f64,
}

impl Estimate {
    pub(super) fn less(self, amount: f64) -> Self {
        Self { value: self.value - amount, ..self }
    }

    /// The difference from an independent figure.
    pub(super) fn minus(self, other: Self) -> Self {
        self.less(other.value).widened(other.variance)
    }

    pub(super) fn at_most(self, standard_errors: f64) -> f64 {
        self.value + standard_errors * self.variance.sqrt()
    }

    pub(super) fn widened(self, variance: f64) -> Self {
        Self { variance: self.variance + variance, ..self }
    }

    /// The mean and variance of a figure that is `other` with a chance of `share`, and else this.
    pub(super) fn mixed(self, other: Self, share: f64) -> Self {
        let gap = other.value - self.value;
        let added = other.variance - self.variance + (1.0 - share) * gap * gap;
        Self { value: self.value + share * gap, variance: self.variance + share * added }
    }

    /// One step of a Kalman filter, for a level that jumps with a chance of `jumps`.
    pub(super) fn hear(&mut self, seen: Self, jumps: f64) -> Fit {
        let precision = 1.0 / (self.variance + seen.variance);
        let (gap, trust) = (seen.value - self.value, self.variance * precision);
        let stayed = Self { value: self.value + trust * gap, variance: trust * seen.variance };
        let if_stayed = (-0.5 * gap * gap * precision).max(-50.0).exp() * precision.sqrt();
        let if_jumped = jumps / (1.0 + gap * gap / JUMP_VARIANCE);
        let jumped = if_jumped / (if_stayed + if_jumped);
        *self = stayed.mixed(seen, jumped);
        Fit { likelihood: if_stayed + if_jumped, jumped }
    }
}
