//! Quantising, decoding and multiplying, wherever the arrays are.

use std::sync::Arc;

use common::float::{Float, FloatType};
use common::gpu::{AsView, Gpu, Transfer, alloc, fetch};
use common::python::{Array, Dtype, Framework, Operators, Place, card, on_card, on_cpu};
use common::{Result, ensure, invalid, with_float};
use pyo3::prelude::*;

use super::weights::{Weights, float_type, format};
use crate::engine::{Backend, Engine};
use crate::gpu::{
    Card, DequantizeOp, DeviceTensor, GemmOp, Kernel, QuantizeOp, TensorViewMut,
    tensor_cores_serve, top_of_range,
};
use crate::{Format, GemmShape, Quantized, cpu};

type Object<'py> = Bound<'py, PyAny>;

/// The largest batch for which the CPU path, or the portable kernel, beats a dense product.
const PLAIN_CROSSOVER: usize = 8;
/// Rows of a host array that are multiplied at a time.
const HOST_BATCH: usize = 1 << 12;

fn kernel(gpu: &Gpu) -> Kernel {
    if gpu.runs_tuned() { Kernel::Tuned } else { Kernel::Portable }
}

fn engine(gpu: &Gpu) -> Result<Engine<'_>> {
    Engine::new(Backend { gpu: Some(gpu), kernel: kernel(gpu), verify: false })
}

/// The codes and the f32 scales and, if those are nested, the 8-bit ones, their table and their offset.
#[pyfunction]
pub fn quantize<'py>(
    values: &Object<'py>,
    quant_type: &str,
    blocksize: i64,
    nested: bool,
    device: Option<&str>,
) -> PyResult<Vec<Object<'py>>> {
    let (py, values) = (values.py(), Array::of("values", values)?);
    let (format, place) = (format(quant_type, blocksize, nested)?, values.place(py, device)?);
    let parts = with_float!(values.float_type()?, T => match place {
        Place::Cpu => copy_out(py, &values, &on_cpu(py, || cpu::quantize(values.host::<T>(), format))?),
        Place::FromHost { card: ordinal } => {
            copy_out(py, &values, &card(py, ordinal, |gpu| engine(gpu)?.quantize(values.host::<T>(), format))?)
        }
        Place::Card { card, stream } => quantize_on_card::<T>(py, &values, format, card, stream),
    })?;
    Ok(parts.iter().map(|part| part.object(py).clone()).collect())
}

fn copy_out(py: Python, like: &Array, tensor: &Quantized) -> PyResult<Vec<Array>> {
    let (bytes, floats) = (
        |values| like.new_with::<u8>(py, Dtype::U8, values),
        |values| like.new_with::<f32>(py, Dtype::F32, values),
    );
    let mut parts = vec![bytes(tensor.packed())?, floats(tensor.absmax())?];
    if let Some(nested) = tensor.nested() {
        parts.extend([
            bytes(&nested.codes)?,
            floats(&nested.table)?,
            floats(std::slice::from_ref(&nested.offset))?,
        ]);
    }
    Ok(parts)
}

fn quantize_on_card<T: Float>(
    py: Python,
    values: &Array,
    format: Format,
    ordinal: usize,
    stream: usize,
) -> PyResult<Vec<Array>> {
    static OPERATORS: Operators<(Format, FloatType)> = Operators::new();
    let operator = card(py, ordinal, |gpu| {
        OPERATORS.get(gpu, (format, T::TYPE), || QuantizeOp::<T>::new(gpu, format, kernel(gpu)))
    })?;
    let len = values.count();
    let sizes = [
        (len.div_ceil(2), Dtype::U8),
        (format.absmax_len(len), Dtype::F32),
        (format.blocks(len), Dtype::U8),
        (256, Dtype::F32),
        (1, Dtype::F32),
    ];
    let new = |&(count, dtype): &(usize, Dtype)| values.new_like(py, &[count], dtype);
    let mut parts = sizes[..if format.nested() { 5 } else { 2 }]
        .iter()
        .map(new)
        .collect::<PyResult<Vec<_>>>()?;
    let mut scratch = new(&(operator.scratch_len(len), Dtype::F32))?;
    on_card(py, ordinal, stream, |_, stream| {
        let [packed, absmax, rest @ ..] = &mut parts[..] else {
            unreachable!("there are two parts at least")
        };
        let nested = match rest {
            [codes, table, offset] => Some((codes.view_mut(), table.view_mut(), offset.view_mut())),
            _ => None,
        };
        let out = TensorViewMut::new(format, len, packed.view_mut(), absmax.view_mut(), nested)?;
        operator.queue(stream, values.view(), out, scratch.view_mut())?;
        // Such a value spoils its block's scale, and so the mean of all.
        let witnesses = fetch::<f32>(stream, parts[parts.len() - 1].view())?;
        ensure!(
            witnesses.iter().all(|scale| scale.is_finite()),
            "the values hold a NaN or an infinity"
        );
        Ok(())
    })?;
    Ok(parts)
}

/// The decoded weights, in an array like that of their codes.
#[pyfunction]
pub fn dequantize<'py>(
    py: Python<'py>,
    weights: &Weights,
    dtype: &str,
    device: Option<&str>,
) -> PyResult<Object<'py>> {
    let dense =
        with_float!(float_type(dtype)?, T => decode::<T>(py, weights, &weights.packed, device))?;
    Ok(dense.object(py).clone())
}

fn decode<T: Float>(
    py: Python,
    weights: &Weights,
    like: &Array,
    device: Option<&str>,
) -> PyResult<Array> {
    static OPERATORS: Operators<(Format, FloatType)> = Operators::new();
    let (place, format) = (like.place(py, device)?, weights.format);
    let mut dense = like.new_like(py, &weights.shape, Dtype::of(T::TYPE))?;
    match place {
        Place::Cpu => {
            on_cpu(py, || cpu::dequantize_borrowed(weights.host()?, 0, dense.host_mut::<T>()))
        }
        Place::FromHost { card: ordinal } => card(py, ordinal, |gpu| {
            let mut rest = dense.host_mut::<T>();
            engine(gpu)?.dequantize(&weights.host()?.to_owned()?, |piece| {
                rest.split_off_mut(..piece.len())
                    .expect("the lengths agree")
                    .copy_from_slice(piece);
                Ok(())
            })
        }),
        Place::Card { card, stream } => on_card(py, card, stream, |gpu, stream| {
            let operator = OPERATORS
                .get(gpu, (format, T::TYPE), || DequantizeOp::<T>::new(gpu, format, kernel(gpu)))?;
            operator.queue(stream, weights.view()?, dense.view_mut())
        }),
    }?;
    Ok(dense)
}

/// Whether products of `dtype` with these weights, on their card, run on Tensor Cores.
#[pyfunction]
pub fn has_tensor_cores(py: Python, weights: &Weights, dtype: &str) -> PyResult<bool> {
    let (dtype, [_, cols]) = (float_type(dtype)?, sides(weights)?);
    let serve = |gpu: &Gpu| Ok(tensor_cores_serve(gpu.target().arch(), dtype, cols));
    Ok(weights.packed.card().map_or(Ok(false), |ordinal| card(py, ordinal, serve))?)
}

fn sides(weights: &Weights) -> Result<[usize; 2]> {
    weights.shape[..].try_into().map_err(|_| {
        invalid!("the weights have the shape {:?}, which is no matrix's", weights.shape)
    })
}

/// `x Wᵀ + bias`, in an array like x.
#[pyfunction]
pub fn matmul<'py>(
    x: &Object<'py>,
    weights: &Weights,
    bias: Option<&Object<'py>>,
    device: Option<&str>,
) -> PyResult<Object<'py>> {
    let (py, x) = (x.py(), Array::of("x", x)?);
    let dtype = x.float_type()?;
    let bias = bias.map(|bias| Array::of("bias", bias)?.of_type(x.dtype())).transpose()?;
    bias.iter().chain([&weights.packed]).try_for_each(|other| x.check_beside(other))?;
    let (product, place) = (Product::new(&x, weights, bias.as_ref())?, x.place(py, device)?);
    with_float!(dtype, T => product.compute::<T>(py, place))
}

/// The checked operands of a product.
struct Product<'a> {
    x: &'a Array,
    weights: &'a Weights,
    bias: Option<&'a Array>,
    shape: GemmShape,
}

impl<'a> Product<'a> {
    fn new(x: &'a Array, weights: &'a Weights, bias: Option<&'a Array>) -> Result<Self> {
        let [rows, cols] = sides(weights)?;
        GemmShape { rows, cols, batch: 1 }.check_limits(1)?;
        ensure!(
            x.shape().last() == Some(&cols),
            "x has the shape {:?}, but the weights are {rows} x {cols}",
            x.shape()
        );
        if let Some(bias) = bias {
            ensure!(bias.shape() == [rows], "bias has the shape {:?}, not [{rows}]", bias.shape());
        }
        Ok(Self { x, weights, bias, shape: GemmShape { rows, cols, batch: x.count() / cols } })
    }

    fn compute<'py, T: Float>(&self, py: Python<'py>, place: Place) -> PyResult<Object<'py>> {
        if self.shape.batch > PLAIN_CROSSOVER
            && self.shape.batch > self.crossover::<T>(py, place)?
        {
            return self.by_framework::<T>(py);
        }
        let sides = [&self.x.shape()[..self.x.shape().len() - 1], &[self.shape.rows]].concat();
        let mut y = self.x.new_like(py, &sides, self.x.dtype())?;
        match place {
            _ if self.shape.batch == 0 => Ok(()),
            Place::Cpu => on_cpu(py, || {
                self.in_batches(y.host_mut::<T>(), |shape, x, y| {
                    cpu::gemm(self.weights.host()?, shape, x, self.bias.map(Array::host), y)
                })
            }),
            Place::FromHost { card: ordinal } => {
                card(py, ordinal, |gpu| self.through_card::<T>(gpu, y.host_mut()))
            }
            Place::Card { card, stream } => on_card(py, card, stream, |gpu, stream| {
                let (weights, bias) = (self.weights.view()?, self.bias.map(Array::view));
                self.operator::<T>(gpu)?.queue(stream, weights, self.x.view(), bias, y.view_mut())
            }),
        }?;
        Ok(y.object(py).clone())
    }

    /// NumPy's dense product is slow in float16, so it is never used.
    fn crossover<T: Float>(&self, py: Python, place: Place) -> Result<usize> {
        match place {
            Place::Cpu if self.x.framework() == Framework::Torch => Ok(PLAIN_CROSSOVER),
            Place::Cpu | Place::FromHost { .. } => Ok(usize::MAX),
            Place::Card { card: ordinal, .. } => card(py, ordinal, |gpu| {
                let is_tiled = tensor_cores_serve(gpu.target().arch(), T::TYPE, self.shape.cols);
                Ok(if is_tiled { Card::of(gpu).crossover() } else { PLAIN_CROSSOVER })
            }),
        }
    }

    fn by_framework<'py, T: Float>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let dense = decode::<T>(py, self.weights, self.x, None)?;
        let (x, dense, bias) =
            (self.x.object(py), dense.object(py), self.bias.map(|bias| bias.object(py)));
        if self.x.framework() == Framework::Torch {
            let functional = Framework::Torch.module(py)?.getattr("nn")?.getattr("functional")?;
            return functional.call_method1("linear", (x, dense, bias));
        }
        let product = x.matmul(dense.getattr("T")?)?;
        bias.map_or(Ok(product.clone()), |bias| product.add(bias))
    }

    fn operator<T: Float>(&self, gpu: &Gpu) -> Result<Arc<GemmOp<T>>> {
        static OPERATORS: Operators<(Format, FloatType, GemmShape)> = Operators::new();
        let (format, shape) = (
            self.weights.format,
            GemmShape { batch: top_of_range(self.shape.batch), ..self.shape },
        );
        OPERATORS
            .get(gpu, (format, T::TYPE, shape), || GemmOp::new(gpu, format, shape, kernel(gpu)))
    }

    /// Calls `multiply` with as many rows of the host's x and `y` as one product takes.
    fn in_batches<T: Float>(
        &self,
        y: &mut [T],
        mut multiply: impl FnMut(GemmShape, &[T], &mut [T]) -> Result<()>,
    ) -> Result<()> {
        let (GemmShape { rows, cols, .. }, most) = (self.shape, HOST_BATCH);
        let mut batches = self.x.host().chunks(most * cols).zip(y.chunks_mut(most * rows));
        batches
            .try_for_each(|(x, y)| multiply(GemmShape { rows, cols, batch: x.len() / cols }, x, y))
    }

    fn through_card<T: Float>(&self, gpu: &Gpu, y: &mut [T]) -> Result<()> {
        let (operator, mut transfer) = (self.operator::<T>(gpu)?, Transfer::new(gpu)?);
        let weights = DeviceTensor::upload(&mut transfer, &self.weights.host()?.to_owned()?)?;
        let bias = self.bias.map(|bias| transfer.upload(bias.host::<T>())).transpose()?;
        self.in_batches(y, |_, x, y| {
            let (x, mut out) = (transfer.upload(x)?, alloc(transfer.stream(), y.len())?);
            operator.queue(
                transfer.stream(),
                weights.view(),
                x.view(),
                bias.as_ref().map(AsView::view),
                out.view_mut(),
            )?;
            transfer.download_into(&out.as_view(), y)
        })
    }
}
