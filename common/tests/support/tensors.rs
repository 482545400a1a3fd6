//! Test helpers for the crates that read safetensors, which include this file by `#[path]`.
#![allow(dead_code, reason = "each crate uses some of the helpers")]

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::support::names_in;

/// A tensor as the `safetensors` crate reads and writes it, apart from our own reader and writer.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub data: Vec<u8>,
}

impl Tensor {
    pub fn new<T: bytemuck::Pod>(dtype: Dtype, shape: &[usize], values: &[T]) -> Self {
        Self { dtype, shape: shape.to_vec(), data: bytemuck::cast_slice(values).to_vec() }
    }

    pub fn values<T: bytemuck::Pod>(&self) -> Vec<T> {
        bytemuck::pod_collect_to_vec(&self.data)
    }
}

pub type Tensors = BTreeMap<String, Tensor>;

/// The tensors of a file, or of all safetensors files in a folder. Each must be aligned.
pub fn load(path: impl AsRef<Path>) -> Tensors {
    let path = path.as_ref();
    if path.is_dir() {
        let shards = names_in(path).into_iter().filter(|name| name.ends_with(".safetensors"));
        return shards.flat_map(|name| load(path.join(name))).collect();
    }
    let bytes = fs::read(path).unwrap();
    let file = SafeTensors::deserialize(&bytes).unwrap();
    let tensors = file.iter().map(|(name, view)| {
        let offset = view.data().as_ptr().addr() - bytes.as_ptr().addr();
        assert!((8 * offset).is_multiple_of(view.dtype().bitsize()), "{name} is misaligned");
        (name.to_owned(), Tensor::new(view.dtype(), view.shape(), view.data()))
    });
    tensors.collect()
}

pub fn serialize(tensors: &Tensors) -> Vec<u8> {
    let views = tensors.iter().map(|(name, tensor)| {
        (name, TensorView::new(tensor.dtype, tensor.shape.clone(), &tensor.data).unwrap())
    });
    safetensors::serialize(views, None).unwrap()
}

#[track_caller]
pub fn assert_same_tensors(actual: &Tensors, expected: &Tensors) {
    assert_eq!(actual.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>());
    for (name, tensor) in expected {
        assert!(actual[name] == *tensor, "{name} differs");
    }
}
