//! How settings constrain each other.
//!
//! Within one layer a broken rule is an error. Between layers the lower one gives way, and the
//! defaults are simply the lowest layer.

use super::Setting::{self, *};
use super::{Config, ConfigError, MAX_THRESHOLD, Value};

const MAX_SAMPLES: usize = iss_stats::Window::MAX_SAMPLES;

/// Pairs in which the first may not exceed the second.
const ORDERED: [(Setting, Setting); 4] = [
    (MinimumThreshold, MaximumThreshold),
    (MinimumThreshold, AsynchronicityThreshold),
    (AsynchronicityThreshold, MaximumThreshold),
    (MinimumExecutionTime, MaximumExecutionTime),
];

fn is_threshold(setting: Setting) -> bool {
    matches!(setting, MinimumThreshold | AsynchronicityThreshold | MaximumThreshold)
}

/// Whether this is the Java ISS's way to ask for one job at a time, always queued.
fn is_zero_threshold(setting: Setting, value: Value) -> bool {
    matches!(setting, AsynchronicityThreshold | MaximumThreshold) && value == Value::Count(0)
}

fn check_range(setting: Setting, value: Value) -> Result<(), ConfigError> {
    let Value::Count(count) = value else { return Ok(()) };
    let cause = match setting {
        NumberOfGroups | ElementsPerGroup | MaximumActiveWorkers if count == 0 => {
            "must be at least 1".to_owned()
        }
        NumberOfGroups | ElementsPerGroup if count > MAX_SAMPLES => {
            format!("is too large: a window holds at most {MAX_SAMPLES} samples")
        }
        _ if is_threshold(setting) && count > MAX_THRESHOLD => {
            format!("is too large: a threshold is at most {MAX_THRESHOLD}")
        }
        _ => return Ok(()),
    };
    Err(ConfigError::bad_value(setting.key(), value, cause))
}

impl Config {
    /// Takes from `lower` whatever is unset here, moved as far as it must be to fit what is set.
    ///
    /// To stack several layers, start with the highest: `a.or(&b).or(&c)`.
    ///
    /// ```
    /// use iss_core::Config;
    ///
    /// let deployment = Config::default().maximum_threshold(4);
    /// let settings = deployment.or(&Config::fixed(8)).resolve()?;
    /// assert_eq!(settings.asynchronicity_threshold(), 4);
    /// # Ok::<(), iss_core::ConfigError>(())
    /// ```
    pub fn or(&self, lower: &Config) -> Config {
        // Each value fits those taken before it too: a zero threshold that gives way uncovers the
        // rest of its layer's thresholds, which were never checked against each other.
        lower.entries().fold(self.clone(), |merged, (setting, value)| {
            let fitted = match merged.get(setting) {
                Some(_) => None,
                None if is_zero_threshold(setting, value) => {
                    Some(match self.allows_one_at_a_time() {
                        true => value,
                        false => merged.fit(setting, Value::Count(1)),
                    })
                }
                None if setting == AlwaysQueue && self.zero_threshold().is_some() => None,
                None => Some(merged.fit(setting, value)),
            };
            fitted.into_iter().fold(merged, |merged, value| merged.with(setting, value))
        })
    }

    /// The value nearest to `value` that contradicts nothing here.
    fn fit(&self, setting: Setting, mut value: Value) -> Value {
        if self.zero_threshold().is_some() && is_threshold(setting) {
            return value;
        }
        for (low, high) in ORDERED {
            if let Some(ceiling) = self.get(high).filter(|_| setting == low) {
                value = std::cmp::min_by_key(value, ceiling, |value| value.magnitude());
            }
            if let Some(floor) = self.get(low).filter(|_| setting == high) {
                value = std::cmp::max_by_key(value, floor, |value| value.magnitude());
            }
        }
        let other_side = match setting {
            NumberOfGroups => self.count(ElementsPerGroup),
            ElementsPerGroup => self.count(NumberOfGroups),
            _ => None,
        };
        if let (Value::Count(count), Some(other_side)) = (value, other_side) {
            value = Value::Count(count.min(MAX_SAMPLES / other_side.clamp(1, MAX_SAMPLES)));
        }
        value
    }

    fn allows_one_at_a_time(&self) -> bool {
        self.entries().all(|entry| match entry {
            (MinimumThreshold | AsynchronicityThreshold, value) => value.magnitude() <= 1,
            (_, Value::Policy(policy)) => policy == super::Policy::Fixed,
            (AlwaysQueue, value) => value == Value::Flag(true),
            _ => true,
        })
    }

    pub(super) fn check(&self) -> Result<(), ConfigError> {
        self.entries().try_for_each(|(setting, value)| check_range(setting, value))?;
        self.forbid(
            [NumberOfGroups, ElementsPerGroup],
            |groups, each| groups.magnitude() * each.magnitude() > MAX_SAMPLES as u128,
            "a window holds at most 1048576 samples",
        )?;
        let zero = self.zero_threshold();
        if let Some(zero) = zero {
            let cause = "a threshold of 0 means that every job is queued";
            self.forbid([zero, AlwaysQueue], |_, always| always == Value::Flag(false), cause)?;
        }
        for (low, high) in ORDERED {
            if zero.is_none() || !is_threshold(low) {
                let cause = "the first may not exceed the second";
                self.forbid([low, high], |low, high| low.magnitude() > high.magnitude(), cause)?;
            }
        }
        Ok(())
    }

    fn forbid(
        &self,
        pair: [Setting; 2],
        clash: impl Fn(Value, Value) -> bool,
        cause: &'static str,
    ) -> Result<(), ConfigError> {
        match pair.map(|setting| self.get(setting)) {
            [Some(first), Some(second)] if clash(first, second) => {
                let keys = pair.map(|setting| setting.key().to_owned());
                Err(ConfigError::Contradiction { keys, values: [first, second], cause })
            }
            _ => Ok(()),
        }
    }

    /// The setting, if any, whose 0 asks for one job at a time.
    pub(super) fn zero_threshold(&self) -> Option<Setting> {
        let zero = self.entries().find(|&(setting, value)| is_zero_threshold(setting, value));
        zero.map(|(setting, _)| setting)
    }

    pub(super) fn count(&self, setting: Setting) -> Option<usize> {
        match self.get(setting)? {
            Value::Count(count) => Some(count),
            _ => None,
        }
    }
}
