//! Mates: rescuing one from the other's place, and choosing their places together.

use smallvec::{SmallVec, smallvec};

use super::choice::{Choice, blindness};
use super::hits::{Found, Hit, Hits, MARGIN};
use super::{InsertSize, Settings};
use crate::reads::Read;
use crate::reference::Reference;

/// What a proper pair is worth, in bases that match.
const PAIR_BONUS: i32 = 17;
/// The hits of a read whose surroundings are searched for its mate.
const MAX_ANCHORS: usize = 8;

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
    pub reference: &'a Reference,
    pub settings: Settings,
    pub insert: &'a InsertSize,
}

impl Pairing<'_> {
    fn least_score(&self, read: Read) -> i32 {
        self.settings.threshold.for_read(self.settings.scoring, read.length)
    }

    /// What two hits gain from each other, if they make a proper pair.
    fn bonus(&self, reads: [Read; 2], hits: [&Hit; 2]) -> Option<f64> {
        let surprise = self.insert.surprise(fragment(reads, hits)?)?;
        // Chance has little room in a mate's window, so a third less will do there.
        let reaches =
            |mate: usize, thirds| 3 * hits[mate].score >= thirds * self.least_score(reads[mate]);
        let is_good = reaches(0, 3) && reaches(1, 2) || reaches(0, 2) && reaches(1, 3);
        is_good
            .then(|| (f64::from(PAIR_BONUS) - surprise) * f64::from(self.settings.scoring.matched))
    }

    /// Where the `mate` of a read that has `anchor` should be.
    fn window_beside(&self, read: Read, anchor: &Hit, mate: Read) -> Hit {
        let (from, length) = (anchor.outer_end(read), u64::from(mate.length) + MARGIN);
        let (least, most) = (*self.insert.proper.start(), self.insert.proper.end() + MARGIN);
        let window = match anchor.is_reverse {
            true => from.saturating_sub(most)..(from + length).saturating_sub(least),
            false => (from + least).saturating_sub(length)..from + most,
        };
        let window = self.reference.contigs()[anchor.contig].cut(window);
        Hit::in_window(anchor.contig, window, !anchor.is_reverse)
    }

    /// Queues a search for each mate of reads `first` and `first + 1` near the other's best hits,
    /// where it has none.
    pub fn rescue(&self, hits: &mut Hits, first: usize, reads: [Read; 2]) {
        let counts = [0, 1].map(|mate| hits.found[first + mate].hits.len());
        for (own, other) in [(0, 1), (1, 0)] {
            for number in 0..counts[own].min(MAX_ANCHORS) {
                let anchors = &hits.found[first + own].hits;
                let least = anchors[0].score - PAIR_BONUS * self.settings.scoring.matched;
                if anchors[number].score < least.max(self.least_score(reads[own])) {
                    break;
                }
                let wanted = self.window_beside(reads[own], &anchors[number], reads[other]);
                // A hit that only reaches into the window would be found again, cut short.
                let reach = wanted.window.start..wanted.window.end + u64::from(reads[other].length);
                let is_there =
                    |hit: &Hit| hit.is_reverse == wanted.is_reverse && reach.contains(&hit.end);
                if !hits.found[first + other].hits[..counts[other]].iter().any(is_there) {
                    hits.queue(first + other, reads[other], wanted);
                }
            }
        }
    }

    /// The places of two mates: a proper pair, unless their own best hits beat it by its bonus.
    pub fn choose(&self, reads: [Read; 2], found: [&Found; 2]) -> [Option<Choice>; 2] {
        let [Some(first), Some(second)] = found.map(|found| found.hits.first()) else {
            return self.choose_apart(reads, found);
        };
        let bests = [first.score, second.score].map(f64::from);
        // For each hit, how much more than its mate's best hit a partner would add to it.
        let mut supports: [SmallVec<[f64; 32]>; 2] =
            found.map(|found| smallvec![0.0; found.hits.len()]);
        let mut best = None;
        for (first_number, first) in found[0].hits.iter().enumerate() {
            for (second_number, second) in found[1].hits.iter().enumerate() {
                let Some(bonus) = self.bonus(reads, [first, second]) else { continue };
                let (numbers, scores) =
                    ([first_number, second_number], [first.score, second.score].map(f64::from));
                for (own, other) in [(0, 1), (1, 0)] {
                    let support = &mut supports[own][numbers[own]];
                    *support = support.max(bonus + scores[other] - bests[other]);
                }
                let total = bonus + scores[0] + scores[1];
                if best.is_none_or(|(most, _)| total > most) {
                    best = Some((total, numbers));
                }
            }
        }
        let Some((_, chosen)) = best.filter(|&(total, _)| total >= bests[0] + bests[1]) else {
            return self.choose_apart(reads, found);
        };

        // One mate that could be looked up vouches for both.
        let [blind, other_blind] =
            [0, 1].map(|mate| blindness(self.settings, reads[mate], found[mate]));
        [0, 1].map(|mate| {
            let support = |number: usize| supports[mate][number];
            let mut choice =
                Choice::weighed(self.settings, reads[mate], found[mate], chosen[mate], support);
            choice.blind = blind.min(other_blind);
            Some(choice)
        })
    }

    fn choose_apart(&self, reads: [Read; 2], found: [&Found; 2]) -> [Option<Choice>; 2] {
        [0, 1].map(|mate| Choice::alone(self.settings, reads[mate], found[mate]))
    }
}
