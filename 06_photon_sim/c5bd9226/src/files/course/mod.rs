//! The course's geometry, material and source files.

mod geometry;
mod materials;
mod source;

use std::mem;
use std::path::Path;

use common::input::quoted;
use common::params::Params;
use common::table::Reading;
use common::{InFile, Result, invalid};
pub use geometry::layer;
use materials::Materials;
pub use source::empty_scene;

use super::{Loaded, quantities};
use crate::physics::Material;

/// Reads the three files.
pub fn read(geometry: &Path, materials: &Path, source: &Path) -> Result<Loaded> {
    read_with(geometry, materials, source, &mut Reading::default())
}

/// The same with the user's choice of columns and encoding.
pub fn read_with(
    geometry: &Path,
    materials: &Path,
    source: &Path,
    reading: &mut Reading,
) -> Result<Loaded> {
    let params = Params::read(source, &source::KEYS)?;
    let (mut scene, energy) = source::imager(&params).in_file(source)?;
    reading.warnings.extend_from_slice(params.warnings());
    let text = quantities::text(materials, reading)?;
    let known = reading.in_file(materials, |reading| Materials::parse(&text, reading))?;
    let material = |name: &str| {
        let unknown =
            || invalid!("unknown material {}; {} has {known}", quoted(name), materials.display());
        let (name, curve) = known.find(name).ok_or_else(unknown)?;
        Ok(Material::absorber(name, curve.at(energy).in_file(materials)?))
    };
    let text = quantities::text(geometry, reading)?;
    scene.parts = reading.in_file(geometry, |reading| {
        geometry::parts(&text, material, |line| {
            reading.warnings.push(format!("line {line} is taken as a heading"))
        })
    })?;
    let files = [geometry, materials, source].map(Path::to_owned).to_vec();
    Ok(Loaded { scene, files, warnings: mem::take(&mut reading.warnings) })
}
