//! What a mapping is asked to do.

use crate::reference::Reference;
use crate::scoring::Scoring;
use crate::seeds::Seeding;

/// The least score of a read that is placed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Threshold {
    /// This score.
    Score(i32),
    /// That of this many matches.
    Matches(u32),
    /// This part of the perfect score.
    Fraction(f64),
    /// 0.7 of the perfect score, and more for a short read, which chance brings closer to it.
    AboveChance,
}

impl Threshold {
    /// The score for a read of `length`.
    pub fn for_read(self, scoring: Scoring, length: u32) -> i32 {
        let perfect = scoring.perfect(length);
        let least = match self {
            Self::Score(score) => score,
            Self::Matches(count) => scoring.perfect(count),
            // So that 0.7 of 200 is 140, however the product is rounded.
            Self::Fraction(part) => (part * f64::from(perfect) - 1e-9).ceil() as i32,
            // With cheap gaps, unrelated bases earn half the perfect score, and luck adds to that.
            Self::AboveChance => {
                ((7 * perfect + 9) / 10).max(perfect / 2 + 14 * scoring.matched).min(perfect)
            }
        };
        least.max(1)
    }
}

/// How reads are placed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// How alignments are scored.
    pub scoring: Scoring,
    /// Whether a read's reverse complement is tried too.
    pub both_strands: bool,
    /// What a read must score.
    pub threshold: Threshold,
    /// The seeds, or `None` to align every read to the whole reference.
    pub seeding: Option<Seeding>,
}

impl Settings {
    /// The course's job.
    pub fn course(reference: &Reference) -> Self {
        Self {
            scoring: Scoring::COURSE,
            both_strands: false,
            threshold: Threshold::AboveChance,
            // Its reads are noisy, and have few long matches.
            seeding: Some(Seeding::suited_to(reference, 4)),
        }
    }

    /// A mapper's job, with the scores and the threshold of bwa mem.
    pub fn affine(reference: &Reference) -> Self {
        Self {
            scoring: Scoring::AFFINE,
            both_strands: true,
            threshold: Threshold::Matches(30),
            seeding: Some(Seeding::suited_to(reference, 64)),
        }
    }
}
