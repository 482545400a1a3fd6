//! The module `trade_planning._native`, on NumPy arrays. The package's Python files document it.

use std::sync::{Mutex, PoisonError};

use common::python::{Array, Dtype, Place, card, on_cpu};
use common::{Result, ensure, invalid};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::PyByteArray;
use rayon::prelude::*;

use crate::decimal::Decimal;
use crate::engine::{Backend, cut_grid};
use crate::gpu::Kernel;
use crate::grid::Grid;
use crate::network::{Names, Network, Query};
use crate::{Planner, Solver};

type Object<'py> = Bound<'py, PyAny>;
type Bytes<'py> = Bound<'py, PyByteArray>;

fn at<T: Send>(
    py: Python,
    place: Place,
    work: impl FnOnce(Backend<'static>) -> Result<T> + Send,
) -> Result<T> {
    let Place::FromHost { card: ordinal } = place else {
        return on_cpu(py, || work(Backend::default()));
    };
    card(py, ordinal, |gpu| {
        let kernel = if gpu.runs_tuned() { Kernel::Tuned } else { Kernel::Portable };
        work(Backend { gpu: Some(gpu), kernel, verify: false })
    })
}

fn host_array(name: &'static str, object: &Object, dtype: Dtype) -> PyResult<Array> {
    let array = Array::of(name, object)?.of_type(dtype)?;
    if array.card().is_some() { Err(array.wrong_type("to be on the host")) } else { Ok(array) }
}

fn bytes_of<'py, T: bytemuck::NoUninit>(py: Python<'py>, values: &[T]) -> Bytes<'py> {
    PyByteArray::new(py, bytemuck::cast_slice(values))
}

/// A [`Planner`], whose capacities are the user's times 10 to the `shift`.
#[pyclass(frozen)]
struct Solving {
    planner: Mutex<Planner<'static>>,
    place: Place,
    shift: i16,
}

/// A flow's value in units, the power of ten of a unit, the bound on its error, the source's side,
/// and the arcs' flows.
type Solved<'py> = (u64, i32, f64, Bytes<'py>, Option<Bytes<'py>>);

#[pymethods]
impl Solving {
    #[new]
    fn new(
        nodes: usize,
        ends: [Object; 2],
        capacities: &Object,
        is_whole: bool,
        shift: i16,
        device: &str,
    ) -> PyResult<Self> {
        let (py, dtype) = (capacities.py(), if is_whole { Dtype::I64 } else { Dtype::F64 });
        let (tails, heads) = (
            host_array("tails", &ends[0], Dtype::I64)?,
            host_array("heads", &ends[1], Dtype::I64)?,
        );
        let capacities = host_array("capacities", capacities, dtype)?;
        let place = capacities.place(py, Some(device))?;
        let network = on_cpu(py, || {
            let count = capacities.count();
            ensure!([tails.count(), heads.count()] == [count; 2], "the arrays differ in length");
            let arcs = (0..count).into_par_iter().map(|index| {
                let end = |ends: &Array| {
                    let end = ends.host::<i64>()[index];
                    let node = u32::try_from(end).ok().filter(|&node| (node as usize) < nodes);
                    node.ok_or_else(|| invalid!("arc {index}: there is no node {end}"))
                };
                let capacity = match is_whole {
                    true => u64::try_from(capacities.host::<i64>()[index])
                        .map(Decimal::from)
                        .map_err(|_| invalid!("the capacity is negative")),
                    false => Decimal::parse(&format!("{:e}", capacities.host::<f64>()[index])),
                };
                let capacity = capacity.map_err(|cause| invalid!("arc {index}: {cause}"))?;
                Ok((end(&tails)?, end(&heads)?, capacity.shifted(shift)))
            });
            let names = Names::Numbered { first: 0, count: nodes };
            Network::with_decimals(names, &arcs.collect::<Result<Vec<_>>>()?)
        })?;
        let planner = at(py, place, |backend| {
            Solver::new(&network, backend).map(|solver| Planner::new(network, solver, backend))
        })?;
        Ok(Self { planner: Mutex::new(planner), place, shift })
    }

    fn set_capacity(&self, py: Python, tail: u32, head: u32, capacity: &str) -> PyResult<()> {
        let capacity = Decimal::parse(capacity)?.shifted(self.shift);
        Ok(self.with_planner(py, |planner| planner.set_capacity(tail, head, capacity))?)
    }

    fn solve<'py>(
        &self,
        py: Python<'py>,
        source: u32,
        sink: u32,
        wants_flows: bool,
    ) -> PyResult<Solved<'py>> {
        let (value, power, error, side, flows) = self.with_planner(py, |planner| {
            let (network, mut answer) = planner.solve(Query { source, sink })?;
            let (value, side) = (answer.value, answer.source_side()?);
            let flows = wants_flows.then(|| answer.flow().map(|flow| flow.on_lanes(network)));
            let power = -(network.decimals as i32) - i32::from(self.shift);
            let error = network.error_bound() / 10f64.powi(self.shift.into());
            Ok((value, power, error, side, flows.transpose()?))
        })?;
        Ok((value, power, error, bytes_of(py, &side), flows.map(|flows| bytes_of(py, &flows))))
    }
}

impl Solving {
    fn with_planner<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Planner<'static>) -> Result<T> + Send,
    ) -> Result<T> {
        // The lock is not taken in the pool, whose threads take up other calls while they wait.
        let mut planner = self.planner.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        let planner = &mut *planner;
        at(py, self.place, |_| work(planner))
    }
}

#[pyfunction]
fn grid_cut<'py>(
    source_caps: &Object<'py>,
    sink_caps: &Object<'py>,
    weights: Vec<Object<'py>>,
    device: &str,
) -> PyResult<(f64, Bytes<'py>)> {
    let py = source_caps.py();
    let source_caps = host_array("source_caps", source_caps, Dtype::F64)?;
    let sink_caps = host_array("sink_caps", sink_caps, Dtype::F64)?;
    let weights = weights.iter().map(|weights| host_array("weights", weights, Dtype::F64));
    let weights = weights.collect::<PyResult<Vec<_>>>()?;
    let grid = Grid {
        shape: source_caps.shape(),
        source_caps: source_caps.host(),
        sink_caps: sink_caps.host(),
        weights: &weights.iter().map(Array::host).collect::<Vec<_>>(),
    };
    let cut = at(py, source_caps.place(py, Some(device))?, |backend| cut_grid(&grid, backend))?;
    Ok((cut.value, bytes_of(py, &cut.source_side)))
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{Solving, grid_cut};

    /// The program, as the wheel's script runs it.
    #[pyfunction]
    fn main(py: Python) -> PyResult<u8> {
        // SAFETY: the script has imported nothing that starts a thread.
        unsafe { common::python::run_program::<crate::commands::Command>(py) }
    }
}
