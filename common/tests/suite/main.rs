//! The tests of `common`. Those named `gpu_*` need a GPU, and `nvrtc_*` the compiler.

mod baseline;
mod cache;
mod device;
mod npy;
mod output;
mod params;
mod pipeline;
mod report;
#[path = "../support/mod.rs"]
mod support;
