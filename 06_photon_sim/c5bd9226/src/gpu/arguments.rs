//! A model on the card, and the structs that `model.cuh` and `tally.cuh` declare.

use std::ops::Range;

use bytemuck::{Zeroable, cast_slice};
use common::Result;
use common::gpu::Transfer;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceRepr};

use super::Traits;
use crate::cpu::random::Philox;
use crate::model::{Beam, Energies, Lattice, Model, Screen, Zone};
use crate::tally::{Layout, TOTALS};

/// Up to so many zones travel with a launch, and their shapes are compiled in.
pub(super) const HELD_ZONES: usize = 12;

/// Most photons read the same few lines of the tables, which would overload the slices of L2 that
/// hold them. Copies spread that load.
const MAX_COPIES: usize = 16;
const COPIED_BYTES: usize = 32 << 20;

/// `Model` in the kernels. The address of an empty table is 0.
#[repr(C)]
pub(super) struct Arguments {
    zones: u64,
    regions: u64,
    voxels: u64,
    lookups: u64,
    processes: u64,
    angles: u64,
    spectrum: u64,
    lines: u64,
    kerma: u64,
    absorber: u64,
    bands: u64,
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
}

// SAFETY: plain numbers in C's layout.
unsafe impl DeviceRepr for Arguments {}

/// The tables that every step reads, in the order in which they are joined.
pub(super) fn lookups(model: &Model) -> [&[u8]; 3] {
    let majorants = model.phantom.as_ref().map(|phantom| &phantom.majorants);
    [
        cast_slice(&model.tables.attenuation),
        majorants.map_or(&[], |majorants| cast_slice(&majorants.free_paths)),
        majorants.map_or(&[], |majorants| &majorants.map),
    ]
}

/// A model's tables in device memory.
pub struct DeviceModel {
    pub(super) arguments: Arguments,
    pub(super) layout: Layout,
    pub(super) traits: Traits,
    _buffers: Vec<CudaSlice<u8>>,
}

impl DeviceModel {
    /// Queues the upload of `model` on the stream of `transfer`.
    pub fn new(transfer: &mut Transfer, model: &Model) -> Result<Self> {
        let mut buffers = Vec::new();
        let mut upload = |bytes: &[u8]| -> Result<u64> {
            if bytes.is_empty() {
                return Ok(0);
            }
            let buffer = transfer.upload(bytes)?;
            let address = buffer.device_ptr(transfer.stream()).0;
            buffers.push(buffer);
            Ok(address)
        };
        let (tables, lookups) = (&model.tables, lookups(model));
        let words_before = |part: usize| lookups[..part].iter().map(|p| p.len() as u32 / 4).sum();
        let fitting = (COPIED_BYTES / size_of_val(&tables.angles[..]).max(1)).clamp(1, MAX_COPIES);
        let copies = 1 << fitting.ilog2();
        let arguments = Arguments {
            zones: upload(cast_slice(&model.zones))?,
            regions: upload(cast_slice(&model.regions))?,
            voxels: upload(model.volume().map_or(&[], |volume| volume.voxels().bytes()))?,
            lookups: upload(&lookups.concat())?,
            processes: upload(cast_slice(&tables.processes.repeat(copies)))?,
            angles: upload(cast_slice(&tables.angles.repeat(copies)))?,
            spectrum: upload(cast_slice(&tables.spectrum.repeat(copies)))?,
            lines: upload(cast_slice(&tables.lines))?,
            kerma: upload(cast_slice(&tables.kerma))?,
            absorber: upload(cast_slice(&tables.absorber))?,
            bands: upload(cast_slice(&tables.bands))?,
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
            lookup_words: words_before(3),
            copies: copies as u32,
            region_count: model.regions.len() as u32,
            angle_rows: tables.rows,
            line_count: tables.line_count,
            band_count: tables.band_count,
            survivor_bound: model.survivor_bound,
            signal: model.scene.detector.signal as u32,
        };
        Ok(Self { arguments, layout: model.layout, traits: Traits::of(model), _buffers: buffers })
    }

    /// Takes over the view of the model that it was made from, after [`Model::turn_to`].
    pub(crate) fn follow_view(&mut self, model: &Model) {
        assert_eq!(self.layout, model.layout, "this is another model");
        (self.arguments.beam, self.arguments.screen) = (model.beam, model.screen);
        self.traits = Traits::of(model);
    }
}

/// `Launch` in the kernels.
#[repr(C)]
pub(super) struct Launch {
    /// The addresses of the totals, batches, images and voxels.
    tallies: [u64; 4],
    high: u32,
    first: u32,
    count: u32,
}

// SAFETY: plain numbers in C's layout.
unsafe impl DeviceRepr for Launch {}

impl Launch {
    /// For `photons` that share their high word.
    pub fn new(
        stream: &CudaStream,
        layout: Layout,
        tallies: &mut CudaSlice<u64>,
        photons: Range<u64>,
    ) -> Self {
        let start = tallies.device_ptr_mut(stream).0;
        Self {
            tallies: [0, TOTALS, layout.images(), layout.dose()]
                .map(|word| start + 8 * word as u64),
            high: (photons.start >> 32) as u32,
            first: photons.start as u32,
            count: (photons.end - photons.start) as u32,
        }
    }
}
