//! Sizing a series of launches by the time of the last.

/// A display's driver stops a kernel after about two seconds. This leaves room for work whose cost varies.
const TARGET_MS: f64 = 200.0;
/// A short launch is mostly overhead, and says little about a much longer one.
const MOST_GROWTH: u64 = 16;

/// How much work to give the next launch, in any unit.
#[derive(Clone, Copy, Debug)]
pub struct Pacer {
    size: u64,
    most: u64,
}

impl Pacer {
    /// Starts with `first`, and never gives more than `most`.
    pub fn new(first: u64, most: u64) -> Self {
        Self { size: first.clamp(1, most), most }
    }

    /// The work for the next launch, which is 1 at least.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Hears that a launch of `size` took `ms`.
    pub fn record(&mut self, size: u64, ms: f64) {
        let fitting = (size as f64 * TARGET_MS / ms) as u64;
        // A short last piece that was quick is no reason to shrink.
        let least = if ms < TARGET_MS { self.size } else { 1 };
        self.size = fitting.min(size.saturating_mul(MOST_GROWTH)).max(least).min(self.most);
    }
}
