//! The tests of `trade_planning`. Those that need a GPU, NVRTC or outside data are ignored by default.

#[macro_use]
#[path = "../../../../common/tests/support/mod.rs"]
mod support;

mod changes;
mod commands;
mod fixtures;
mod formats;
mod grids;
mod kernels;
mod outputs;
mod outside;
mod planning;
mod small_cards;
mod solving;
mod tables;
