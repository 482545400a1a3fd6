//! A scene compiled into the single-precision tables that the CPU path and the kernels share.

mod alias;
mod beam;
mod energies;
mod fittings;
mod majorants;
mod squeeze;
mod tables;
mod zone;

use std::ops::Range;
use std::sync::Arc;

pub use beam::{Beam, Screen};
use bytemuck::{bytes_of, cast_slice};
use common::{Result, ensure, invalid};
pub use energies::Energies;
pub use fittings::{Escape, Fittings, Shapes};
pub use majorants::{Lattice, Majorants};
use sha2::{Digest, Sha256};
pub use tables::{Line, Tables};
pub use zone::{Affine, Zone};

use crate::physics::{Material, Spectrum};
use crate::scene::{Dose, Organs, Physics, Scene, Signal, Solid, Volume, place_in};
use crate::tally::Layout;

/// The most solids in a scene, and the most regions.
pub const MAX_SOLIDS: usize = 256;
/// The most materials in a scene.
pub const MAX_MATERIALS: usize = 128;

/// A volume and the means to cross it.
#[derive(Debug)]
pub struct Phantom {
    /// The voxels. Their palette is the start of the model's materials.
    pub volume: Arc<Volume>,
    /// How points map to voxels and to the cells of the majorants.
    pub lattice: Lattice,
    /// Bounds on the attenuation ahead.
    pub majorants: Majorants,
    /// Whether there is nothing else, and the detector is clear of it. A photon that leaves it then
    /// needs no more tracking.
    pub is_alone: bool,
}

/// Where the source and the detector stand for some of the photons.
#[derive(Clone, Debug)]
pub(crate) struct Pose {
    pub beam: Beam,
    pub screen: Screen,
    pub photons: Range<u64>,
}

impl Pose {
    /// Those of `poses` that some of `photons` are in, each with its number and its part of them.
    pub fn sharing(
        poses: &[Self],
        photons: Range<u64>,
    ) -> impl Iterator<Item = (usize, &Self, Range<u64>)> {
        let first = poses.partition_point(|pose| pose.photons.end <= photons.start);
        let rest = poses.iter().enumerate().skip(first);
        rest.take_while(move |(_, pose)| pose.photons.start < photons.end).map(
            move |(view, pose)| {
                (
                    view,
                    pose,
                    pose.photons.start.max(photons.start)..pose.photons.end.min(photons.end),
                )
            },
        )
    }
}

/// A scene that is ready to be simulated. Its tables agree with each other, so it is read-only.
#[derive(Debug)]
pub struct Model {
    pub(crate) scene: Scene,
    pub(crate) spectrum: Spectrum,
    pub(crate) materials: Vec<Material>,
    /// A later one replaces what it overlaps.
    pub(crate) zones: Vec<Zone>,
    /// The same in double precision.
    pub(crate) solids: Vec<Solid>,
    pub(crate) regions: Vec<Zone>,
    pub(crate) phantom: Option<Phantom>,
    pub(crate) beam: Beam,
    pub(crate) screen: Screen,
    /// The views of a scan, or else the one above.
    pub(crate) poses: Arc<[Pose]>,
    pub(crate) is_scan: bool,
    pub(crate) fittings: Fittings,
    pub(crate) energies: Energies,
    pub(crate) tables: Tables,
    /// In the absorption model, a photon whose random word is higher than this cannot get through.
    pub(crate) survivor_bound: u32,
    pub(crate) layout: Layout,
}

impl Model {
    /// Checks and compiles `scene` in its one view.
    pub fn new(scene: &Scene) -> Result<Self> {
        Self::with_cells(scene, Majorants::CELLS)
    }

    /// The same in all the views of its scan, which share the photons and the tallies.
    pub fn of_scan(scene: &Scene) -> Result<Self> {
        let scan =
            scene.scanner.scan.as_ref().ok_or_else(|| invalid!("the scene has no [scan]"))?;
        ensure!(scene.physics != Physics::Absorption, "a scan needs full physics");
        let (shares, mut model) = (scan.photons(scene.photons)?, Self::new(scene)?);
        let views = scan.map_views(scene, |view| {
            Ok((model.beam_of(view)?, Screen::new(view)?, is_alone(view, &model.solids)))
        });
        let views = views.into_iter().collect::<Result<Vec<_>>>()?;
        if let Some(phantom) = &mut model.phantom {
            phantom.is_alone = views.iter().all(|&(.., is_alone)| is_alone);
        }
        let poses = views.into_iter().zip(shares);
        let poses = poses.map(|((beam, screen, _), photons)| Pose { beam, screen, photons });
        Ok(Self { poses: poses.collect(), is_scan: true, ..model })
    }

    fn beam_of(&self, view: &Scene) -> Result<Beam> {
        Beam::new(view).map(|beam| beam.behind(&self.fittings))
    }

    /// Stands as in one view of its scan, for tracing.
    pub(crate) fn show_view(&mut self, view: usize) {
        (self.beam, self.screen) = (self.poses[view].beam, self.poses[view].screen);
    }

    /// As [`Self::new`], with at most `cells` cells of majorants. One gives plain Woodcock tracking.
    pub fn with_cells(scene: &Scene, cells: usize) -> Result<Self> {
        check(scene)?;
        let (beam, screen) = (Beam::new(scene)?, Screen::new(scene)?);
        let spectrum = fittings::least_filtered_spectrum(scene)?;
        let energies = Energies::new(&spectrum, scene.physics);
        let fittings = Fittings::new(scene, &spectrum, &energies)?;
        let (beam, volume) = (beam.behind(&fittings), volume_of(scene)?);

        let mut materials = volume.as_ref().map_or(Vec::new(), |volume| volume.palette().to_vec());
        let parts = scene.parts.iter().filter(|_| scene.voxelise.is_none());
        let mut fills: Vec<_> = (scene.world.iter().chain(parts))
            .map(|part| (part.solid, place_in(&mut materials, &part.material) as u32))
            .collect();
        if let Some(volume) = &volume {
            fills.insert(scene.world.iter().len(), (volume.grid().bounds(), Zone::VOXELS));
        }
        ensure!(materials.len() <= MAX_MATERIALS, "a scene has at most {MAX_MATERIALS} materials");

        let solids: Vec<_> = fills.iter().map(|&(solid, _)| solid).collect();
        let tables = Tables::new(scene, &materials, &spectrum, &energies, &fittings);
        let phantom = volume.map(|volume| {
            let (lattice, majorants) =
                majorants::build(&volume, cells, &energies, &tables, spectrum.mean());
            Phantom { volume, lattice, majorants, is_alone: is_alone(scene, &solids) }
        });
        let model = Self {
            zones: fills.iter().map(|(solid, fill)| Zone::new(solid, *fill)).collect(),
            solids,
            regions: scene.regions.iter().map(|region| Zone::new(&region.solid, 0)).collect(),
            survivor_bound: squeeze::survivor_bound(scene, &beam, spectrum.mean()),
            layout: layout(scene, materials.len(), phantom.as_ref()),
            scene: scene.clone(),
            spectrum,
            materials,
            phantom,
            beam,
            screen,
            poses: [Pose { beam, screen, photons: 0..u64::MAX }].into(),
            is_scan: false,
            fittings,
            energies,
            tables,
        };
        let most = model.max_photons();
        ensure!(
            (1..=most).contains(&scene.photons),
            "the tallies of this scene hold 1 to {most} photons, not {}",
            scene.photons
        );
        Ok(model)
    }

    /// Changes the angle of the view, which is far quicker than compiling the scene again.
    pub fn turn_to(&mut self, degrees: f64) -> Result<()> {
        self.scene.view.degrees = degrees;
        let scene = &self.scene;
        let (beam, screen) = (self.beam_of(scene)?, Screen::new(scene)?);
        (self.beam, self.screen, self.is_scan) = (beam, screen, false);
        self.poses = [Pose { beam, screen, photons: 0..u64::MAX }].into();
        self.survivor_bound = squeeze::survivor_bound(scene, &self.beam, self.spectrum.mean());
        if let Some(phantom) = &mut self.phantom {
            phantom.is_alone = is_alone(scene, &self.solids);
        }
        Ok(())
    }

    /// The scene that it was compiled from.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The voxels, whether read or made from the parts.
    pub fn volume(&self) -> Option<&Volume> {
        self.phantom.as_ref().map(|phantom| &*phantom.volume)
    }

    /// Their organs, if those are tallied.
    pub(crate) fn organs(&self) -> Option<&Organs> {
        self.volume()?.organs().filter(|_| self.scene.dose > Dose::None)
    }

    /// A digest of all that decides a photon's history, by which shards know each other.
    pub fn fingerprint(&self) -> String {
        let (tables, phantom) = (&self.tables, self.phantom.as_ref());
        let mut parts: Vec<&[u8]> = vec![
            bytes_of(&self.beam),
            bytes_of(&self.screen),
            bytes_of(&self.energies),
            cast_slice(&self.zones),
            cast_slice(&self.regions),
            cast_slice(&tables.attenuation),
            cast_slice(&tables.processes),
            cast_slice(&tables.angles),
            cast_slice(&tables.lines),
            cast_slice(&tables.spectrum),
            cast_slice(&tables.kerma),
            cast_slice(&tables.absorber),
        ];
        if let Some(Phantom { volume, lattice, majorants, .. }) = phantom {
            parts.extend([volume.voxels().bytes(), bytes_of(lattice), &majorants.map]);
        }
        // A scene without these has the digest that its stored shards have.
        let Fittings { shapes, bowtie, grid, escapes, .. } = &self.fittings;
        if !bowtie.is_empty() || bytes_of(shapes).iter().any(|&byte| byte != 0) {
            parts.extend([
                bytes_of(shapes),
                cast_slice(bowtie),
                cast_slice(grid),
                cast_slice(escapes),
            ]);
        }
        parts.extend(self.organs().map(|organs| &organs.labels[..]));
        for Pose { beam, screen, photons } in self.poses.iter().filter(|_| self.is_scan) {
            parts.extend([bytes_of(beam), bytes_of(screen), bytes_of(&photons.end)]);
        }
        let digest = parts.into_iter().fold(Sha256::new(), |digest, part| {
            digest.chain_update((part.len() as u64).to_le_bytes()).chain_update(part)
        });
        format!("{:x}", digest.finalize())
    }

    /// Where each tally lies.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// How many photons cannot overflow a tally, even if all add the most to the same one.
    fn max_photons(&self) -> u64 {
        let energy = u64::from(crate::tally::electronvolts(self.energies.top));
        let kerma = self.tables.kerma.iter().fold(0.0, |most: f32, &value| most.max(value));
        let largest = energy.max((kerma / Screen::LEAST_COSINE) as u64);
        u64::MAX / (largest.max(crate::tally::scaled_square(largest as u32)) + 1)
    }
}

fn check(scene: &Scene) -> Result<()> {
    ensure!(
        scene.parts.len().max(scene.regions.len()) <= MAX_SOLIDS,
        "a scene has at most {MAX_SOLIDS} solids and as many regions"
    );
    let grids = scene.volume.iter().len() + scene.voxelise.iter().len();
    ensure!(grids < 2, "a scene with a volume cannot be voxelised");
    ensure!(scene.dose < Dose::Voxel || grids == 1, "dose per voxel needs a volume or `voxelise`");
    ensure!(scene.dose > Dose::None || scene.regions.is_empty(), "regions need dose tallies");
    match scene.physics {
        Physics::Full { cutoff, .. } => crate::physics::check_energy(cutoff).map(drop),
        Physics::Absorption => {
            let (lowest, highest) = scene.source.emission.spectrum.range();
            let counts = scene.detector.signal == Signal::Counts;
            let scanner = &scene.scanner;
            ensure!(
                scanner.focal_spot.is_none() && scanner.bowtie.is_none() && scanner.grid.is_none(),
                "a focal spot, a bowtie or a grid needs full physics"
            );
            ensure!(
                lowest == highest && counts && grids == 0 && scene.dose == Dose::None,
                "the absorption model counts photons of one energy, with no voxels and no dose"
            );
            Ok(())
        }
    }
}

fn is_alone(scene: &Scene, solids: &[Solid]) -> bool {
    matches!(solids, [only] if beam::is_before_detector(scene, only))
}

fn volume_of(scene: &Scene) -> Result<Option<Arc<Volume>>> {
    let Some(grid) = scene.voxelise else { return Ok(scene.volume.clone()) };
    let vacuum = Material::named("vacuum")?;
    let background = scene.world.as_ref().map_or(&vacuum, |world| &world.material);
    Ok(Some(Arc::new(Volume::from_parts(grid, background, &scene.parts)?)))
}

fn layout(scene: &Scene, materials: usize, phantom: Option<&Phantom>) -> Layout {
    let dosed = phantom.filter(|_| scene.dose == Dose::Voxel);
    let organs = phantom.and_then(|phantom| phantom.volume.organs());
    let sites = materials + scene.regions.len() + organs.map_or(0, |organs| organs.names.len());
    Layout {
        scatters: scene.physics != Physics::Absorption,
        pixels: scene.detector.pixels.iter().product(),
        sites: if scene.dose == Dose::None { 0 } else { sites },
        voxels: dosed.map_or(0, |phantom| phantom.volume.grid().voxel_count()),
    }
}
