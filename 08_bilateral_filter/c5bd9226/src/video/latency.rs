//! Percentiles of an endless stream of times, in constant memory.

/// A time's bucket is the upper half of its f32: 128 buckets for each doubling.
const DROPPED_BITS: u32 = 16;

/// A histogram of times, each kept to within 0.4%.
#[derive(Debug)]
pub struct Latencies {
    buckets: Vec<u64>,
    count: u64,
}

impl Default for Latencies {
    fn default() -> Self {
        Self { buckets: vec![0; 1 << (u32::BITS - DROPPED_BITS)], count: 0 }
    }
}

impl Latencies {
    /// Adds a time.
    pub fn record(&mut self, ms: f64) {
        self.buckets[((ms as f32).to_bits() >> DROPPED_BITS) as usize] += 1;
        self.count += 1;
    }

    /// How many times there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The least time that `percent` of them do not exceed.
    pub fn percentile(&self, percent: u64) -> f64 {
        let (rank, mut seen) = ((self.count * percent).div_ceil(100).max(1), 0);
        let bucket = self.buckets.iter().position(|count| {
            seen += count;
            seen >= rank
        });
        let middle = |bucket| (2 * bucket as u32 + 1) << (DROPPED_BITS - 1);
        bucket.map_or(f64::NAN, |bucket| f32::from_bits(middle(bucket)).into())
    }
}
