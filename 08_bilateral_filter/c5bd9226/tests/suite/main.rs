//! The tests of `bilateral_filter`. Those with `gpu_` in their name need a GPU, `nvrtc_` the
//! compiler, `ffmpeg_` that program, and `outside_` the reference answers in `$LEARNING_CUDA_DATA`.

#[macro_use]
#[path = "../../../../common/tests/support/mod.rs"]
mod support;

mod adaptive;
mod commands;
mod files;
mod filter;
mod fixtures;
mod kernels;
mod opencv;
mod pairs;
mod recipes;
mod small_cards;
mod stream;
mod yuv;
