//! A field that is known only on its axis, expanded off it by Maxwell's equations.

use std::f64::consts::TAU;

use common::{Result, ensure};

use super::AxialMap;
use super::grid::MAX_SIDE;
use crate::particle::LIGHT_SPEED;
use crate::vector::vec3;

const RADII: usize = 33;
/// Nodes along z for each of the table's own, since the map is linear between them.
const REFINEMENT: usize = 4;
/// The usual radius is where the term in r^2 reaches this part of the peak field.
const LARGEST_CORRECTION: f64 = 0.1;

/// The natural cubic spline through some points.
struct Spline<'a> {
    points: &'a [[f64; 2]],
    /// The second derivative at each.
    bends: Vec<f64>,
}

impl<'a> Spline<'a> {
    fn new(points: &'a [[f64; 2]]) -> Self {
        let (mut bends, mut ratios) = (vec![0.0; points.len()], vec![0.0; points.len()]);
        for (at, three) in (1..).zip(points.windows(3)) {
            let [before, after] = [0, 1].map(|side| three[side + 1][0] - three[side][0]);
            let kink = (three[2][1] - three[1][1]) / after - (three[1][1] - three[0][1]) / before;
            let pivot = 2.0 * (before + after) - before * ratios[at - 1];
            (ratios[at], bends[at]) =
                (after / pivot, (6.0 * kink - before * bends[at - 1]) / pivot);
        }
        for at in (1..points.len() - 1).rev() {
            bends[at] -= ratios[at] * bends[at + 1];
        }
        Self { points, bends }
    }

    /// The value and its first three derivatives.
    fn at(&self, z: f64) -> [f64; 4] {
        let piece =
            self.points.partition_point(|point| point[0] <= z).clamp(1, self.points.len() - 1) - 1;
        let ([start, first], [end, last]) = (self.points[piece], self.points[piece + 1]);
        let (width, way, bend) = (end - start, z - start, self.bends[piece]);
        let third = (self.bends[piece + 1] - bend) / width;
        let slope = (last - first) / width - width * (bend / 2.0 + width * third / 6.0);
        let value = first + way * (slope + way * (bend / 2.0 + way * third / 6.0));
        [value, slope + way * (bend + way * third / 2.0), bend + way * third, third]
    }
}

/// The maps of a field F whose component along the axis has these `points` of z and value: F itself
/// to the third order in r, and the imaginary part of the other field, which F induces.
pub fn expand(
    points: &[[f64; 2]],
    is_electric: bool,
    frequency: f64,
    radius: Option<f64>,
) -> Result<[AxialMap; 2]> {
    ensure!(
        points.len() > 1 && points.is_sorted_by(|a, b| a[0] < b[0]),
        "z must rise, over two rows or more"
    );
    let (spline, wave_number) = (Spline::new(points), TAU * frequency / LIGHT_SPEED);
    let (first, length) = (points[0][0], points[points.len() - 1][0] - points[0][0]);
    let cells = (REFINEMENT * (points.len() - 1)).min(MAX_SIDE - 1);
    let terms = (0..=cells).map(|node| {
        let [value, slope, bend, third] = spline.at(first + length * node as f64 / cells as f64);
        [value, slope, bend + wave_number.powi(2) * value, third + wave_number.powi(2) * slope]
    });
    let terms: Vec<_> = terms.collect();
    let peak = |term: usize| terms.iter().fold(0.0, |most: f64, terms| most.max(terms[term].abs()));
    let radius =
        radius.unwrap_or((4.0 * LARGEST_CORRECTION * peak(0) / peak(2)).sqrt().min(length));

    let spacing = [radius / (RADII - 1) as f64, length / cells as f64];
    let map = |field: &dyn Fn([f64; 4], f64) -> [f64; 3]| {
        let rows = terms
            .iter()
            .flat_map(|&terms| (0..RADII).map(move |node| field(terms, node as f64 * spacing[0])));
        AxialMap::new(
            [RADII, cells + 1],
            first,
            spacing,
            rows.map(|[r, round, z]| vec3(r, round, z).cast()).collect(),
        )
    };
    let own = map(&|[value, slope, bend, third], r| {
        [r * (r * r / 16.0 * third - slope / 2.0), 0.0, value - r * r / 4.0 * bend]
    });
    let induction =
        if is_electric { -wave_number / LIGHT_SPEED } else { wave_number * LIGHT_SPEED };
    let induced = map(&|[value, _, bend, _], r| {
        [0.0, induction * r * (value / 2.0 - r * r / 16.0 * bend), 0.0]
    });
    Ok([own?, induced?])
}
