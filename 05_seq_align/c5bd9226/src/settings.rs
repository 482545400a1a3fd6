//! What a mapping is asked to do.

use crate::reference::Reference;
use crate::scoring::{Costs, Gap, Scoring};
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

/// Which of a read's near-equal places are listed beside the chosen one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Alternatives {
    /// None.
    Unlisted,
    /// Those with that `share` of its score, unless there are more than `most`, or with an ALT
    /// contig among them, more than `most_with_alt`.
    Few {
        /// From 0 to 1.
        share: f64,
        /// The most.
        most: usize,
        /// The most if any is on an ALT contig.
        most_with_alt: usize,
    },
    /// All that reach the threshold and half its score, unless the read is in a proper pair.
    All,
}

/// What bwa mem can be told beyond [`Settings`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rules {
    /// The cost of an insertion, if it is not that of a deletion.
    pub insertion: Option<Gap>,
    /// What clipping the 3' end must gain, if that is not the same as for the 5' end.
    pub clip_3: Option<i32>,
    /// What a proper pair is worth, if that is not 17 matches.
    pub pair_bonus: Option<i32>,
    /// Whether a mate is looked for beside the other's places.
    pub rescues: bool,
    /// Whether the places of mates are chosen together.
    pub pairs: bool,
    /// Whether each part of a split read is placed, and not only the best.
    pub splits: bool,
    /// Whether the primary part is the one nearest the 5' end, and not the best.
    pub five_prime_first: bool,
    /// Whether another part's MAPQ is kept from exceeding the primary's.
    pub caps_quality: bool,
    /// Which other places are listed.
    pub alternatives: Alternatives,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            insertion: None,
            clip_3: None,
            pair_bonus: None,
            rescues: true,
            pairs: true,
            splits: false,
            five_prime_first: false,
            caps_quality: true,
            alternatives: Alternatives::Unlisted,
        }
    }
}

/// All that a search goes by.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    pub reference: &'a Reference,
    pub settings: Settings,
    pub rules: Rules,
    pub costs: Costs,
}

impl<'a> Search<'a> {
    pub fn new(reference: &'a Reference, settings: Settings, rules: Rules) -> Self {
        let even = Costs::from(settings.scoring);
        let costs = Costs {
            insertion: rules.insertion.unwrap_or(even.insertion),
            clip_3: rules.clip_3.unwrap_or(even.clip_3),
            ..even
        };
        Self { reference, settings, rules, costs }
    }

    /// What a read of `length` must score to be placed.
    pub fn least_score(&self, length: u32) -> i32 {
        self.settings.threshold.for_read(self.settings.scoring, length)
    }
}
