//! Which of a read's hits is its place, and how sure that is.

use super::alignment::Placement;
use super::hits::{Found, Hit};
use crate::reads::Read;
use crate::settings::Search;

/// The quality that a lead of one mismatch gives. A base is misread as one given other base about
/// once in 300 times.
const QUALITY_PER_MISMATCH: f64 = 25.0;
const MAX_QUALITY: f64 = 60.0;

/// A read's place.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// The number of the hit.
    pub hit: usize,
    /// The part of the seeds that was too frequent to look at.
    pub blind: f64,
    /// Whether it was chosen with its mate's, as a proper pair.
    pub is_paired: bool,
}

/// How a hit compares with its rivals, with what a mate adds to each.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// The best score of a rival.
    pub second: i32,
    /// By how many mismatches it beats the runner-up.
    lead: f64,
    /// The hits that are within a mismatch of the runner-up.
    runners_up: usize,
    blind: f64,
}

/// The part of a read's seeds that was too frequent to look at, but for the share of ALT contigs in that.
pub fn blindness(search: &Search, read: Read, found: &Found) -> f64 {
    let seed = search.settings.seeding.map_or(0, |seeding| seeding.length);
    if found.skipped == 0 {
        return 0.0;
    }
    let own_share = found.eligible().len() as f64 / found.hits.len().max(1) as f64;
    own_share * f64::from(found.skipped) / f64::from((read.length + 1).saturating_sub(seed).max(1))
}

impl Choice {
    /// The best hit of a single read, if that is good enough.
    pub fn alone(search: &Search, read: Read, found: &Found) -> Option<Self> {
        let is_placed = found.hits.first()?.score >= search.least_score(read.length);
        is_placed.then(|| Self { hit: 0, blind: blindness(search, read, found), is_paired: false })
    }

    /// Sets it against the other hits of its part of the read.
    pub fn evidence(self, search: &Search, found: &Found) -> Evidence {
        let (own, costs) = (&found.hits[self.hit], search.costs);
        let total = |hit: &Hit| f64::from(hit.score) + f64::from(hit.support);
        let rivals = || found.rivals(self.hit).map(|number| &found.hits[number]);
        // A place that no seed finds may still score this much.
        let unseen =
            search.settings.seeding.map_or(0, |seeding| costs.perfect(seeding.sure_match()));
        let nearby = f64::from(own.rival) + f64::from(own.support);
        let runner_up = rivals().map(total).fold(nearby.max(unseen.into()), f64::max);
        let mismatch = f64::from(costs.matched + costs.mismatch);
        Evidence {
            second: rivals().map(|hit| hit.score).fold(own.rival.into(), i32::max),
            lead: (total(own) - runner_up) / mismatch,
            runners_up: rivals().filter(|&hit| total(hit) > runner_up - mismatch).count(),
            blind: self.blind,
        }
    }
}

impl Evidence {
    /// Whether the runner-up is at least two mismatches behind.
    pub fn is_clear(self) -> bool {
        self.lead >= 2.0
    }

    /// MAPQ. A lead says less if the read has many errors, or many runners-up, or unseen ones.
    pub fn quality(self, placement: &Placement) -> u8 {
        let mut quality = QUALITY_PER_MISMATCH * self.lead * placement.identity().powi(4);
        if self.runners_up > 1 {
            quality -= 10.0 * (self.runners_up as f64).log10();
        }
        // A rival that is nearly as good shares most seeds, so it hides only if few were looked at.
        (quality.clamp(0.0, MAX_QUALITY) * (1.0 - self.blind.powi(3)) + 0.5) as u8
    }
}
