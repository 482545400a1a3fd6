//! Geometry files: a detector or an aperture on each line.

use std::path::Path;

use common::input::{check_decoded, quoted};
use common::table::Reading;
use common::{AtLine, InFile, Result, ensure};

use super::hits::GRID_EDGE;
use super::statement::{self, Statement};
use crate::surface::{MAX_SURFACES, Shape, Surface};

/// Reads a geometry file, which must not be empty.
pub fn read(path: &Path) -> Result<Vec<Surface>> {
    read_with(path, &Reading::default())
}

/// The same in the user's encoding.
pub fn read_with(path: &Path, reading: &Reading) -> Result<Vec<Surface>> {
    let surfaces = parse(&reading.text(path, statement::MAX_BYTES)?).in_file(path)?;
    ensure!(!surfaces.is_empty(), "{}: there is no detector or aperture", path.display());
    Ok(surfaces)
}

/// Reads a text in memory.
pub fn parse(text: &str) -> Result<Vec<Surface>> {
    let mut surfaces = Vec::new();
    for (number, line) in statement::lines(text) {
        surfaces.push(surface(line, &surfaces).at_line(number)?);
    }
    Ok(surfaces)
}

fn surface(line: &str, earlier: &[Surface]) -> Result<Surface> {
    ensure!(earlier.len() < MAX_SURFACES, "more than the limit of {MAX_SURFACES} surfaces");
    let statement = Statement::parse(line)?;
    let role = statement.keyword(0, &["detector", "aperture"])?;
    let endless = Some(f64::INFINITY);
    let shape = match statement.keyword(1, &["plane", "cylinder", "sphere"])? {
        "plane" => {
            statement.allow(2, &["name", "inner", "outer"])?;
            let inner = statement.number("inner", Some(0.0))?;
            let outer = statement.size("outer", endless)?;
            ensure!((0.0..outer).contains(&inner), "inner must be from 0 to less than outer");
            Shape::Plane { inner, outer }
        }
        "cylinder" => {
            statement.allow(2, &["name", "radius", "length"])?;
            let radius = statement.size("radius", None)?;
            Shape::Cylinder { radius, length: statement.size("length", endless)? }
        }
        _ => {
            statement.allow(2, &["name", "radius"])?;
            Shape::Sphere { radius: statement.size("radius", None)? }
        }
    };
    let name = statement.text("name").filter(|name| !name.is_empty());
    let name = name.map_or_else(|| format!("{role}{}", earlier.len() + 1), str::to_owned);
    check_decoded(&name)?;
    let is_taken = name == GRID_EDGE || earlier.iter().any(|surface| surface.name == name);
    ensure!(!is_taken, "the name {} is taken", quoted(&name));
    Ok(Surface { name, shape, place: statement.placement(0.0)?, stops: role == "aperture" })
}
