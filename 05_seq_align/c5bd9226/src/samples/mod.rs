//! Seeded references, and reads drawn from them.

mod genome;
mod sequencer;

pub use genome::{Genome, write_fasta};
use rand::SeedableRng;
use rand::rngs::SmallRng;
pub use sequencer::{Origin, Sample, Sequencer, Style};

use crate::seeds::mix;

/// The generator of one part of a sample, so that parts can be made in any order.
fn generator(seed: u64, part: u64) -> SmallRng {
    SmallRng::seed_from_u64(mix(mix(seed) ^ part))
}
