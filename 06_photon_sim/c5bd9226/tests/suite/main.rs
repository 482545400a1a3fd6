//! The tests of `photon_sim`. Those that need a GPU, NVRTC or outside data are ignored by default.

#[macro_use]
#[path = "../../../../common/tests/support/mod.rs"]
mod support;

mod bad_input;
mod commands;
mod course;
mod dicom;
mod fittings;
mod fixtures;
mod kernels;
mod outside;
mod physics;
mod random;
mod scans;
mod small_cards;
mod tables;
mod transport;
mod volumes;
