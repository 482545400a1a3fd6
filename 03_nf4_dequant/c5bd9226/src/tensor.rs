//! A quantised tensor in host memory.

use common::{Result, ensure, invalid};

use crate::{Format, GROUP_BLOCKS};

/// The second level of a tensor's scales.
#[derive(Clone, Debug, PartialEq)]
pub struct Nested {
    /// For each block, an index into `table`.
    pub codes: Vec<u8>,
    /// Scales in units of their group's absmax.
    pub table: [f32; 256],
    /// Added to every scale.
    pub offset: f32,
}

/// A flattened tensor of 4-bit weights whose parts fit each other and whose scales are finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantized {
    format: Format,
    len: usize,
    packed: Vec<u8>,
    absmax: Vec<f32>,
    nested: Option<Nested>,
}

impl Quantized {
    /// Checks and joins the parts of a tensor of `len` weights.
    pub fn new(
        format: Format,
        len: usize,
        packed: Vec<u8>,
        absmax: Vec<f32>,
        nested: Option<Nested>,
    ) -> Result<Self> {
        let scale_codes = nested.as_ref().map(|nested| nested.codes.len());
        check_parts(format, len, packed.len(), absmax.len(), scale_codes)?;
        let second_level = nested.iter().flat_map(|n| n.table.iter().chain([&n.offset]));
        if let Some(scale) = absmax.iter().chain(second_level).find(|scale| !scale.is_finite()) {
            return Err(invalid!("one of the scales is {scale}"));
        }
        Ok(Self { format, len, packed, absmax, nested })
    }

    /// How the tensor is quantised.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number of weights.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no weights.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Two codes to a byte, the high nibble first.
    pub fn packed(&self) -> &[u8] {
        &self.packed
    }

    /// The scale of each block or, if nested, of each group.
    pub fn absmax(&self) -> &[f32] {
        &self.absmax
    }

    /// The second level of the scales, if the format has one.
    pub fn nested(&self) -> Option<&Nested> {
        self.nested.as_ref()
    }

    /// The same, borrowed.
    #[inline]
    pub fn borrowed(&self) -> QuantizedRef<'_> {
        let nested = self.nested.as_ref().map(|own| (&own.codes[..], &own.table, own.offset));
        QuantizedRef {
            format: self.format,
            len: self.len,
            packed: &self.packed,
            absmax: &self.absmax,
            nested,
        }
    }

    /// The scale of one block. A nested one is rounded twice, as in bitsandbytes.
    #[inline]
    pub fn scale(&self, block: usize) -> f32 {
        self.borrowed().scale(block)
    }

    /// One weight, before it is rounded to the output type: the definition that all decoders meet.
    pub fn weight(&self, index: usize) -> f32 {
        self.borrowed().weight(index)
    }
}

/// A quantised tensor in borrowed host memory, whose parts fit each other.
#[derive(Clone, Copy, Debug)]
pub struct QuantizedRef<'a> {
    pub(crate) format: Format,
    pub(crate) len: usize,
    pub(crate) packed: &'a [u8],
    absmax: &'a [f32],
    nested: Option<(&'a [u8], &'a [f32; 256], f32)>,
}

impl<'a> QuantizedRef<'a> {
    /// Checks and joins the parts of `len` weights. `nested` is the 8-bit scales, their table and
    /// their offset.
    pub fn new(
        format: Format,
        len: usize,
        packed: &'a [u8],
        absmax: &'a [f32],
        nested: Option<(&'a [u8], &'a [f32; 256], f32)>,
    ) -> Result<Self> {
        check_parts(
            format,
            len,
            packed.len(),
            absmax.len(),
            nested.map(|(codes, ..)| codes.len()),
        )?;
        Ok(Self { format, len, packed, absmax, nested })
    }

    /// A copy, if its scales are finite.
    pub fn to_owned(self) -> Result<Quantized> {
        let nested = self.nested.map(|(codes, &table, offset)| Nested {
            codes: codes.into(),
            table,
            offset,
        });
        Quantized::new(self.format, self.len, self.packed.into(), self.absmax.into(), nested)
    }

    #[inline]
    pub(crate) fn scale(&self, block: usize) -> f32 {
        match self.nested {
            None => self.absmax[block],
            Some((codes, table, offset)) => {
                table[usize::from(codes[block])] * self.absmax[block / GROUP_BLOCKS] + offset
            }
        }
    }

    #[inline]
    pub(crate) fn weight(&self, index: usize) -> f32 {
        let byte = self.packed[index / 2];
        let code = if index.is_multiple_of(2) { byte >> 4 } else { byte & 15 };
        self.format.quant_type().values()[usize::from(code)]
            * self.scale(index / self.format.blocksize())
    }
}

/// Checks the lengths of a tensor's parts, wherever they are stored.
pub(crate) fn check_parts(
    format: Format,
    len: usize,
    packed: usize,
    absmax: usize,
    scale_codes: Option<usize>,
) -> Result<()> {
    ensure!(
        scale_codes.is_some() == format.nested(),
        "the scales are not nested as the format says"
    );
    let parts = [
        ("bytes of codes", Some(packed), len.div_ceil(2)),
        ("f32 scales", Some(absmax), format.absmax_len(len)),
        ("8-bit scales", scale_codes, format.blocks(len)),
    ];
    for (what, found, expected) in parts {
        let found = found.unwrap_or(expected);
        ensure!(
            found == expected,
            "{len} weights in blocks of {} need {expected} {what}, found {found}",
            format.blocksize()
        );
    }
    Ok(())
}
