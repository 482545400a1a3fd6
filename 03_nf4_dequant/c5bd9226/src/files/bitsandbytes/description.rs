//! The description of a weight, and the tensors that it is written as.

use common::float::FloatType;
use common::tensors::{Dtype, Entry, Stored};
use common::{Result, ensure, invalid};
use serde::{Deserialize, Serialize};

use super::{ABSMAX, NESTED_ABSMAX, NESTED_QUANT_MAP, QUANT_MAP, STATE};
use crate::{Format, GROUP_BLOCKS, QuantType, Quantized};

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
    dtype.torch_name()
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

/// The description of the weight `name`, and its offset if it is nested.
pub(super) fn parse_state(name: &str, stored: &Stored) -> Result<(Description, Option<f32>)> {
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
