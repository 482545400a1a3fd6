//! A framework's array, as memory that the CPU path or a kernel can use.

use bytemuck::Pod;
use pyo3::exceptions::{PyBufferError, PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;

use super::dlpack::Exported;
use super::{Dtype, Framework, Place};
use crate::float::FloatType;
use crate::gpu::{View, ViewMut};

/// Kernels load and store this many bytes at a time.
const CARD_ALIGNMENT: usize = 16;

/// A row-major, aligned array, which it keeps alive.
#[derive(Debug)]
pub struct Array {
    /// Of the argument, for messages.
    name: &'static str,
    object: Py<PyAny>,
    framework: Framework,
    memory: Exported,
    /// Whether it was made here, so that nobody else can see it yet.
    is_new: bool,
}

impl Array {
    /// The argument `name` where it lies, or a copy if it is strided or misaligned.
    pub fn of(name: &'static str, object: &Bound<PyAny>) -> PyResult<Self> {
        let py = object.py();
        let is_usable = |memory: &Exported| {
            let alignment =
                if memory.card.is_some() { CARD_ALIGNMENT } else { memory.dtype.bytes() };
            memory.is_row_major && memory.address.is_multiple_of(alignment)
        };
        let take = || {
            let framework = Framework::of(object)?;
            let (object, memory) = match framework.export(object).and_then(Exported::read) {
                Ok(memory) if is_usable(&memory) => (object.clone(), memory),
                // NumPy exports neither a read-only array nor one in the other byte order.
                _ => {
                    let copy = framework.copy(object)?;
                    let memory = Exported::read(framework.export(&copy)?)?;
                    (copy, memory)
                }
            };
            Ok(Self { name, object: object.unbind(), framework, memory, is_new: false })
        };
        take().map_err(|error: PyErr| {
            let is_unfit = error.is_instance_of::<PyTypeError>(py)
                || error.is_instance_of::<PyBufferError>(py)
                || error.get_type(py).is(py.get_type::<PyRuntimeError>());
            if is_unfit {
                PyTypeError::new_err(format!("{name}: {}", error.value(py)))
            } else {
                error
            }
        })
    }

    /// A new array of the same framework and device, with unspecified values.
    pub fn new_like(&self, py: Python, shape: &[usize], dtype: Dtype) -> PyResult<Self> {
        let object = self.framework.empty(
            self.object(py),
            shape,
            (dtype != self.dtype()).then_some(dtype),
        )?;
        let memory = Exported::read(self.framework.export(&object)?)?;
        if memory.address == 0 && !shape.contains(&0) {
            return Err(PyMemoryError::new_err("the framework gave an array without memory"));
        }
        Ok(Self {
            name: "the result",
            object: object.unbind(),
            framework: self.framework,
            memory,
            is_new: true,
        })
    }

    /// A new array like that, on the host, with a copy of `values`.
    pub fn new_with<T: Pod>(&self, py: Python, dtype: Dtype, values: &[T]) -> PyResult<Self> {
        let mut array = self.new_like(py, &[values.len()], dtype)?;
        array.host_mut().copy_from_slice(values);
        Ok(array)
    }

    /// The Python object.
    pub fn object<'py>(&self, py: Python<'py>) -> &Bound<'py, PyAny> {
        self.object.bind(py)
    }

    /// Whose it is.
    pub fn framework(&self) -> Framework {
        self.framework
    }

    /// The lengths of its axes.
    pub fn shape(&self) -> &[usize] {
        &self.memory.shape
    }

    /// The number of its values.
    pub fn count(&self) -> usize {
        self.shape().iter().product()
    }

    /// Their size together.
    pub fn bytes(&self) -> usize {
        self.count() * self.dtype().bytes()
    }

    /// Their type.
    pub fn dtype(&self) -> Dtype {
        self.memory.dtype
    }

    /// The card that it is on, or `None` for the host.
    pub fn card(&self) -> Option<usize> {
        self.memory.card
    }

    /// That type, if kernels compute in it.
    pub fn float_type(&self) -> PyResult<FloatType> {
        let float = FloatType::ALL.into_iter().find(|&float| Dtype::of(float) == self.dtype());
        float.ok_or_else(|| self.wrong_type("bfloat16, float16 or float32"))
    }

    /// Refuses any other type.
    pub fn of_type(self, dtype: Dtype) -> PyResult<Self> {
        if self.dtype() == dtype { Ok(self) } else { Err(self.wrong_type(dtype)) }
    }

    /// The error for an array that is not of the `expected` types.
    pub fn wrong_type(&self, expected: impl std::fmt::Display) -> PyErr {
        PyTypeError::new_err(format!(
            "{} has {} values, but needs {expected}",
            self.name,
            self.dtype()
        ))
    }

    /// Refuses an array on another device than `other`.
    pub fn check_beside(&self, other: &Self) -> PyResult<()> {
        if self.card() == other.card() {
            return Ok(());
        }
        let [own, theirs] = [self, other]
            .map(|array| array.card().map_or("the CPU".into(), |card| format!("cuda:{card}")));
        Err(PyValueError::new_err(format!(
            "{} is on {own}, but {} is on {theirs}",
            self.name, other.name
        )))
    }

    /// Where to compute on it: on its own card, or from the host on the `device` that was named.
    pub fn place(&self, py: Python, device: Option<&str>) -> PyResult<Place> {
        let named = device.map(Place::named).transpose()?;
        let Some(card) = self.card() else { return Ok(named.unwrap_or(Place::Cpu)) };
        if named.is_some_and(|named| named != Place::FromHost { card }) && device != Some("cuda") {
            return Err(PyValueError::new_err(format!(
                "{} is on cuda:{card}, and is used there; leave `device` out",
                self.name
            )));
        }
        Ok(Place::Card { card, stream: self.framework.stream(py, card)? })
    }

    /// Its bytes as values of `T`. Panics if they are not on the host, or not aligned for `T`.
    pub fn host<T: Pod>(&self) -> &[T] {
        // SAFETY: the capsule keeps that many values alive. Python code that writes them during a
        // call breaks its framework's rules too.
        unsafe { &*self.host_values() }
    }

    /// The same to write. Panics unless the array is new.
    pub fn host_mut<T: Pod>(&mut self) -> &mut [T] {
        assert!(self.is_new);
        // SAFETY: as above, and nobody else has the array.
        unsafe { &mut *self.host_values() }
    }

    fn host_values<T>(&self) -> *mut [T] {
        let (len, first) =
            (self.len_as::<T>(), std::ptr::with_exposed_provenance_mut::<T>(self.memory.address));
        assert!(self.card().is_none() && first.is_aligned());
        std::ptr::slice_from_raw_parts_mut(
            if len == 0 { std::ptr::dangling_mut() } else { first },
            len,
        )
    }

    /// Its bytes as values of `T`, for work on its framework's current stream. Panics on the host.
    pub fn view<T: Pod>(&self) -> View<'_, T> {
        let card = self.card().expect("the array is on a card");
        // SAFETY: it holds that many aligned values, and its framework frees them in that stream's order.
        unsafe { View::from_raw(self.memory.address as u64, self.len_as::<T>(), card) }
    }

    /// The same to write. Panics unless the array is new.
    pub fn view_mut<T: Pod>(&mut self) -> ViewMut<'_, T> {
        let card = self.card().filter(|_| self.is_new).expect("the array is new, and on a card");
        // SAFETY: as above, and nobody else has the array.
        unsafe { ViewMut::from_raw(self.memory.address as u64, self.len_as::<T>(), card) }
    }

    fn len_as<T>(&self) -> usize {
        self.bytes() / size_of::<T>()
    }
}
