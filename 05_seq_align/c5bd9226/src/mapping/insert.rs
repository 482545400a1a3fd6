//! How far apart the two ends of a fragment are.

use std::ops::RangeInclusive;
use std::str::FromStr;

use common::{Error, Result, ensure, invalid};

/// The longest fragment of a proper pair.
const MAX_LENGTH: f64 = 20_000.0;
/// Fewer pairs than this say too little.
const FEWEST_PAIRS: usize = 20;

/// The lengths of a library's fragments.
#[derive(Clone, Debug, PartialEq)]
pub struct InsertSize {
    /// Their mean.
    pub mean: f64,
    /// Their standard deviation.
    pub deviation: f64,
    /// Those of a proper pair.
    pub proper: RangeInclusive<u64>,
}

impl InsertSize {
    /// The pairs at the start of the input that an estimate is made from.
    pub const SAMPLE_PAIRS: usize = 2048;
    /// What is assumed of a library that is too small to estimate.
    pub const BROAD: Self = Self { mean: 400.0, deviation: 300.0, proper: 1..=1000 };

    /// Lengths within four deviations of the mean are proper, and so are those of `also`.
    fn new(mean: f64, deviation: f64, also: [f64; 2]) -> Self {
        // A simulated library may have one length; an indel still changes what it spans.
        let deviation = deviation.max(5.0);
        let least = (mean - 4.0 * deviation).min(also[0]).max(1.0);
        let most = (mean + 4.0 * deviation).max(also[1]).min(MAX_LENGTH);
        Self { mean, deviation, proper: least.round() as u64..=most.round() as u64 }
    }

    /// The distribution of `lengths` without their outliers, if there are enough.
    pub fn estimate(mut lengths: Vec<u64>) -> Option<Self> {
        lengths.retain(|&length| length as f64 <= MAX_LENGTH);
        if lengths.len() < FEWEST_PAIRS {
            return None;
        }
        lengths.sort_unstable();
        let [lower, upper] = [1, 3].map(|quarter| lengths[lengths.len() * quarter / 4] as f64);
        let fences =
            |reach: f64| [lower - reach * (upper - lower), upper + reach * (upper - lower)];
        let [least, most] = fences(2.0);
        let usual = || {
            lengths
                .iter()
                .map(|&length| length as f64)
                .filter(|length| (least..=most).contains(length))
        };
        let count = usual().count() as f64;
        let mean = usual().sum::<f64>() / count;
        let variance = usual().map(|length| (length - mean).powi(2)).sum::<f64>() / count;
        Some(Self::new(mean, variance.sqrt(), fences(3.0)))
    }

    /// How much less likely a proper `length` is than the mean, in bases that match.
    pub(super) fn surprise(&self, length: u64) -> Option<f64> {
        let deviations = (length as f64 - self.mean) / self.deviation;
        let bases = deviations * deviations / 2.0 / 4f64.ln();
        // Real libraries have heavier tails than a normal distribution.
        self.proper.contains(&length).then_some(bases.min(8.0))
    }
}

impl FromStr for InsertSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split([',', '，']).map(|number| common::parse::positive(number.trim()));
        let numbers = numbers.collect::<Result<Vec<_>>>()?;
        let parts = numbers.split_first_chunk().filter(|(_, bounds)| bounds.len() <= 2);
        let (&[mean, deviation], bounds) =
            parts.ok_or_else(|| invalid!("expected MEAN,DEVIATION[,MAX[,MIN]]"))?;
        ensure!(mean <= MAX_LENGTH, "the mean must be {MAX_LENGTH} at most");
        let usual = Self::new(mean, deviation, [mean; 2]);
        let bound = |index: usize, usual: &u64| {
            bounds.get(index).map_or(*usual, |bound| bound.round() as u64)
        };
        let (most, least) = (bound(0, usual.proper.end()), bound(1, usual.proper.start()));
        ensure!(most as f64 <= MAX_LENGTH, "MAX must be {MAX_LENGTH} at most");
        ensure!(
            bounds.is_empty() || (least as f64..=most as f64).contains(&mean),
            "the mean must be from MIN to MAX"
        );
        Ok(Self { proper: least..=most, ..usual })
    }
}
