//! The tests of `common`. Those with `gpu_` in their name need a GPU, and `nvrtc_` the compiler.

#[macro_use]
#[path = "../support/mod.rs"]
mod support;

mod baseline;
mod cache;
mod cards;
mod commands;
mod device;
mod emulated_faults;
mod formulas;
mod launches;
mod npy;
mod output;
mod params;
mod pipeline;
mod primitive_kernels;
mod reductions;
mod report;
mod table;
mod text;
