//! Which code a model is compiled to.

use std::ops::RangeInclusive;

use common::gpu::KernelSource;
use common::kernel_file;
use glam::{Vec2, Vec3};

use super::arguments::{BATCH_LAYOUT, HELD_ZONES, MAX_VIEWS, MODEL_LAYOUTS, VIEW_LAYOUT, lookups};
use crate::model::{Fittings, Model};
use crate::scene::{Dose, Voxels};

/// The threads in a block of the ray tracer, whose paths in 128 materials then take 32 KiB.
pub(super) const TRACE_THREADS: u32 = 64;
const PORTABLE_THREADS: u32 = 256;
const SIEVE_WARPS: u32 = 8;
/// The photons that one warp of `sorted` holds in shared memory.
const POOL_BYTES: usize = 96 * 48;
/// The numbers of the photons that it has picked for the current stripe.
const QUEUE_BYTES: usize = 64 * 4;
/// The parts of the field in which photons pass through a large volume, one after another.
const STRIPES: usize = 8;
/// The warps of a block. With fewer, reading the tables through the cache costs less than keeping them.
const WARPS: RangeInclusive<usize> = 20..=32;
/// The same where voxels push the tables out of that cache, and it needs the room.
const LARGE_VOLUME_WARPS: RangeInclusive<usize> = 16..=24;

/// A transport kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Kernel {
    /// One photon to a thread, in plain CUDA C++
    Portable,
    /// Each warp sorts its photons by what they do next
    #[default]
    Tuned,
}

/// What the code of the kernels depends on. Sweeping the voltage or the view changes none of it,
/// but for the size of the tables.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    zones: usize,
    shapes: u32,
    upright_zones: u32,
    materials: usize,
    voxel_bytes: usize,
    is_alone: bool,
    has_upright_voxels: bool,
    scatters: bool,
    fluoresces: bool,
    has_detector_tables: bool,
    /// A bowtie, a focal spot, a grid and K escape.
    fittings: [bool; 4],
    has_organs: bool,
    dose: Dose,
    lookup_bytes: usize,
    is_scan: bool,
    /// Whether the volume outgrows the cache.
    pub(super) is_large: bool,
}

impl Traits {
    /// Those of `model`.
    pub fn of(model: &Model) -> Self {
        let phantom = model.phantom.as_ref();
        let Fittings { shapes, bowtie, grid, escapes, .. } = &model.fittings;
        let is_diagonal = |rows: [Vec3; 3]| (0..3).all(|i| rows[i] == Vec3::AXES[i] * rows[i][i]);
        let held = || model.zones.iter().take(HELD_ZONES).rev();
        Self {
            zones: model.zones.len(),
            shapes: held().fold(0, |bits, zone| bits << 2 | zone.shape),
            upright_zones: held()
                .fold(0, |bits, zone| bits << 1 | u32::from(is_diagonal(zone.to_unit.rows))),
            materials: model.materials.len(),
            voxel_bytes: phantom.map_or(0, |phantom| match phantom.volume.voxels() {
                Voxels::Labels(_) => 1,
                Voxels::Graded(_) => 2,
            }),
            is_alone: phantom.is_some_and(|phantom| phantom.is_alone),
            has_upright_voxels: phantom
                .is_some_and(|phantom| is_diagonal(phantom.lattice.to_voxels.rows)),
            scatters: model.layout.scatters,
            fluoresces: model.tables.line_count > 0,
            has_detector_tables: model.tables.kerma.len()
                + model.tables.absorber.len()
                + grid.len()
                > 0,
            fittings: [
                !bowtie.is_empty(),
                shapes.spot != Vec2::ZERO,
                !grid.is_empty(),
                !escapes.is_empty(),
            ],
            has_organs: model.organs().is_some(),
            dose: model.scene.dose,
            lookup_bytes: lookups(model).iter().map(|part| part.len()).sum(),
            is_scan: model.is_scan,
            is_large: false,
        }
    }

    /// The same if its volume `is_large` beside the cache, or is not.
    pub fn with_large_volume(self, is_large: bool) -> Self {
        Self { is_large, ..self }
    }

    fn is_binned(&self) -> bool {
        self.is_large && self.voxel_bytes == 2
    }

    fn apply(&self, source: KernelSource) -> KernelSource {
        let [bowtie, spot, grid, k_escape] = self.fittings;
        (MODEL_LAYOUTS.into_iter().fold(source, KernelSource::shares))
            .header(kernel_file!("model.cuh"))
            .header(kernel_file!("geometry.cuh"))
            .header(kernel_file!("random.cuh"))
            .header(kernel_file!("operations.cuh"))
            .header(kernel_file!("tally.cuh"))
            .header(kernel_file!("fittings.cuh"))
            .header(kernel_file!("history.cuh"))
            .define("ZONES", self.zones)
            .define("MATERIALS", self.materials)
            .define("VOXEL_BYTES", self.voxel_bytes)
            .define("BINNED", self.is_binned())
            .define("ALONE", self.is_alone)
            .define("SHAPES", self.shapes)
            .define("UPRIGHT_ZONES", self.upright_zones)
            .define("UPRIGHT_VOXELS", self.has_upright_voxels)
            .define("SCATTERS", self.scatters)
            .define("FLUORESCES", self.fluoresces)
            .define("DETECTOR_TABLES", self.has_detector_tables)
            .define("BOWTIE", bowtie)
            .define("SPOT", spot)
            .define("GRID", grid)
            .define("K_ESCAPE", k_escape)
            .define("ORGANS", self.has_organs)
            .define("DOSE", self.dose as u32)
            .without_contraction()
    }
}

/// A transport kernel's code and the shape of its blocks.
#[derive(Clone, Debug)]
pub struct Variant {
    /// What is compiled.
    pub source: KernelSource,
    pub(super) entry: &'static str,
    pub(super) threads: u32,
    pub(super) shared_bytes: u32,
    /// The most views in one launch, if the kernel takes a list of them.
    pub(super) views: Option<usize>,
}

impl Variant {
    /// `kernel` for a model with those `traits`, where a block may have `shared_limit` bytes.
    pub fn new(traits: &Traits, kernel: Kernel, shared_limit: usize) -> Self {
        let variant = match (kernel, traits.scatters) {
            (Kernel::Portable, _) => Self {
                source: traits.apply(KernelSource::new(kernel_file!("portable.cu"))),
                entry: "portable",
                threads: PORTABLE_THREADS,
                shared_bytes: 0,
                views: None,
            },
            (Kernel::Tuned, false) => Self {
                source: (traits.apply(KernelSource::new(kernel_file!("sieve.cu"))))
                    .define("WARPS", SIEVE_WARPS),
                entry: "sieve",
                threads: 32 * SIEVE_WARPS,
                shared_bytes: 0,
                views: None,
            },
            (Kernel::Tuned, true) => Self::sorted(traits, shared_limit),
        };
        Self { source: variant.source.shares(BATCH_LAYOUT), ..variant }
    }

    fn sorted(traits: &Traits, shared_limit: usize) -> Self {
        let (stripes, queue_bytes) = if traits.is_large { (STRIPES, QUEUE_BYTES) } else { (1, 0) };
        let (warp_bytes, lookup_bytes) = (POOL_BYTES + queue_bytes, traits.lookup_bytes);
        let choices = if traits.is_large { LARGE_VOLUME_WARPS } else { WARPS };
        // The four schedulers of a multiprocessor get as many warps each.
        let warps_in = |bytes: usize| (bytes / warp_bytes / 4 * 4).min(*choices.end());
        let beside_lookups = warps_in(shared_limit.saturating_sub(lookup_bytes));
        // Bins bypass L1, so the tables stay there, which is faster than having fewer warps.
        let shares_lookups = !traits.is_binned() && choices.contains(&beside_lookups);
        let warps = if shares_lookups { beside_lookups } else { warps_in(shared_limit) };
        let views = if traits.is_scan { MAX_VIEWS } else { 1 };
        Self {
            source: (traits.apply(KernelSource::new(kernel_file!("sorted.cu"))))
                .header(kernel_file!("feed.cuh"))
                .shares(VIEW_LAYOUT)
                .define("WARPS", warps)
                .define("SHARED_LOOKUPS", shares_lookups)
                .define("STRIPES", stripes)
                .define("VIEWS", views),
            entry: "sorted",
            threads: 32 * warps as u32,
            shared_bytes: (warps * warp_bytes + if shares_lookups { lookup_bytes } else { 0 })
                as u32,
            views: Some(views),
        }
    }
}

/// The ray tracer for a model with those `traits`.
pub fn trace_source(traits: &Traits) -> KernelSource {
    traits.apply(KernelSource::new(kernel_file!("trace.cu"))).define("THREADS", TRACE_THREADS)
}
