//! The steps that take one batch from reads to places.

use std::ops::AddAssign;
use std::time::Instant;

use common::timing::elapsed_ms;
use common::{Result, ensure};
use smallvec::{SmallVec, smallvec};

use super::alignment::{Mapped, Other, Outcome, Role};
use super::choice::Choice;
use super::hits::Hits;
use super::pairs::{Pairing, fragment};
use super::paths::Paths;
use super::rescue::Rescue;
use super::{InsertSize, exhaustive, parts};
use crate::reads::{Read, Reads};
use crate::settings::Search;
use crate::tasks::{Engine, Votes};

/// The work that mappers have done. Times are by the wall clock, with their copies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort {
    /// Looking up seeds and voting.
    pub seed_ms: f64,
    /// Scoring the candidates, and rescuing mates.
    pub extend_ms: f64,
    /// Choosing the places, and tracing them.
    pub trace_ms: f64,
    /// The cells of matrices that were computed.
    pub cells: u64,
    /// Their buffers on a card.
    pub device_bytes: usize,
}

impl AddAssign for Effort {
    fn add_assign(&mut self, other: Self) {
        self.seed_ms += other.seed_ms;
        self.extend_ms += other.extend_ms;
        self.trace_ms += other.trace_ms;
        self.cells += other.cells;
        self.device_bytes += other.device_bytes;
    }
}

/// Maps batches of reads, one after another. Its buffers are used again for each.
pub struct Mapper<'a> {
    search: Search<'a>,
    engine: Box<dyn Engine + 'a>,
    votes: Votes,
    hits: Hits,
    rescue: Rescue,
    choices: Vec<Option<Choice>>,
    paths: Paths,
    mapped: Mapped,
    effort: Effort,
}

impl<'a> Mapper<'a> {
    pub(super) fn new(search: Search<'a>, engine: Box<dyn Engine + 'a>) -> Self {
        let (votes, hits, rescue, choices, paths, mapped, effort) = Default::default();
        Self { search, engine, votes, hits, rescue, choices, paths, mapped, effort }
    }

    /// What it has done so far.
    pub fn effort(&self) -> Effort {
        let cells = self.hits.cells + self.paths.cells;
        Effort { cells, device_bytes: self.engine.device_bytes(), ..self.effort }
    }

    /// Places `reads`. With an `insert` size they are pairs, and each is followed by its mate.
    pub fn map(&mut self, reads: &Reads, insert: Option<&InsertSize>) -> Result<&Mapped> {
        ensure!(
            insert.is_none() || reads.all().len().is_multiple_of(2),
            "the last read has no mate"
        );
        self.find_hits(reads)?;
        let search = &{ self.search };
        let pairing = insert.map(|insert| Pairing { search, insert });
        if let Some(pairing) = pairing.filter(|_| search.rules.rescues) {
            let start = Instant::now();
            self.rescue.run(pairing, &mut self.hits, &mut *self.engine, reads)?;
            self.set_alts_aside(reads);
            self.effort.extend_ms += elapsed_ms(start);
        }
        let (start, pairing) = (Instant::now(), pairing.filter(|_| search.rules.pairs));
        self.choose(reads, pairing);
        self.trace(reads)?;
        self.describe(reads);
        if let Some(pairing) = pairing {
            self.mark_proper_pairs(pairing.insert);
        }
        self.effort.trace_ms += elapsed_ms(start);
        Ok(&self.mapped)
    }

    /// The lengths of the fragments whose two `reads` each have one clear place.
    pub fn fragment_lengths(&mut self, reads: &Reads) -> Result<Vec<u64>> {
        self.find_hits(reads)?;
        let pairs = reads.all().as_chunks().0.iter().zip(self.hits.found.as_chunks::<2>().0);
        let lengths = pairs.filter_map(|(&reads, found): (&[Read; 2], _)| {
            let [first, second] = [0, 1].map(|mate| {
                let choice = Choice::alone(&self.search, reads[mate], &found[mate])?;
                choice
                    .evidence(&self.search, &found[mate])
                    .is_clear()
                    .then(|| &found[mate].hits[choice.hit])
            });
            fragment(reads, [first?, second?])
        });
        Ok(lengths.collect())
    }

    fn find_hits(&mut self, reads: &Reads) -> Result<()> {
        let (count, mut start) = (reads.all().len(), Instant::now());
        self.hits.reset(count);
        if count == 0 {
            return Ok(());
        }
        self.engine.load(reads)?;
        if self.search.settings.seeding.is_some() {
            self.engine.vote(reads, &mut self.votes)?;
            self.effort.seed_ms += elapsed_ms(start);
            start = Instant::now();
            self.hits.add_candidates(self.search.reference, reads, &self.votes);
            self.hits.score(&mut *self.engine, reads)?;
            self.hits.rank(reads, 0..count);
        } else {
            exhaustive::search(&mut self.hits, &mut *self.engine, &self.search, reads)?;
        }
        self.set_alts_aside(reads);
        self.effort.extend_ms += elapsed_ms(start);
        Ok(())
    }

    fn set_alts_aside(&mut self, reads: &Reads) {
        if self.search.reference.first_alt() != u64::MAX {
            for (found, read) in self.hits.found.iter_mut().zip(reads.all()) {
                found.set_alts_aside(self.search.reference, self.search.least_score(read.length));
            }
        }
    }

    fn choose(&mut self, reads: &Reads, pairing: Option<Pairing>) {
        self.choices.clear();
        if let Some(pairing) = pairing {
            let pairs = reads.all().as_chunks().0.iter().zip(self.hits.found.as_chunks_mut().0);
            self.choices.extend(pairs.flat_map(|(&mates, found)| pairing.choose(mates, found)));
        } else {
            let singles = reads.all().iter().zip(&self.hits.found);
            self.choices
                .extend(singles.map(|(&read, found)| Choice::alone(&self.search, read, found)));
        }
    }

    /// Traces the chosen hits and their alternatives, and then all hits of the reads that turn out clipped.
    fn trace(&mut self, reads: &Reads) -> Result<()> {
        let Self { search, engine, hits, choices, paths, .. } = self;
        let placed = || {
            choices
                .iter()
                .enumerate()
                .filter_map(|(number, choice)| Some((number, reads.all()[number], (*choice)?)))
        };
        paths.clear();
        for (number, read, choice) in placed() {
            let found = &mut hits.found[number];
            paths.queue(search.costs, read, &mut found.hits[choice.hit]);
            if found.hits.len() > 1 {
                let alt = parts::better_alt(found, choice.hit);
                for other in
                    parts::alternatives(search, read, found, choice, true).into_iter().chain(alt)
                {
                    paths.queue(search.costs, read, &mut found.hits[other]);
                }
            }
        }
        paths.trace(&mut **engine, reads)?;
        for (number, read, choice) in placed() {
            let found = &mut hits.found[number];
            if parts::may_be_split(paths, read, found, choice.hit) {
                found.hits.iter_mut().for_each(|hit| paths.queue(search.costs, read, hit));
            }
        }
        paths.trace(&mut **engine, reads)
    }

    fn describe(&mut self, reads: &Reads) {
        let best_hits = self.hits.found.iter().filter_map(|found| found.hits.first());
        let unlisted = best_hits.filter(|hit| hit.mismatches.listed().is_none());
        self.search.reference.fetch(unlisted.map(|hit| hit.end));
        self.mapped.clear();
        for number in 0..reads.all().len() {
            let score =
                |place: usize| self.hits.found[number].hits.get(place).map_or(0, |hit| hit.score);
            let outcome = match self.choices[number] {
                Some(choice) => self.describe_placed(reads, number, choice),
                None => Outcome { score: score(0), second: score(1), placement: None },
            };
            self.mapped.push(outcome);
        }
    }

    /// Adds the other alignments of read `number`, and gives its primary one.
    #[inline(always)]
    fn describe_placed(&mut self, reads: &Reads, number: usize, choice: Choice) -> Outcome {
        let Self { search, hits, paths, mapped, .. } = self;
        let (read, found) = (reads.all()[number], &mut hits.found[number]);
        let mut places: SmallVec<[usize; 4]> =
            match parts::may_be_split(paths, read, found, choice.hit) {
                true => parts::divide(search, paths, read, found, choice),
                false => smallvec![choice.hit],
            };
        let spell = |mapped: &mut Mapped, hit: usize, role| {
            let (own, evidence) =
                (&found.hits[hit], Choice { hit, ..choice }.evidence(search, found));
            let mut placement = paths.place(mapped, search.reference, (reads, read), own);
            placement.quality =
                if role == Role::Supplementary { evidence.quality(&placement) } else { 0 };
            Other { role, score: own.score, second: evidence.second, placement }
        };
        let Other { score, second, placement, .. } = spell(mapped, places[0], Role::Supplementary);
        if found.hits.len() > 1 {
            places.truncate(if search.rules.splits { usize::MAX } else { 1 });
            let alt = parts::better_alt(found, places[0]).filter(|_| search.rules.splits);
            for hit in places[1..].iter().copied().chain(alt) {
                let mut other = spell(mapped, hit, Role::Supplementary);
                if search.rules.caps_quality && Some(hit) != alt {
                    other.placement.quality = other.placement.quality.min(placement.quality);
                }
                mapped.push_other(other);
            }
            for (part, &hit) in (0..).zip(&places) {
                for other in
                    parts::alternatives(search, read, found, Choice { hit, ..choice }, part == 0)
                {
                    let other = spell(mapped, other, Role::Alternative(part));
                    mapped.push_other(other);
                }
            }
        }
        Outcome { score, second, placement: Some(placement) }
    }

    fn mark_proper_pairs(&mut self, insert: &InsertSize) {
        for mates in self.mapped.outcomes.as_chunks_mut::<2>().0 {
            let [Some(first), Some(second)] = mates.each_mut().map(|mate| mate.placement.as_mut())
            else {
                continue;
            };
            let (forward, reverse) =
                if first.is_reverse { (second, first) } else { (first, second) };
            let faces =
                forward.contig == reverse.contig && reverse.is_reverse && !forward.is_reverse;
            let is_proper =
                faces && insert.proper.contains(&reverse.end.saturating_sub(forward.start).into());
            (forward.is_proper, reverse.is_proper) = (is_proper, is_proper);
        }
    }
}
