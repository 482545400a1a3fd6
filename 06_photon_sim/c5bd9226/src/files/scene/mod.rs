//! A scene in TOML.

mod imager;
mod matter;
mod scanner;
mod section;
mod volume;

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use common::table::Reading;
use common::{InFile, Result, parse};
use glam::DVec2;
use section::{Document, Section, Value};

use super::Loaded;
use super::limits::MAX_BYTES;
use crate::model::MAX_SOLIDS;
use crate::physics::{Material, check_energy};
use crate::results::Block;
use crate::scene::{Dose, Patch, Physics, Rectangle, Region, Scene};

const KEYS: [&str; 16] = [
    "photons", "seed", "dose", "physics", "source", "detector", "view", "material", "world",
    "volume", "head", "shape", "voxelise", "region", "patch", "scan",
];

/// Reads a scene, and the files that it names.
pub fn read(path: &Path) -> Result<Loaded> {
    read_with(path, &mut Reading::default())
}

/// The same with the user's choice of columns and encoding.
pub fn read_with(path: &Path, reading: &mut Reading) -> Result<Loaded> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut loaded = parse_with(&reading.text(path, MAX_BYTES)?, folder, reading).in_file(path)?;
    loaded.files.push(path.into());
    for warning in &mut loaded.warnings {
        *warning = format!("{}: {warning}", path.display());
    }
    Ok(loaded)
}

/// Reads a text whose files are in `folder`.
pub fn parse(text: &str, folder: &Path) -> Result<Loaded> {
    parse_with(text, folder, &mut Reading::default())
}

fn parse_with(text: &str, folder: &Path, reading: &mut Reading) -> Result<Loaded> {
    let document = Document::new(text);
    let parsed = document.parse()?;
    let root = document.root(&parsed).section(&KEYS)?;
    let mut reader = Reader { folder, files: RefCell::default(), materials: Vec::new() };
    reader.define_materials(&root)?;

    let mut scene = reader.imager(&root, reading)?;
    reader.add_matter(&root, &mut scene, reading)?;
    scene.photons = root.or("photons", scene.photons, |n| n.numeral(parse::positive_count))?;
    scene.seed = root.or("seed", scene.seed, |seed| seed.numeral(parse::count))?;
    add_tallies(&root, &mut scene)?;
    let mut warnings = document.warnings.take();
    warnings.append(&mut reading.warnings);
    Ok(Loaded { scene, files: reader.files.take(), warnings })
}

/// What the sections of a scene share.
struct Reader<'a> {
    folder: &'a Path,
    files: RefCell<Vec<PathBuf>>,
    /// Those that the scene defines.
    materials: Vec<Material>,
}

impl Reader<'_> {
    /// The file that `value` names.
    fn file(&self, value: Value) -> Result<PathBuf> {
        let path = self.folder.join(value.text()?);
        self.files.borrow_mut().push(path.clone());
        Ok(path)
    }
}

fn physics(value: Value) -> Result<Physics> {
    let section = value.section(&["cutoff", "fluorescence"])?;
    Ok(Physics::Full {
        cutoff: section.or("cutoff", Physics::CUTOFF, |cutoff| cutoff.number(check_energy))?,
        fluorescence: section.or("fluorescence", false, Value::flag)?,
    })
}

fn add_tallies(root: &Section, scene: &mut Scene) -> Result<()> {
    let has_voxels = scene.volume.is_some() || scene.voxelise.is_some();
    scene.dose = root.or("dose", Dose::default(), |value| match value.choice()? {
        Dose::Voxel if !has_voxels => value.refuse("needs a [volume], or [voxelise]"),
        dose => Ok(dose),
    })?;
    if scene.dose == Dose::None {
        root.forbid(&["region"], "it would tally nothing with dose = \"none\"")?;
    }
    let has_organs = scene.volume.as_ref().is_some_and(|volume| volume.organs().is_some());
    if scene.dose == Dose::None && has_organs {
        root.forbid(&["dose"], "the volume's organs need dose tallies")?;
    }
    let mut names = Vec::new();
    let mut new_name = |section: &Section| {
        let value = section.required("name")?;
        let name = value.name()?;
        if names.contains(&name) {
            return value.refuse("another region or patch has this name");
        }
        names.push(name.clone());
        Ok(name)
    };
    scene.regions = root.list("region", MAX_SOLIDS, |value| {
        let section = value.section(&matter::SOLID_KEYS)?;
        Ok(Region { name: new_name(&section)?, solid: matter::solid(&section)? })
    })?;
    scene.patches = root.list("patch", MAX_SOLIDS, |value| {
        let section = value.section(&["name", "centre", "size"])?;
        let area = rectangle(section.get("centre"), section.required("size")?)?;
        let patch = Patch { name: new_name(&section)?, area };
        value.blame(Block::of_patch(&patch, &scene.detector)).map(|_| patch)
    })?;
    Ok(())
}

fn rectangle(centre: Option<Value>, size: Value) -> Result<Rectangle> {
    let centre = centre.map(|centre| centre.array(Value::coordinate)).transpose()?;
    Ok(Rectangle {
        centre: centre.map_or(DVec2::ZERO, DVec2::from),
        size: size.each(Value::length)?.into(),
    })
}
