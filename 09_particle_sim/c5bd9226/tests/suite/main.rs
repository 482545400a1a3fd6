//! The tests of `particle_sim`. Those with `gpu_` in their name need a GPU, and `nvrtc_` the
//! compiler.

#[macro_use]
#[path = "../../../../common/tests/support/mod.rs"]
mod support;

mod agreement;
mod beams;
mod commands;
mod field_files;
mod fields;
mod fixtures;
mod golden;
mod kernels;
mod maps;
mod oscillating;
mod physics;
mod small_cards;
mod surfaces;
mod tables;
