//! The parts of a split read, and the near-equal places of each.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::choice::Choice;
use super::hits::{ALT_PART, Found};
use super::paths::Paths;
use crate::reads::Read;
use crate::settings::{Alternatives, Search};

/// With fewer bases clipped, no hit of a seed's length can lie mostly outside a read's alignment.
const LEAST_CLIPPED: u32 = 10;

/// Whether another hit may be of another part of `read` than the `chosen` one, which is traced.
#[inline(always)]
pub fn may_be_split(paths: &Paths, read: Read, found: &Found, chosen: usize) -> bool {
    found.hits.len() > 1
        && paths.rows(read, &found.hits[chosen]).len() as u32 + LEAST_CLIPPED <= read.length
}

/// Whether half of the shorter is in both.
fn overlap(a: &Range<u32>, b: &Range<u32>) -> bool {
    2 * (a.start.max(b.start)..a.end.min(b.end)).len() >= a.len().min(b.len())
}

/// Gives each hit, all of them traced, the part of the first better one that it overlaps, or else a
/// new part. Gives the place of each part that has one, the primary first.
pub fn divide(
    search: &Search,
    paths: &Paths,
    read: Read,
    found: &mut Found,
    choice: Choice,
) -> SmallVec<[usize; 4]> {
    let mut parts = SmallVec::<[Range<u32>; 4]>::new();
    for hit in found.hits.iter_mut().filter(|hit| hit.part != ALT_PART) {
        let rows = paths.rows(read, hit);
        let part = parts.iter().position(|part| overlap(part, &rows)).unwrap_or(parts.len());
        parts.extend((part == parts.len()).then_some(rows));
        hit.part = part as u8;
    }
    let (hits, least) = (&found.hits, search.least_score(read.length));
    let total = |number: usize| hits[number].score as f32 + hits[number].support;
    let place_of = |part: u8| {
        let own = (0..hits.len())
            .filter(|&number| hits[number].part == part && hits[number].score >= least);
        let best = own.reduce(|best, next| if total(next) > total(best) { next } else { best });
        if hits[choice.hit].part == part { Some(choice.hit) } else { best }
    };
    let mut places: SmallVec<[usize; 4]> = (0..parts.len() as u8).filter_map(place_of).collect();
    // Only a read's primary place may be below the threshold, beside its mate.
    if hits[choice.hit].score < least {
        return smallvec![choice.hit];
    }
    if search.rules.five_prime_first {
        let first = (0..places.len()).min_by_key(|&own| paths.rows(read, &hits[places[own]]).start);
        places[..=first.unwrap_or(0)].rotate_right(1);
    }
    places
}

/// The best hit on an ALT contig, if that is better than the `primary` one.
pub fn better_alt(found: &Found, primary: usize) -> Option<usize> {
    let first = found.eligible().len();
    found.hits.get(first).filter(|alt| alt.score > found.hits[primary].score).map(|_| first)
}

/// The hits to list beside the `chosen` one of a part. Those on ALT contigs go with the primary part.
pub fn alternatives(
    search: &Search,
    read: Read,
    found: &Found,
    chosen: Choice,
    is_primary: bool,
) -> SmallVec<[usize; 8]> {
    let (hits, supplementary) = (&found.hits, better_alt(found, chosen.hit));
    let on_alts = (found.eligible().len()..hits.len())
        .filter(|&alt| is_primary && Some(alt) != supplementary);
    let with_share = |share: f64| {
        let least = share * f64::from(hits[chosen.hit].score);
        found
            .rivals(chosen.hit)
            .chain(on_alts)
            .filter(move |&other| f64::from(hits[other].score) >= least)
    };
    match search.rules.alternatives {
        Alternatives::Few { share, most, most_with_alt } => {
            let near = with_share(share);
            let has_alt = near.clone().any(|other| search.reference.is_alt(hits[other].contig));
            let are_few = near.clone().count() <= if has_alt { most_with_alt } else { most };
            if are_few { near.collect() } else { SmallVec::new() }
        }
        Alternatives::All if !chosen.is_paired => with_share(0.5)
            .filter(|&other| hits[other].score >= search.least_score(read.length))
            .collect(),
        _ => SmallVec::new(),
    }
}
