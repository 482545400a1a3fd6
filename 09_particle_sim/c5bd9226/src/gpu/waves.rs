//! The waves of a model, as the kernels see them.

use bytemuck::Zeroable;
use common::gpu::{KernelSource, StructLayout};
use common::layout;

use crate::fields::{AxialMap, Grid, MAX_GRIDS, Parameters, Pattern, Wave};
use crate::model::Model;
use crate::real::{Real, plain_data};
use crate::vector::Vec3;

/// So many waves travel with a launch, and their kinds are compiled in: a complex E and B.
pub const MAX_HELD_WAVES: usize = 4;

/// The kernels' `Wave`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WaveArgument<R> {
    element: Parameters<R>,
    cells_per_metre: Vec3<R>,
    /// With it, the numbers before fill whole pieces of 16 bytes.
    padding: R,
    first_phase: u64,
    phase_step: u64,
    first_node: u64,
    cells: [u32; 3],
    pattern: u32,
    is_electric: u64,
}
plain_data!(WaveArgument, 20 reals + 48 bytes);

impl<R: Real> WaveArgument<R> {
    /// Those of `model`, and the nodes of their maps but for the [`cached_grids`].
    pub fn all(model: &Model<R>) -> (Vec<Self>, Vec<Vec3<f32>>) {
        let (cached, mut nodes) = (cached_grids(model).count(), Vec::new());
        let waves = model.waves.iter().enumerate().map(|(number, wave)| {
            let own = Self::new(wave, nodes.len());
            if let Some(map) = wave.pattern.map().filter(|_| number >= cached) {
                nodes.extend(map.nodes.iter());
            }
            own
        });
        (waves.collect(), nodes)
    }

    fn new(wave: &Wave<R>, first_node: usize) -> Self {
        let mut own = Self {
            first_phase: wave.first_phase,
            phase_step: wave.phase_step,
            first_node: first_node as u64,
            pattern: pattern_number(&wave.pattern),
            is_electric: wave.is_electric.into(),
            ..Zeroable::zeroed()
        };
        match &wave.pattern {
            Pattern::Uniform(field) => own.element.place.at = *field,
            Pattern::Element(element) => own.element = element.parameters,
            Pattern::Grid(map) | Pattern::Axial(AxialMap { grid: map }) => {
                (own.element.place, own.cells_per_metre, own.cells) =
                    (map.place, map.cells_per_metre, map.cells);
            }
        }
        own
    }
}

fn wave_layout<R: Real>() -> StructLayout {
    layout!(WaveArgument<R> as "Wave" { element, cells_per_metre, first_phase, phase_step, first_node, cells as cells_x, pattern, is_electric })
}

/// The kernels' number for a pattern.
fn pattern_number<R: Real>(pattern: &Pattern<R>) -> u32 {
    match pattern {
        Pattern::Element(element) => element.kind as u32,
        Pattern::Uniform(_) => 4,
        Pattern::Grid(_) => 5,
        Pattern::Axial(_) => 6,
    }
}

/// The grids of the first waves, which the kernels read as they do the first of a static field: with
/// a cell in registers. There are as many as the registers allow.
pub fn cached_grids<R: Real>(model: &Model<R>) -> impl Iterator<Item = &Grid<R>> {
    let cells = if R::IS_SINGLE { MAX_HELD_WAVES } else { MAX_HELD_WAVES / 2 };
    let taken = [&model.magnetic, &model.electric].iter().filter(|f| !f.grids.is_empty()).count();
    let room = (cells - taken).min(MAX_GRIDS.saturating_sub(model.grids().count()));
    model.waves.iter().take(room).map_while(|wave| match &wave.pattern {
        Pattern::Grid(grid) => Some(grid),
        _ => None,
    })
}

/// `source` with what it must know of the waves of `model`.
pub fn with_waves<R: Real>(source: KernelSource, model: &Model<R>) -> KernelSource {
    let waves = &model.waves;
    let patterns = waves.iter().fold(0, |bits, wave| bits | 1 << pattern_number(&wave.pattern));
    let held_kinds = waves.iter().take(MAX_HELD_WAVES).rev().fold(0, |bits, wave| {
        bits << 4 | u32::from(wave.is_electric) << 3 | pattern_number(&wave.pattern)
    });
    source
        .shares(wave_layout::<R>())
        .define("WAVES", waves.len())
        .define("PATTERNS", patterns)
        .define("ELECTRIC_WAVES", waves.iter().any(|wave| wave.is_electric))
        .define("MAX_HELD_WAVES", MAX_HELD_WAVES)
        .define("HELD_KINDS", held_kinds)
        .define("CACHED_WAVES", cached_grids(model).count())
}
