//! Checking a request against a file's header.

use std::cmp::Reverse;
use std::path::Path;

use common::bench::Traffic;
use common::float::FloatType;
use common::tensors::{Dtype, Entry, Stored, dtype_of};
use common::{Result, ensure, invalid};

use super::{Encoding, Request};
use crate::engine::scheme_traffic;
use crate::files::{Destination, Header, Record, TensorFile};
use crate::{Format, Quantization, Rotation, Scheme};

/// What happens to one transformed tensor.
#[derive(Debug)]
pub struct Step {
    /// The transform, of rows that may have been padded.
    pub rotation: Rotation,
    /// What follows it.
    pub scheme: Option<Scheme>,
    /// The same, if that is FP8 or INT4.
    pub quantization: Option<Quantization>,
    /// Whether the scheme's global scale is still to be found from the data.
    pub(super) needs_peak: bool,
    /// The type in which it is computed.
    pub dtype: FloatType,
    /// The number of rows.
    pub rows: usize,
    /// Their width in the file.
    pub stored_width: usize,
}

impl Step {
    fn new(entry: &Entry, request: &Request, encoding: Option<Encoding>) -> Result<Self> {
        let (&stored_width, outer) = entry
            .shape
            .split_last()
            .ok_or_else(|| invalid!("a scalar has no axis to transform"))?;
        ensure!(is_float(entry), "the type {} is not bf16, fp16 or fp32", entry.dtype);
        let dtype = request
            .dtype
            .or(entry.float_type())
            .ok_or_else(|| invalid!("fp64 is not computed with; --dtype fp32 rounds it first"))?;
        let settings = &request.settings;
        let width = if request.pad { settings.padded_width(stored_width) } else { stored_width };
        let rotation = settings.rotation(width)?;
        let scheme = encoding.map(|Encoding { format, global_scale }| Scheme {
            format,
            group: request.group.or(format.fixed_group()).unwrap_or(width),
            clip: request.clip.unwrap_or(1.0),
            global_scale: global_scale.unwrap_or(1.0),
        });
        scheme.map_or(Ok(()), |scheme| scheme.check(&rotation))?;
        Ok(Self {
            rotation,
            scheme,
            quantization: scheme.and_then(Scheme::quantization),
            needs_peak: encoding == Some(Encoding { format: Format::Nvfp4, global_scale: None }),
            dtype,
            rows: outer.iter().product(),
            stored_width,
        })
    }

    /// What the tensor `input` becomes: values, or codes and scales.
    fn entries(&self, input: &Entry) -> Vec<Entry> {
        let outer = &input.shape[..input.shape.len() - 1];
        let entry = |suffix: &str, dtype, width| Entry {
            name: format!("{}{suffix}", input.name),
            dtype,
            shape: [outer, &[width]].concat(),
        };
        let width = self.rotation.width();
        let Some(Scheme { format, group, .. }) = self.scheme else {
            return vec![entry("", dtype_of(self.dtype), width)];
        };
        let (codes, scales) = match format {
            Format::Fp8 => (Dtype::F8_E4M3, Dtype::F32),
            Format::Int8 => (Dtype::I8, Dtype::F32),
            Format::Int4 => (Dtype::U8, Dtype::F32),
            Format::Mxfp4 => (Dtype::U8, Dtype::U8),
            Format::Nvfp4 => (Dtype::U8, Dtype::F8_E4M3),
        };
        let global = (format == Format::Nvfp4)
            .then(|| Entry { shape: Vec::new(), ..entry("_scale_2", Dtype::F32, 1) });
        [entry("", codes, width / format.per_byte()), entry("_scale", scales, width / group)]
            .into_iter()
            .chain(global)
            .collect()
    }

    /// The bytes that a fused kernel reads and writes.
    pub fn traffic(&self) -> usize {
        let Traffic { read, written } =
            scheme_traffic(self.rows * self.rotation.width(), self.dtype, self.scheme);
        read + written
    }
}

/// What a tensor becomes, with or without a step.
fn entries_of((tensor, step): &(&Stored, Option<Step>)) -> Vec<Entry> {
    step.as_ref().map_or_else(|| vec![tensor.entry.clone()], |step| step.entries(&tensor.entry))
}

fn is_float(entry: &Entry) -> bool {
    entry.float_type().is_some() || entry.dtype == Dtype::F64
}

/// Refuses to transform what an earlier quantisation made, since scales are floats too.
fn check_unquantized(source: &TensorFile, is_chosen: impl Fn(&Entry) -> bool) -> Result<()> {
    for Stored { entry, .. } in source.tensors.iter().filter(|tensor| !is_float(&tensor.entry)) {
        let is_its_part = |other: &Entry| {
            other
                .name
                .strip_prefix(&entry.name)
                .is_some_and(|rest| ["", "_scale", "_scale_2"].contains(&rest))
        };
        let Some(format) =
            Record::last(&source.annotations, &entry.name).and_then(|last| last.quant)
        else {
            continue;
        };
        // With byte scales nothing of it is chosen, and then there may be nothing else to choose.
        let mut chosen = source
            .tensors
            .iter()
            .map(|tensor| &tensor.entry)
            .filter(|other| is_chosen(other))
            .peekable();
        ensure!(
            chosen.peek().is_some() && !chosen.any(is_its_part),
            "tensor {:?} is quantised to {format}, and neither its codes nor its scales can be transformed; multiply them first",
            entry.name
        );
    }
    Ok(())
}

/// A conversion whose input has been checked.
#[derive(Debug)]
pub struct Conversion<'a> {
    /// The tensors of the output. One without a step is copied.
    pub(super) tensors: Vec<(&'a Stored, Option<Step>)>,
    pub(super) headers: Vec<Header>,
    output_bytes: usize,
    warnings: Vec<String>,
}

impl<'a> Conversion<'a> {
    /// Checks all that can be checked without reading data.
    pub fn new(
        source: &'a TensorFile,
        request: &Request,
        destination: Destination,
    ) -> Result<Self> {
        let encoding =
            request.code.map(|code| Encoding { format: code.into(), global_scale: None });
        Self::with_encoding(source, request, encoding, destination)
    }

    /// The same with any `encoding` in the place of the request's code.
    pub fn with_encoding(
        source: &'a TensorFile,
        request: &Request,
        encoding: Option<Encoding>,
        destination: Destination,
    ) -> Result<Self> {
        request.tensors.iter().try_for_each(|name| source.find(name).map(drop))?;
        let is_chosen = |entry: &Entry| match &request.tensors[..] {
            [] => is_float(entry) && !entry.shape.is_empty(),
            names => names.contains(&entry.name),
        };
        check_unquantized(source, is_chosen)?;
        let chosen = source.tensors.iter().filter(|tensor| is_chosen(&tensor.entry)).count();
        ensure!(chosen > 0, "there is no bf16, fp16 or fp32 tensor with an axis to transform");
        ensure!(
            chosen == 1 || !destination.is_npy(),
            "a .npy file holds one tensor, not {chosen}; choose it with --tensor"
        );

        let (mut tensors, mut warnings) = (Vec::new(), Vec::new());
        let mut annotations = source.annotations.clone().unwrap_or_default();
        for tensor @ Stored { entry, .. } in &source.tensors {
            if is_chosen(entry) {
                let step = tensor.blame(Step::new(entry, request, encoding))?;
                let record = Record::with_scheme(
                    &request.settings,
                    &step.rotation,
                    step.scheme,
                    step.stored_width,
                );
                if let Some(forward) = record.append_to(&mut annotations, &entry.name)? {
                    warnings.push(format!(
                        "tensor {:?} was rotated with {}, but this inverse has {}",
                        entry.name,
                        forward.summary(),
                        record.summary()
                    ));
                }
                tensors.push((tensor, Some(step)));
            } else if !destination.is_npy() {
                tensors.push((tensor, None));
            }
        }
        // Wide elements come first, so that readers can map each tensor where it lies.
        tensors.sort_by_cached_key(|tensor| {
            Reverse(entries_of(tensor).iter().map(|entry| entry.dtype.bitsize()).max())
        });
        let entries: Vec<_> = tensors.iter().flat_map(entries_of).collect();
        // transformers refuses a file that has metadata but does not name a framework.
        annotations.entry("format".into()).or_insert_with(|| "pt".into());
        let headers = destination.headers(&entries, &Some(annotations))?;
        Ok(Self {
            tensors,
            headers,
            output_bytes: entries.iter().map(Entry::bytes).sum(),
            warnings,
        })
    }

    /// The steps of the transformed tensors.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.tensors.iter().filter_map(|(_, step)| step.as_ref())
    }

    /// The number of tensors that are copied unchanged.
    pub fn copied(&self) -> usize {
        self.tensors.len() - self.steps().count()
    }

    /// What the user should know, though it stops nothing.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The files that will be written.
    pub fn output_paths(&self) -> Vec<&Path> {
        self.headers.iter().map(|header| header.path.as_path()).collect()
    }

    /// The bytes of tensor data in them.
    pub fn output_bytes(&self) -> usize {
        self.output_bytes
    }
}
