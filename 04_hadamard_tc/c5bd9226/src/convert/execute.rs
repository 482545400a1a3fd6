//! Carrying out a plan.

use std::ops::Range;

use bytemuck::BoxBytes;
use common::float::Float;
use common::pipeline::{overlap, spans};
use common::tensors::Stored;
use common::{Result, with_float, zeroed_vec};
use rayon::prelude::*;

use super::{Conversion, Step};
use crate::engine::{Backend, Engine, Tally};
use crate::files::Writer;
use crate::gpu::Fusion;
use crate::{Encoded, Format, Scheme};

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
    /// The step's, with its global scale.
    scheme: Option<Scheme>,
    span: Range<usize>,
    is_last: bool,
}

/// What a piece hands to the writer.
struct Product {
    bytes: BoxBytes,
    scales: Vec<u8>,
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
                    transform(engine, step, piece.scheme, &rows).map(|product| Product { times, ..product })
                }),
                None => Ok(Product::of(piece.tensor.read::<u8>(piece.span.clone())?)),
            };
            Ok((piece.tensor.blame(product)?, piece.scheme.filter(|_| piece.is_last)))
        };

        let (mut outcome, mut scales) = (Outcome::default(), Vec::new());
        let mut pieces = self.pieces(piece_len);
        for of_tensor in pieces.split_inclusive_mut(|piece| piece.is_last) {
            find_global_scale(&mut engines, of_tensor)?;
        }
        overlap(&mut engines, &pieces, work, |(product, finished)| {
            outcome.broken_rows += product.broken_rows;
            outcome.times.device_ms += product.times.device_ms;
            outcome.times.unfused_ms += product.times.unfused_ms;
            outcome.times.cpu_ms += product.times.cpu_ms;
            writer.write(&product.bytes)?;
            on_written(product.bytes.len() + product.scales.len());
            scales.extend(product.scales);
            let Some(scheme) = finished else { return Ok(()) };
            writer.write_part(1, &std::mem::take(&mut scales))?;
            if scheme.format == Format::Nvfp4 {
                writer.write_part(2, &scheme.global_scale.to_le_bytes())?;
            }
            Ok(())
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
            // A tensor with no rows still has a global scale to write.
            let empty = (len == 0 && step.is_some()).then_some(0..0);
            spans(len, per_piece).chain(empty).map(move |span| Piece {
                tensor,
                step,
                scheme: step.and_then(|step| step.scheme),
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

/// Gives the `pieces` of one tensor the global scale that its results call for, if they lack one.
fn find_global_scale(engines: &mut [Engine], pieces: &mut [Piece]) -> Result<()> {
    let Some(step) = pieces[0].step.filter(|step| step.needs_peak) else { return Ok(()) };
    let peak_of = |engine: &mut Engine, piece: &Piece| {
        with_float!(step.dtype, T => {
            let rotated = engine.rotate(&step.rotation, &read_rows::<T>(piece.tensor, step, piece.span.clone())?)?;
            let magnitudes = rotated.into_par_iter().map(|value| Into::<f32>::into(value).abs());
            Ok(magnitudes.filter(|magnitude| magnitude.is_finite()).reduce(|| 0.0, f32::max))
        })
    };
    let mut peak = 0f32;
    overlap(engines, &*pieces, peak_of, |own| {
        peak = peak.max(own);
        Ok(())
    })?;
    for scheme in pieces.iter_mut().filter_map(|piece| piece.scheme.as_mut()) {
        scheme.global_scale = Scheme::global_scale_for(peak);
    }
    Ok(())
}

fn transform<T: Float>(
    engine: &mut Engine,
    step: &Step,
    scheme: Option<Scheme>,
    rows: &[T],
) -> Result<Product> {
    let Some(scheme) = scheme else {
        let rotated = engine.rotate(&step.rotation, rows)?;
        return Ok(Product {
            broken_rows: broken(&rotated, step.rotation.width()),
            ..Product::of(rotated)
        });
    };
    let Encoded { codes, scales } = engine.encode(&step.rotation, scheme, rows)?;
    let broken_rows = broken(&scheme.decode_scales(&scales), step.rotation.width() / scheme.group);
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
        let timing = match step.scheme {
            Some(scheme) => engine.time_quantize(&step.rotation, scheme, rows, fusion),
            None => engine.time_rotate(&step.rotation, rows),
        };
        timing.map(|timing| timing.ms)
    };
    let mut times = Times { device_ms: time_on(engine, Fusion::Fused)?, ..Times::default() };
    if backend.gpu.is_some() && step.scheme.is_some() {
        times.unfused_ms = time_on(engine, Fusion::Unfused)?;
    }
    if backend.gpu.is_some() && backend.verify {
        times.cpu_ms = time_on(&mut Engine::new(Backend::default())?, Fusion::Fused)?;
    }
    Ok(times)
}
