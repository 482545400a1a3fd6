//! Putting BAM records in coordinate order and marking duplicates, in bounded memory.
//!
//! Workers find the [`Keys`] of their batches. A [`Sorter`] keeps the batches as they are and sorts
//! only the keys. When its memory is full it writes a sorted run, and in the end it merges the runs.

mod duplicates;
mod keys;
mod libraries;
mod pile;
mod runs;
mod spill;
mod writer;

use std::path::Path;

use common::Result;
use duplicates::Finder;
pub use keys::Keys;
pub use libraries::{Libraries, Metrics};
use pile::Pile;
use runs::Runs;
pub use writer::SortedWriter;

/// The records of a job, until all are there.
pub struct Sorter {
    memory: usize,
    pile: Pile,
    runs: Runs,
    finder: Finder,
    templates: u64,
    records: u64,
}

impl Sorter {
    /// One that holds about `memory` bytes, and the rest in nameless files in `folder`.
    pub fn new(memory: usize, folder: &Path) -> Result<Self> {
        Ok(Self {
            memory,
            pile: Pile::default(),
            runs: Runs::new(folder)?,
            finder: Finder::new(folder)?,
            templates: 0,
            records: 0,
        })
    }

    /// Takes the next batch of encoded `records`, and their `keys`.
    pub fn add(&mut self, records: Vec<u8>, keys: &Keys) -> Result<()> {
        self.pile.add(records, keys.entries.iter().map(|entry| entry.after(self.templates)));
        self.finder.add(keys, self.templates);
        self.templates += keys.templates;
        self.records += keys.entries.len() as u64;
        if self.pile.bytes() + self.finder.bytes() > self.memory {
            self.runs.add(std::mem::take(&mut self.pile))?;
            self.finder.spill()?;
        }
        Ok(())
    }

    /// How many records it has.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// How many runs it has written.
    pub fn runs(&self) -> usize {
        self.runs.count()
    }

    /// Passes all records to `writer` in order, and gives the counts of each library's duplicates.
    pub fn finish(mut self, writer: &mut SortedWriter) -> Result<Vec<Metrics>> {
        let (duplicates, metrics) = self.finder.finish(self.templates)?;
        if self.runs.count() == 0 {
            self.pile.sort();
            writer.write(&self.pile, self.pile.entries(), &duplicates)?;
        } else {
            self.runs.add(self.pile)?;
            self.runs
                .merge(self.memory / 2, |pile, entries| writer.write(pile, entries, &duplicates))?;
        }
        Ok(metrics)
    }
}
