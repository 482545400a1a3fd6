use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Output;

use nf4_dequant::engine::Backend;
use nf4_dequant::{Format, Nested, QuantType, Quantized};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::support::{Scratch, assert_contains, device_flags, expect_exit, names_in};

pub const VARIANTS: &str = "tests/data/variants.safetensors";
pub const TINY_LLAMA: &str = "samples/tiny_llama_nf4";

/// All 32 formats.
pub fn all_formats() -> impl Iterator<Item = Format> {
    Format::BLOCKSIZES.into_iter().flat_map(|blocksize| {
        [QuantType::Nf4, QuantType::Fp4].into_iter().flat_map(move |quant_type| {
            [true, false].map(|nested| Format::new(quant_type, blocksize, nested).unwrap())
        })
    })
}

/// Random codes and scales, of either sign.
pub fn random_tensor(format: Format, len: usize, seed: u64) -> Quantized {
    let mut rng = StdRng::seed_from_u64(seed);
    let (mut packed, mut codes) = (vec![0; len.div_ceil(2)], vec![0; format.blocks(len)]);
    rng.fill(&mut packed[..]);
    rng.fill(&mut codes[..]);
    let mut scale = || rng.random_range(-2.0..2.0);
    let absmax = (0..format.absmax_len(len)).map(|_| scale()).collect();
    let nested = Nested { codes, table: std::array::from_fn(|_| scale()), offset: scale() };
    Quantized::new(format, len, packed, absmax, format.nested().then_some(nested)).unwrap()
}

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

pub fn execute(scratch: &Scratch, arguments: &str) -> Output {
    scratch.command("nf4_dequant", arguments).output().unwrap()
}

/// Runs the program on `backend`, expecting success, and returns standard error.
#[track_caller]
pub fn succeed(scratch: &Scratch, backend: Backend, arguments: &str) -> String {
    expect_exit(&execute(scratch, &format!("{arguments} {}", device_flags(backend))), 0)
}

/// Expects exit code 1, one message that contains `cause`, and no new file.
#[track_caller]
pub fn refuse(scratch: &Scratch, arguments: &str, cause: &str) {
    let before = scratch.names();
    let stderr = expect_exit(&execute(scratch, &format!("{arguments} --device cpu")), 1);
    assert_contains(&stderr, cause);
    assert_eq!(stderr.lines().count(), 1, "{stderr}");
    assert_eq!(scratch.names(), before);
}
