use std::process::Output;

use nf4_dequant::engine::Backend;
use nf4_dequant::{Format, Nested, QuantType, Quantized};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::support::{Scratch, device_flags, expect_exit};
pub use crate::tensors::{Tensor, Tensors, assert_same_tensors, load, serialize};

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

pub fn execute(scratch: &Scratch, arguments: &str) -> Output {
    scratch.command("nf4_dequant", arguments).output().unwrap()
}

/// Runs the program on `backend`, expecting success, and returns standard error.
#[track_caller]
pub fn succeed(scratch: &Scratch, backend: Backend, arguments: &str) -> String {
    expect_exit(&execute(scratch, &format!("{arguments} {}", device_flags(backend))), 0)
}

#[track_caller]
pub fn refuse(scratch: &Scratch, arguments: &str, cause: &str) {
    scratch.expect_refusal("nf4_dequant", arguments, cause);
}
