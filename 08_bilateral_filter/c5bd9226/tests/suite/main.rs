//! The tests of `bilateral_filter`. Those with `gpu_` in their name need a GPU, `nvrtc_` the
//! compiler, and `outside_` the reference answers in `$LEARNING_CUDA_DATA`.

#[macro_use]
#[path = "../../../../common/tests/support/mod.rs"]
mod support;

mod adaptive;
mod command_line;
mod files;
mod filter;
mod helpers;
mod kernels;
mod opencv;
mod stream;
