//! Computing and writing a rotated model, a few tensors at a time.

use std::ops::Range;
use std::path::Path;

use bytemuck::BoxBytes;
use common::checkpoint::CheckpointWriter;
use common::float::Float;
use common::pipeline::{overlap, spans};
use common::{Result, ensure, with_float, zeroed_vec};
use rayon::prelude::*;

use super::plan::{Change, ModelRotation};
use crate::engine::{Backend, Engine, Tally};
use crate::{Code, Quantized};

/// Enough for reading, computing and writing to go on at once.
const WORKERS: usize = 3;
/// Values per piece of a tensor whose rows can be written apart, such as the embedding.
const PIECE_LEN: usize = 1 << 23;

impl ModelRotation<'_> {
    /// Writes the folder `output`, telling `on_written` of each amount of tensor data.
    pub fn execute(
        &self,
        output: &Path,
        backend: Backend,
        mut on_written: impl FnMut(usize),
    ) -> Result<Tally> {
        let mut writer =
            CheckpointWriter::create(output, self.model, &self.layout, Some(&self.config))?;
        let mut engines = (0..WORKERS).map(|_| Engine::new(backend)).collect::<Result<Vec<_>>>()?;
        let pieces: Vec<_> = self
            .changes
            .iter()
            .flat_map(|change| change.pieces().map(move |span| (change, span)))
            .collect();
        let work = |engine: &mut Engine, (change, span): &(&Change, Range<usize>)| {
            change.source.blame(change.compute(engine, span.clone()))
        };
        overlap(&mut engines, &pieces, work, |parts| {
            parts
                .iter()
                .try_for_each(|part| writer.write(part).inspect(|()| on_written(part.len())))
        })?;
        writer.commit()?;
        Ok(engines.iter().map(Engine::tally).fold(Tally::default(), Tally::merge))
    }
}

impl Change<'_> {
    fn width(&self) -> usize {
        *self.source.entry.shape.last().expect("the rank was checked")
    }

    fn pieces(&self) -> impl Iterator<Item = Range<usize>> {
        let (len, is_whole) =
            (self.source.entry.elements(), self.columns.is_some() || self.quantization.is_some());
        spans(len, if is_whole { len } else { PIECE_LEN.next_multiple_of(self.width()) })
    }

    fn rotated(&self, engine: &mut Engine, span: Range<usize>) -> Result<Vec<f32>> {
        if self.is_norm {
            return Ok(vec![1.0; span.len()]);
        }
        let (mut values, width) = (self.source.read_as_f32(span)?, self.width());
        if let Some(norm) = self.gains {
            let gains = norm.read_as_f32(0..width)?;
            values.par_chunks_mut(width).for_each(|row| {
                row.iter_mut().zip(&gains).for_each(|(value, gain)| *value *= gain)
            });
        }
        if let Some(rotation) = &self.rows {
            values = engine.rotate(rotation, &values)?;
        }
        if let Some(rotation) = &self.columns {
            values = transposed(&values, width)?;
            values = transposed(&engine.rotate(rotation, &values)?, rotation.width())?;
        }
        Ok(values)
    }

    /// The data of its entries, for a `span` of its values.
    fn compute(&self, engine: &mut Engine, span: Range<usize>) -> Result<Vec<BoxBytes>> {
        let values = self.rotated(engine, span)?;
        ensure!(values.par_iter().all(|value| value.is_finite()), "it holds NaN or infinity");
        let Some((quantization, identity)) = &self.quantization else {
            return with_float!(self.dtype, T => {
                let rounded: Vec<T> = values.into_par_iter().map(T::from_f32).collect();
                let fits = rounded.par_iter().all(|&value| Into::<f32>::into(value).is_finite());
                ensure!(fits, "once rotated it overflows {}; choose a wider type", self.dtype);
                Ok(vec![boxed(rounded)])
            });
        };
        let Quantized { mut codes, scales } = engine.quantize(identity, *quantization, &values)?;
        if quantization.code == Code::Fp8 {
            return Ok(vec![boxed(codes), boxed(scales)]);
        }
        // compressed-tensors stores a code plus 8.
        codes.iter_mut().for_each(|pair| *pair ^= 0x88);
        let shape = self.source.entry.shape.iter().map(|&len| len as i64).collect();
        Ok(vec![boxed(codes), boxed(scales), boxed::<i64>(shape)])
    }
}

fn boxed<T: bytemuck::Pod>(values: Vec<T>) -> BoxBytes {
    values.into_boxed_slice().into()
}

/// The transpose of a matrix with rows of `width` values. A task takes a cache line of each row.
fn transposed(matrix: &[f32], width: usize) -> Result<Vec<f32>> {
    const COLUMNS: usize = 16;
    let (height, mut out) = (matrix.len() / width, zeroed_vec(matrix.len())?);
    out.par_chunks_mut(COLUMNS * height).enumerate().for_each(
        |(task, columns): (_, &mut [f32])| {
            for (y, row) in matrix.chunks(width).enumerate() {
                for (column, &value) in columns.chunks_mut(height).zip(&row[task * COLUMNS..]) {
                    column[y] = value;
                }
            }
        },
    );
    Ok(out)
}
