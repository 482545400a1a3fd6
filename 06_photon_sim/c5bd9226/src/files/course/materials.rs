//! The course's table of attenuations.

use std::collections::BTreeMap;
use std::fmt;

use common::input::quoted;
use common::table::{Column, Content, Fault, Reading, Schema, Table, Units, look_alikes};
use common::{Result, ensure, invalid};

use crate::files::quantities::{self, ENERGY};
use crate::physics::interpolate;

const USUAL_HEADER: &str = "material,energy_keV,mu";
const PER_LENGTH: Units = Units(&[("1/cm", 1.0), ("1/mm", 10.0), ("1/m", 0.01)]);

const MATERIALS: Schema = Schema {
    name: "material",
    prefix: "",
    columns: &[
        Column {
            fallbacks: "name 名称",
            ..Column::new("material tissue 材料 材质 组织 物质", Content::Text)
        },
        ENERGY,
        Column {
            unlike: "rho ρ mass density 质量衰减系数 密度",
            ..Column::new(
                "mu μ attenuation 衰减系数 线性衰减系数 线衰减系数",
                Content::Quantity(PER_LENGTH),
            )
        },
    ],
    is_strict: false,
    wording: |fault| match fault {
        Fault::Miscount { found, .. } => {
            Some(format!("expected {USUAL_HEADER}, but found {found} cells"))
        }
        Fault::Unnamed { column: 2, line, .. } => Some(format!(
            "line {line}: expected the columns {USUAL_HEADER}, where mu is per cm: multiply mu/rho by the density"
        )),
        _ => None,
    },
};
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
    pub fn parse(text: &str, reading: &mut Reading) -> Result<Self> {
        let table = Table::open(text, &MATERIALS, reading)?;
        if let Some(line) = table.header_line() {
            // A table from another source is as likely to be in MeV.
            let is_known = table.unit(1).is_some() || table.is_plain();
            ensure!(
                is_known,
                "line {line}: expected the columns {USUAL_HEADER}, or a unit with the energy"
            );
        }
        let rows = table.rows(|row| {
            let [energy, mu] = [1, 2].map(|column| quantities::number(&table, row, column));
            let (name, energy, mu) = (row.name(0)?, energy?, mu?);
            ensure!(energy > 0.0, "the energy must be positive, not {energy}");
            ensure!((0.0..=MAX_MU).contains(&mu), "mu must be from 0 to {MAX_MU} per cm, not {mu}");
            ensure!(!name.is_empty(), "the material's name is missing");
            Ok((name, (energy, mu, row.line)))
        })?;
        let mut curves = BTreeMap::<String, Curve>::new();
        for (name, row) in rows {
            curves.entry(name.into()).or_default().0.push(row);
        }
        if let Some([one, other]) =
            look_alikes(&Vec::from_iter(curves.keys())).map(|names| names.map(quoted))
        {
            reading.warnings.push(format!("{one} and {other} are two different materials"));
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
