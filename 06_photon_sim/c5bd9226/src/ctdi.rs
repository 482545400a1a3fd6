//! The computed tomography dose index of a scan's settings, from the standard PMMA phantoms.

use common::timing::ComputeTime;
use common::{Result, ensure, invalid};
use glam::{DMat3, DQuat, DVec3};

use crate::engine::{self, Backend};
use crate::model::Model;
use crate::physics::Material;
use crate::results::{Estimate, GRAY_PER_EV_G, Legend, Results};
use crate::scene::{Dose, Part, Scan, Scene, Shape, Solid};

/// The diameters of the head and the body phantom.
pub const DIAMETERS: [f64; 2] = [16.0, 32.0];
const PHANTOM_LENGTH: f64 = 15.0;
const CHAMBER_LENGTH: f64 = 10.0;
const CHAMBER_DIAMETER: f64 = 1.0;
/// How far the outer chambers' axes are below the surface.
const CHAMBER_DEPTH: f64 = 1.0;
/// The chambers hold air this dense, in g/cm3. Enough photons then collide in it, its dose is still
/// air kerma, and it takes only about 1% of the beam.
const CHAMBER_DENSITY: f64 = 0.1;
const VIEWS: usize = 360;

/// The indices of one phantom in mGy, at the scan's mean mAs.
#[derive(Clone, Copy, Debug)]
pub struct Ctdi {
    /// CTDI100 on the axis.
    pub centre: Estimate,
    /// The mean CTDI100 of the four outer chambers.
    pub periphery: Estimate,
    /// CTDIw: a third of the first and two thirds of the second.
    pub weighted: Estimate,
    /// CTDIvol: that over the pitch or, without a feed, times the turns.
    pub volume: Estimate,
    /// The dose-length product, in mGy cm.
    pub length_product: Estimate,
}

/// The width of the beam along the axis, where it crosses that.
pub fn collimation(scene: &Scene) -> f64 {
    let (axes, source) = (scene.detector.axes(), scene.source.position);
    let depth = |point: DVec3| (point - source).dot(axes.z_axis);
    let along_axis = (axes.transpose() * scene.view.axis).abs().truncate();
    scene.field().size.dot(along_axis) * depth(scene.view.centre) / depth(scene.detector.centre)
}

/// One turn of the beam of `scene`, with its photons, around a phantom of that `diameter`.
pub fn measure(scene: &Scene, diameter: f64, backend: Backend) -> Result<(Ctdi, ComputeTime)> {
    let scan = scene.scanner.scan.as_ref().ok_or_else(|| invalid!("the scene has no [scan]"))?;
    let mas = scan.total_mas().ok_or_else(|| invalid!("the scan has no `mas`"))? / scan.turns;
    let width = collimation(scene);
    ensure!(width > 0.0, "the axis must lie in front of the source");
    let model = Model::of_scan(&phantom(scene, diameter, mas)?)?;
    let (tallies, time) = engine::simulate(&model, 0..scene.photons, backend, |_| ())?;
    let results = Results { legend: Legend::without_flat_field(&model)?, tallies };
    let scale = results
        .legend
        .milligray_scale()
        .ok_or_else(|| invalid!("the source has no scale for mAs"))?;

    // A beam wider than the chamber is counted by the chamber's length.
    let per_gray = scale * CHAMBER_LENGTH / width.min(CHAMBER_LENGTH);
    let [centre, periphery] = [1, 2].map(|site| {
        let mass = results.legend.sites[site].mass.unwrap_or(f64::NAN);
        results.deposit(&[site]).times(GRAY_PER_EV_G / mass * per_gray)
    });
    let weighted = Estimate {
        value: (centre.value + 2.0 * periphery.value) / 3.0,
        error: centre.error.hypot(2.0 * periphery.error) / 3.0,
    };
    let volume =
        weighted.times(if scan.feed == 0.0 { scan.turns } else { width / scan.feed.abs() });
    Ok((
        Ctdi {
            centre,
            periphery,
            weighted,
            volume,
            length_product: weighted.times(width * scan.turns),
        },
        time,
    ))
}

/// The materials are PMMA, the air on the axis, and the air of the outer chambers.
fn phantom(scene: &Scene, diameter: f64, mas: f64) -> Result<Scene> {
    let (axis, turn) =
        (scene.view.axis, DMat3::from_quat(DQuat::from_rotation_arc(DVec3::Z, scene.view.axis)));
    let middle = scene.view.centre + (scene.source.position - scene.view.centre).project_onto(axis);
    let cylinder = |material: &Material, offset: DVec3, across: f64, length: f64| Part {
        name: material.name.clone(),
        solid: Solid::new(
            Shape::Cylinder,
            middle + turn * offset,
            DVec3::new(across, across, length),
        )
        .turned(turn),
        material: material.clone(),
    };
    let air = Material { density: CHAMBER_DENSITY, ..Material::named("air")? };
    let mut parts =
        vec![cylinder(&Material::named("pmma")?, DVec3::ZERO, diameter, PHANTOM_LENGTH)];
    for side in [DVec3::ZERO, DVec3::X, DVec3::Y, -DVec3::X, -DVec3::Y] {
        let name = if side == DVec3::ZERO { "centre" } else { "periphery" }.into();
        let offset = side * (diameter / 2.0 - CHAMBER_DEPTH);
        parts.push(cylinder(
            &Material { name, ..air.clone() },
            offset,
            CHAMBER_DIAMETER,
            CHAMBER_LENGTH,
        ));
    }
    let mut phantom = Scene {
        photons: scene.photons,
        seed: scene.seed,
        parts,
        dose: Dose::Material,
        ..scene.emptied()
    };
    phantom.scanner.scan =
        Some(Scan { views: VIEWS, turns: 1.0, feed: 0.0, mas: Some(vec![mas; VIEWS]) });
    Ok(phantom)
}
