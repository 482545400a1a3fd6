//! What sorting and duplicate marking must know of a batch, from its encoded records.

use super::duplicates::End;
use super::libraries::{Libraries, Metrics};
use super::pile::{Entry, Key};
use crate::files::bam::{BamRecord, records};
use crate::files::sam::flags::{LAST, SECONDARY, SUPPLEMENTARY, UNMAPPED};

/// The keys of a batch. Its templates are numbered from 0.
#[derive(Debug, Default)]
pub struct Keys {
    pub(super) entries: Vec<Entry>,
    pub(super) ends: Vec<End>,
    pub(super) templates: u64,
    /// For each library.
    pub(super) metrics: Vec<Metrics>,
}

impl Keys {
    /// Replaces them with those of `bytes`, in which a template's records are together. With
    /// `libraries`, duplicates will be marked.
    pub fn find(&mut self, bytes: &[u8], libraries: Option<&Libraries>) {
        self.entries.clear();
        self.ends.clear();
        self.templates = 0;
        self.metrics = vec![Metrics::default(); libraries.map_or(0, Libraries::count)];
        let (mut all, mut template) = (records(bytes).peekable(), Vec::new());
        while let Some(first) = all.next() {
            let more = std::iter::from_fn(|| {
                all.next_if(|(_, next)| next.has(LAST | SECONDARY | SUPPLEMENTARY))
            });
            template.clear();
            for (number, (offset, record)) in (0..).zip([first].into_iter().chain(more)) {
                self.entries.push(Entry::new(Key::of(record, self.templates, number), offset));
                template.push(record);
            }
            if let Some(libraries) = libraries {
                self.add_ends(&template, libraries.of(first.1));
            }
            self.templates += 1;
        }
    }

    fn add_ends(&mut self, template: &[BamRecord], library: u32) {
        let metrics = &mut self.metrics[library as usize];
        metrics.unmapped += template.iter().filter(|record| record.has(UNMAPPED)).count() as u64;
        metrics.not_primary +=
            template.iter().filter(|record| record.has(SECONDARY | SUPPLEMENTARY)).count() as u64;
        let mut placed =
            template.iter().filter(|record| !record.has(UNMAPPED | SECONDARY | SUPPLEMENTARY));
        match (placed.next(), placed.next()) {
            (Some(&first), Some(&second)) => {
                metrics.pairs += 1;
                self.ends.extend(End::of_pair([first, second], library, self.templates));
            }
            (Some(&only), None) => {
                metrics.singles += 1;
                self.ends.push(End::of_single(only, library, self.templates));
            }
            _ => {}
        }
    }
}
