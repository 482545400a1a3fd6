//! What the results of a scan need beyond those of one view.

use common::Result;
use glam::{DMat3, DQuat, DVec3, EulerRot};
use serde::{Deserialize, Serialize};

use crate::scene::{Rays, Scan, Scene};

/// The part of a [`Legend`](super::Legend) that organs and scans add.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Additions {
    /// So many of the last sites are organs.
    pub organs: usize,
    /// The mAs of the whole scan.
    pub total_mas: Option<f64>,
    /// The views, if their projections are kept.
    pub orbit: Option<Orbit>,
}

impl Additions {
    /// Whether there are none.
    pub fn are_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The views of a scan, in the coordinates of RTK: in mm from the centre of the scene's view, and
/// with the world turned by the least that takes the scan's axis to y.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Orbit {
    /// The width and height of a pixel.
    pub pitch: [f64; 2],
    /// Each view.
    pub views: Vec<Projection>,
}

/// One view. Its axes are the detector's, with the columns reversed so that z points at the source.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Projection {
    /// How many photons it has.
    pub photons: u64,
    /// The turns of its axes about y, x and z, in radians.
    pub angles: [f64; 3],
    /// The source along its axes.
    pub source: [f64; 3],
    /// The middle of the detector along them.
    pub detector: [f64; 3],
}

impl Projection {
    /// Its axes.
    pub fn axes(&self) -> DMat3 {
        let [gantry, out_of_plane, in_plane] = self.angles;
        DMat3::from_euler(EulerRot::YXZ, gantry, out_of_plane, in_plane)
    }
}

impl Orbit {
    /// That of `scan` around `scene`.
    pub fn new(scene: &Scene, scan: &Scan) -> Result<Self> {
        common::ensure!(scene.source.rays == Rays::Point, "projections need a point source");
        let upright = DMat3::from_quat(DQuat::from_rotation_arc(scene.view.axis, DVec3::Y));
        let mut shares = scan.photons(scene.photons)?.into_iter();
        let views = scan.map_views(scene, |view| {
            let mirrored = view.detector.axes() * DMat3::from_diagonal(DVec3::new(-1.0, 1.0, -1.0));
            let along = |point: DVec3| 10.0 * mirrored.transpose() * (point - scene.view.centre);
            Projection {
                photons: shares.next().map_or(0, |share| share.end - share.start),
                angles: (upright * view.view.motion().matrix3 * mirrored)
                    .to_euler(EulerRot::YXZ)
                    .into(),
                source: along(view.source.position).into(),
                detector: along(view.detector.centre).into(),
            }
        });
        Ok(Self { pitch: (10.0 * scene.detector.pitch()).into(), views })
    }
}
