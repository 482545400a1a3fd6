//! Choosing the places of mates together.

use super::InsertSize;
use super::choice::{Choice, blindness};
use super::hits::{Found, Hit};
use crate::reads::Read;
use crate::settings::Search;

/// What a proper pair is usually worth, in bases that match.
const PAIR_BONUS: i32 = 17;

/// The length of the fragment, if the hits of two mates face each other.
pub fn fragment(reads: [Read; 2], hits: [&Hit; 2]) -> Option<u64> {
    let (forward, reverse) = if hits[0].is_reverse { (1, 0) } else { (0, 1) };
    let may_face = hits[0].contig == hits[1].contig && hits[0].is_reverse != hits[1].is_reverse;
    let length = hits[reverse]
        .outer_end(reads[reverse])
        .checked_sub(hits[forward].outer_end(reads[forward]));
    length.filter(|_| may_face)
}

/// The rules for the pairs of one library.
#[derive(Clone, Copy)]
pub struct Pairing<'a> {
    pub search: &'a Search<'a>,
    pub insert: &'a InsertSize,
}

impl Pairing<'_> {
    /// The most that two hits can gain from each other.
    pub fn full_bonus(&self) -> i32 {
        self.search.rules.pair_bonus.unwrap_or(PAIR_BONUS * self.search.costs.matched)
    }

    /// Whether `hit` reaches so many `thirds` of the threshold.
    pub fn reaches(&self, read: Read, hit: &Hit, thirds: i32) -> bool {
        3 * hit.score >= thirds * self.search.least_score(read.length)
    }

    /// What two hits gain from each other, if they make a proper pair.
    pub fn bonus(&self, reads: [Read; 2], hits: [&Hit; 2]) -> Option<f64> {
        let surprise = self.insert.surprise(fragment(reads, hits)?)?;
        // Chance has little room in a mate's window, so a third less will do there.
        let reaches = |mate: usize, thirds| self.reaches(reads[mate], hits[mate], thirds);
        let is_good = reaches(0, 3) && reaches(1, 2) || reaches(0, 2) && reaches(1, 3);
        is_good.then(|| {
            (f64::from(self.full_bonus()) - surprise * f64::from(self.search.costs.matched))
                .max(0.0)
        })
    }

    /// The places of two mates: a proper pair, unless their own best hits beat it by its bonus. Each
    /// hit learns its support.
    pub fn choose(&self, reads: [Read; 2], found: &mut [Found; 2]) -> [Option<Choice>; 2] {
        let counts = found.each_ref().map(|found| found.eligible().len());
        let bests =
            found.each_ref().map(|found| found.hits.first().map_or(0.0, |hit| hit.score.into()));
        let mut best = None;
        for numbers in
            (0..counts[0]).flat_map(|first| (0..counts[1]).map(move |second| [first, second]))
        {
            let hits = [0, 1].map(|mate| &found[mate].hits[numbers[mate]]);
            let Some(bonus) = self.bonus(reads, hits) else { continue };
            let scores = hits.map(|hit| f64::from(hit.score));
            for (own, other) in [(0, 1), (1, 0)] {
                let support = &mut found[own].hits[numbers[own]].support;
                *support = support.max((bonus + scores[other] - bests[other]) as f32);
            }
            let total = bonus + scores[0] + scores[1];
            if best.is_none_or(|(most, _)| total > most) {
                best = Some((total, numbers));
            }
        }
        let Some((_, chosen)) = best.filter(|&(total, _)| total >= bests[0] + bests[1]) else {
            return [0, 1].map(|mate| Choice::alone(self.search, reads[mate], &found[mate]));
        };
        // One mate that could be looked up vouches for both.
        let [blind, other_blind] =
            [0, 1].map(|mate| blindness(self.search, reads[mate], &found[mate]));
        chosen.map(|hit| Some(Choice { hit, blind: blind.min(other_blind), is_paired: true }))
    }
}
