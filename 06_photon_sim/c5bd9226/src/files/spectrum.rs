//! A spectrum as a table: the centres of its bins, and one or more columns of photons. The files
//! of SpekPy and MC-GPU are known by their own marks.

use std::path::Path;

use common::input::data_lines;
use common::table::{Column, Content, Fault, Reading, Schema, Table};
use common::{Result, ensure};

use super::quantities::{self, ENERGY};
use crate::physics::{Bin, Spectrum, check_energy};

const PHOTONS: Column = Column {
    fallbacks: "n spectrum intensity weight probability 强度 权重 能谱",
    ..Column::new("photons counts fluence 光子数 计数 注量", Content::Amount)
};

const SPECTRUM: Schema = Schema {
    name: "spectrum",
    prefix: "spectrum.",
    columns: &[ENERGY, PHOTONS],
    is_strict: false,
    wording: |fault| match fault {
        Fault::Miscount { found, width, .. } => {
            Some(format!("expected {width} cells, but found {found}"))
        }
        Fault::Unnamed { column: 1, spare, .. } if !spare.is_empty() => {
            Some(format!("`column` must name one of: {spare}"))
        }
        _ => None,
    },
};

/// Reads the photons under the heading `column`, or the only ones that there are.
pub fn read(path: &Path, column: Option<&str>, reading: &mut Reading) -> Result<Spectrum> {
    column.inspect(|heading| reading.choose("spectrum.photons", heading));
    let text = quantities::text(path, reading)?;
    reading.in_file(path, |reading| {
        if let Some(spectrum) = of_mc_gpu(&text).transpose()? {
            return Ok(spectrum);
        }
        let comments = || text.lines().filter(|line| line.starts_with('#'));
        let rows = text.lines().map(|line| if line.starts_with('#') { "" } else { line });
        if !comments().any(|line| line.starts_with("# [keV], [")) {
            return parse(&text, reading);
        }
        // SpekPy's third column is a part of its second, and its header gives the scale.
        let rows: Vec<_> =
            rows.map(|row| row.split(';').take(2).collect::<Vec<_>>().join(";")).collect();
        let spectrum = parse(&rows.join("\n"), reading)?;
        let stated = |name: &str| {
            let mut fields = comments().flat_map(|line| line[1..].split(';'));
            fields.find_map(|field| {
                field.trim().strip_prefix(name)?.split_whitespace().next()?.parse::<f64>().ok()
            })
        };
        let fluence =
            || Some(stated("Fluence:")? * (stated("z:")? / 100.0).powi(2) / stated("Tube Load:")?);
        Ok(fluence()
            .filter(|fluence| fluence.is_normal())
            .into_iter()
            .fold(spectrum, Spectrum::with_fluence))
    })
}

/// MC-GPU's rows have a bin's lower edge in eV and its photons, and end where those are negative.
fn of_mc_gpu(text: &str) -> Option<Result<Spectrum>> {
    let mut rows = data_lines(text).map(|(_, line)| {
        let mut numbers = line.split_whitespace().map(|word| word.parse::<f64>().ok());
        Some((numbers.next()?? / 1e3, numbers.next()??))
    });
    let (mut bins, (mut low, mut weight)) = (Vec::new(), rows.next()??);
    while weight >= 0.0 {
        let (high, next) = rows.next()??;
        bins.push(Bin { low, high, weight });
        (low, weight) = (high, next);
    }
    // A table in keV with a negative row is a mistake, and gets its own message.
    (low >= 1.0 && !bins.is_empty()).then(|| {
        ensure!(bins.iter().all(|bin| bin.low <= bin.high), "the energies must rise");
        Spectrum::from_bins(bins)
    })
}

fn parse(text: &str, reading: &mut Reading) -> Result<Spectrum> {
    let table = Table::open(text, &SPECTRUM, reading)?;
    let points = table.rows(|row| {
        let (energy, photons) = (quantities::number(&table, row, 0)?, row.number(1)?);
        ensure!(photons >= 0.0, "the number of photons is negative");
        if photons > 0.0 {
            check_energy(energy)?;
        }
        Ok((energy, photons, row.line))
    })?;
    for pair in points.windows(2) {
        ensure!(pair[0].0 < pair[1].0, "line {}: the energies must rise", pair[1].2);
    }
    let bins = points.iter().enumerate().map(|(row, &(energy, weight, _))| {
        let gap = |other: Option<usize>| Some((points.get(other?)?.0 - energy).abs());
        let (below, above) = (gap(row.checked_sub(1)), gap(Some(row + 1)));
        let half = |own: Option<f64>, other: Option<f64>| own.or(other).unwrap_or(0.0) / 2.0;
        Bin { low: energy - half(below, above), high: energy + half(above, below), weight }
    });
    Spectrum::from_bins(bins.collect())
}
