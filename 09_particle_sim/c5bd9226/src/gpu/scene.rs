//! A model in device memory.

use bytemuck::Zeroable;
use common::gpu::{Constant, Function, Gpu, Launch, StructLayout, alloc, grid};
use common::{Result, ensure, layout};
use cudarc::driver::CudaStream;

use super::waves::{MAX_HELD_WAVES, WaveArgument, cached_grids};
use super::{Lookup, Variant};
use crate::fields::grid::Cell;
use crate::fields::{Grid, MAX_GRIDS, Parameters};
use crate::model::Model;
use crate::real::Real;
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
    held_waves: [WaveArgument<R>; MAX_HELD_WAVES],
}

pub fn grid_layout<R: Real>() -> StructLayout {
    layout!(GridArgument<R> as "Grid" { place, cells_per_metre, cells as cells_x, nodes, table })
}

pub fn scene_layout<R: Real>() -> StructLayout {
    layout!(SceneArgument<R> as "Scene" { dt, magnetic, electric, frame, elements, surfaces, grids, waves, wave_nodes, held_waves })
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
        let mut grids =
            model.grids().chain(cached_grids(model)).map(upload).collect::<Result<Vec<_>>>()?;
        for (number, grid) in first_grids(model).filter(|_| variant.lookup == Lookup::FromTable) {
            let tabulate = gpu.load(&variant.cells_source(model), "tabulate")?;
            grids[number].table = Some((Constant::new(alloc(stream, table_len(grid))?)?, tabulate));
        }
        let elements = model.magnetic.elements.iter().chain(&model.electric.elements);
        let (waves, nodes) = WaveArgument::all(model);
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
                held_waves: std::array::from_fn(|number| {
                    waves.get(number).copied().unwrap_or(Zeroable::zeroed())
                }),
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

/// The grids that may have a table, with their numbers: the first of each field, and of the waves.
fn first_grids<R: Real>(model: &Model<R>) -> impl Iterator<Item = (usize, &Grid<R>)> {
    let fields = [(0, &model.magnetic), (model.magnetic.grids.len(), &model.electric)];
    let first =
        fields.into_iter().filter_map(|(number, field)| Some((number, field.grids.first()?)));
    first.chain((model.grids().count()..).zip(cached_grids(model)))
}

fn table_len<R>(grid: &Grid<R>) -> usize {
    1 + grid.cells.iter().map(|&cells| cells as usize).product::<usize>()
}

/// The memory that [`Lookup::FromTable`] takes.
pub fn table_bytes<R: Real>(model: &Model<R>) -> usize {
    first_grids(model).map(|(_, grid)| table_len(grid) * size_of::<Cell<R>>()).sum()
}
