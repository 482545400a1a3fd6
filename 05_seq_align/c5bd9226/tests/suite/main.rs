//! All tests of seq_align.

#[macro_use]
#[path = "../../../../common/tests/support/mod.rs"]
mod support;

mod acceptance;
mod aligning;
mod bam;
mod commands;
mod fixtures;
mod formats;
mod golden;
mod kernels;
mod mem;
mod pairs;
mod repeats;
mod sam;
mod small_cards;
mod split;
