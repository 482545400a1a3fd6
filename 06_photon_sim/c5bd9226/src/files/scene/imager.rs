//! The `[source]`, `[detector]` and `[view]` of a scene.

use common::table::Reading;
use common::{Result, parse};
use glam::{DVec2, DVec3};

use super::{Reader, Section, Value, physics, rectangle};
use crate::files::spectrum;
use crate::model::{Beam, Screen};
use crate::physics::Spectrum;
use crate::scene::{
    Detector, Emission, Filter, Physics, Rays, Rectangle, Scene, Signal, Source, View,
};

const SOURCE_KEYS: [&str; 14] = [
    "type",
    "position",
    "direction",
    "field",
    "field_centre",
    "energy",
    "kvp",
    "spectrum",
    "column",
    "filters",
    "focal_spot",
    "bowtie",
    "fluence",
    "air_kerma",
];
const DETECTOR_KEYS: [&str; 9] =
    ["centre", "normal", "up", "size", "pixels", "signal", "absorber", "grid", "k_escape"];
const MAX_FILTERS: usize = 16;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    Point,
    Parallel,
    Pencil,
}

impl Reader<'_> {
    /// The scene, with nothing in its beam yet.
    pub(super) fn imager(&self, root: &Section, reading: &mut Reading) -> Result<Scene> {
        let source = root.required("source")?.section(&SOURCE_KEYS)?;
        let panel = root.required("detector")?.section(&DETECTOR_KEYS)?;
        let position = source.required("position")?.point()?;
        let direction = source.optional("direction", Value::direction)?;
        let detector = self.detector(&panel, position, direction)?;

        let kind = source.or("type", Kind::Point, Value::choice)?;
        let direction = direction.unwrap_or(detector.normal);
        let mut field =
            source.optional("field", |size| rectangle(source.get("field_centre"), size))?;
        if field.is_none() {
            source.forbid(&["field_centre"], "it needs a `field`")?;
        }
        match kind {
            Kind::Point => source.forbid(&["direction"], "a point source is aimed by its field")?,
            Kind::Parallel => {}
            Kind::Pencil => {
                source.forbid(&["field"], "a pencil beam has none")?;
                let centre = detector.intercept(position, direction);
                field = Some(Rectangle { centre, size: DVec2::ZERO });
            }
        }
        let rays = if kind == Kind::Point { Rays::Point } else { Rays::Parallel(direction) };
        let emission = self.emission(&source, reading)?;
        let mut scene = Scene::new(Source { position, rays, field, emission }, detector);
        scene.view = root.or("view", scene.view, |value| view(value, scene.view))?;
        panel.required("pixels")?.blame(Screen::new(&scene))?;
        panel.whole.blame(Beam::new(&scene))?;
        self.add_fittings(&source, &panel, &mut scene, reading)?;
        scene.physics = root.or("physics", scene.physics, physics)?;
        if scene.detector.absorber.is_none() {
            panel.forbid(&["k_escape"], "it needs an `absorber`")?;
        }
        let fluoresces = matches!(scene.physics, Physics::Full { fluorescence: true, .. });
        scene.scanner.has_k_escape = panel.or("k_escape", fluoresces, Value::flag)?;
        root.optional("scan", |scan| self.add_scan(scan, &mut scene, reading))?;
        Ok(scene)
    }

    fn detector(&self, panel: &Section, source: DVec3, beam: Option<DVec3>) -> Result<Detector> {
        let centre = panel.required("centre")?.point()?;
        let facing = beam.unwrap_or((centre - source).normalize_or(DVec3::Z));
        let normal = panel.or("normal", facing, Value::direction)?;
        let usual_up = if normal.abs().max_position() == 1 { DVec3::Z } else { DVec3::Y };
        let up = panel.or("up", usual_up, |value| match value.direction()? {
            up if up.cross(normal).length() > 1e-3 => Ok(up),
            _ => value.refuse("it must not be along the detector's normal"),
        })?;
        let count = |value: Value| value.numeral(parse::positive_count);
        Ok(Detector {
            centre,
            normal,
            up,
            size: panel.required("size")?.each(Value::length)?.into(),
            pixels: panel.required("pixels")?.each(count)?,
            signal: panel.or("signal", Signal::default(), Value::choice)?,
            absorber: panel.optional("absorber", |sheet| self.filter(sheet))?,
        })
    }

    fn emission(&self, source: &Section, reading: &mut Reading) -> Result<Emission> {
        let (key, value) = source.one_of(&["energy", "kvp", "spectrum"])?;
        let spectrum = if key == "spectrum" {
            spectrum::read(&self.file(value)?, source.optional("column", Value::text)?, reading)?
        } else {
            source.forbid(&["column"], "it belongs to a `spectrum` file")?;
            value.number(if key == "kvp" { Spectrum::tube } else { Spectrum::line })?
        };
        let filters = source.list("filters", MAX_FILTERS, |sheet| self.filter(sheet))?;
        let emission = Emission { spectrum, filters };
        source.get("filters").unwrap_or(value).blame(emission.filtered())?;
        Ok(emission)
    }

    fn filter(&self, value: Value) -> Result<Filter> {
        let sheet = value.section(&["material", "thickness"])?;
        Ok(Filter {
            material: self.material(sheet.required("material")?)?,
            thickness: sheet.required("thickness")?.length()?,
        })
    }
}

fn view(value: Value, usual: View) -> Result<View> {
    let section = value.section(&["angle", "axis", "centre"])?;
    Ok(View {
        degrees: section.or("angle", usual.degrees, |angle| angle.number(Ok))?,
        axis: section.or("axis", usual.axis, Value::direction)?,
        centre: section.or("centre", usual.centre, Value::point)?,
    })
}
