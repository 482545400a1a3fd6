//! The module `hadamard_tc._native`. The package's Python files document its functions.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use common::float::{Float, FloatType};
use common::gpu::{Gpu, ViewMut};
use common::python::{Array, Dtype, Operators, Place, card, named, on_card, on_cpu};
use common::{Error, Result, invalid, with_float};
use pyo3::prelude::*;

use crate::engine::{Backend, Engine};
use crate::files::TableFile;
use crate::gpu::{Card, Config, GlobalScale, Kernel, Problem, QuantizeOp, RotateOp};
use crate::{Factor, Format, Matrix, Rotation, Scheme, Settings, Signs, cpu};

type Object<'py> = Bound<'py, PyAny>;

/// A matrix or signs: the name of a file, or the entries.
#[derive(FromPyObject)]
enum Table {
    File(String),
    Entries(Vec<f64>),
}

/// Anything but 1 and -1 becomes 0, which is refused later.
fn unit_entries(entries: &[f64]) -> Vec<i8> {
    entries.iter().map(|&entry| if entry.abs() == 1.0 { entry as i8 } else { 0 }).collect()
}

fn kernel(gpu: &Gpu) -> Kernel {
    if gpu.runs_tuned() { Kernel::Mma } else { Kernel::Portable }
}

fn engine(gpu: &Gpu) -> Result<Engine<'_>> {
    Engine::new(Backend { gpu: Some(gpu), kernel: kernel(gpu), verify: false })
}

/// Names the arguments where a message names the program's flags.
fn without_flags(error: Error) -> Error {
    let renames = [("--block ", "block="), ("--pad", "pad=True"), ("--matrix FILE", "matrix=")];
    invalid!(
        "{}",
        renames.iter().fold(error.to_string(), |text, (flag, name)| text.replace(flag, name))
    )
}

/// Calls `queue` with `len` floats of scratch space from the framework of `like`.
fn with_scratch(
    py: Python,
    like: &Array,
    len: usize,
    queue: impl FnOnce(ViewMut<f32>) -> Result<()>,
) -> PyResult<()> {
    let mut scratch = (len > 0).then(|| like.new_like(py, &[len], Dtype::F32)).transpose()?;
    Ok(queue(scratch.as_mut().map_or_else(ViewMut::empty, Array::view_mut))?)
}

/// A format, its group and the bits of its clip.
type SchemeKey = (Format, usize, u32);

/// Settings, with all that has been built for them.
#[pyclass(frozen)]
struct Transform {
    settings: Settings,
    rotations: Mutex<HashMap<usize, Arc<Rotation>>>,
    operators: Operators<(usize, FloatType, Option<SchemeKey>)>,
}

/// The quantiser of a scheme, and whether it transforms too.
struct Quantizer<T> {
    operator: QuantizeOp<T>,
    is_fused: bool,
}

#[pymethods]
impl Transform {
    #[new]
    #[pyo3(signature = (*, scale, inverse, signs, sign_seed, block, convention, order, matrix))]
    #[allow(clippy::too_many_arguments, reason = "they are keywords")]
    fn new(
        scale: Option<f64>,
        inverse: bool,
        signs: Option<Table>,
        sign_seed: Option<u64>,
        block: Option<usize>,
        convention: &str,
        order: Option<usize>,
        matrix: Option<Table>,
    ) -> Result<Self> {
        let convention = named("convention", convention)?;
        let factor = match (matrix, order) {
            (Some(_), Some(_)) => return Err(invalid!("give matrix or order, not both")),
            (Some(Table::File(name)), _) => Factor::Given(TableFile::from(&*name).read_matrix()?),
            (Some(Table::Entries(entries)), _) => {
                Factor::Given(Matrix::new("the matrix", unit_entries(&entries))?)
            }
            (_, Some(order)) => Factor::of_order(convention, order)?,
            _ => Factor::Classical(convention),
        };
        let signs = match (signs, sign_seed) {
            (Some(_), Some(_)) => return Err(invalid!("give signs or sign_seed, not both")),
            (Some(Table::File(name)), _) => Some(TableFile::from(&*name).read_signs()?),
            (Some(Table::Entries(entries)), _) => {
                Some(Signs::Given { name: "the array".into(), signs: unit_entries(&entries) })
            }
            (_, seed) => seed.map(Signs::Seeded),
        };
        let settings = Settings { factor, block, scale, signs, inverse };
        Ok(Self { settings, rotations: Mutex::default(), operators: Operators::new() })
    }

    fn padded_width(&self, width: usize) -> usize {
        self.settings.padded_width(width)
    }

    fn apply<'py>(&self, x: &Object<'py>, device: Option<&str>) -> PyResult<Object<'py>> {
        let (py, x) = (x.py(), Array::of("x", x)?);
        let (rotation, place) = (self.rotation(&x)?, x.place(py, device)?);
        let out = with_float!(x.float_type()?, T => self.rotate::<T>(py, &rotation, &x, place))?;
        Ok(out.object(py).clone())
    }

    /// The codes and the scales. `global_scale` is a number, or an array of one beside `x` on a card.
    fn quantize<'py>(
        &self,
        x: &Object<'py>,
        format: &str,
        group: Option<usize>,
        clip: f32,
        global_scale: Option<&Object<'py>>,
        device: Option<&str>,
    ) -> PyResult<[Object<'py>; 2]> {
        let (py, x, format) = (x.py(), Array::of("x", x)?, named::<Format>("format", format)?);
        let (rotation, place) = (self.rotation(&x)?, x.place(py, device)?);
        let usual = Scheme::new(format, rotation.width());
        let mut scheme = Scheme { group: group.unwrap_or(usual.group), clip, ..usual };
        let mut global_on_card = None;
        match global_scale {
            Some(array)
                if x.card().is_some()
                    && format == Format::Nvfp4
                    && array.hasattr("__dlpack__")? =>
            {
                let array = Array::of("global_scale", array)?.of_type(Dtype::F32)?;
                array.check_beside(&x)?;
                global_on_card = Some(array);
            }
            Some(number) => scheme.global_scale = number.extract()?,
            None => {}
        }
        scheme.check(&rotation)?;

        let new = |divisor: usize, dtype| {
            let outer = &x.shape()[..x.shape().len() - 1];
            x.new_like(py, &[outer, &[rotation.width() / divisor]].concat(), dtype)
        };
        let mut codes =
            new(format.per_byte(), if format == Format::Int8 { Dtype::I8 } else { Dtype::U8 })?;
        let mut scales =
            new(scheme.group, if format.scale_bytes() == 1 { Dtype::U8 } else { Dtype::F32 })?;
        with_float!(x.float_type()?, T => match place {
            Place::Cpu => on_cpu(py, || cpu::encode::<T, u8>(&rotation, scheme, x.host(), codes.host_mut(), scales.host_mut()))?,
            Place::FromHost { card: ordinal } => {
                let encoded = card(py, ordinal, |gpu| engine(gpu)?.encode::<T>(&rotation, scheme, x.host()))?;
                codes.host_mut().copy_from_slice(&encoded.codes);
                scales.host_mut().copy_from_slice(&encoded.scales);
            }
            Place::Card { card: ordinal, stream } => {
                let quantizer = card(py, ordinal, |gpu| self.quantizer::<T>(gpu, &rotation, scheme))?;
                let rotated = (!quantizer.is_fused).then(|| self.rotate::<T>(py, &rotation, &x, place)).transpose()?;
                let (input, operator) = (rotated.as_ref().unwrap_or(&x), &quantizer.operator);
                let global = global_on_card.as_ref().map_or(GlobalScale::Value(scheme.global_scale), |array| GlobalScale::OnCard(array.view()));
                with_scratch(py, &x, operator.scratch_len(), |scratch| on_card(py, ordinal, stream, |_, stream| {
                    operator.queue_with::<u8>(stream, global, input.view(), codes.view_mut(), scales.view_mut(), scratch)
                }))?;
            }
        });
        Ok([codes, scales].map(|array| array.object(py).clone()))
    }
}

impl Transform {
    fn rotation(&self, x: &Array) -> Result<Arc<Rotation>> {
        let &width =
            x.shape().last().ok_or_else(|| invalid!("a scalar has no axis to transform"))?;
        let mut known = self.rotations.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(rotation) = known.get(&width) {
            return Ok(rotation.clone());
        }
        let rotation = Arc::new(self.settings.rotation(width).map_err(without_flags)?);
        Ok(known.entry(width).or_insert(rotation).clone())
    }

    fn rotate<T: Float>(
        &self,
        py: Python,
        rotation: &Rotation,
        x: &Array,
        place: Place,
    ) -> PyResult<Array> {
        let mut out = x.new_like(py, x.shape(), x.dtype())?;
        match place {
            Place::Cpu => on_cpu(py, || cpu::rotate::<T>(rotation, x.host(), out.host_mut()))?,
            Place::FromHost { card: ordinal } => {
                out.host_mut().copy_from_slice(&card(py, ordinal, |gpu| {
                    engine(gpu)?.rotate::<T>(rotation, x.host())
                })?);
            }
            Place::Card { card: ordinal, stream } => {
                let operator = card(py, ordinal, |gpu| {
                    let key = (rotation.width(), T::TYPE, None);
                    self.operators.get(gpu, key, || RotateOp::<T>::new(gpu, rotation, kernel(gpu)))
                })?;
                with_scratch(py, x, operator.scratch_len(), |scratch| {
                    on_card(py, ordinal, stream, |_, stream| {
                        operator.queue(stream, x.view(), out.view_mut(), scratch)
                    })
                })?;
            }
        }
        Ok(out)
    }

    fn quantizer<T: Float>(
        &self,
        gpu: &Gpu,
        rotation: &Rotation,
        scheme: Scheme,
    ) -> Result<Arc<Quantizer<T>>> {
        let key =
            (rotation.width(), T::TYPE, Some((scheme.format, scheme.group, scheme.clip.to_bits())));
        self.operators.get(gpu, key, || {
            let task = Problem { rotation, scheme: Some(scheme), dtype: T::TYPE };
            let (is_fused, identity) =
                (Config::can_fuse(task, kernel(gpu), Card::of(gpu))?, rotation.identity());
            let operator = QuantizeOp::new(
                gpu,
                if is_fused { rotation } else { &identity },
                scheme,
                kernel(gpu),
            )?;
            Ok(Quantizer { operator, is_fused })
        })
    }
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::Transform;

    /// The program, as the wheel's script runs it.
    #[pyfunction]
    fn main(py: Python) -> PyResult<u8> {
        // SAFETY: the script has imported nothing that starts a thread.
        unsafe { common::python::run_program::<crate::commands::Command>(py) }
    }
}
