//! A model in device memory.

use bytemuck::Zeroable;
use common::gpu::{Constant, Function, Gpu, Launch, StructLayout, alloc, grid};
use common::{Result, ensure, layout};
use cudarc::driver::CudaStream;

use super::{Lookup, Variant};
use crate::fields::grid::Cell;
use crate::fields::{AxialMap, Grid, MAX_GRIDS, Parameters, Pattern, Wave};
use crate::model::Model;
use crate::real::{Real, plain_data};
use crate::surface::Sheet;
use crate::vector::{Axes, Placement, Vec3};

/// The kernels' `Grid`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct GridArgument<R: Real> {
    place: Placement<R>,
    cells_per_metre: Vec3<R>,
    cells: [u32; 3],
    nodes: u64,
    table: u64,
}

/// The kernels' `Scene`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct SceneArgument<R: Real> {
    dt: R,
    magnetic: Vec3<R>,
    electric: Vec3<R>,
    frame: Axes<R>,
    elements: u64,
    surfaces: u64,
    pub grids: [GridArgument<R>; MAX_GRIDS],
    waves: u64,
    wave_nodes: u64,
}

/// The kernels' `Wave`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
struct WaveArgument<R> {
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
    /// That of `wave`, whose nodes are added to those of the others.
    fn new(wave: &Wave<R>, nodes: &mut Vec<Vec3<f32>>) -> Self {
        let mut own = Self {
            first_phase: wave.first_phase,
            phase_step: wave.phase_step,
            first_node: nodes.len() as u64,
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
                nodes.extend(map.nodes.iter());
            }
        }
        own
    }
}

pub fn wave_layout<R: Real>() -> StructLayout {
    layout!(WaveArgument<R> as "Wave" { element, cells_per_metre, first_phase, phase_step, first_node, cells as cells_x, pattern, is_electric })
}

/// The kernels' number for a pattern.
pub fn pattern_number<R: Real>(pattern: &Pattern<R>) -> u32 {
    match pattern {
        Pattern::Element(element) => element.kind as u32,
        Pattern::Uniform(_) => 4,
        Pattern::Grid(_) => 5,
        Pattern::Axial(_) => 6,
    }
}

pub fn grid_layout<R: Real>() -> StructLayout {
    layout!(GridArgument<R> as "Grid" { place, cells_per_metre, cells as cells_x, nodes, table })
}

pub fn scene_layout<R: Real>() -> StructLayout {
    layout!(SceneArgument<R> as "Scene" { dt, magnetic, electric, frame, elements, surfaces, grids, waves, wave_nodes })
}

/// A grid's nodes and, if it has one, its table of cells with the kernel that fills that.
#[derive(Debug)]
struct DeviceGrid<R: Real> {
    /// Without its addresses.
    argument: GridArgument<R>,
    nodes: Constant<Vec3<f32>>,
    table: Option<(Constant<Cell<R>>, Function)>,
}

impl<R: Real> DeviceGrid<R> {
    fn lend<'a>(&'a self, launch: &mut Launch<'a>) -> GridArgument<R> {
        let table = self.table.as_ref().map_or(0, |(table, _)| launch.reads(table.view()));
        GridArgument { nodes: launch.reads(self.nodes.view()), table, ..self.argument }
    }
}

/// The fields and surfaces of a model.
#[derive(Debug)]
pub struct Scene<R: Real> {
    /// Without its addresses.
    argument: SceneArgument<R>,
    grids: Vec<DeviceGrid<R>>,
    elements: Constant<Parameters<R>>,
    sheets: Constant<Sheet<R>>,
    waves: Constant<WaveArgument<R>>,
    wave_nodes: Constant<Vec3<f32>>,
}

impl<R: Real> Scene<R> {
    /// Copies `model` to the card, and fills its tables.
    pub fn new(gpu: &Gpu, model: &Model<R>, variant: &Variant) -> Result<Self> {
        ensure!(model.grids().count() <= MAX_GRIDS, "more than the limit of {MAX_GRIDS} grids");
        let stream = gpu.setup_stream()?;
        let upload = |grid: &Grid<R>| {
            let Grid { place, cells_per_metre, cells, .. } = *grid;
            let argument = GridArgument { place, cells_per_metre, cells, nodes: 0, table: 0 };
            Ok(DeviceGrid { argument, nodes: Constant::upload(gpu, &grid.nodes)?, table: None })
        };
        let mut grids = model.grids().map(upload).collect::<Result<Vec<_>>>()?;
        for (number, grid) in first_grids(model).filter(|_| variant.lookup == Lookup::FromTable) {
            let tabulate = gpu.load(&variant.cells_source(model), "tabulate")?;
            grids[number].table = Some((Constant::new(alloc(stream, table_len(grid))?)?, tabulate));
        }
        let elements = model.magnetic.elements.iter().chain(&model.electric.elements);
        let mut nodes = Vec::new();
        let waves: Vec<_> =
            model.waves.iter().map(|wave| WaveArgument::new(wave, &mut nodes)).collect();
        let mut scene = Self {
            argument: SceneArgument {
                dt: model.dt,
                magnetic: model.magnetic.uniform,
                electric: model.electric.uniform,
                frame: model.frame,
                elements: 0,
                surfaces: 0,
                grids: Default::default(),
                waves: 0,
                wave_nodes: 0,
            },
            grids,
            elements: Constant::upload(
                gpu,
                &Vec::from_iter(elements.map(|element| element.parameters)),
            )?,
            sheets: Constant::upload(gpu, &model.sheets)?,
            waves: Constant::upload(gpu, &waves)?,
            wave_nodes: Constant::upload(gpu, &nodes)?,
        };
        scene.tabulate(stream)?;
        stream.synchronize()?;
        Ok(scene)
    }

    /// The kernels' argument, whose buffers are lent to `launch`.
    pub fn lend<'a>(&'a self, launch: &mut Launch<'a>) -> SceneArgument<R> {
        let (elements, surfaces) =
            (launch.reads(self.elements.view()), launch.reads(self.sheets.view()));
        let (waves, wave_nodes) =
            (launch.reads(self.waves.view()), launch.reads(self.wave_nodes.view()));
        let mut argument = SceneArgument { elements, surfaces, waves, wave_nodes, ..self.argument };
        for (slot, grid) in argument.grids.iter_mut().zip(&self.grids) {
            *slot = grid.lend(launch);
        }
        argument
    }

    /// Queues the filling of the cell tables. Doing it again writes the same bytes.
    pub fn tabulate(&mut self, stream: &CudaStream) -> Result<()> {
        for own in &self.grids {
            let Some((table, function)) = &own.table else { continue };
            let (mut launch, count) = (Launch::new(), table.view().len());
            let argument = own.lend(&mut launch);
            launch.value(&argument).value(&(count as u32)).value(&argument.table);
            // SAFETY: the kernel takes such arguments, and the table has an entry for each of the
            // grid's cells and one more.
            unsafe { launch.queue(stream, function, grid(count, 256, 256)?) }?;
        }
        Ok(())
    }
}

/// The first grid of each field, which alone may have a table, with its number.
fn first_grids<R: Real>(model: &Model<R>) -> impl Iterator<Item = (usize, &Grid<R>)> {
    let fields = [(0, &model.magnetic), (model.magnetic.grids.len(), &model.electric)];
    fields.into_iter().filter_map(|(number, field)| Some((number, field.grids.first()?)))
}

fn table_len<R>(grid: &Grid<R>) -> usize {
    1 + grid.cells.iter().map(|&cells| cells as usize).product::<usize>()
}

/// The memory that [`Lookup::FromTable`] takes.
pub fn table_bytes<R: Real>(model: &Model<R>) -> usize {
    first_grids(model).map(|(_, grid)| table_len(grid) * size_of::<Cell<R>>()).sum()
}
