//! The few things that only an array's own framework can do.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyCapsule, PyDict};

use super::Dtype;

type Object<'py> = Bound<'py, PyAny>;

/// Whose array it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    /// NumPy's.
    NumPy,
    /// PyTorch's.
    Torch,
    /// CuPy's.
    CuPy,
}

impl Framework {
    /// The framework of `array`. None is imported here: a caller with an array has done that.
    pub(super) fn of(array: &Object) -> PyResult<Self> {
        let py = array.py();
        for framework in [Self::Torch, Self::NumPy, Self::CuPy] {
            let class = if framework == Self::Torch {
                intern!(py, "Tensor")
            } else {
                intern!(py, "ndarray")
            };
            if framework
                .module(py)
                .and_then(|module| array.is_instance(&module.getattr(class)?))
                .unwrap_or(false)
            {
                return Ok(framework);
            }
        }
        Err(PyTypeError::new_err(format!(
            "it is a {}, not an array of NumPy, PyTorch or CuPy",
            array.get_type().name()?
        )))
    }

    /// Its top module.
    pub fn module(self, py: Python) -> PyResult<Object> {
        static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
        let name = match self {
            Self::NumPy => intern!(py, "numpy"),
            Self::Torch => intern!(py, "torch"),
            Self::CuPy => intern!(py, "cupy"),
        };
        MODULES.import(py, "sys", "modules")?.as_any().get_item(name)
    }

    /// The DLPack capsule of `array`, made with no wait on any stream.
    pub(super) fn export<'py>(self, array: &Object<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        // Many times quicker than a tensor's `__dlpack__`, which also refuses one that needs a gradient.
        static TO_DLPACK: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = array.py();
        let capsule = match self {
            Self::Torch => TO_DLPACK.import(py, "torch.utils.dlpack", "to_dlpack")?.call1((array,)),
            Self::NumPy => array.call_method0("__dlpack__"),
            Self::CuPy => {
                array.call_method("__dlpack__", (), Some(&[("stream", -1)].into_py_dict(py)?))
            }
        };
        Ok(capsule?.cast_into()?)
    }

    /// A row-major copy in memory of its own, and in this machine's byte order.
    pub(super) fn copy<'py>(self, array: &Object<'py>) -> PyResult<Object<'py>> {
        let py = array.py();
        match self {
            Self::Torch => {
                let format = [("memory_format", self.module(py)?.getattr("contiguous_format")?)];
                array.call_method0("detach")?.call_method(
                    "clone",
                    (),
                    Some(&format.into_py_dict(py)?),
                )
            }
            Self::NumPy => array.call_method1(
                "astype",
                (array.getattr("dtype")?.call_method1("newbyteorder", ("=",))?, "C"),
            ),
            Self::CuPy => array.call_method1("copy", ("C",)),
        }
    }

    /// A new array on the device of `like`, with its type unless there is another `dtype`.
    pub(super) fn empty<'py>(
        self,
        like: &Object<'py>,
        shape: &[usize],
        dtype: Option<Dtype>,
    ) -> PyResult<Object<'py>> {
        let py = like.py();
        let dtype = match dtype {
            None if self == Self::Torch => {
                return like.call_method1(intern!(py, "new_empty"), (shape,));
            }
            None => like.getattr("dtype")?,
            Some(dtype) => self.module(py)?.getattr(dtype.to_string()).map_err(|_| {
                PyTypeError::new_err(format!("{self:?} has no {dtype}; choose another dtype"))
            })?,
        };
        let new = || self.module(py)?.call_method1("empty", (shape, &dtype));
        match self {
            Self::Torch => like.call_method(
                "new_empty",
                (shape,),
                Some(&[("dtype", &dtype)].into_py_dict(py)?),
            ),
            Self::NumPy => new(),
            Self::CuPy => {
                let device = like.getattr("device")?;
                device.call_method0("__enter__")?;
                let array = new();
                device.call_method1("__exit__", (py.None(), py.None(), py.None())).and(array)
            }
        }
    }

    /// The handle of its current stream on `card`.
    pub(super) fn stream(self, py: Python, card: usize) -> PyResult<usize> {
        static RAW_STREAM: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let handle = match self {
            Self::Torch => {
                RAW_STREAM.import(py, "torch._C", "_cuda_getCurrentRawStream")?.call1((card,))
            }
            _ => self
                .module(py)?
                .getattr("cuda")?
                .call_method1("get_current_stream", (card,))?
                .getattr("ptr"),
        };
        handle?.extract()
    }
}
