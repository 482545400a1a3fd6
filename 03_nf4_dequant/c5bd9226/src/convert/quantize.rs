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
use crate::files::checkpoint::{Checkpoint, name_of};
use crate::files::config::Config;
use crate::files::model_table::ModelRules;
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

    let is_adapter_alone =
        source.shards.iter().all(|shard| name_of(&shard.path).starts_with("adapter_model."));
    ensure!(
        !is_adapter_alone,
        "this is an adapter, which peft loads only as it is; quantise its base model"
    );

    let rules = source.config().map(Config::rules);
    let mut plan = Conversion::new(source);
    let mut kept_modules = Vec::new();
    for shard in &source.shards {
        let (picked, mut kept): (Vec<_>, Vec<_>) = (shard.tensors.iter())
            .partition(|tensor| selection.picks_in(&tensor.entry, rules.as_ref()));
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
    let all_modules = names.iter().filter_map(|name| name.strip_suffix(".weight"));
    let is_all_ruled_out = rules
        .as_ref()
        .is_some_and(|rules| all_modules.clone().any(|module| rules.keeps_dense(module)));
    let first = plan.converted.first().ok_or_else(|| match is_all_ruled_out {
        true => invalid!("transformers loads none of this model's layers in 4 bits, since they are no plain nn.Linear"),
        false => invalid!("no tensor looks like the weight of a linear layer; name some with --include"),
    })?;
    let Some((config, rules)) = source.config().zip(rules) else { return Ok(plan) };
    let quantized: Vec<_> =
        plan.converted.iter().filter_map(|weight| weight.name.strip_suffix(".weight")).collect();
    let patterns: Vec<_> = rules.dense_patterns(&quantized).collect();
    kept_modules.extend(patterns.iter().map(String::as_str));
    let config =
        config.clone().quantized(format, first.dtype, &kept_modules, |name| names.contains(&name));
    plan.warnings = warnings(&plan, &rules, selection);
    plan.config = Some(config);
    Ok(plan)
}

/// Why the model may not load, or may be larger than its user expects.
fn warnings(plan: &Conversion, rules: &ModelRules, selection: &Selection) -> Vec<String> {
    let unchecked = "so the result is unchecked: load it in transformers, and compare its outputs";
    let mut warnings: Vec<_> = rules
        .unknown
        .iter()
        .map(|name| format!("the model type {name:?} is not known, {unchecked}"))
        .collect();
    if !selection.include.is_empty() || rules.is_renamed && !selection.skip.is_empty() {
        warnings
            .push(format!("the choice of tensors is changed from the model type's, {unchecked}"));
    }
    let experts = plan.layout.iter().flatten().filter(|entry| {
        entry.name.contains("experts.") && entry.float_type().is_some() && entry.shape.len() > 1
    });
    let share = 100 * experts.map(Entry::bytes).sum::<usize>() / plan.output_bytes();
    if share > 0 {
        warnings.push(format!("the experts stay dense, as transformers loads them only so; they are {share}% of the output"));
    }
    warnings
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
