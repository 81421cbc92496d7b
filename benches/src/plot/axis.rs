//! An axis that is linear or logarithmic by a value, so that one routine draws every panel.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};
use plotters::coord::types::RangedCoordf64;

/// How an axis spaces its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// Evenly, from 0.
    Linear,
    /// By ratio, marked at powers of ten.
    Log,
    /// By ratio, marked at powers of two.
    Doubling,
}

pub(super) struct Axis {
    scale: Scale,
    range: Range<f64>,
}

impl Axis {
    /// An axis that holds `values`, with `headroom` (a share of its length) past the greatest.
    pub(super) fn over(values: impl Iterator<Item = f64>, scale: Scale, headroom: f64) -> Self {
        let (least, greatest) = values
            .filter(|&value| value > 0.0)
            .fold(None, |span, value| match span {
                None => Some((value, value)),
                Some((least, greatest)) => Some((value.min(least), value.max(greatest))),
            })
            .unwrap_or((1.0, 1.0));
        let range = if scale == Scale::Linear {
            0.0..greatest * (1.0 + headroom)
        } else {
            let greatest = greatest.max(least * 2.0);
            let margin = (greatest / least).powf(headroom);
            least / margin..greatest * margin
        };
        Self { scale, range }
    }

    fn powers(&self, base: f64, multiples: &[f64]) -> Vec<f64> {
        let exponents =
            self.range.start.log(base).floor() as i32..=self.range.end.log(base) as i32 + 1;
        exponents
            .flat_map(|exponent| {
                multiples.iter().map(move |multiple| multiple * base.powi(exponent))
            })
            .filter(|mark| (self.range.start..=self.range.end).contains(mark))
            .collect()
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let Range { start, end } = self.range;
        let share = match self.scale {
            Scale::Linear => value / end,
            Scale::Log | Scale::Doubling => (value.max(start) / start).log(end / start),
        };
        from + (f64::from(to - from) * share).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        match self.scale {
            Scale::Linear => RangedCoordf64::from(self.range()).key_points(hint),
            Scale::Log if self.range.end / self.range.start > 300.0 => self.powers(10.0, &[1.0]),
            Scale::Log => self.powers(10.0, &[1.0, 2.0, 5.0]),
            Scale::Doubling => self.powers(2.0, &[1.0]),
        }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

/// A mark's value with no trailing zeros.
pub(super) fn label(value: &f64) -> String {
    if *value >= 1000.0 {
        return indicatif::HumanCount(value.round() as u64).to_string();
    }
    format!("{value:.9}").trim_end_matches('0').trim_end_matches('.').to_owned()
}
