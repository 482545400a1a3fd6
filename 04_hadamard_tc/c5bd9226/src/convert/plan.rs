//! Checking a request against a file's header.

use std::cmp::Reverse;
use std::path::Path;

use common::bench::Traffic;
use common::float::FloatType;
use common::tensors::{Dtype, Entry, Stored, dtype_of};
use common::{Result, ensure, invalid};

use super::Request;
use crate::engine::traffic;
use crate::files::{Destination, Header, Record, TensorFile};
use crate::{Code, Quantization, Rotation};

/// What happens to one transformed tensor.
#[derive(Debug)]
pub struct Step {
    /// The transform, of rows that may have been padded.
    pub rotation: Rotation,
    /// What follows it.
    pub quantization: Option<Quantization>,
    /// The type in which it is computed.
    pub dtype: FloatType,
    /// The number of rows.
    pub rows: usize,
    /// Their width in the file.
    pub stored_width: usize,
}

impl Step {
    fn new(entry: &Entry, request: &Request) -> Result<Self> {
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
        let (group, clip) = (request.group.unwrap_or(width), request.clip.unwrap_or(1.0));
        let quantization = request.code.map(|code| Quantization { code, group, clip });
        quantization.map_or(Ok(()), |quantization| quantization.check(&rotation))?;
        Ok(Self { rotation, quantization, dtype, rows: outer.iter().product(), stored_width })
    }

    /// What the tensor `input` becomes: values, or codes and scales.
    fn entries(&self, input: &Entry) -> Vec<Entry> {
        let outer = &input.shape[..input.shape.len() - 1];
        let entry = |suffix: &str, dtype, width| Entry {
            name: format!("{}{suffix}", input.name),
            dtype,
            shape: [outer, &[width]].concat(),
        };
        let Some(quantization) = self.quantization else {
            return vec![entry("", dtype_of(self.dtype), self.rotation.width())];
        };
        let (codes, scales) = quantization.output_lens(self.rotation.width());
        let dtype = if quantization.code == Code::Fp8 { Dtype::F8_E4M3 } else { Dtype::U8 };
        vec![entry("", dtype, codes), entry("_scale", Dtype::F32, scales)]
    }

    /// The bytes that a fused kernel reads and writes.
    pub fn traffic(&self) -> usize {
        let Traffic { read, written } =
            traffic(self.rows * self.rotation.width(), self.dtype, self.quantization);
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
        request.tensors.iter().try_for_each(|name| source.find(name).map(drop))?;
        let is_chosen = |entry: &Entry| match &request.tensors[..] {
            [] => is_float(entry) && !entry.shape.is_empty(),
            names => names.contains(&entry.name),
        };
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
                let step = tensor.blame(Step::new(entry, request))?;
                let record = Record::new(
                    &request.settings,
                    &step.rotation,
                    step.quantization,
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
