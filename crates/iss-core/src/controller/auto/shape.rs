//! The ways in which a back end may slow down past its knee.
//!
//! Each is a curve of cost against the log of the number running: level, a bend, then a slope. By
//! Little's law a slope of 0 means that throughput scales, 1 that it is level, and more that it
//! falls.

/// The slope at the knee of a smooth curve. Past it, a rise buys more delay than throughput.
const SLOPE_AT_KNEE: f64 = 0.79;
/// What a threshold under a smooth knee loses, against 1 under a sharp one.
const SMOOTH_UNDER: f64 = 0.34;
/// The same above it.
const SMOOTH_OVER: f64 = 0.52;

#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    /// The final slope.
    pub(super) slope: f64,
    /// The width of the bend; 0 for a corner.
    width: f64,
    /// The share of the slowdown that the typical job feels. A few slow ones take the rest.
    pub(super) felt: f64,
    /// How likely it is before anything is seen.
    pub(super) prior: f64,
}

/// They need only fit near the knee, where nearly all blocks are run.
pub(super) const SHAPES: [Shape; 8] = [
    // A plateau: a fixed number of cores or connections.
    Shape { slope: 1.0, width: 0.0, felt: 1.0, prior: 0.34 },
    // Cliffs: thrashing, and at the steepest, jobs that fail.
    Shape { slope: 2.0, width: 0.0, felt: 1.0, prior: 0.08 },
    Shape { slope: 3.2, width: 0.0, felt: 1.0, prior: 0.11 },
    Shape { slope: 6.0, width: 0.0, felt: 1.0, prior: 0.05 },
    // Smooth curves: crosstalk between jobs, without and with a serial part.
    Shape { slope: 2.0, width: 0.5, felt: 1.0, prior: 0.13 },
    Shape { slope: 1.45, width: 0.85, felt: 1.0, prior: 0.13 },
    // Plateaus that spare short jobs: a scheduler that favours them, and cache hits.
    Shape { slope: 1.0, width: 0.0, felt: 0.3, prior: 0.08 },
    Shape { slope: 1.0, width: 0.0, felt: 0.0, prior: 0.08 },
];

impl Shape {
    pub(super) fn is_smooth(&self) -> bool {
        self.width > 0.0
    }

    /// The cost that load adds at `past` the knee, as a log.
    pub(super) fn slowdown(&self, past: f64) -> f64 {
        if !self.is_smooth() {
            return self.slope * past.max(0.0);
        }
        let odds_at_knee = SLOPE_AT_KNEE / (self.slope - SLOPE_AT_KNEE);
        self.slope * self.width * (odds_at_knee * (past / self.width).exp()).ln_1p()
    }

    /// What is lost for each step that the threshold is under the knee: throughput.
    pub(super) fn loss_under(&self) -> f64 {
        if self.is_smooth() { SMOOTH_UNDER } else { 1.0 }
    }

    /// What is lost for each step over it: time, and past a cliff throughput too.
    pub(super) fn loss_over(&self) -> f64 {
        if self.is_smooth() { SMOOTH_OVER } else { 2.0 * self.slope - 1.0 }
    }
}
