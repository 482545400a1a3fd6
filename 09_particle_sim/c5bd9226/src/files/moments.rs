//! The table and the plot of the beam at each surface.

use common::plot::{self, Panel};
use common::report::as_cell;

use crate::moments::Beam;
use crate::surface::Surface;

/// A row for each surface. What is not defined there stays empty.
pub fn to_csv(surfaces: &[Surface], beams: &[Beam]) -> String {
    let mut text = String::from(
        "surface,particles,transmission,energy_ev,sigma_energy_ev,t,sigma_t,x,y,sigma_x,sigma_y,\
         emittance_x,emittance_y,norm_emittance_x,norm_emittance_y\n",
    );
    for (surface, beam) in surfaces.iter().zip(beams) {
        let pairs = [
            beam.energy,
            beam.time,
            beam.centre,
            beam.size,
            beam.emittance,
            beam.normalised_emittance,
        ];
        let cell =
            |value: f64| if value.is_finite() { format!(",{:e}", value + 0.0) } else { ",".into() };
        let cells: String =
            [beam.transmission].into_iter().chain(pairs.into_iter().flatten()).map(cell).collect();
        text += &format!(
            "{},{}{cells}\n",
            as_cell(surface.name.as_str().into(), &[',', ';', '\t']),
            beam.particles
        );
    }
    text
}

/// The beam at the detectors against its mean time of arrival, each marked with its row.
pub fn to_svg(surfaces: &[Surface], beams: &[Beam]) -> String {
    let rows = (1..)
        .zip(beams)
        .zip(surfaces)
        .filter(|((_, beam), surface)| beam.particles > 0 && !surface.stops);
    let mut rows: Vec<_> = rows.map(|(row, _)| row).collect();
    rows.sort_by(|(_, a), (_, b)| a.time[0].total_cmp(&b.time[0]));
    let panel = |title, value: fn(&Beam) -> f64| Panel {
        titles: ["mean time (ns)", title],
        points: rows
            .iter()
            .map(|&(row, beam)| ([1e9 * beam.time[0], value(beam)], Some(f64::from(row))))
            .collect(),
    };
    plot::svg(&[
        panel("transmission", |beam| beam.transmission),
        panel("mean energy (MeV)", |beam| beam.energy[0] / 1e6),
        panel("sigma x (mm)", |beam| 1e3 * beam.size[0]),
        panel("sigma y (mm)", |beam| 1e3 * beam.size[1]),
        panel("normalised emittance x (mm mrad)", |beam| 1e6 * beam.normalised_emittance[0]),
        panel("normalised emittance y (mm mrad)", |beam| 1e6 * beam.normalised_emittance[1]),
    ])
}
