//! Finding the weights among a checkpoint's tensors, and reading them.

use std::collections::HashMap;
use std::ops::Range;

use common::tensors::{Dtype, Stored};
use common::{InFile, Result, ensure, invalid};

use super::description::{Description, parse_state};
use super::{ABSMAX, NESTED_ABSMAX, NESTED_QUANT_MAP, QUANT_MAP, STATE};
use crate::files::checkpoint::Checkpoint;
use crate::tensor::check_parts;
use crate::{Nested, QuantType, Quantized};

/// A quantised weight in a checkpoint, with parts that fit its description.
#[derive(Debug)]
pub struct Weight<'a> {
    /// What it is.
    pub description: Description,
    /// The tensor of its codes.
    pub packed: &'a Stored,
    absmax: &'a Stored,
    nested: Option<StoredNested<'a>>,
}

#[derive(Debug)]
struct StoredNested<'a> {
    codes: &'a Stored,
    table: &'a Stored,
    offset: f32,
}

impl<'a> Weight<'a> {
    /// Reads the weights `range`, which starts at a whole group, as a tensor of their own.
    pub fn read(&self, range: Range<usize>) -> Result<Quantized> {
        let format = self.description.format;
        let span = |size: &dyn Fn(usize) -> usize| size(range.start)..size(range.end);
        let nested = self.nested.as_ref().map(|nested| -> Result<_> {
            Ok(Nested {
                codes: nested.codes.read(span(&|len| format.blocks(len)))?,
                table: bytemuck::pod_read_unaligned(&nested.table.read_all()?),
                offset: nested.offset,
            })
        });
        let packed = self.packed.read(span(&|len| len.div_ceil(2)))?;
        let absmax = self.absmax.read(span(&|len| format.absmax_len(len)))?;
        self.packed.blame(Quantized::new(format, range.len(), packed, absmax, nested.transpose()?))
    }

    /// Takes the parts of the weight `name` out of `tensors`.
    fn gather(name: &str, state: &Stored, tensors: &mut HashMap<&str, &'a Stored>) -> Result<Self> {
        let (description, offset) = parse_state(name, state)?;
        let format = description.format;
        let mut take = |suffix: &str, dtype: Option<Dtype>| -> Result<&'a Stored> {
            let key = format!("{name}{suffix}");
            let part = tensors.remove(key.as_str()).ok_or_else(|| missing(&key))?;
            let (found, expected) = (part.entry.dtype, dtype.unwrap_or(part.entry.dtype));
            ensure!(found == expected, "{key:?} is {found}, expected {expected}");
            Ok(part)
        };
        // `quant_storage` may label the codes with any type; they are bytes all the same.
        let packed = take("", None)?;
        check_quant_map(take(QUANT_MAP, Some(Dtype::F32))?, format.quant_type())?;
        let (absmax, nested) = match offset {
            None => (take(ABSMAX, Some(Dtype::F32))?, None),
            Some(offset) => {
                let absmax = take(NESTED_ABSMAX, Some(Dtype::F32))?;
                let table = take(NESTED_QUANT_MAP, Some(Dtype::F32))?;
                ensure!(table.entry.elements() == 256, "nested_quant_map must have 256 entries");
                (
                    absmax,
                    Some(StoredNested { codes: take(ABSMAX, Some(Dtype::U8))?, table, offset }),
                )
            }
        };
        let scale_codes = nested.as_ref().map(|nested| nested.codes.entry.elements());
        let (len, scales) = (description.elements(), absmax.entry.elements());
        check_parts(format, len, packed.entry.bytes(), scales, scale_codes)?;
        Ok(Self { description, packed, absmax, nested })
    }
}

/// Decoders ignore the stored table, so one that differs means that the weight is mislabelled.
fn check_quant_map(stored: &Stored, quant_type: QuantType) -> Result<()> {
    ensure!(stored.entry.elements() == 16, "quant_map must have 16 entries");
    let mut pairs = stored.read_all::<f32>()?.into_iter().zip(quant_type.values());
    let agrees = pairs.all(|(found, expected)| (found - expected).abs() < 1e-3);
    ensure!(agrees, "quant_map does not hold the values of {quant_type}");
    Ok(())
}

fn missing(key: &str) -> common::Error {
    invalid!("{key:?} is missing; if this is one shard of a model, give the model's folder")
}

/// The tensors of a checkpoint, sorted into quantised weights and the dense rest.
#[derive(Debug)]
pub struct Contents<'a> {
    /// The quantised weights by name.
    pub weights: HashMap<&'a str, Weight<'a>>,
    /// The other tensors by name.
    pub dense: HashMap<&'a str, &'a Stored>,
}

impl<'a> Contents<'a> {
    /// Checks every quantised weight, whichever shards its parts are in. Refuses 8-bit checkpoints.
    pub fn of(checkpoint: &'a Checkpoint) -> Result<Self> {
        if let Some(config) = checkpoint.config() {
            config
                .check_method()
                .in_file(&checkpoint.path.join(crate::files::config::Config::FILE_NAME))?;
        }
        let (mut weights, mut dense) = (HashMap::new(), checkpoint.by_name());
        for tensor in checkpoint.tensors() {
            if let Some((name, _)) = tensor.entry.name.rsplit_once(STATE) {
                dense.remove(tensor.entry.name.as_str());
                weights.insert(name, tensor.blame(Weight::gather(name, tensor, &mut dense))?);
            }
        }
        for tensor in checkpoint.tensors().filter(|t| dense.contains_key(t.entry.name.as_str())) {
            tensor.blame(check_dense(&tensor.entry.name))?;
        }
        Ok(Self { weights, dense })
    }
}

/// Refuses a tensor that only looks dense.
fn check_dense(name: &str) -> Result<()> {
    ensure!(
        name.rsplit('.').next() != Some("SCB"),
        "this marks an 8-bit (LLM.int8) checkpoint; only 4-bit ones are supported"
    );
    let suffixes = [ABSMAX, QUANT_MAP, NESTED_ABSMAX, NESTED_QUANT_MAP];
    match suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)) {
        Some(weight) => Err(invalid!(
            "no quant_state of {weight:?} accounts for it; if this is one shard of a model, give \
             the model's folder"
        )),
        None => Ok(()),
    }
}
