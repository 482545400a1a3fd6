//! A model on the card, and the structs that `model.cuh` and `tally.cuh` declare.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Zeroable, cast_slice};
use common::gpu::{Constant, Launch, StructLayout, Transfer};
use common::{Result, layout};
use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;

use super::Traits;
use super::bins::Bins;
use crate::cpu::random::Philox;
use crate::model::{Beam, Energies, Escape, Lattice, Line, Model, Pose, Screen, Shapes, Zone};
use crate::scene::Voxels;
use crate::tally::{Layout, TOTALS};

/// Up to so many zones travel with a launch, and their shapes are compiled in.
pub(super) const HELD_ZONES: usize = 12;

/// Most photons read the same few lines of the tables, which would overload the slices of L2 that
/// hold them. Copies spread that load.
const MAX_COPIES: usize = 16;
const COPIED_BYTES: usize = 32 << 20;

const TABLES: usize = 16;

/// `Model` in the kernels.
#[derive(Clone, Copy)]
#[repr(C)]
struct Arguments {
    /// The zones, regions, voxels, lookups, processes, angles, spectrum, lines, kerma, absorber,
    /// bands, bowtie, grid, escapes, organs and bins. The address of an empty table is 0.
    tables: [u64; TABLES],
    random: Philox,
    beam: Beam,
    screen: Screen,
    energies: Energies,
    lattice: Lattice,
    held_zones: [Zone; HELD_ZONES],
    /// In words from the start of `lookups`, as are the next two.
    free_paths_start: u32,
    map_start: u32,
    lookup_words: u32,
    /// Of the processes, angles and spectrum: a power of two.
    copies: u32,
    region_count: u32,
    angle_rows: u32,
    line_count: u32,
    band_count: u32,
    survivor_bound: u32,
    signal: u32,
    shapes: Shapes,
}

pub(super) const MODEL_LAYOUTS: [StructLayout; 9] = [
    layout!(Arguments as "Model" {
        tables as zones, random, beam, screen, energies, lattice, held_zones, free_paths_start, map_start,
        lookup_words, copies, region_count, angle_rows, line_count, band_count, survivor_bound, signal,
        shapes,
    }),
    layout!(Zone as "Zone" { to_unit, shape, fill }),
    layout!(Beam as "Beam" { corner, edges, shared, nearest, acceptance, first_pixel, pixel_span }),
    layout!(Screen as "Screen" { to_pixels, columns, rows }),
    layout!(Energies as "Energies" { top, cutoff, nodes }),
    layout!(Lattice as "Lattice" { to_voxels, counts, cell_counts, cell_multipliers, cells_per_voxel }),
    layout!(Line as "Line" { threshold, energy }),
    layout!(Shapes as "Shapes" { spot, strip_share, periods_per_slope, first_slope, slope_step, escape_count }),
    layout!(Escape as "Escape" { threshold, node, free_path }),
];

/// The tables that every step reads, in the order in which they are joined.
pub(super) fn lookups(model: &Model) -> [&[u8]; 3] {
    let majorants = model.phantom.as_ref().map(|phantom| &phantom.majorants);
    [
        cast_slice(&model.tables.attenuation),
        majorants.map_or(&[], |majorants| cast_slice(&majorants.free_paths)),
        majorants.map_or(&[], |majorants| &majorants.map),
    ]
}

/// A model's tables in device memory. Clones share them.
#[derive(Clone)]
pub struct DeviceModel {
    arguments: Arguments,
    pub(super) layout: Layout,
    pub(super) traits: Traits,
    pub(super) poses: Arc<[Pose]>,
    buffers: Arc<[Constant<u8>; TABLES]>,
}

impl DeviceModel {
    /// Uploads `model` through `transfer`.
    pub fn new(transfer: &mut Transfer, model: &Model) -> Result<Self> {
        let l2_bytes = transfer.stream().context().attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?;
        // A line that all multiprocessors read lies in both halves of a large card's L2.
        Self::for_cache(transfer, model, l2_bytes as usize / 2)
    }

    /// The same for a cache of so many bytes. Transport through a larger volume is arranged to read
    /// less of it at a time, with the same results.
    pub fn for_cache(transfer: &mut Transfer, model: &Model, cache_bytes: usize) -> Result<Self> {
        let voxels = model.volume().map(|volume| volume.voxels());
        let is_large = voxels.is_some_and(|voxels| voxels.bytes().len() > cache_bytes);
        let bins = match voxels {
            Some(Voxels::Graded(values)) if is_large => Bins::new(values),
            _ => Bins::default(),
        };
        let mut upload = |bytes: &[u8]| Constant::new(transfer.upload(bytes)?);
        let (tables, lookups) =
            (&model.tables, [&lookups(model)[..], &[cast_slice(&bins.ranges)]].concat());
        let words_before = |part: usize| lookups[..part].iter().map(|p| p.len() as u32 / 4).sum();
        let fitting = (COPIED_BYTES / size_of_val(&tables.angles[..]).max(1)).clamp(1, MAX_COPIES);
        let copies = 1 << fitting.ilog2();
        let buffers = [
            upload(cast_slice(&model.zones))?,
            upload(cast_slice(&model.regions))?,
            upload(voxels.map_or(&[], Voxels::bytes))?,
            upload(&lookups.concat())?,
            upload(cast_slice(&tables.processes.repeat(copies)))?,
            upload(cast_slice(&tables.angles.repeat(copies)))?,
            upload(cast_slice(&tables.spectrum.repeat(copies)))?,
            upload(cast_slice(&tables.lines))?,
            upload(cast_slice(&tables.kerma))?,
            upload(cast_slice(&tables.absorber))?,
            upload(cast_slice(&tables.bands))?,
            upload(cast_slice(&model.fittings.bowtie))?,
            upload(cast_slice(&model.fittings.grid))?,
            upload(cast_slice(&model.fittings.escapes))?,
            upload(model.organs().map_or(&[], |organs| &organs.labels))?,
            upload(&bins.of_voxels)?,
        ];
        let arguments = Arguments {
            tables: [0; TABLES],
            random: Philox::new(model.scene.seed),
            beam: model.beam,
            screen: model.screen,
            energies: model.energies,
            lattice: model.phantom.as_ref().map_or(Lattice::zeroed(), |phantom| phantom.lattice),
            held_zones: std::array::from_fn(|zone| {
                model.zones.get(zone).copied().unwrap_or(Zone::zeroed())
            }),
            free_paths_start: words_before(1),
            map_start: words_before(2),
            lookup_words: words_before(4),
            copies: copies as u32,
            region_count: model.regions.len() as u32,
            angle_rows: tables.rows,
            line_count: tables.line_count,
            band_count: tables.band_count,
            survivor_bound: model.survivor_bound,
            signal: model.scene.detector.signal as u32,
            shapes: model.fittings.shapes,
        };
        Ok(Self {
            arguments,
            layout: model.layout,
            traits: Traits::of(model).with_large_volume(is_large),
            poses: model.poses.clone(),
            buffers: buffers.into(),
        })
    }

    /// A launch whose first argument is this model, in its own view or in `pose`.
    pub(super) fn launch(&self, pose: Option<&Pose>) -> Launch<'_> {
        let own = (self.arguments.beam, self.arguments.screen);
        let (beam, screen) = pose.map_or(own, |pose| (pose.beam, pose.screen));
        let mut launch = Launch::new();
        let tables = self.buffers.each_ref().map(|table| launch.reads(table.view()));
        launch.value(&Arguments { tables, beam, screen, ..self.arguments });
        launch
    }

    /// Takes over the view of the model that it was made from, after [`Model::turn_to`].
    pub(crate) fn follow_view(&mut self, model: &Model) {
        assert_eq!(self.layout, model.layout, "this is another model");
        (self.arguments.beam, self.arguments.screen) = (model.beam, model.screen);
        self.traits = Traits::of(model).with_large_volume(self.traits.is_large);
        self.poses = model.poses.clone();
    }
}

/// `Launch` in the kernels.
#[repr(C)]
pub(super) struct Batch {
    /// The addresses of the totals, batches, images and voxels.
    tallies: [u64; 4],
    high: u32,
    first: u32,
    count: u32,
}

pub(super) const BATCH_LAYOUT: StructLayout =
    layout!(Batch as "Launch" { tallies as totals, high, first, count });

impl Batch {
    /// For `photons` that share their high word, and tallies from the address `start` on.
    pub fn new(layout: Layout, start: u64, photons: Range<u64>) -> Self {
        Self {
            tallies: [0, TOTALS, layout.images(), layout.dose()]
                .map(|word| start + 8 * word as u64),
            high: (photons.start >> 32) as u32,
            first: photons.start as u32,
            count: (photons.end - photons.start) as u32,
        }
    }
}

/// The most views of a scan in one launch of the tuned kernel.
pub(super) const MAX_VIEWS: usize = 16;

/// `View` in the kernels.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct ViewArgument {
    beam: Beam,
    screen: Screen,
    /// How many of the launch's photons are in this view or an earlier one.
    end: u32,
}

pub(super) const VIEW_LAYOUT: StructLayout = layout!(ViewArgument as "View" { beam, screen, end });

impl ViewArgument {
    /// Those of one launch, from its poses with their photons. The last is repeated with none.
    pub fn all(views: &[(&Pose, Range<u64>)]) -> [Self; MAX_VIEWS] {
        std::array::from_fn(|index| {
            let (Pose { beam, screen, .. }, photons) = &views[index.min(views.len() - 1)];
            Self { beam: *beam, screen: *screen, end: (photons.end - views[0].1.start) as u32 }
        })
    }
}
