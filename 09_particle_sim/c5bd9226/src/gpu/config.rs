//! Choosing the code for a model: what its fields hold is fixed at compile time.

use common::gpu::{KernelFile, KernelSource};
use common::{kernel_file, layout};

use super::Kernel;
use super::scene::{grid_layout, scene_layout};
use super::waves::{MAX_HELD_WAVES, cached_grids, with_waves};
use crate::crossing::Crossing;
use crate::fields::grid::Cell;
use crate::fields::{Field, Kind, MAX_GRIDS, Parameters, Pattern};
use crate::model::{Method, Model};
use crate::pusher::Scheme;
use crate::real::Real;
use crate::span::{FOLD_STEPS, Span};
use crate::state::State;
use crate::surface::Sheet;

const HEADERS: [KernelFile; 15] = [
    kernel_file!("vector.cuh"),
    kernel_file!("state.cuh"),
    kernel_file!("pusher.cuh"),
    kernel_file!("solenoid.cuh"),
    kernel_file!("element.cuh"),
    kernel_file!("grid.cuh"),
    kernel_file!("wave.cuh"),
    kernel_file!("surface.cuh"),
    kernel_file!("scene.cuh"),
    kernel_file!("wave_reader.cuh"),
    kernel_file!("crossing.cuh"),
    kernel_file!("leapfrog.cuh"),
    kernel_file!("gyration.cuh"),
    kernel_file!("track.cuh"),
    kernel_file!("staged_writer.cuh"),
];

/// With fewer particles, sorting them and tabulating cells cost more than they save.
const MANY_PARTICLES: usize = 1 << 14;
/// The side of the bricks that particles are sorted into. With smaller ones, loads wait longer.
const BRICK_CELLS: u32 = 16;
/// The shared memory of a block, in which it collects records.
const STAGE_BYTES: usize = 24 << 10;
/// Fewer records are written directly.
const MANY_RECORDS: usize = 4;
/// The lanes of a warp wait for each other at every record, so bursts need this many steps between.
const LONG_INTERVAL: u64 = 32;

/// The kernels' `Crossings`.
#[repr(C)]
pub(super) struct Crossings {
    pub items: u64,
    pub count: u64,
    pub capacity: u64,
}

/// What a [`TrackOp`](super::TrackOp) will be asked to do.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// The most particles of a launch.
    pub particles: usize,
    /// The records of each that a launch will usually write.
    pub records: usize,
    /// The steps between two of them.
    pub interval: u64,
    /// Whether velocities are recorded too.
    pub velocities: bool,
}

/// How a thread gets the grid cell that its particle is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// From the nodes, at every step.
    EveryStep,
    /// From the nodes, when the particle enters it.
    OnEntry,
    /// From a table of all cells, when the particle enters it.
    FromTable,
}

/// The tuning choices. None of them changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    /// The kernel.
    pub kernel: Kernel,
    /// Whether velocities are recorded.
    pub velocities: bool,
    /// For the first grid of each field, and the first that oscillate.
    pub lookup: Lookup,
    /// Particles are sorted into 2^this slices of the first grid along each axis, unless it is 0.
    pub brick_bits: u32,
    /// The records that a thread collects before its warp writes them, or 0.
    pub stage: usize,
    /// The threads of a block.
    pub threads: u32,
    /// The steps in the body of the time loop.
    pub unroll: u32,
    /// The most steps that a warp takes between two loads of cells.
    pub burst: u32,
}

impl Variant {
    /// The best choices for records of `S` on a card with `free_bytes` of memory.
    pub fn choose<R: Real, S: Real>(
        model: &Model<R>,
        kernel: Kernel,
        workload: Workload,
        free_bytes: usize,
    ) -> Self {
        let Workload { particles, records, interval, velocities } = workload;
        let held = model.waves.iter().take(MAX_HELD_WAVES);
        let uniform_waves = held.filter(|wave| matches!(wave.pattern, Pattern::Uniform(_))).count();
        let is_uniform = model.magnetic.is_uniform()
            && model.electric.is_uniform()
            && uniform_waves == model.waves.len();
        let plain = Self {
            kernel,
            velocities,
            lookup: if kernel == Kernel::Portable { Lookup::EveryStep } else { Lookup::OnEntry },
            brick_bits: 0,
            stage: 0,
            threads: 128,
            unroll: if is_uniform && !model.watches() { 8 } else { 1 },
            burst: 1,
        };
        if kernel != Kernel::Tuned {
            return plain;
        }
        let mut tuned = plain;
        if model.method == Method::Gyration {
            (tuned.threads, tuned.unroll) = (64, 32);
        }
        if records >= MANY_RECORDS {
            let record_bytes = 3 * size_of::<S>() * (1 + usize::from(velocities));
            tuned.stage = STAGE_BYTES / tuned.threads as usize / record_bytes;
        }
        // This step is the same instructions in both, and the plain kernel needs fewer registers.
        let is_bare =
            is_uniform && model.method == Method::Leapfrog && model.scheme == Scheme::Newtonian;
        if is_bare && model.waves.is_empty() && tuned.stage == 0 {
            return Self { kernel: Kernel::Cached, ..plain };
        }
        let Some(grid) = model.grids().chain(cached_grids(model)).next() else { return tuned };
        if particles >= MANY_PARTICLES {
            let side = grid.cells.into_iter().fold(0, u32::max);
            tuned.brick_bits = side.div_ceil(BRICK_CELLS).ilog2().clamp(1, 6);
            if super::scene::table_bytes(model) <= free_bytes / 4 {
                tuned.lookup = Lookup::FromTable;
            }
        }
        let only_grids = model.magnetic.elements.is_empty()
            && model.electric.elements.is_empty()
            && cached_grids(model).count() + uniform_waves == model.waves.len()
            && !model.has_start_times;
        if only_grids && !model.watches() && interval >= LONG_INTERVAL {
            tuned.burst = if tuned.lookup == Lookup::FromTable && R::IS_SINGLE { 2 } else { 3 };
        }
        tuned
    }

    /// The code of the `track` kernel.
    pub fn source<R: Real, S: Real>(&self, model: &Model<R>) -> KernelSource {
        let is_tuned = self.kernel == Kernel::Tuned;
        let file =
            if is_tuned { kernel_file!("track_tuned.cu") } else { kernel_file!("track_plain.cu") };
        let pusher = match model.scheme {
            Scheme::Newtonian => "NEWTONIAN",
            Scheme::Boris => "BORIS",
            Scheme::Vay => "VAY",
            Scheme::HigueraCary => "HIGUERA_CARY",
        };
        let lookup = match self.lookup {
            Lookup::EveryStep => "EVERY_STEP",
            Lookup::OnEntry => "ON_ENTRY",
            Lookup::FromTable => "FROM_TABLE",
        };
        with_waves(with_basics(file, model), model)
            .shares(scene_layout::<R>())
            .shares(layout!(Span as "Span" { first_step, steps, interval, until_record, column, columns }))
            .shares(layout!(Crossings as "Crossings" { items, count, capacity }))
            .shares(layout!(Crossing<R> as "Crossing" { step, particle, surface, fraction, kick, position, u }))
            .shares(layout!(Parameters<R> as "Element" { place, strength, gradient, inverse_size, half_length }))
            .shares(layout!(Sheet<R> as "Surface" { place, radius, inner, half_length, inverse_radius, shape, stops }))
            .define("Stored", S::DEVICE_NAME)
            .define("TUNED", u8::from(is_tuned))
            .define("MOTION", format_args!("{:?}", model.method))
            .define("PUSHER", pusher)
            .define("MAGNETIC_PARTS", parts(&model.magnetic))
            .define("ELECTRIC_PARTS", parts(&model.electric))
            .define("START_TIMES", model.has_start_times)
            .define("SURFACES", model.sheets.len())
            .define("STOPS_OUTSIDE", u8::from(model.stops_outside))
            .define("VELOCITIES", u8::from(self.velocities))
            .define("MAX_GRIDS", MAX_GRIDS)
            .define("FOLD_STEPS", FOLD_STEPS)
            .define("LOOKUP", lookup)
            .define("STAGE", self.stage)
            .define("THREADS", self.threads)
            .define("UNROLL", self.unroll)
            .define("BURST", self.burst)
    }

    /// The code of the kernels that tabulate cells and sort particles, if this variant sorts.
    pub fn cells_source<R: Real>(&self, model: &Model<R>) -> KernelSource {
        with_basics(kernel_file!("cells.cu"), model).define("BRICK_BITS", self.brick_bits)
    }
}

fn with_basics<R: Real>(file: KernelFile, model: &Model<R>) -> KernelSource {
    let elements = model.magnetic.elements.iter().chain(&model.electric.elements);
    let is_turned = (model.grids().map(|grid| grid.place))
        .chain(elements.map(|element| element.parameters.place))
        .chain(model.waves.iter().filter_map(|wave| wave.pattern.place()))
        .chain(model.sheets.iter().map(|sheet| sheet.place))
        .any(|place| place.is_turned());
    (HEADERS.into_iter().fold(KernelSource::new(file), KernelSource::header))
        .without_contraction()
        .shares(grid_layout::<R>())
        .shares(layout!(Cell<R> as "Cell" {}))
        .shares(layout!(State<R> as "State" { base, offset, u, kick, sharpest, flags }))
        .define("Real", R::DEVICE_NAME)
        .define("Word", if R::IS_SINGLE { "u32" } else { "u64" })
        .define("TURNED", u8::from(is_turned))
}

/// The arguments of the kernels' `FieldReader`.
fn parts<R: Real>(field: &Field<R>) -> String {
    let [dipoles, mirrors, solenoids, magnets] =
        Kind::ALL.map(|kind| field.elements.iter().filter(|element| element.kind == kind).count());
    let (has_uniform, grids) = (field.uniform != Default::default(), field.grids.len());
    format!("{has_uniform},{grids},{dipoles},{mirrors},{solenoids},{magnets}")
}
