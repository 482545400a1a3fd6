//! From the diagonals on which a read has matches to its few candidates, as `vote.cu` does it. The
//! CPU's engine uses it for seeds, and every mapper for the window beside a mate.

mod comparison;

use std::cmp::Reverse;

pub use comparison::Comparison;
use comparison::Cover;

use crate::scoring::Costs;
use crate::seeds::mix;
use crate::tasks::{Candidate, MAX_CANDIDATES, REVERSE};

// The kernel says what these mean.
const JOIN: u64 = 100;
const REACH: u64 = 1000;
const LEAST_GAIN: u32 = 10;
const RUNNER_UP_VOTES: u32 = 12;
const TIE_BITS: u32 = 12;

/// A read's diagonals in order, and what each covers.
struct Diagonals<'a> {
    positions: &'a [u64],
    covers: &'a [Cover],
    length: u32,
    costs: Costs,
}

struct Chain {
    cover: Cover,
    /// Its outermost diagonals.
    ends: [usize; 2],
    /// Whether its main diagonal belongs to a stronger one's chain.
    is_absorbed: bool,
}

impl Diagonals<'_> {
    fn distance(&self, a: usize, b: usize) -> u64 {
        self.positions[a].abs_diff(self.positions[b])
    }

    /// About how many bases `place` adds to those `covered`.
    #[inline(always)]
    fn gain(&self, place: usize, covered: u32) -> i32 {
        let Cover { votes, parts } = self.covers[place];
        let added = ((parts & !covered).count_ones() * self.length / 32).min(votes);
        if added >= LEAST_GAIN { added as i32 } else { 0 }
    }

    fn may_pay(&self, gain: i32, gap: i32) -> bool {
        let Costs { matched, deletion, insertion, .. } = self.costs;
        4 * gain * matched >= 3 * gap * deletion.extend.min(insertion.extend)
    }

    fn pays(&self, gain: i32, gap: i32) -> bool {
        let Costs { matched, deletion, insertion, .. } = self.costs;
        gain * matched >= deletion.cost(gap).max(insertion.cost(gap))
    }

    /// Extends the chain of `main` over `places`, which lead away from it, and gives its last diagonal.
    #[inline(always)]
    fn extend(&self, chain: &mut Chain, main: usize, places: impl Iterator<Item = usize>) -> usize {
        let (strength, mut anchor) =
            (|place: usize| (self.covers[place].votes, Reverse(place)), main);
        for place in places {
            let gap = self.distance(place, anchor);
            if gap > JOIN || self.distance(place, main) > REACH {
                break;
            }
            let (parts, gain) = (self.covers[place].parts, self.gain(place, chain.cover.parts));
            if strength(place) > strength(main) {
                chain.is_absorbed |=
                    anchor == main && self.pays(self.gain(main, parts), gap as i32);
            } else if self.may_pay(gain, gap as i32) {
                chain.cover = Cover {
                    votes: chain.cover.votes + gain as u32,
                    parts: chain.cover.parts | parts,
                };
                anchor = place;
            }
        }
        anchor
    }

    #[inline(always)]
    fn chain(&self, main: usize) -> Chain {
        let mut chain = Chain { cover: self.covers[main], ends: [main; 2], is_absorbed: false };
        chain.ends[1] = self.extend(&mut chain, main, main + 1..self.positions.len());
        chain.ends[0] = self.extend(&mut chain, main, (0..main).rev());
        chain
    }

    #[inline(always)]
    fn candidate(&self, comparison: &Comparison, main: usize) -> Candidate {
        let (diagonal, costs) = (self.positions[main], self.costs);
        let [before, after] = self.chain(main).ends.map(|end| self.distance(main, end) as u16);
        let whole = comparison.whole_score(costs, diagonal);
        Candidate {
            diagonal,
            mismatches: comparison.mismatches(diagonal).unwrap_or_default(),
            parts: self.covers[main].parts,
            whole: whole.max(0),
            before,
            after,
            is_final: (whole > 0 && comparison.is_final(costs, diagonal, whole)).into(),
        }
    }
}

/// Whether `parts` of a read are mostly not among those `covered`.
pub fn is_other_part(parts: u32, covered: u32) -> bool {
    2 * (parts & covered).count_ones() < parts.count_ones()
}

/// The memory for one read after another.
#[derive(Default)]
pub struct Ranker {
    covers: Vec<Cover>,
    /// The votes, tie-break and main diagonal of each chain.
    chains: Vec<(u32, u64, usize)>,
}

impl Ranker {
    /// Appends the candidates among the diagonals at `positions`, which are distinct and in order.
    #[inline(always)]
    pub fn keep_best(
        &mut self,
        comparison: &Comparison,
        costs: Costs,
        positions: &[u64],
        candidates: &mut Vec<Candidate>,
    ) {
        let (salt, length) = (comparison.reads.salt(comparison.read), comparison.read.length);
        self.covers.clear();
        self.chains.clear();
        for &position in positions {
            self.covers.push(comparison.cover(position));
        }
        let all = Diagonals { positions, covers: &self.covers, length, costs };
        for (place, position) in positions.iter().enumerate() {
            let Chain { cover, is_absorbed, .. } = all.chain(place);
            if !is_absorbed && cover.votes > 0 {
                self.chains.push((
                    cover.votes.min(length - 7),
                    mix(salt ^ position) >> (64 - TIE_BITS),
                    place,
                ));
            }
        }
        let Some(&(most_votes, _, best)) = self.chains.iter().max() else { return };
        self.chains.retain(|&(votes, ..)| 2 * votes >= most_votes || votes >= RUNNER_UP_VOTES);
        self.chains.sort_unstable_by_key(|&chain| Reverse(chain));

        let (covered, first_alt) = (self.covers[best].parts, comparison.reference.first_alt());
        let (mut kept, mut alts) = (0, 0);
        for &(votes, _, place) in &self.chains {
            let (parts, is_alt) =
                (self.covers[place].parts, positions[place] & !REVERSE >= first_alt);
            let is_wanted = 2 * votes >= most_votes || kept == 1 || is_other_part(parts, covered);
            if is_wanted && kept < MAX_CANDIDATES && (2 * alts < MAX_CANDIDATES || !is_alt) {
                candidates.push(all.candidate(comparison, place));
                (kept, alts) = (kept + 1, alts + usize::from(is_alt));
            }
        }
    }
}
