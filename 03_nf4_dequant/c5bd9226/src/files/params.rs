//! The course's params file.

use std::path::Path;

use common::float::FloatType;
use common::params::Params;
use common::{Result, ensure, parse};

use crate::GROUP_BLOCKS;

const KEYS: [&str; 6] = ["blocksize", "compute_type", "target_gpu", "rows", "cols", "groupsize"];

/// A params file. `target_gpu` is only a hint: kernels are compiled for the card at hand.
#[derive(Debug)]
pub struct CourseParams {
    /// The output type, if the file names one.
    pub compute_type: Option<FloatType>,
    params: Params,
}

impl CourseParams {
    /// Reads the file.
    pub fn read(path: &Path) -> Result<Self> {
        let params = Params::read(path, &KEYS)?;
        let compute_type = params.get("compute_type", parse::named)?;
        Ok(Self { compute_type, params })
    }

    /// One message for each unknown key.
    pub fn warnings(&self) -> &[String] {
        self.params.warnings()
    }

    /// Fails if the file contradicts weights of this block size and, if it is given, shape.
    pub fn check(&self, blocksize: usize, shape: Option<[usize; 2]>) -> Result<()> {
        let sides = shape.into_iter().flat_map(|[rows, cols]| [("rows", rows), ("cols", cols)]);
        for (key, actual) in sides.chain([("blocksize", blocksize), ("groupsize", GROUP_BLOCKS)]) {
            self.params.get(key, |value| {
                ensure!(parse::count::<usize>(value)? == actual, "the weights have {actual}");
                Result::<()>::Ok(())
            })?;
        }
        Ok(())
    }
}
