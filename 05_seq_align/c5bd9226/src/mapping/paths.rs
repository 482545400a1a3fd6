//! Tracing the hits that may have gaps or clips, and spelling out any hit.

use std::ops::Range;

use common::Result;

use super::alignment::{Mapped, Placement};
use super::hits::Hit;
use crate::cigar::{Operation, Run};
use crate::reads::{Read, Reads};
use crate::reference::Reference;
use crate::scoring::Costs;
use crate::tasks::{Engine, HEADER_WORDS, Task};

/// The paths of a batch, and those that wait to be traced.
#[derive(Debug, Default)]
pub struct Paths {
    tasks: Vec<Task>,
    /// Where the window and the words of each path start.
    starts: Vec<(u64, usize)>,
    /// Those of the traced paths, and the number that the waiting ones need.
    words: Vec<u32>,
    waiting_words: usize,
    /// The words of each waiting path whose matrix starts within the read, and at which row.
    first_rows: Vec<(usize, u16)>,
    /// The cells computed so far.
    pub cells: u64,
}

impl Paths {
    pub fn clear(&mut self) {
        self.tasks.clear();
        self.starts.clear();
        self.first_rows.clear();
        self.words.clear();
        self.waiting_words = 0;
    }

    /// Has `hit` traced, unless there is no need.
    #[inline(always)]
    pub fn queue(&mut self, costs: Costs, read: Read, hit: &mut Hit) {
        if hit.is_ungapped || hit.path.is_some() {
            return;
        }
        let (read, least) = (hit.aligned_part(read), costs.least_unclipped(hit.score));
        let span = costs.longest_span(read.length, least);
        let start = hit.window.start.max(hit.end.saturating_sub(span));
        let end = hit.window.end.min(hit.end + span - (hit.score / costs.matched) as u64);
        self.tasks.push(Task::new(read, hit.is_reverse, start..end, self.waiting_words));
        if let skipped @ 1.. = hit.left_out[usize::from(hit.is_reverse)] {
            self.first_rows.push((self.words.len() + self.waiting_words, skipped));
        }
        hit.path = Some(self.starts.len() as u32);
        self.starts.push((start, self.words.len() + self.waiting_words));
        let most_gaps = (costs.perfect(read.length) - least) / costs.gap();
        self.waiting_words += HEADER_WORDS + 2 * most_gaps as usize + 1;
    }

    /// Traces those that wait.
    pub fn trace(&mut self, engine: &mut dyn Engine, reads: &Reads) -> Result<()> {
        if !self.tasks.is_empty() {
            let first = self.words.len();
            self.words.resize(first + std::mem::take(&mut self.waiting_words), 0);
            engine.trace(reads, &mut self.tasks, &mut self.words[first..])?;
            for (path, skipped) in self.first_rows.drain(..) {
                self.words[path + 1..=path + 2]
                    .iter_mut()
                    .for_each(|row| *row += u32::from(skipped));
            }
            self.cells += self.tasks.drain(..).map(|task| task.cells()).sum::<u64>();
        }
        Ok(())
    }

    /// The window's start and the words of a traced hit.
    fn of(&self, hit: &Hit) -> Option<(u64, &[u32])> {
        let (window, first) = self.starts[hit.path? as usize];
        Some((window, &self.words[first..]))
    }

    /// The bases of the read that a traced or ungapped `hit` aligns, from its 5' end.
    #[inline(always)]
    pub fn rows(&self, read: Read, hit: &Hit) -> Range<u32> {
        match self.of(hit) {
            None => 0..read.length,
            Some((_, path)) if hit.is_reverse => read.length - path[2]..read.length - path[1],
            Some((_, path)) => path[1]..path[2],
        }
    }

    /// Spells out such a `hit` in `mapped`.
    #[inline(always)]
    pub fn place(
        &self,
        mapped: &mut Mapped,
        reference: &Reference,
        (reads, read): (&Reads, Read),
        hit: &Hit,
    ) -> Placement {
        mapped.place_listed(reference, read, hit).unwrap_or_else(|| {
            let whole = [0, 0, read.length, 1, Run::new(Operation::Match, read.length).0];
            let (window, path) =
                self.of(hit).unwrap_or_else(|| (hit.end - u64::from(read.length), &whole));
            mapped.place(reference, (reads, read, hit.is_reverse), (hit.contig, window), path)
        })
    }
}
