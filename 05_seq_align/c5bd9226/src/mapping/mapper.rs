//! The steps that take one batch from reads to places.

use std::ops::AddAssign;
use std::time::Instant;

use common::timing::elapsed_ms;
use common::{Result, ensure};

use super::alignment::{Mapped, Outcome};
use super::choice::Choice;
use super::hits::Hits;
use super::pairs::{Pairing, fragment};
use super::{InsertSize, Settings, exhaustive};
use crate::cigar::{Operation, Run};
use crate::reads::{Read, Reads};
use crate::reference::Reference;
use crate::tasks::{Engine, HEADER_WORDS, Task, Votes};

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
    reference: &'a Reference,
    settings: Settings,
    engine: Box<dyn Engine + 'a>,
    votes: Votes,
    hits: Hits,
    choices: Vec<Option<Choice>>,
    tasks: Vec<Task>,
    /// Where the window and the path of each traced read start.
    traced: Vec<(u64, usize)>,
    paths: Vec<u32>,
    mapped: Mapped,
    effort: Effort,
}

impl<'a> Mapper<'a> {
    pub(super) fn new(
        reference: &'a Reference,
        settings: Settings,
        engine: Box<dyn Engine + 'a>,
    ) -> Self {
        let (votes, hits, choices, tasks, traced, paths, mapped, effort) = Default::default();
        Self {
            reference,
            settings,
            engine,
            votes,
            hits,
            choices,
            tasks,
            traced,
            paths,
            mapped,
            effort,
        }
    }

    /// What it has done so far.
    pub fn effort(&self) -> Effort {
        let cells = self.effort.cells + self.hits.cells;
        Effort { cells, device_bytes: self.engine.device_bytes(), ..self.effort }
    }

    /// Places `reads`. With an `insert` size they are pairs, and each is followed by its mate.
    pub fn map(&mut self, reads: &Reads, insert: Option<&InsertSize>) -> Result<&Mapped> {
        ensure!(
            insert.is_none() || reads.all().len().is_multiple_of(2),
            "the last read has no mate"
        );
        self.search(reads)?;
        let (reference, settings) = (self.reference, self.settings);
        let pairing = insert.map(|insert| Pairing { reference, settings, insert });
        if let Some(pairing) = pairing {
            self.rescue(reads, pairing)?;
        }
        let start = Instant::now();
        self.choose(reads, pairing);
        self.trace(reads)?;
        self.describe(reads);
        if let Some(insert) = insert {
            self.mark_proper_pairs(insert);
        }
        self.effort.trace_ms += elapsed_ms(start);
        Ok(&self.mapped)
    }

    /// The lengths of the fragments whose two `reads` each have one clear place.
    pub fn fragment_lengths(&mut self, reads: &Reads) -> Result<Vec<u64>> {
        self.search(reads)?;
        let pairs = reads.all().as_chunks().0.iter().zip(self.hits.found.as_chunks::<2>().0);
        let lengths = pairs.filter_map(|(&reads, found): (&[Read; 2], _)| {
            let [first, second] = [0, 1].map(|mate| {
                let choice = Choice::alone(self.settings, reads[mate], &found[mate])?;
                choice.is_clear().then(|| &found[mate].hits[choice.hit])
            });
            fragment(reads, [first?, second?])
        });
        Ok(lengths.collect())
    }

    fn search(&mut self, reads: &Reads) -> Result<()> {
        let (count, mut start) = (reads.all().len(), Instant::now());
        self.hits.reset(count);
        if count == 0 {
            return Ok(());
        }
        self.engine.load(reads)?;
        if self.settings.seeding.is_some() {
            self.engine.vote(reads, &mut self.votes)?;
            self.effort.seed_ms += elapsed_ms(start);
            start = Instant::now();
            self.hits.add_candidates(self.reference, reads, &self.votes);
            self.hits.score(&mut *self.engine, reads)?;
            self.hits.rank(reads, 0..count);
        } else {
            exhaustive::search(
                &mut self.hits,
                &mut *self.engine,
                self.reference,
                self.settings,
                reads,
            )?;
        }
        self.effort.extend_ms += elapsed_ms(start);
        Ok(())
    }

    fn rescue(&mut self, reads: &Reads, pairing: Pairing) -> Result<()> {
        let start = Instant::now();
        for (number, &mates) in reads.all().as_chunks().0.iter().enumerate() {
            pairing.rescue(&mut self.hits, 2 * number, mates);
        }
        self.hits.score(&mut *self.engine, reads)?;
        self.hits.rank(reads, 0..reads.all().len());
        self.effort.extend_ms += elapsed_ms(start);
        Ok(())
    }

    fn choose(&mut self, reads: &Reads, pairing: Option<Pairing>) {
        self.choices.clear();
        if let Some(pairing) = pairing {
            let pairs = reads.all().as_chunks().0.iter().zip(self.hits.found.as_chunks().0);
            self.choices
                .extend(pairs.flat_map(|(&mates, found)| pairing.choose(mates, found.each_ref())));
        } else {
            let singles = reads.all().iter().zip(&self.hits.found);
            self.choices
                .extend(singles.map(|(&read, found)| Choice::alone(self.settings, read, found)));
        }
    }

    /// Finds the paths of the chosen hits that may have gaps or clips.
    fn trace(&mut self, reads: &Reads) -> Result<()> {
        let (scoring, mut words) = (self.settings.scoring, 0);
        self.traced.clear();
        for ((&read, found), choice) in reads.all().iter().zip(&self.hits.found).zip(&self.choices)
        {
            let hit = choice.map(|choice| &found.hits[choice.hit]);
            let Some(hit) = hit.filter(|hit| !hit.is_ungapped) else { continue };
            // A path that reaches both ends may score this little and still be the best.
            let least = hit.score - 2 * scoring.clip;
            let span = scoring.longest_span(read.length, least);
            let start = hit.window.start.max(hit.end.saturating_sub(span));
            let end = hit.window.end.min(hit.end + span - (hit.score / scoring.matched) as u64);
            self.tasks.push(Task::new(read, hit.is_reverse, start..end, words));
            self.traced.push((start, words));
            let most_gaps = (scoring.perfect(read.length) - least) / scoring.gap();
            words += HEADER_WORDS + 2 * most_gaps as usize + 1;
        }
        if words > 0 {
            self.paths.resize(words, 0);
            self.engine.trace(reads, &mut self.tasks, &mut self.paths)?;
            self.effort.cells += self.tasks.drain(..).map(|task| task.cells()).sum::<u64>();
        }
        Ok(())
    }

    fn describe(&mut self, reads: &Reads) {
        let best_hits = self.hits.found.iter().filter_map(|found| found.hits.first());
        let unlisted = best_hits.filter(|hit| hit.mismatches.listed().is_none());
        self.reference.fetch(unlisted.map(|hit| hit.end));
        let mut traced = self.traced.iter();
        self.mapped.clear();
        for ((&read, found), choice) in reads.all().iter().zip(&self.hits.found).zip(&self.choices)
        {
            let number = choice.map_or(0, |choice| choice.hit);
            let Some(hit) = found.hits.get(number) else {
                self.mapped.outcomes.push(Outcome::default());
                continue;
            };
            let placement = choice.map(|choice| {
                let listed = self.mapped.place_listed(self.reference, read, hit);
                let mut placement = listed.unwrap_or_else(|| {
                    let whole = [0, 0, read.length, 1, Run::new(Operation::Match, read.length).0];
                    let (window, path) = if hit.is_ungapped {
                        (hit.end - u64::from(read.length), &whole[..])
                    } else {
                        let &(window, slot) = traced.next().expect("it was traced");
                        (window, &self.paths[slot..])
                    };
                    let strand = (reads, read, hit.is_reverse);
                    self.mapped.place(self.reference, strand, (hit.contig, window), path)
                });
                placement.quality = choice.quality(&placement);
                placement
            });
            let other = found.hits.get(usize::from(number == 0)).map_or(0, |other| other.score);
            self.mapped.outcomes.push(Outcome {
                score: hit.score,
                second: other.max(hit.rival),
                placement,
            });
        }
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
