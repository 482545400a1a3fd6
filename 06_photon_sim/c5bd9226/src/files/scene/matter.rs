//! The materials and solids of a scene.

use std::sync::Arc;

use common::table::Reading;
use common::{Result, ensure, parse};
use glam::{DMat3, DVec3};

use super::{Reader, Section, Value};
use crate::model::{MAX_MATERIALS, MAX_SOLIDS};
use crate::physics::{Element, Material};
use crate::scene::{Grid, Head, Part, Scene, Shape, Solid, Volume, rotation};

pub(super) const SOLID_KEYS: [&str; 8] =
    ["name", "type", "centre", "rotation", "size", "radius", "length", "thickness"];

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
        value.blame(material_named(&self.materials, value.text()?))
    }

    pub(super) fn add_matter(
        &self,
        root: &Section,
        scene: &mut Scene,
        reading: &mut Reading,
    ) -> Result<()> {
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
        scene.volume = root.optional("volume", |value| self.volume(value, reading))?.map(Arc::new);
        Ok(())
    }

    /// By default a cube that holds the source and the detector in every view.
    fn world(&self, value: Value, scene: &Scene) -> Result<Part> {
        let section = value.section(&["material", "centre", "size"])?;
        let centre = section.or("centre", scene.view.centre, Value::point)?;
        let (detector, pivot) = (&scene.detector, scene.view.centre);
        let farthest = scene.source.position.distance(pivot).max(detector.centre.distance(pivot));
        let travel = scene.scanner.scan.as_ref().map_or(0.0, |scan| (scan.feed * scan.turns).abs());
        let reach = farthest + detector.size.length() + centre.distance(pivot) + travel;
        let size = section.or("size", [2.0 * reach; 3], |size| size.each(Value::length))?;
        Ok(Part {
            name: "world".into(),
            solid: Solid::new(Shape::Box, centre, size.into()),
            material: self.material(section.required("material")?)?,
        })
    }
}

/// One of the scene's `own` materials, or a built-in one.
pub(super) fn material_named(own: &[Material], name: &str) -> Result<Material> {
    let own = own.iter().find(|material| material.name.eq_ignore_ascii_case(name));
    own.cloned().map_or_else(|| Material::named(name), Ok)
}

fn head(value: Value) -> Result<Vec<Part>> {
    let section = value.section(&["haemorrhage", "hemorrhage", "fracture", "fragment"])?;
    let is_on = |key| section.or(key, false, Value::flag);
    let haemorrhage = is_on("haemorrhage")? | is_on("hemorrhage")?;
    Head { haemorrhage, fracture: is_on("fracture")?, fragment: is_on("fragment")? }.parts()
}

pub(super) fn turn(section: &Section) -> Result<DMat3> {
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
