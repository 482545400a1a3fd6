//! The module `nf4_dequant._native`. The package's Python files document its functions.

mod operations;
mod weights;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::operations::{dequantize, has_tensor_cores, matmul, quantize};
    #[pymodule_export]
    use super::weights::Weights;

    /// The program, as the wheel's script runs it.
    #[pyfunction]
    fn main(py: Python) -> PyResult<u8> {
        // SAFETY: the script has imported nothing that starts a thread.
        unsafe { common::python::run_program::<crate::commands::Command>(py) }
    }
}
