//! How bitsandbytes spreads one 4-bit weight `W` over several tensors.
//!
//! `W` holds the codes; `W.absmax`, `W.nested_absmax` and `W.nested_quant_map` the scales;
//! `W.quant_map` the code values; and `W.quant_state.bitsandbytes__nf4` (or `__fp4`) a JSON
//! description, whose presence marks `W` as quantised.

use std::collections::HashMap;
use std::ops::Range;

use common::float::FloatType;
use common::{InFile, Result, ensure, invalid};
use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use super::safetensors::{Dtype, Entry, Stored};
use crate::tensor::check_parts;
use crate::{Format, GROUP_BLOCKS, Nested, QuantType, Quantized};

const STATE: &str = ".quant_state.bitsandbytes__";
const ABSMAX: &str = ".absmax";
const QUANT_MAP: &str = ".quant_map";
const NESTED_ABSMAX: &str = ".nested_absmax";
const NESTED_QUANT_MAP: &str = ".nested_quant_map";
const MAX_STATE_BYTES: usize = 1 << 16;
/// Room for the longest text of a `nested_offset`.
const OFFSET_TEXT_BYTES: usize = 24;

/// The JSON description.
#[derive(Debug, Deserialize, Serialize)]
struct State {
    quant_type: QuantType,
    blocksize: usize,
    dtype: String,
    shape: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nested_blocksize: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nested_dtype: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nested_offset: Option<f64>,
}

/// PyTorch's name for a float type.
pub fn torch_name(dtype: FloatType) -> &'static str {
    match dtype {
        FloatType::Bf16 => "bfloat16",
        FloatType::Fp16 => "float16",
        FloatType::Fp32 => "float32",
    }
}

/// A quantised weight apart from its data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// The key of its codes.
    pub name: String,
    /// How it is quantised.
    pub format: Format,
    /// The type that it had, and decodes to by default.
    pub dtype: FloatType,
    /// Its logical shape.
    pub shape: Vec<usize>,
}

impl Description {
    /// The number of weights.
    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    /// The tensors that [`serialize`](Self::serialize) fills. They take a multiple of 8 bytes with
    /// the f32 ones first, so that every tensor of a file stays aligned.
    pub fn entries(&self) -> Vec<Entry> {
        let (format, len) = (self.format, self.elements());
        let entry = |suffix: &str, dtype, shape: &[usize]| Entry {
            name: format!("{}{suffix}", self.name),
            dtype,
            shape: shape.to_vec(),
        };
        let mut entries = vec![entry(QUANT_MAP, Dtype::F32, &[16])];
        if format.nested() {
            entries.push(entry(NESTED_ABSMAX, Dtype::F32, &[format.absmax_len(len)]));
            entries.push(entry(NESTED_QUANT_MAP, Dtype::F32, &[256]));
        }
        let absmax_dtype = if format.nested() { Dtype::U8 } else { Dtype::F32 };
        entries.push(entry(ABSMAX, absmax_dtype, &[format.blocks(len)]));
        entries.push(entry("", Dtype::U8, &[len.div_ceil(2), 1]));

        // The header is written before the offset is known, so the JSON is padded with spaces.
        let data_bytes: usize = entries.iter().map(Entry::bytes).sum();
        let total =
            (data_bytes + self.state_json(0.0).len() + OFFSET_TEXT_BYTES).next_multiple_of(8);
        let state = format!("{STATE}{}", format.quant_type());
        entries.push(entry(&state, Dtype::U8, &[total - data_bytes]));
        entries
    }

    /// The data of [`entries`](Self::entries) for `tensor`, which has this format and size.
    pub fn serialize(&self, tensor: &Quantized) -> Vec<u8> {
        let total = self.entries().iter().map(Entry::bytes).sum();
        let mut bytes = Vec::with_capacity(total);
        // Adding zero turns FP4's -0.0 into the +0.0 that bitsandbytes stores.
        let quant_map = self.format.quant_type().values().map(|value| value + 0.0);
        bytes.extend(bytemuck::cast_slice(&quant_map));
        bytes.extend(bytemuck::cast_slice(tensor.absmax()));
        if let Some(nested) = tensor.nested() {
            bytes.extend(bytemuck::cast_slice(&nested.table));
            bytes.extend(&nested.codes);
        }
        bytes.extend(tensor.packed());
        bytes.extend(self.state_json(tensor.nested().map_or(0.0, |nested| nested.offset)));
        bytes.resize(total, b' ');
        bytes
    }

    fn state_json(&self, offset: f32) -> Vec<u8> {
        let nested = self.format.nested();
        let state = State {
            quant_type: self.format.quant_type(),
            blocksize: self.format.blocksize(),
            dtype: torch_name(self.dtype).into(),
            shape: self.shape.clone(),
            nested_blocksize: nested.then_some(GROUP_BLOCKS),
            nested_dtype: nested.then(|| torch_name(FloatType::Fp32).into()),
            nested_offset: nested.then_some(offset.into()),
        };
        serde_json::to_vec(&state).expect("numbers and strings are always valid JSON")
    }
}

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

/// The description of the weight `name`, and its offset if it is nested.
fn parse_state(name: &str, stored: &Stored) -> Result<(Description, Option<f32>)> {
    ensure!(stored.entry.bytes() <= MAX_STATE_BYTES, "larger than {MAX_STATE_BYTES} bytes");
    let state: State = serde_json::from_slice(&stored.read_all()?)?;
    let State { quant_type, blocksize, dtype, shape, nested_blocksize, nested_offset, .. } = state;
    ensure!(
        stored.entry.name == format!("{name}{STATE}{quant_type}"),
        "its JSON says {quant_type}"
    );
    let dtype = (FloatType::ALL.into_iter().find(|&known| torch_name(known) == dtype))
        .ok_or_else(|| invalid!("dtype {dtype:?} is not bfloat16, float16 or float32"))?;
    let bits = shape.iter().try_fold(32usize, |bits, &side| bits.checked_mul(side));
    ensure!(bits.is_some(), "the shape {shape:?} is too large");
    ensure!(
        nested_blocksize == nested_offset.map(|_| GROUP_BLOCKS),
        "nested scales need a nested_offset and a nested_blocksize of {GROUP_BLOCKS}"
    );
    let format = Format::new(quant_type, blocksize, nested_offset.is_some())?;
    let description = Description { name: name.to_owned(), format, dtype, shape };
    Ok((description, nested_offset.map(|offset| offset as f32)))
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
                .in_file(&checkpoint.path.join(super::config::Config::FILE_NAME))?;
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
