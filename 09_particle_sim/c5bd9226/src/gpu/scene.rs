//! A model in device memory.

use std::sync::Arc;

use common::Result;
use common::gpu::{Gpu, alloc, grid};
use cudarc::driver::{
    CudaFunction, CudaSlice, CudaStream, DevicePtr, DeviceRepr, PushKernelArg, ValidAsZeroBits,
};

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

// SAFETY: the kernels declare the same fields in the same order.
unsafe impl<R: Real> DeviceRepr for GridArgument<R> {}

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
}

// SAFETY: the kernels declare the same fields in the same order.
unsafe impl<R: Real> DeviceRepr for SceneArgument<R> {}

/// A kernel argument, with the buffers that it points to.
#[derive(Debug)]
pub struct Scene<R: Real> {
    pub argument: SceneArgument<R>,
    stream: Arc<CudaStream>,
    /// Each with the number of its grid, and the kernel that fills it.
    tables: Vec<(usize, CudaSlice<Cell<R>>, CudaFunction)>,
    _nodes: Vec<CudaSlice<Vec3<f32>>>,
    _elements: CudaSlice<Parameters<R>>,
    _sheets: CudaSlice<Sheet<R>>,
}

impl<R: Real> Scene<R> {
    /// Queues the copies and the tables.
    pub fn new(
        gpu: &Gpu,
        stream: &Arc<CudaStream>,
        model: &Model<R>,
        variant: &Variant,
    ) -> Result<Self> {
        let elements = model.magnetic.elements.iter().chain(&model.electric.elements);
        let elements: Vec<_> = elements.map(|element| element.parameters).collect();
        let (elements, sheets) = (upload(stream, &elements)?, upload(stream, &model.sheets)?);
        let mut argument = SceneArgument {
            dt: model.dt,
            magnetic: model.magnetic.uniform,
            electric: model.electric.uniform,
            frame: model.frame,
            elements: elements.device_ptr(stream).0,
            surfaces: sheets.device_ptr(stream).0,
            grids: Default::default(),
        };
        let (mut all_nodes, mut tables) = (Vec::new(), Vec::new());
        for (grid, slot) in model.grids().zip(&mut argument.grids) {
            let nodes = upload(stream, &grid.nodes)?;
            *slot = GridArgument {
                place: grid.place,
                cells_per_metre: grid.cells_per_metre,
                cells: grid.cells,
                nodes: nodes.device_ptr(stream).0,
                table: 0,
            };
            all_nodes.push(nodes);
        }
        for (number, grid) in first_grids(model).filter(|_| variant.lookup == Lookup::FromTable) {
            let table = alloc(stream, table_len(grid))?;
            argument.grids[number].table = table.device_ptr(stream).0;
            tables.push((number, table, gpu.function(&variant.cells_source(model), "tabulate")?));
        }
        let stream = stream.clone();
        let mut scene = Self {
            argument,
            stream,
            tables,
            _nodes: all_nodes,
            _elements: elements,
            _sheets: sheets,
        };
        scene.tabulate()?;
        Ok(scene)
    }

    /// Queues the filling of the cell tables.
    pub fn tabulate(&mut self) -> Result<()> {
        for (number, table, function) in &mut self.tables {
            let (count, config) = (table.len() as u32, grid(table.len(), 256, 256)?);
            let mut launch = self.stream.launch_builder(function);
            launch.arg(&self.argument.grids[*number]).arg(&count).arg(table);
            // SAFETY: the kernel takes such arguments, and the table has an entry for each of the
            // grid's cells and one more.
            unsafe { launch.launch(config) }?;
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

/// A copy of `values` in a buffer that is never empty.
fn upload<T>(stream: &Arc<CudaStream>, values: &[T]) -> Result<CudaSlice<T>>
where
    T: bytemuck::Pod + DeviceRepr + ValidAsZeroBits,
{
    let mut buffer = alloc(stream, values.len().max(1))?;
    if !values.is_empty() {
        stream.memcpy_htod(values, &mut buffer)?;
    }
    Ok(buffer)
}
