//! The steps and records of one launch.

/// Offsets are folded into bases after every so many steps.
pub const FOLD_STEPS: u32 = 256;

/// What a launch does to every particle.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The steps taken before it.
    pub first_step: u64,
    /// The steps that it takes.
    pub steps: u32,
    /// The steps between two records, at least 1.
    pub interval: u32,
    /// The steps before its first record, which may be 0 or more than `steps`.
    pub until_record: u32,
    /// The place of that record in a particle's row.
    pub column: u32,
    /// The length of a row.
    pub columns: u32,
}

// SAFETY: the kernels declare the same fields in the same order.
unsafe impl cudarc::driver::DeviceRepr for Span {}

/// A run of steps with nothing in between, and what follows it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leg {
    pub first_step: u64,
    pub steps: u32,
    pub folds: bool,
    /// The column of the record that is due.
    pub record: Option<usize>,
}

impl Span {
    /// A whole run of `steps`, with a record at the start and after every `interval`.
    pub fn whole(steps: u32, interval: u32) -> Self {
        let columns = steps / interval + 1;
        Self { first_step: 0, steps, interval, until_record: 0, column: 0, columns }
    }

    /// The records that it writes of each particle.
    pub fn records(&self) -> usize {
        let after_first = self.steps.checked_sub(self.until_record);
        after_first.map_or(0, |steps| (steps / self.interval) as usize + 1)
    }

    /// Refuses a span that would write past its rows, or `len` records for so many `particles`.
    pub(crate) fn check(&self, particles: usize, len: usize) -> common::Result<()> {
        common::ensure!(
            self.interval > 0
                && self.column as usize + self.records() <= self.columns as usize
                && particles * self.columns as usize == len,
            "{len} records do not suit {particles} particles and {self:?}"
        );
        Ok(())
    }

    /// Its legs, in order. Folds go by the step's number alone, so that neither records nor the
    /// ends of launches change a result.
    pub(crate) fn legs(self) -> impl Iterator<Item = Leg> {
        let (mut done, mut until_record, mut column) = (0, self.until_record, self.column as usize);
        std::iter::from_fn(move || {
            if done == self.steps && until_record > 0 {
                return None;
            }
            let first_step = self.first_step + u64::from(done);
            let until_fold = FOLD_STEPS - first_step as u32 % FOLD_STEPS;
            let steps = until_record.min(until_fold).min(self.steps - done);
            let record = (steps == until_record).then_some(column);
            done += steps;
            until_record = if record.is_some() { self.interval } else { until_record - steps };
            column += usize::from(record.is_some());
            Some(Leg { first_step, steps, folds: steps == until_fold, record })
        })
    }
}
