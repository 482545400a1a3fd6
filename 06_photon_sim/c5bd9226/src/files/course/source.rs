//! The course's source file, which also describes the detector.

use common::params::Params;
use common::table::DecimalMark;
use common::{Result, ensure, invalid, parse};
use glam::{DVec2, DVec3};

use crate::files::limits::{coordinate, length};
use crate::model::{Beam, Screen};
use crate::physics::Spectrum;
use crate::scene::{Detector, Dose, Physics, Rays, Scene, Signal, Source};

pub const KEYS: [&str; 9] = [
    "source_type",
    "position",
    "direction",
    "energy",
    "num_photons",
    "detector_position",
    "detector_size",
    "detector_pixels",
    "seed",
];

/// A scene of the absorption model, with nothing in the beam yet.
pub fn empty_scene(position: DVec3, rays: Rays, detector: Detector) -> Scene {
    // The materials stand for one energy already, so the source's own makes no difference.
    let emission = Spectrum::line(50.0).expect("the tables cover it").into();
    let source = Source { position, rays, field: None, emission };
    let open = Scene::new(source, Detector { signal: Signal::Counts, ..detector });
    Scene { physics: Physics::Absorption, dose: Dose::None, ..open }
}

/// `N` values between spaces or commas.
fn values<T, const N: usize>(text: &str, parse: impl Fn(&str) -> Result<T>) -> Result<[T; N]> {
    let words = text.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty());
    let values = words.map(parse).collect::<Result<Vec<_>>>()?;
    values.try_into().map_err(|found: Vec<_>| invalid!("expected {N} numbers, not {}", found.len()))
}

fn point(text: &str) -> Result<DVec3> {
    values(text, |word| coordinate(DecimalMark::Point.parse(word)?)).map(DVec3::from)
}

fn required<T>(params: &Params, key: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    params.get(key, parse)?.ok_or_else(|| invalid!("{key} is missing"))
}

/// The source and the detector, and the energy.
pub fn imager(params: &Params) -> Result<(Scene, f64)> {
    let direction = params.get("direction", |text| {
        let direction = point(text)?.normalize_or_zero();
        ensure!(direction.z != 0.0, "the beam would never meet the detector, which is normal to z");
        Ok(direction)
    })?;
    let direction = direction.unwrap_or(DVec3::Z);
    let rays = required(params, "source_type", |text| match text.to_lowercase().as_str() {
        "point" => Ok(Rays::Point),
        "parallel" => Ok(Rays::Parallel(direction)),
        _ => Err(invalid!("expected point or parallel")),
    })?;
    let position = required(params, "position", point)?;
    let size = required(params, "detector_size", |text| {
        values(text, |word| length(DecimalMark::Point.parse(word)?))
    })?;
    let panel = required(params, "detector_pixels", |text| {
        let pixels = values(text, parse::positive_count)?;
        let panel = Detector::new(DVec3::ZERO, DVec2::from(size), pixels);
        Screen::new(&empty_scene(position, rays, panel.clone())).map(|_| panel)
    })?;
    let mut scene = required(params, "detector_position", |text| {
        let normal = DVec3::Z * direction.z.signum();
        let scene = empty_scene(position, rays, Detector { centre: point(text)?, normal, ..panel });
        Beam::new(&scene).map(|_| scene)
    })?;
    scene.photons = required(params, "num_photons", parse::positive_count)?;
    scene.seed = params.get("seed", parse::count)?.unwrap_or_default();
    Ok((scene, required(params, "energy", parse::positive)?))
}
