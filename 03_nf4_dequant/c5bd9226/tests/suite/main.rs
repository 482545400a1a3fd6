//! The tests of `nf4_dequant`. Those with `gpu_` in their name need a GPU, `nvrtc_` the compiler,
//! and `outside_` the reference answers in `$LEARNING_CUDA_DATA`.

#[macro_use]
#[path = "../../../../common/tests/support/mod.rs"]
mod support;
#[path = "../../../../common/tests/support/tensors.rs"]
mod tensors;

mod bad_checkpoints;
mod checkpoints;
mod commands;
mod course;
mod dequantize;
mod fixtures;
mod gemm;
mod kernels;
mod matvec;
mod outside;
mod quantize;
mod small_cards;
