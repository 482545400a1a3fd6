//! Carrying out a plan.

use std::ops::Range;

use bytemuck::BoxBytes;
use common::float::Float;
use common::pipeline::{overlap, spans};
use common::tensors::Stored;
use common::{Result, with_float, zeroed_vec};
use rayon::prelude::*;

use super::{Conversion, Step};
use crate::Quantized;
use crate::engine::{Backend, Engine, Tally};
use crate::files::Writer;
use crate::gpu::Fusion;

/// Enough for reading, copying, computing and writing to go on at once.
const WORKERS: usize = 3;
/// Values, or bytes of a copied tensor, per piece.
const PIECE_LEN: usize = 1 << 23;
/// Pieces that are timed are larger, so that most tensors take a single launch.
const TIMED_PIECE_LEN: usize = 1 << 26;

/// Medians of repeated runs, summed over the pieces. Each is zero if it does not apply.
#[derive(Clone, Copy, Debug, Default)]
pub struct Times {
    /// On the device that did the job.
    pub device_ms: f64,
    /// On a GPU, of transforming and quantising in two launches.
    pub unfused_ms: f64,
    /// On the CPU, when a GPU is being verified.
    pub cpu_ms: f64,
}

/// A finished conversion.
#[derive(Debug, Default)]
pub struct Outcome {
    /// What the engines saw.
    pub tally: Tally,
    /// Zeros, unless they were asked for.
    pub times: Times,
    /// The rows of the results that hold NaN or infinity.
    pub broken_rows: usize,
}

/// Some rows of a transformed tensor, or some bytes of a copied one.
struct Piece<'a> {
    tensor: &'a Stored,
    step: Option<&'a Step>,
    span: Range<usize>,
    is_last: bool,
}

/// What a piece hands to the writer.
struct Product {
    bytes: BoxBytes,
    scales: Vec<f32>,
    broken_rows: usize,
    times: Times,
}

impl Conversion<'_> {
    /// Writes the output, telling `on_written` of each amount of data. If `timed`, each piece is
    /// also run repeatedly, because the time of a single first launch says little.
    pub fn execute(
        &self,
        backend: Backend,
        timed: bool,
        mut on_written: impl FnMut(usize),
    ) -> Result<Outcome> {
        let mut writer = Writer::create(&self.headers)?;
        // Workers that compete for the device would inflate its times.
        let (workers, piece_len) = if timed { (1, TIMED_PIECE_LEN) } else { (WORKERS, PIECE_LEN) };
        let mut engines = (0..workers).map(|_| Engine::new(backend)).collect::<Result<Vec<_>>>()?;
        let work = |engine: &mut Engine, piece: &Piece| {
            let product = match piece.step {
                Some(step) => with_float!(step.dtype, T => {
                    let rows = read_rows::<T>(piece.tensor, step, piece.span.clone())?;
                    let times = if timed { time(engine, backend, step, &rows)? } else { Times::default() };
                    transform(engine, step, &rows).map(|product| Product { times, ..product })
                }),
                None => Ok(Product::of(piece.tensor.read::<u8>(piece.span.clone())?)),
            };
            Ok((piece.tensor.blame(product)?, piece.is_last))
        };

        let (mut outcome, mut scales) = (Outcome::default(), Vec::new());
        overlap(&mut engines, &self.pieces(piece_len), work, |(product, is_last)| {
            outcome.broken_rows += product.broken_rows;
            outcome.times.device_ms += product.times.device_ms;
            outcome.times.unfused_ms += product.times.unfused_ms;
            outcome.times.cpu_ms += product.times.cpu_ms;
            writer.write(&product.bytes)?;
            on_written(product.bytes.len() + size_of_val(&product.scales[..]));
            scales.extend(product.scales);
            if is_last { writer.write_scales(&std::mem::take(&mut scales)) } else { Ok(()) }
        })?;
        writer.commit()?;
        outcome.tally = engines.iter().map(Engine::tally).fold(Tally::default(), Tally::merge);
        Ok(outcome)
    }

    fn pieces(&self, piece_len: usize) -> Vec<Piece<'_>> {
        let pieces = self.tensors.iter().flat_map(|(tensor, step)| {
            let (len, per_piece) = match step {
                Some(step) => (step.rows, piece_len.div_ceil(step.rotation.width())),
                None => (tensor.entry.bytes(), piece_len),
            };
            let step = step.as_ref();
            spans(len, per_piece).map(move |span| Piece {
                tensor,
                step,
                is_last: span.end == len,
                span,
            })
        });
        pieces.collect()
    }
}

impl Product {
    fn of<T: bytemuck::Pod>(data: Vec<T>) -> Self {
        let bytes = data.into_boxed_slice().into();
        Self { bytes, scales: Vec::new(), broken_rows: 0, times: Times::default() }
    }
}

/// The `rows` of `tensor`, in the type and width of `step`.
fn read_rows<T: Float>(tensor: &Stored, step: &Step, rows: Range<usize>) -> Result<Vec<T>> {
    let (stored_width, width) = (step.stored_width, step.rotation.width());
    let range = rows.start * stored_width..rows.end * stored_width;
    let values: Vec<T> = if tensor.entry.float_type() == Some(T::TYPE) {
        tensor.read(range)?
    } else {
        tensor.read_as_f32(range)?.into_par_iter().map(T::from_f32).collect()
    };
    if width == stored_width {
        return Ok(values);
    }
    let mut padded = zeroed_vec(rows.len() * width)?;
    for (wide, row) in padded.chunks_mut(width).zip(values.chunks(stored_width)) {
        wide[..stored_width].copy_from_slice(row);
    }
    Ok(padded)
}

fn transform<T: Float>(engine: &mut Engine, step: &Step, rows: &[T]) -> Result<Product> {
    let Some(quantization) = step.quantization else {
        let rotated = engine.rotate(&step.rotation, rows)?;
        return Ok(Product {
            broken_rows: broken(&rotated, step.rotation.width()),
            ..Product::of(rotated)
        });
    };
    let Quantized { codes, scales } = engine.quantize(&step.rotation, quantization, rows)?;
    let broken_rows = broken(&scales, step.rotation.width() / quantization.group);
    Ok(Product { scales, broken_rows, ..Product::of(codes) })
}

/// The rows of `width` that hold NaN or infinity.
fn broken<T: Float>(values: &[T], width: usize) -> usize {
    let rows = values.par_chunks(width).map_init(
        || vec![0.0; width],
        |wide, row| {
            T::widen(row, wide);
            wide.iter().fold(false, |found, value| found | !value.is_finite())
        },
    );
    rows.filter(|&is_broken| is_broken).count()
}

fn time<T: Float>(engine: &mut Engine, backend: Backend, step: &Step, rows: &[T]) -> Result<Times> {
    let time_on = |engine: &mut Engine, fusion| {
        let timing = match step.quantization {
            Some(quantization) => engine.time_quantize(&step.rotation, quantization, rows, fusion),
            None => engine.time_rotate(&step.rotation, rows),
        };
        timing.map(|timing| timing.ms)
    };
    let mut times = Times { device_ms: time_on(engine, Fusion::Fused)?, ..Times::default() };
    if backend.gpu.is_some() && step.quantization.is_some() {
        times.unfused_ms = time_on(engine, Fusion::Unfused)?;
    }
    if backend.gpu.is_some() && backend.verify {
        times.cpu_ms = time_on(&mut Engine::new(Backend::default())?, Fusion::Fused)?;
    }
    Ok(times)
}
