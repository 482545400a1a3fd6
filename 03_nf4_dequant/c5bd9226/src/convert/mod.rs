//! Turning one checkpoint into another, in bounded memory.
//!
//! A conversion is planned from the headers alone: the tensors of each output shard, and the jobs
//! whose bytes fill them. Workers then read and compute while the caller's thread writes.

mod dequantize;
mod quantize;
mod selection;

use std::ops::Range;
use std::path::Path;

use bytemuck::BoxBytes;
use common::Result;
use common::pipeline::{overlap, spans};
use common::tensors::{Entry, Stored};
use common::timing::ComputeTime;
pub use dequantize::plan_dequantize;
pub use quantize::{TensorError, plan_quantize};
use rayon::prelude::*;
pub use selection::Selection;

use crate::engine::{Backend, Engine};
use crate::files::bitsandbytes::Description;
use crate::files::checkpoint::Checkpoint;
use crate::files::config::Config;
use crate::files::writer::CheckpointWriter;

/// Enough for reading, copying, computing and writing to go on at once.
const WORKERS: usize = 3;
/// Weights, or bytes of a dense tensor, per job: whole groups of any block size.
const JOB_LEN: usize = 1 << 23;

/// A conversion whose input has been checked.
#[derive(Debug)]
pub struct Conversion<'a> {
    source: &'a Checkpoint,
    layout: Vec<Vec<Entry>>,
    config: Option<Config>,
    jobs: Vec<Step<'a>>,
    converted: Vec<Description>,
    warnings: Vec<String>,
}

#[derive(Debug)]
enum Step<'a> {
    Copy { tensor: &'a Stored, bytes: Range<usize> },
    Dequantize(dequantize::Step<'a>),
    Quantize(quantize::Step<'a>),
}

/// What a job hands to the writer.
struct Product {
    bytes: BoxBytes,
    error: Option<TensorError>,
}

/// A finished conversion.
#[derive(Debug)]
pub struct Outcome {
    /// The time of its computing.
    pub time: ComputeTime,
    /// What quantising cost each weight; empty after dequantising.
    pub errors: Vec<TensorError>,
}

impl<'a> Conversion<'a> {
    fn new(source: &'a Checkpoint) -> Self {
        Self {
            source,
            layout: Vec::new(),
            config: None,
            jobs: Vec::new(),
            converted: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// The weights that are quantised or dequantised, in their quantised form.
    pub fn converted(&self) -> &[Description] {
        &self.converted
    }

    /// What its user should know.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The bytes of tensor data in the output.
    pub fn output_bytes(&self) -> usize {
        self.layout.iter().flatten().map(Entry::bytes).sum()
    }

    /// Adds the jobs that pass `tensor` through, and returns its entry.
    fn pass_through(&mut self, tensor: &'a Stored) -> Entry {
        self.jobs
            .extend(spans(tensor.entry.bytes(), JOB_LEN).map(|bytes| Step::Copy { tensor, bytes }));
        tensor.entry.clone()
    }

    /// Writes the output, telling `on_written` of each amount of tensor data.
    pub fn execute(
        &self,
        output: &Path,
        backend: Backend,
        mut on_written: impl FnMut(usize),
    ) -> Result<Outcome> {
        let mut writer =
            CheckpointWriter::create(output, self.source, &self.layout, self.config.as_ref())?;
        // Workers that compete for the cores would inflate the CPU time behind the speed-up.
        let workers = if backend.verify { 1 } else { WORKERS };
        let mut engines = (0..workers).map(|_| Engine::new(backend)).collect::<Result<Vec<_>>>()?;
        let mut errors = Vec::new();
        let work = |engine: &mut Engine, job: &Step| match job {
            Step::Copy { tensor, bytes } => {
                let bytes = tensor.read::<u8>(bytes.clone())?;
                Ok(Product { bytes: bytes.into_boxed_slice().into(), error: None })
            }
            Step::Dequantize(job) => job.run(engine),
            Step::Quantize(job) => job.run(engine),
        };
        overlap(&mut engines, &self.jobs, work, |Product { bytes, error }| {
            errors.extend(error);
            writer.write(&bytes).inspect(|()| on_written(bytes.len()))
        })?;
        writer.commit()?;
        Ok(Outcome { time: engines.iter().map(Engine::time).sum(), errors })
    }
}

/// The transpose of a matrix with rows of `cols` values.
fn transpose<T: Copy + Send + Sync>(matrix: &[T], cols: usize) -> Vec<T> {
    let rows = matrix.len() / cols.max(1);
    (0..matrix.len()).into_par_iter().map(|i| matrix[i % rows * cols + i / rows]).collect()
}

/// Whether the dense form of a weight is the transpose of its quantised form.
fn is_transposed(source: &Checkpoint, name: &str, shape: &[usize]) -> bool {
    shape.len() == 2 && source.config().is_some_and(|config| config.is_transposed(name))
}

/// Another name of [`Conversion`].
pub type Plan<'a> = Conversion<'a>;
