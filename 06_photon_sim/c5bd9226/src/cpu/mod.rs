//! The CPU path, on all threads. It gives the same tallies as the kernels, bit for bit.

mod definition;
mod fittings;
pub mod geometry;
mod history;
pub mod random;
mod trace;

use std::ops::Range;
use std::sync::atomic::AtomicU64;

pub use definition::check_trace;
use history::Tracker;
use rayon::prelude::*;
pub(crate) use trace::measure_paths;
pub use trace::trace;

use crate::model::{Model, Pose};
use crate::pieces;

/// The photons in one piece of work.
const CHUNK: u64 = 1 << 14;

/// Follows `photons`, and adds them to `tallies`, which have the model's layout.
pub fn transport(model: &Model, photons: Range<u64>, tallies: &[AtomicU64]) {
    assert_eq!(tallies.len(), model.layout.words(), "the tallies are another model's");
    let chunks = pieces::numbers(&photons, CHUNK).into_par_iter();
    let trackers = chunks.fold(
        || Tracker::new(model, tallies),
        |mut tracker, chunk| {
            let numbers = pieces::piece(&photons, CHUNK, chunk);
            common::vectorised(
                #[inline(always)]
                || {
                    if model.layout.scatters {
                        for (_, pose, numbers) in Pose::sharing(&model.poses, numbers) {
                            tracker.pose = pose;
                            for number in numbers {
                                tracker.follow(number);
                            }
                        }
                    } else {
                        for group in numbers.start / 4..numbers.end.div_ceil(4) {
                            tracker.transmit(group, &numbers);
                        }
                    }
                },
            );
            tracker
        },
    );
    trackers.for_each(Tracker::finish);
}
