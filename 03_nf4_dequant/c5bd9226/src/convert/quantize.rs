//! A dense checkpoint to a 4-bit one.

use std::cmp::Reverse;

use common::baseline::Difference;
use common::float::Float;
use common::tensors::{Entry, Stored};
use common::{InFile, Result, ensure, invalid, with_float};
use rayon::prelude::*;

use super::{Conversion, Product, Selection, is_transposed, spans, transpose};
use crate::engine::Engine;
use crate::files::bitsandbytes::{Contents, Description};
use crate::files::checkpoint::Checkpoint;
use crate::{Format, Quantized, cpu};

/// Weights that are decoded at a time to measure the error.
const ERROR_SPAN: usize = 1 << 16;

/// What quantising cost one weight.
#[derive(Clone, Debug)]
pub struct TensorError {
    /// The weight.
    pub description: Description,
    /// Its decoded values against the original ones.
    pub difference: Difference,
}

/// Quantises one tensor, whole, because its offset depends on all of it.
#[derive(Debug)]
pub(super) struct Step<'a> {
    tensor: &'a Stored,
    description: Description,
    transposed: bool,
}

/// Plans to quantise the tensors that `selection` picks.
pub fn plan_quantize<'a>(
    source: &'a Checkpoint,
    format: Format,
    selection: &Selection,
) -> Result<Conversion<'a>> {
    plan(source, format, selection).in_file(&source.path)
}

fn plan<'a>(
    source: &'a Checkpoint,
    format: Format,
    selection: &Selection,
) -> Result<Conversion<'a>> {
    let contents = Contents::of(source)?;
    ensure!(contents.weights.is_empty(), "already quantised; `run` makes it dense");
    let names: Vec<_> = contents.dense.into_keys().collect();
    if let Some(pattern) = selection.unmatched(&names).next() {
        return Err(invalid!("no tensor's name contains {pattern:?}"));
    }

    let mut plan = Conversion::new(source);
    let mut kept_modules = Vec::new();
    for shard in &source.shards {
        let (picked, mut kept): (Vec<_>, Vec<_>) = (shard.tensors.iter())
            .partition(|tensor| selection.picks(&tensor.entry, source.config().is_some()));
        let mut entries: Vec<_> =
            picked.into_iter().flat_map(|tensor| plan.quantize(tensor, format)).collect();
        // The widest types go first, which keeps every tensor aligned.
        kept.sort_by_key(|tensor| Reverse(tensor.entry.dtype.bitsize()));
        entries.extend(kept.iter().map(|tensor| plan.pass_through(tensor)));
        plan.layout.push(entries);

        let matrices = kept.iter().filter(|tensor| tensor.entry.shape.len() == 2);
        kept_modules
            .extend(matrices.filter_map(|tensor| tensor.entry.name.strip_suffix(".weight")));
    }
    let first = plan.converted.first().ok_or_else(|| {
        invalid!("no tensor looks like the weight of a linear layer; name some with --include")
    })?;
    let is_stored = |name: &str| names.contains(&name);
    plan.config = source
        .config()
        .map(|config| config.clone().quantized(format, first.dtype, &kept_modules, is_stored));
    Ok(plan)
}

impl<'a> Conversion<'a> {
    /// Adds the job that quantises a float tensor, and returns its entries.
    fn quantize(&mut self, tensor: &'a Stored, format: Format) -> Vec<Entry> {
        let dtype = tensor.entry.float_type().expect("only float tensors are picked");
        let Entry { name, mut shape, .. } = tensor.entry.clone();
        let transposed = is_transposed(self.source, &name, &shape);
        if transposed {
            shape.reverse();
        }
        let description = Description { name, format, dtype, shape };
        let entries = description.entries();
        self.converted.push(description.clone());
        self.jobs.push(super::Step::Quantize(Step { tensor, description, transposed }));
        entries
    }
}

impl Step<'_> {
    pub(super) fn run(&self, engine: &mut Engine) -> Result<Product> {
        self.tensor.blame(with_float!(self.description.dtype, T => self.quantize::<T>(engine)))
    }

    fn quantize<T: Float>(&self, engine: &mut Engine) -> Result<Product> {
        let mut values = self.tensor.read_all::<T>()?;
        if self.transposed {
            values = transpose(&values, self.tensor.entry.shape[1]);
        }
        let quantized = engine.quantize(&values, self.description.format)?;
        let difference = round_trip_error(&quantized, &values)?;
        Ok(Product {
            bytes: self.description.serialize(&quantized).into_boxed_slice().into(),
            error: Some(TensorError { description: self.description.clone(), difference }),
        })
    }
}

/// Measured on the CPU from what will be stored, so it also vouches for the GPU's work.
fn round_trip_error<T: Float>(quantized: &Quantized, original: &[T]) -> Result<Difference> {
    let spans: Vec<_> = spans(original.len(), ERROR_SPAN).collect();
    let parts = spans.into_par_iter().map(|span| {
        let mut decoded = vec![T::zeroed(); span.len()];
        cpu::dequantize(quantized, span.start, &mut decoded)?;
        Ok(Difference::between(&decoded, &original[span]))
    });
    let parts = parts.collect::<Result<Vec<_>>>()?;
    Ok(parts.into_iter().fold(Difference::default(), Difference::merge))
}
