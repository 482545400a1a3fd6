//! The tests of `hadamard_tc`. Those with `gpu_` in their name need a GPU, `nvrtc_` the compiler,
//! and `outside_` the reference answers in `$LEARNING_CUDA_DATA`.

#[macro_use]
#[path = "../../../../common/tests/support/mod.rs"]
mod support;
#[path = "../../../../common/tests/support/tensors.rs"]
mod tensors;

mod bad_input;
mod commands;
mod fixtures;
mod formats;
mod golden;
mod kernels;
mod matrices;
mod quantize;
mod small_cards;
mod transform;
