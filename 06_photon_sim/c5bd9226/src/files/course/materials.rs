//! The course's table of attenuations.

use std::collections::BTreeMap;
use std::fmt;

use common::input::quoted;
use common::{AtLine, Result, ensure, invalid};

use crate::files::table::{Row, Table, mark_of};
use crate::physics::interpolate;

const COLUMNS: [&str; 3] = ["material", "energy_kev", "mu"];
const MAX_MU: f64 = 1e6;

/// A material's rows: energy, mu and line, by rising energy.
#[derive(Default)]
pub struct Curve(Vec<(f64, f64, usize)>);

impl Curve {
    pub fn at(&self, energy: f64) -> Result<f64> {
        let (energies, mus): (Vec<_>, Vec<_>) = self.0.iter().map(|&(at, mu, _)| (at, mu)).unzip();
        let (lowest, highest) = (energies[0], energies[energies.len() - 1]);
        ensure!(
            (lowest..=highest).contains(&energy),
            "line {}: the source's {energy} keV is outside this material's {lowest} to {highest} keV",
            self.0[0].2
        );
        Ok(if mus.len() == 1 { mus[0] } else { interpolate(&energies, &mus, energy) })
    }
}

/// The curves by their names. It displays as the first few of those.
pub struct Materials(BTreeMap<String, Curve>);

impl Materials {
    pub fn parse(text: &str) -> Result<Self> {
        let Table { header, rows } = Table::new(text);
        let (columns, width) = columns(header)?;
        let mark = mark_of(&rows, &columns[1..])?;
        let mut curves = BTreeMap::<String, Curve>::new();
        for (line, cells) in rows {
            let row = || {
                let is_whole = cells.len() <= width && columns.iter().all(|&at| at < cells.len());
                ensure!(
                    is_whole,
                    "expected material,energy_keV,mu, but found {} cells",
                    cells.len()
                );
                let (energy, mu) = (mark.parse(cells[columns[1]])?, mark.parse(cells[columns[2]])?);
                ensure!(energy > 0.0, "the energy must be positive, not {energy}");
                ensure!(
                    (0.0..=MAX_MU).contains(&mu),
                    "mu must be from 0 to {MAX_MU} per cm, not {mu}"
                );
                Ok((energy, mu, line))
            };
            let row = row().at_line(line)?;
            curves.entry(cells[columns[0]].into()).or_default().0.push(row);
        }
        ensure!(!curves.is_empty(), "there is no material");
        for Curve(rows) in curves.values_mut() {
            rows.sort_by(|a, b| a.0.total_cmp(&b.0));
            rows.dedup_by_key(|&mut (energy, mu, _)| (energy, mu));
            if let Some([first, second]) = rows.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return Err(invalid!(
                    "line {}: this energy has another mu on line {}",
                    second.2,
                    first.2
                ));
            }
        }
        Ok(Self(curves))
    }

    /// The material of that name, or else the only one that differs from it in case alone.
    pub fn find(&self, name: &str) -> Option<(&String, &Curve)> {
        self.0.get_key_value(name).or_else(|| {
            let mut alike = self.0.iter().filter(|(known, _)| known.eq_ignore_ascii_case(name));
            alike.next().filter(|_| alike.next().is_none())
        })
    }
}

impl fmt::Display for Materials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.keys().take(20).map(|name| quoted(name)).collect();
        f.write_str(&names.join(", "))
    }
}

/// Where the [`COLUMNS`] are, and how many cells a row may have.
fn columns(header: Option<Row>) -> Result<([usize; 3], usize)> {
    let usual = ([0, 1, 2], COLUMNS.len());
    let Some((line, header)) = header else { return Ok(usual) };
    let named = COLUMNS.map(|name| header.iter().position(|cell| cell.eq_ignore_ascii_case(name)));
    if let [Some(material), Some(energy), Some(mu)] = named {
        return Ok(([material, energy, mu], header.len()));
    }
    let in_order = (0..).zip(named).all(|(usual, found)| found.is_none_or(|at| at == usual));
    let is_usable = header.len() == COLUMNS.len() && in_order;
    ensure!(is_usable, "line {line}: expected the columns material,energy_keV,mu");
    Ok(usual)
}
