//! Smith-Waterman of every read against the whole reference, with no seeds.

use std::ops::Range;

use common::Result;

use super::hits::{Hit, Hits};
use crate::reads::Reads;
use crate::settings::Search;
use crate::tasks::{Engine, MAX_CANDIDATES};

/// The distance between two windows. They overlap by the longest alignment, so one holds it whole.
const STEP: u64 = 1 << 14;
/// The tasks that fill a card many times over.
const TASKS_AT_ONCE: usize = 1 << 16;

/// Finds each read's best hit, and the best ones outside it.
pub fn search(
    hits: &mut Hits,
    engine: &mut dyn Engine,
    Search { reference, settings, costs, .. }: &Search,
    reads: &Reads,
) -> Result<()> {
    let strands = &[false, true][..1 + usize::from(settings.both_strands)];
    let mut unranked = 0;
    for (number, &read) in reads.all().iter().enumerate() {
        let overlap = costs.longest_span(read.length, 1);
        for (contig, whole) in reference.contigs().iter().enumerate() {
            for offset in (0..whole.length.saturating_sub(overlap).max(1)).step_by(STEP as usize) {
                let window = whole.cut(whole.start + offset..whole.start + offset + STEP + overlap);
                for &is_reverse in strands {
                    hits.queue(number, read, Hit::in_window(contig, window.clone(), is_reverse));
                }
            }
        }
        if hits.waiting() >= TASKS_AT_ONCE || number + 1 == reads.all().len() {
            hits.score(engine, reads)?;
            keep_best(hits, reads, unranked..number + 1);
            unranked = number + 1;
        }
    }
    search_beside_best(hits, reads);
    hits.score(engine, reads)?;
    keep_best(hits, reads, 0..reads.all().len());
    Ok(())
}

fn keep_best(hits: &mut Hits, reads: &Reads, numbers: Range<usize>) {
    hits.rank(reads, numbers.clone());
    for found in &mut hits.found[numbers] {
        found.keep_best(MAX_CANDIDATES);
    }
}

/// A window that holds all or part of the best hit hides its own runner-up. Those windows make way
/// for what lies to either side of that hit.
fn search_beside_best(hits: &mut Hits, reads: &Reads) {
    for (number, &read) in reads.all().iter().enumerate() {
        let Some(best) = hits.found[number].hits.first().cloned() else { continue };
        let taken = best.end - u64::from(read.length)..best.end;
        let overlaps = |hit: &Hit| {
            hit.is_reverse == best.is_reverse
                && hit.window.start < taken.end
                && taken.start < hit.window.end
        };
        let (hiding, others): (Vec<_>, Vec<_>) =
            hits.found[number].hits.drain(..).partition(overlaps);
        hits.found[number].hits.extend(others.into_iter().chain([best.clone()]));
        for Hit { window, .. } in hiding {
            for side in [window.start..taken.start, taken.end..window.end] {
                hits.queue(number, read, Hit::in_window(best.contig, side, best.is_reverse));
            }
        }
    }
}
