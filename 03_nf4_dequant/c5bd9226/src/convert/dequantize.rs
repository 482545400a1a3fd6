//! A 4-bit checkpoint to a dense one.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::BoxBytes;
use common::float::{Float, FloatType};
use common::tensors::{Entry, dtype_of};
use common::{InFile, Result, invalid, with_float};

use super::{Conversion, JOB_LEN, Product, is_transposed, spans, transpose};
use crate::engine::Engine;
use crate::files::bitsandbytes::{Contents, Weight};
use crate::files::checkpoint::Checkpoint;

/// Decodes a span of a weight, or all of one that must be transposed.
#[derive(Debug)]
pub(super) struct Step<'a> {
    weight: Arc<Weight<'a>>,
    range: Range<usize>,
    dtype: FloatType,
    transposed: bool,
}

/// Plans to decode every quantised weight, to `dtype` or else to the type that it had. Each lands
/// in the shard that held its codes.
pub fn plan_dequantize(source: &Checkpoint, dtype: Option<FloatType>) -> Result<Conversion<'_>> {
    let Contents { mut weights, dense } = Contents::of(source)?;
    if weights.is_empty() {
        let cause = invalid!("there are no 4-bit bitsandbytes weights; `quantize` makes them");
        return Err(cause).in_file(&source.path);
    }
    let mut plan = Conversion::new(source);
    plan.config = source.config().map(|config| config.clone().dense(dtype));
    let output_type = |weight: &Weight| dtype.unwrap_or(weight.description.dtype);
    for shard in &source.shards {
        // The widest types go first, which keeps every tensor aligned.
        let mut tensors: Vec<_> = shard.tensors.iter().collect();
        tensors.sort_by_key(|tensor| {
            let decoded = weights.get(tensor.entry.name.as_str()).map(output_type);
            Reverse(decoded.map_or(tensor.entry.dtype, dtype_of).bitsize())
        });
        let mut entries = Vec::new();
        for tensor in tensors {
            let name = tensor.entry.name.as_str();
            if let Some(weight) = weights.remove(name) {
                let dtype = output_type(&weight);
                entries.push(plan.decode(weight, dtype));
            } else if dense.contains_key(name) {
                entries.push(plan.pass_through(tensor));
            }
        }
        plan.layout.push(entries);
    }
    Ok(plan)
}

impl<'a> Conversion<'a> {
    /// Adds the jobs that decode `weight`, and returns its entry.
    fn decode(&mut self, weight: Weight<'a>, dtype: FloatType) -> Entry {
        let description = weight.description.clone();
        let (name, mut shape) = (description.name.clone(), description.shape.clone());
        let len = description.elements();
        let transposed = is_transposed(self.source, &name, &shape);
        if transposed {
            shape.reverse();
        }
        let weight = Arc::new(weight);
        self.jobs.extend(spans(len, if transposed { len.max(1) } else { JOB_LEN }).map(|range| {
            super::Step::Dequantize(Step { weight: weight.clone(), range, dtype, transposed })
        }));
        self.converted.push(description);
        Entry { name, dtype: dtype_of(dtype), shape }
    }
}

impl Step<'_> {
    pub(super) fn run(&self, engine: &mut Engine) -> Result<Product> {
        let bytes = with_float!(self.dtype, T => self.decode::<T>(engine));
        Ok(Product { bytes: self.weight.packed.blame(bytes)?, error: None })
    }

    fn decode<T: Float>(&self, engine: &mut Engine) -> Result<BoxBytes> {
        let mut values = engine.dequantize_to_vec::<T>(&self.weight.read(self.range.clone())?)?;
        if self.transposed {
            values = transpose(&values, self.weight.description.shape[1]);
        }
        Ok(values.into_boxed_slice().into())
    }
}
