//! Cutting a trajectory into rectangles of particles and records that fit in memory.

use std::ops::Range;

use common::pipeline::spans;

use crate::settings::Settings;
use crate::span::Span;

/// The most particles that are tracked together, which bounds the memory of their states.
const MAX_WIDTH: usize = 1 << 22;
/// With fewer particles than this at a time, most of a GPU would idle.
const GOOD_WIDTH: usize = 1 << 15;
/// Launches are this long at least, so that loading and sorting states costs little.
pub(crate) const MIN_LAUNCH_STEPS: u64 = 1 << 10;
const MAX_LAUNCH_STEPS: u64 = 1 << 20;

/// The size of the tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The particles of a tile.
    pub width: usize,
    /// The records of each.
    pub columns: usize,
}

impl Tiling {
    /// Tiles of at most `budget` records, or one. They come in file order unless `can_seek`.
    pub fn new(particles: usize, records: usize, budget: usize, can_seek: bool) -> Self {
        let (budget, widest) = (budget.max(1), particles.clamp(1, MAX_WIDTH));
        let narrowest = if can_seek { widest.min(GOOD_WIDTH).min(budget.isqrt() * 8) } else { 1 };
        let width = (budget / records).clamp(narrowest.min(budget), widest);
        Self { width, columns: records.min(budget / width) }
    }

    /// The records of each tile of one group of particles, with the launches that fill it. A launch
    /// has about `work` particle-steps.
    pub fn tiles(
        self,
        settings: &Settings,
        work: u64,
    ) -> impl Iterator<Item = (Range<usize>, impl Iterator<Item = Span>)> {
        let longest = (work / self.width as u64).max(MIN_LAUNCH_STEPS);
        self.tiles_in_steps_of(settings, move || longest)
    }

    /// The same with launches of as many steps as `longest` says before each.
    pub fn tiles_in_steps_of(
        self,
        settings: &Settings,
        longest: impl Fn() -> u64 + Copy,
    ) -> impl Iterator<Item = (Range<usize>, impl Iterator<Item = Span>)> {
        let (records, pushes) = (settings.records(), settings.pushes());
        let interval = settings.pushes_per_record();
        let step_of = move |record: usize| (record as u64).saturating_mul(interval);
        let narrow = |steps: u64| steps.min(u32::MAX.into()) as u32;
        spans(records, self.columns).map(move |tile| {
            let start = step_of(tile.start.saturating_sub(1));
            // The steps after the last record still cross detectors.
            let end = if tile.end == records { pushes } else { step_of(tile.end - 1) };
            let (first_record, columns) = (tile.start, tile.len() as u32);
            let (mut next_record, mut next_step) = (first_record, Some(start));
            let launches = std::iter::from_fn(move || {
                let step = next_step?;
                let steps = longest().clamp(1, MAX_LAUNCH_STEPS).min(end - step);
                next_step = Some(step + steps).filter(|&next| next < end);
                let span = Span {
                    first_step: step,
                    steps: narrow(steps),
                    interval: narrow(interval),
                    until_record: narrow(step_of(next_record) - step),
                    column: (next_record - first_record) as u32,
                    columns,
                };
                next_record += span.records();
                Some(span)
            });
            (tile, launches)
        })
    }
}
