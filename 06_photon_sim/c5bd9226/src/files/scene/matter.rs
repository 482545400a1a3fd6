//! The materials, solids and voxels of a scene.

use std::collections::BTreeMap;
use std::sync::Arc;

use common::{InFile, Result, ensure, parse};
use glam::{DMat3, DVec3};

use super::{Reader, Section, Value};
use crate::files::volume::Samples;
use crate::model::{MAX_MATERIALS, MAX_SOLIDS};
use crate::physics::{Element, Material};
use crate::scene::{Grid, Head, Part, Scene, Shape, Solid, Volume, rotation};

pub(super) const SOLID_KEYS: [&str; 8] =
    ["name", "type", "centre", "rotation", "size", "radius", "length", "thickness"];
const VOLUME_KEYS: [&str; 6] = ["file", "labels", "hounsfield", "spacing", "centre", "rotation"];
/// A label must survive the trip through `f32`.
const MAX_LABEL: u32 = 1 << 24;

impl Reader<'_> {
    pub(super) fn define_materials(&mut self, root: &Section) -> Result<()> {
        root.list("material", MAX_MATERIALS, |value| {
            let section = value.section(&["name", "density", "elements", "formula", "like"])?;
            let material = self.definition(&section)?;
            self.materials.push(material);
            Ok(())
        })?;
        Ok(())
    }

    fn definition(&self, section: &Section) -> Result<Material> {
        let key = section.required("name")?;
        let name = key.name()?;
        if self.material(key).is_ok() || Volume::is_ct_tissue(&name) {
            return key.refuse("there is a material of this name already");
        }
        let density = section.required("density")?.number(|density| {
            ensure!((1e-9..=100.0).contains(&density), "expected 1e-9 to 100 g/cm3, not {density}");
            Ok(density)
        })?;
        match section.one_of(&["elements", "formula", "like"])? {
            ("formula", value) => {
                value.blame(Material::from_formula(&name, density, value.text()?))
            }
            ("like", value) => Ok(Material { name, density, ..self.material(value)? }),
            (_, value) => {
                let fractions = value.entries()?.into_iter().map(|entry| {
                    let share = entry.number(|share| {
                        ensure!(share >= 0.0, "a mass fraction cannot be negative");
                        Ok(share)
                    })?;
                    Ok((entry.blame(Element::named(entry.key))?, share))
                });
                let fractions = fractions.collect::<Result<_>>()?;
                value.blame(Material::from_fractions(&name, density, fractions))
            }
        }
    }

    /// The material that `value` names: the scene's own, or a built-in one.
    pub(super) fn material(&self, value: Value) -> Result<Material> {
        let name = value.text()?;
        let own = self.materials.iter().find(|material| material.name.eq_ignore_ascii_case(name));
        own.map_or_else(|| value.blame(Material::named(name)), |material| Ok(material.clone()))
    }

    pub(super) fn add_matter(&self, root: &Section, scene: &mut Scene) -> Result<()> {
        scene.parts = root.or("head", Vec::new(), head)?;
        let shapes = root.list("shape", MAX_SOLIDS - scene.parts.len(), |value| {
            let section = value.section(&[&SOLID_KEYS[..], &["material"]].concat())?;
            let material = self.material(section.required("material")?)?;
            let name = section.or("name", material.name.clone(), Value::name)?;
            Ok(Part { name, solid: solid(&section)?, material })
        })?;
        scene.parts.extend(shapes);
        scene.world = root.optional("world", |value| self.world(value, scene))?;
        scene.voxelise = root.optional("voxelise", grid)?;
        if scene.voxelise.is_some() {
            root.forbid(&["volume"], "a scene with [voxelise] cannot have one")?;
        }
        scene.volume = root.optional("volume", |value| self.volume(value))?.map(Arc::new);
        Ok(())
    }

    /// By default a cube that holds the source and the detector in every view.
    fn world(&self, value: Value, scene: &Scene) -> Result<Part> {
        let section = value.section(&["material", "centre", "size"])?;
        let centre = section.or("centre", scene.view.centre, Value::point)?;
        let (detector, pivot) = (&scene.detector, scene.view.centre);
        let farthest = scene.source.position.distance(pivot).max(detector.centre.distance(pivot));
        let reach = farthest + detector.size.length() + centre.distance(pivot);
        let size = section.or("size", [2.0 * reach; 3], |size| size.each(Value::length))?;
        Ok(Part {
            name: "world".into(),
            solid: Solid::new(Shape::Box, centre, size.into()),
            material: self.material(section.required("material")?)?,
        })
    }

    fn volume(&self, value: Value) -> Result<Volume> {
        let section = value.section(&VOLUME_KEYS)?;
        let labels = match section.one_of(&["labels", "hounsfield"])? {
            ("labels", labels) => Some(self.labels(labels)?),
            (_, flag) if flag.flag()? => None,
            (_, flag) => return flag.refuse("give `labels` in its place"),
        };
        let (centre, turn) = (section.optional("centre", Value::point)?, turn(&section)?);
        let path = self.file(section.required("file")?)?;
        let mut samples = if Samples::needs_spacing(&path) {
            Samples::from_npy(&path, section.required("spacing")?.each(Value::length)?.into())?
        } else {
            section.forbid(&["spacing"], "a NIfTI file has its own")?;
            Samples::from_nifti(&path)?
        };
        let centre = centre.unwrap_or(samples.grid.bounds().placement.translation);
        samples.grid.placement.matrix3 = turn * samples.grid.placement.matrix3;
        samples.grid = samples.grid.centred_on(centre);
        samples.into_volume(labels.as_ref()).in_file(&path)
    }

    fn labels(&self, value: Value) -> Result<BTreeMap<u32, Material>> {
        let mut labels = BTreeMap::new();
        for entry in value.entries()? {
            let Some(label) = entry.key.parse().ok().filter(|&label| label < MAX_LABEL) else {
                return entry.refuse(format_args!("a label is a whole number below {MAX_LABEL}"));
            };
            if labels.insert(label, self.material(entry)?).is_some() {
                return entry.refuse("the label is given twice");
            }
        }
        Ok(labels)
    }
}

fn head(value: Value) -> Result<Vec<Part>> {
    let section = value.section(&["haemorrhage", "hemorrhage", "fracture", "fragment"])?;
    let is_on = |key| section.or(key, false, Value::flag);
    let haemorrhage = is_on("haemorrhage")? | is_on("hemorrhage")?;
    Head { haemorrhage, fracture: is_on("fracture")?, fragment: is_on("fragment")? }.parts()
}

fn turn(section: &Section) -> Result<DMat3> {
    let degrees =
        section.or("rotation", [0.0; 3], |value| value.array(|angle| angle.number(Ok)))?;
    Ok(rotation(degrees.into()))
}

pub(super) fn solid(section: &Section) -> Result<Solid> {
    let shape = section.required("type")?.choice()?;
    let size = match shape {
        Shape::Slab => {
            section.forbid(&["size", "radius", "length"], "a slab has only a `thickness`")?;
            DVec3::ONE.with_z(section.required("thickness")?.length()?)
        }
        Shape::Box => {
            section.forbid(&["radius", "length", "thickness"], "a box has only a `size`")?;
            section.required("size")?.each(Value::length)?.into()
        }
        Shape::Ellipsoid => {
            section.forbid(&["size", "length", "thickness"], "an ellipsoid has only a `radius`")?;
            2.0 * DVec3::from(section.required("radius")?.each(Value::length)?)
        }
        Shape::Cylinder => {
            section.forbid(&["size", "thickness"], "a cylinder has a `radius` and a `length`")?;
            let [x, y] = section.required("radius")?.each(Value::length)?;
            DVec3::new(2.0 * x, 2.0 * y, section.required("length")?.length()?)
        }
    };
    let centre = section.or("centre", DVec3::ZERO, Value::point)?;
    Ok(Solid::new(shape, centre, size).turned(turn(section)?))
}

fn grid(value: Value) -> Result<Grid> {
    let section = value.section(&["voxels", "spacing", "centre"])?;
    let voxels = section.required("voxels")?;
    let counts = voxels.each(|count| count.numeral(parse::positive_count))?;
    let spacing = section.required("spacing")?.each(Value::length)?;
    voxels.blame(Grid::new(
        counts,
        spacing.into(),
        section.or("centre", DVec3::ZERO, Value::point)?,
    ))
}
