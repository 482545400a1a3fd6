//! What the topics' Python packages share: arrays of NumPy, PyTorch and CuPy, and the devices that
//! compute on them.

mod array;
mod devices;
mod dlpack;
mod framework;

use std::ffi::OsString;
use std::process::ExitCode;

pub use array::Array;
use clap::ValueEnum;
pub use devices::{Operators, Place, card, on_card, on_cpu};
pub use dlpack::Dtype;
pub use framework::Framework;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::program::{Program, main_with};
use crate::{Error, Result, invalid};

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        match error {
            _ if error.is_out_of_memory() => PyMemoryError::new_err(text),
            Error::Invalid(_) | Error::File { .. } | Error::Json(_) => PyValueError::new_err(text),
            Error::Io(_) => PyOSError::new_err(text),
            _ => PyRuntimeError::new_err(text),
        }
    }
}

/// The value that `text` names, for the argument `what`.
pub fn named<T: ValueEnum>(what: &str, text: &str) -> Result<T> {
    crate::parse::named(text).map_err(|cause| invalid!("{what} is {text:?}: {cause}"))
}

/// Runs the program with `sys.argv`, and gives its exit code.
///
/// # Safety
///
/// As for [`main`](crate::program::main): the interpreter has no other thread.
pub unsafe fn run_program<P: Program>(py: Python) -> PyResult<u8> {
    let arguments: Vec<OsString> = py.import("sys")?.getattr("argv")?.extract()?;
    // SAFETY: the caller's promise is the same.
    Ok(u8::from(py.detach(|| unsafe { main_with::<P>(arguments) } != ExitCode::SUCCESS)))
}
