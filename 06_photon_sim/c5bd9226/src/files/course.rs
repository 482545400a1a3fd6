//! The course's geometry, material and source files.

use std::collections::BTreeMap;
use std::path::Path;

use common::input::{data_lines, quoted, read_text};
use common::params::Params;
use common::{InFile, Result, ensure, invalid};
use glam::{DVec2, DVec3};

use super::Loaded;
use super::text::{self, MAX_BYTES, Table, coordinate, length, number, on_line};
use crate::model::{Beam, MAX_SOLIDS, Screen};
use crate::physics::{Material, Spectrum, interpolate};
use crate::scene::{Detector, Dose, Part, Physics, Rays, Scene, Shape, Signal, Solid, Source};

const SOURCE_KEYS: [&str; 9] = [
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
const COLUMNS: [&str; 3] = ["material", "energy_kev", "mu"];
const MAX_MU: f64 = 1e6;

/// Reads the three files.
pub fn read(geometry: &Path, materials: &Path, source: &Path) -> Result<Loaded> {
    let params = Params::read(source, &SOURCE_KEYS)?;
    let (mut scene, energy) = imager(&params).in_file(source)?;
    let curves = curves(&read_text(materials, MAX_BYTES)?).in_file(materials)?;
    let material = |name: &str| {
        let curve = curves.get(name).ok_or_else(|| {
            let known: Vec<_> = curves.keys().take(20).map(|name| quoted(name)).collect();
            let (name, file) = (quoted(name), materials.display());
            invalid!("unknown material {name}; {file} has {}", known.join(", "))
        })?;
        let mu = curve.at(energy).map_err(|cause| invalid!("{}: {cause}", materials.display()))?;
        Ok(Material::absorber(name, mu))
    };
    scene.parts = parts(&read_text(geometry, MAX_BYTES)?, material).in_file(geometry)?;
    let files = [geometry, materials, source].map(Path::to_owned).to_vec();
    Ok(Loaded { scene, files, warnings: params.warnings().to_vec() })
}

/// A scene of the absorption model, with nothing in the beam yet.
pub fn empty_scene(position: DVec3, rays: Rays, detector: Detector) -> Scene {
    // The materials stand for one energy already, so the source's own makes no difference.
    let emission = Spectrum::line(50.0).expect("the tables cover it").into();
    let source = Source { position, rays, field: None, emission };
    let open = Scene::new(source, Detector { signal: Signal::Counts, ..detector });
    Scene { physics: Physics::Absorption, dose: Dose::None, ..open }
}

/// A layer from `start` along z.
pub fn layer(start: f64, thickness: f64) -> Solid {
    Solid::new(Shape::Slab, DVec3::Z * (start + thickness / 2.0), DVec3::ONE.with_z(thickness))
}

/// `N` values between spaces or commas.
fn values<T, const N: usize>(text: &str, parse: impl Fn(&str) -> Result<T>) -> Result<[T; N]> {
    let words = text.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty());
    let values = words.map(parse).collect::<Result<Vec<_>>>()?;
    values.try_into().map_err(|found: Vec<_>| invalid!("expected {N} numbers, not {}", found.len()))
}

fn point(text: &str) -> Result<DVec3> {
    values(text, |word| coordinate(number(word)?)).map(DVec3::from)
}

fn required<T>(params: &Params, key: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    params.get(key, parse)?.ok_or_else(|| invalid!("{key} is missing"))
}

/// The source and the detector, and the energy.
fn imager(params: &Params) -> Result<(Scene, f64)> {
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
    let size =
        required(params, "detector_size", |text| values(text, |word| length(number(word)?)))?;
    let panel = required(params, "detector_pixels", |text| {
        let pixels = values(text, |word| Ok(text::positive_count(word)? as usize))?;
        let panel = Detector::new(DVec3::ZERO, DVec2::from(size), pixels);
        Screen::new(&empty_scene(position, rays, panel.clone())).map(|_| panel)
    })?;
    let mut scene = required(params, "detector_position", |text| {
        let normal = DVec3::Z * direction.z.signum();
        let scene = empty_scene(position, rays, Detector { centre: point(text)?, normal, ..panel });
        Beam::new(&scene).map(|_| scene)
    })?;
    scene.photons = required(params, "num_photons", text::positive_count)?;
    scene.seed = params.get("seed", text::count)?.unwrap_or_default();
    Ok((scene, required(params, "energy", common::cli::positive)?))
}

/// A material's rows: energy, mu and line, by rising energy.
#[derive(Default)]
struct Curve(Vec<(f64, f64, usize)>);

impl Curve {
    fn at(&self, energy: f64) -> Result<f64> {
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

fn curves(text: &str) -> Result<BTreeMap<String, Curve>> {
    let Table { header, rows } = Table::new(text);
    let mut columns = [0, 1, 2];
    let mut width = COLUMNS.len();
    if let Some((line, header)) = header {
        let named =
            COLUMNS.map(|name| header.iter().position(|cell| cell.eq_ignore_ascii_case(name)));
        if let [Some(material), Some(energy), Some(mu)] = named {
            (columns, width) = ([material, energy, mu], header.len());
        } else {
            let in_order =
                (0..).zip(named).all(|(usual, found)| found.is_none_or(|at| at == usual));
            let is_usable = header.len() == COLUMNS.len() && in_order;
            ensure!(is_usable, "line {line}: expected the columns material,energy_keV,mu");
        }
    }
    let mut curves = BTreeMap::<String, Curve>::new();
    for (line, cells) in rows {
        let row = || {
            let is_whole = cells.len() <= width && columns.iter().all(|&at| at < cells.len());
            ensure!(is_whole, "expected material,energy_keV,mu, but found {} cells", cells.len());
            let (energy, mu) = (number(cells[columns[1]])?, number(cells[columns[2]])?);
            ensure!(energy > 0.0, "the energy must be positive, not {energy}");
            ensure!((0.0..=MAX_MU).contains(&mu), "mu must be from 0 to {MAX_MU} per cm, not {mu}");
            Ok((energy, mu, line))
        };
        let row = on_line(line, row())?;
        curves.entry(cells[columns[0]].into()).or_default().0.push(row);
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
    Ok(curves)
}

fn parts(text: &str, material: impl Fn(&str) -> Result<Material>) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for (line, content) in data_lines(text) {
        ensure!(parts.len() < MAX_SOLIDS, "line {line}: a scene has at most {MAX_SOLIDS} solids");
        let words: Vec<_> = content.split_whitespace().collect();
        parts.push(on_line(line, part(&words, &material))?);
    }
    ensure!(!parts.is_empty(), "there is no layer, sphere or box");
    Ok(parts)
}

fn part(words: &[&str], material: impl Fn(&str) -> Result<Material>) -> Result<Part> {
    let kind = words[0].to_lowercase();
    let (expected, form) = match kind.as_str() {
        "layer" => (7, "layer NAME THICKNESS X Y Z MATERIAL"),
        "sphere" => (7, "sphere NAME RADIUS X Y Z MATERIAL"),
        "box" => (9, "box NAME WIDTH HEIGHT DEPTH X Y Z MATERIAL"),
        _ => return Err(invalid!("expected layer, sphere or box, found {}", quoted(words[0]))),
    };
    ensure!(words.len() == expected, "expected `{form}`, but found {} fields", words.len());
    let (sizes, place) = words[2..expected - 1].split_at(expected - 6);
    let sizes: Vec<_> = sizes.iter().map(|word| length(number(word)?)).collect::<Result<_>>()?;
    let place: Vec<_> =
        place.iter().map(|word| coordinate(number(word)?)).collect::<Result<_>>()?;
    let place = DVec3::from_slice(&place);
    let solid = match kind.as_str() {
        "layer" => layer(place.z, sizes[0]),
        "sphere" => Solid::new(Shape::Ellipsoid, place, DVec3::splat(2.0 * sizes[0])),
        _ => Solid::new(
            Shape::Box,
            place + DVec3::from_slice(&sizes) / 2.0,
            DVec3::from_slice(&sizes),
        ),
    };
    Ok(Part { name: words[1].into(), solid, material: material(words[expected - 1])? })
}
