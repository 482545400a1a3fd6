//! Looking for a mate beside the places of the other.

use common::Result;

use super::hits::{Hit, Hits, MARGIN};
use super::pairs::Pairing;
use crate::ranking::{Comparison, Ranker};
use crate::reads::{Read, Reads};
use crate::tasks::{Candidate, Engine};

/// The hits of a read whose surroundings are searched for its mate.
const MAX_ANCHORS: usize = 8;
/// A diagonal of the window counts from this many votes, which a match of 19 bases gives.
const LEAST_VOTES: u32 = 12;

/// The memory for one batch after another.
#[derive(Default)]
pub struct Rescue {
    /// The reads that were looked for.
    sought: Vec<usize>,
    diagonals: Vec<u64>,
    ranker: Ranker,
    candidates: Vec<Candidate>,
}

impl Rescue {
    /// Adds the hits that lie beside a mate's, and ranks them.
    pub fn run(
        &mut self,
        pairing: Pairing,
        hits: &mut Hits,
        engine: &mut dyn Engine,
        reads: &Reads,
    ) -> Result<()> {
        self.sought.clear();
        for number in 0..reads.all().len() {
            let waiting = hits.waiting();
            pairing.seek(hits, number, reads);
            self.sought.extend((hits.waiting() > waiting).then_some(number));
        }
        hits.score(engine, reads)?;
        for place in 0..self.sought.len() {
            self.list_ties(pairing, hits, self.sought[place], reads);
        }
        hits.score(engine, reads)?;
        hits.rank(reads, self.sought.iter().copied());
        Ok(())
    }

    /// A matrix gives only the first of its window's best places. Where one may win, this adds the
    /// others, as a tandem repeat has them.
    fn list_ties(&mut self, pairing: Pairing, hits: &mut Hits, number: usize, reads: &Reads) {
        let (search, read) = (pairing.search, reads.all()[number]);
        let best = hits.found[number].hits.iter().map(|hit| hit.score).max().unwrap_or(0);
        for place in hits.found[number].unranked() {
            let hit = &hits.found[number].hits[place];
            if hit.score < best - pairing.full_bonus() || !pairing.reaches(read, hit, 2) {
                continue;
            }
            let comparison = Comparison { reference: search.reference, reads, read };
            let starts = hit.window.start..hit.window.end.saturating_sub(read.length.into()) + 1;
            self.diagonals.clear();
            self.candidates.clear();
            common::vectorised(
                #[inline(always)]
                || {
                    comparison.scan(starts, hit.is_reverse, LEAST_VOTES, &mut self.diagonals);
                    if self.diagonals.len() > 1 {
                        self.ranker.keep_best(
                            &comparison,
                            search.costs,
                            &self.diagonals,
                            &mut self.candidates,
                        );
                    }
                },
            );
            if self.candidates.len() > 1 {
                hits.add(search.reference, number, read, &self.candidates);
            }
        }
    }
}

impl Pairing<'_> {
    /// Queues a search for read `number` beside each of its mate's best hits that has no sure partner.
    fn seek(&self, hits: &mut Hits, number: usize, reads: &Reads) {
        let [read, mate] = [number, number ^ 1].map(|own| reads.all()[own]);
        for place in 0..hits.found[number ^ 1].eligible().len().min(MAX_ANCHORS) {
            let (own, anchors) = (&hits.found[number], &hits.found[number ^ 1].hits);
            let anchor = &anchors[place];
            if anchor.score < anchors[0].score - self.full_bonus() || !self.reaches(mate, anchor, 3)
            {
                break;
            }
            let wanted = self.window_beside(mate, anchor, read);
            // A hit that only reaches into the window would be found again, cut short.
            let reach = wanted.window.start..wanted.window.end + u64::from(read.length);
            let is_there =
                |hit: &&Hit| hit.is_reverse == wanted.is_reverse && reach.contains(&hit.end);
            let is_known = match own.eligible().iter().filter(is_there).count() {
                0 => false,
                _ if !own.is_crowded => true,
                // Its candidates are a sample of its places, so those of a tandem repeat may be missing.
                _ => place > 0,
            };
            if !is_known {
                hits.queue(number, read, wanted);
            }
        }
    }

    /// Where the `mate` of a read that has `anchor` should be.
    fn window_beside(&self, read: Read, anchor: &Hit, mate: Read) -> Hit {
        let (from, length) = (anchor.outer_end(read), u64::from(mate.length) + MARGIN);
        let (least, most) = (*self.insert.proper.start(), self.insert.proper.end() + MARGIN);
        let window = match anchor.is_reverse {
            true => from.saturating_sub(most)..(from + length).saturating_sub(least),
            false => (from + least).saturating_sub(length)..from + most,
        };
        let window = self.search.reference.contigs()[anchor.contig].cut(window);
        Hit::in_window(anchor.contig, window, !anchor.is_reverse)
    }
}
