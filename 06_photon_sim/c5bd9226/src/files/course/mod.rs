//! The course's geometry, material and source files.

mod geometry;
mod materials;
mod source;

use std::path::Path;

use common::input::quoted;
use common::params::Params;
use common::{InFile, Result, invalid};
pub use geometry::layer;
use materials::Materials;
pub use source::empty_scene;

use super::{Loaded, table};
use crate::physics::Material;

/// Reads the three files.
pub fn read(geometry: &Path, materials: &Path, source: &Path) -> Result<Loaded> {
    let params = Params::read(source, &source::KEYS)?;
    let (mut scene, energy) = source::imager(&params).in_file(source)?;
    let known = Materials::parse(&table::read(materials)?).in_file(materials)?;
    let material = |name: &str| {
        let unknown =
            || invalid!("unknown material {}; {} has {known}", quoted(name), materials.display());
        let (name, curve) = known.find(name).ok_or_else(unknown)?;
        Ok(Material::absorber(name, curve.at(energy).in_file(materials)?))
    };
    let mut warnings = params.warnings().to_vec();
    let skip =
        |line| warnings.push(format!("{}: line {line} is taken as a heading", geometry.display()));
    scene.parts = geometry::parts(&table::read(geometry)?, material, skip).in_file(geometry)?;
    let files = [geometry, materials, source].map(Path::to_owned).to_vec();
    Ok(Loaded { scene, files, warnings })
}
