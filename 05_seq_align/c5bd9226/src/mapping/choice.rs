//! Which of a read's hits is its place, and how sure that is.

use super::Settings;
use super::alignment::Placement;
use super::hits::{Found, Hit};
use crate::reads::Read;

/// The quality that a lead of one mismatch gives. A base is misread as one given other base about
/// once in 300 times.
const QUALITY_PER_MISMATCH: f64 = 25.0;
const MAX_QUALITY: f64 = 60.0;

/// A read's place, and the evidence for it.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    /// The number of the hit.
    pub hit: usize,
    /// By how many mismatches it beats the runner-up, with what a mate adds to each.
    lead: f64,
    /// The hits that are within a mismatch of the runner-up.
    runners_up: usize,
    /// The part of the seeds that was too frequent to look at.
    pub blind: f64,
}

/// The part of a read's seeds that was too frequent to look at.
pub fn blindness(settings: Settings, read: Read, found: &Found) -> f64 {
    let seed = settings.seeding.map_or(0, |seeding| seeding.length);
    f64::from(found.skipped) / f64::from((read.length + 1).saturating_sub(seed).max(1))
}

/// The copies of a tandem repeat are compared only without gaps. A hit that has some, or that came
/// from a mate's window, leads them by no more than the votes say. A mismatch costs 8 of those.
fn lead_in_tandem(found: &Found, number: usize) -> f64 {
    let hit = &found.hits[number];
    let holds_it =
        |other: &&Hit| other.is_reverse == hit.is_reverse && other.window.contains(&(hit.end - 1));
    let unshared = found.hits.iter().filter(holds_it).filter_map(|other| other.unshared).min();
    unshared.filter(|_| !hit.is_ungapped).map_or(f64::INFINITY, |votes| f64::from(votes) / 8.0)
}

impl Choice {
    /// The best hit of a single read, if that is good enough.
    pub fn alone(settings: Settings, read: Read, found: &Found) -> Option<Self> {
        let least = settings.threshold.for_read(settings.scoring, read.length);
        let is_placed = found.hits.first()?.score >= least;
        is_placed.then(|| Self::weighed(settings, read, found, 0, |_| 0.0))
    }

    /// `hit`, where a mate adds `support` to the score of each.
    pub fn weighed(
        settings: Settings,
        read: Read,
        found: &Found,
        hit: usize,
        support: impl Fn(usize) -> f64,
    ) -> Self {
        let scoring = settings.scoring;
        let total = |number: usize| f64::from(found.hits[number].score) + support(number);
        let others = || (0..found.hits.len()).filter(|&other| other != hit).map(total);
        // A place that no seed finds may still score this much.
        let unseen = settings.seeding.map_or(0, |seeding| scoring.perfect(seeding.sure_match()));
        let nearby = f64::from(found.hits[hit].rival) + support(hit);
        let second = others().fold(nearby.max(unseen.into()), f64::max);
        let mismatch = f64::from(scoring.matched + scoring.mismatch);
        Self {
            hit,
            lead: ((total(hit) - second) / mismatch).min(lead_in_tandem(found, hit)),
            runners_up: others().filter(|&other| other > second - mismatch).count(),
            blind: blindness(settings, read, found),
        }
    }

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
        (quality.clamp(0.0, MAX_QUALITY) * (1.0 - self.blind) + 0.5) as u8
    }
}
