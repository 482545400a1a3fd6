//! The `[volume]` of a scene, with its table of CT numbers and its organs.

use std::collections::BTreeMap;
use std::path::Path;

use common::table::{Column, Content, Presence, Reading, Schema, Table, Units};
use common::{InFile, Result, ensure, parse};
use glam::DVec3;

use super::matter::turn;
use super::{Reader, Section, Value};
use crate::files::quantities;
use crate::files::volume::{Meaning, Samples};
use crate::scene::{Calibration, CtRange, Organs, Volume};

const KEYS: [&str; 9] = [
    "file",
    "labels",
    "hounsfield",
    "spacing",
    "centre",
    "rotation",
    "series",
    "organs",
    "organ_names",
];
/// A label must survive the trip through `f32`.
const MAX_LABEL: u32 = 1 << 24;

const DENSITIES: Units = Units(&[("g/cm3", 1.0), ("g/cc", 1.0), ("g/ml", 1.0), ("kg/m3", 1e-3)]);
const CALIBRATION: Schema = Schema {
    name: "hounsfield",
    prefix: "hounsfield.",
    columns: &[
        Column::new("hu hounsfield ctnumber from ct值", Content::Amount),
        Column::new("material tissue 材料 组织", Content::Text),
        Column {
            presence: Presence::Optional,
            ..Column::new("density rho 密度", Content::Quantity(DENSITIES))
        },
    ],
    is_strict: false,
    wording: |_| None,
};

impl Reader<'_> {
    pub(super) fn volume(&self, value: Value, reading: &mut Reading) -> Result<Volume> {
        let section = value.section(&KEYS)?;
        let meaning = match section.one_of(&["labels", "hounsfield"])? {
            ("labels", labels) => Meaning::Labels(by_label(labels, |entry| self.material(entry))?),
            (_, table) if table.text().is_ok() => {
                Meaning::Hounsfield(Some(self.calibration(&self.file(table)?, reading)?))
            }
            (_, flag) if flag.flag()? => Meaning::Hounsfield(None),
            (_, flag) => return flag.refuse("give `labels` in its place"),
        };
        let (centre, turn) = (section.optional("centre", Value::point)?, turn(&section)?);
        let path = self.file(section.required("file")?)?;
        if !path.is_dir() {
            section.forbid(&["series"], "only a DICOM folder has several")?;
        }
        let mut samples = if Samples::needs_spacing(&path) {
            Samples::from_npy(&path, section.required("spacing")?.each(Value::length)?.into())?
        } else {
            section.forbid(&["spacing"], "a NIfTI file has its own, as DICOM has")?;
            let series =
                section.optional("series", |number| number.numeral(parse::count::<u32>))?;
            Samples::from_scanner(&path, series.map(i64::from))?
        };
        if matches!(meaning, Meaning::Hounsfield(_)) && samples.lack_negatives() {
            reading.warnings.push(format!(
                "{}: no CT number is negative, so there is no air; if they were saved without \
                 their intercept, subtract that, which is mostly 1024",
                path.display()
            ));
        }
        let organs = self.organs(&section, &samples)?;
        let centre = centre.unwrap_or(samples.grid.bounds().placement.translation);
        samples.grid.placement.matrix3 = turn * samples.grid.placement.matrix3;
        samples.grid = samples.grid.centred_on(centre);
        let volume = samples.into_volume(&meaning).in_file(&path)?;
        organs.into_iter().try_fold(volume, Volume::with_organs)
    }

    fn calibration(&self, path: &Path, reading: &mut Reading) -> Result<Calibration> {
        let (text, materials) = (quantities::text(path, reading)?, &self.materials);
        reading.in_file(path, |reading| {
            Calibration::new(Table::open(&text, &CALIBRATION, reading)?.rows(|row| {
                let density = row.has(2).then(|| row.number(2)).transpose()?;
                let is_sound = density.is_none_or(|density| (0.0..=100.0).contains(&density));
                ensure!(is_sound, "a density is from 0 to 100 g/cm3");
                let name = row.name(1)?;
                let material = super::matter::material_named(materials, &name)
                    .or_else(|unknown| Calibration::tissue(&name).ok_or(unknown))?;
                Ok(CtRange { from: row.number(0)? as f32, material, density })
            })?)
        })
    }

    fn organs(&self, section: &Section, body: &Samples) -> Result<Option<Organs>> {
        let Some(file) = section.get("organs") else {
            return section.forbid(&["organ_names"], "it needs `organs`").map(|()| None);
        };
        let names =
            section.or("organ_names", BTreeMap::new(), |names| by_label(names, Value::name))?;
        let path = self.file(file)?;
        let labels = match Samples::needs_spacing(&path) {
            true => Samples::from_npy(&path, DVec3::ONE)?,
            false => Samples::from_scanner(&path, None)?,
        };
        labels.into_organs(body, &names).map(Some).in_file(&path)
    }
}

/// A table whose keys are labels.
fn by_label<'a, T>(
    value: Value<'a>,
    read: impl Fn(Value<'a>) -> Result<T>,
) -> Result<BTreeMap<u32, T>> {
    let mut labels = BTreeMap::new();
    for entry in value.entries()? {
        let Some(label) = entry.key.parse().ok().filter(|&label| label < MAX_LABEL) else {
            return entry.refuse(format_args!("a label is a whole number below {MAX_LABEL}"));
        };
        if labels.insert(label, read(entry)?).is_some() {
            return entry.refuse("the label is given twice");
        }
    }
    Ok(labels)
}
