//! What the topics share: the GPU runtime ([`gpu`]), parallel [`primitives`], measurement
//! ([`timing`], [`baseline`], [`mod@bench`]), the command line ([`program`], [`cli`], [`parse`],
//! [`job`], [`work`], [`report`], [`shutdown`]) and files ([`input`], [`params`], [`table`], [`tensors`], [`output`]).

pub mod baseline;
pub mod bench;
pub mod checkpoint;
pub mod cli;
mod descriptor;
mod error;
pub mod float;
pub mod gpu;
pub mod input;
pub mod job;
pub mod output;
pub mod params;
pub mod parse;
pub mod pipeline;
pub mod plot;
pub mod primitives;
pub mod program;
#[cfg(feature = "python")]
pub mod python;
pub mod random;
pub mod report;
pub mod shutdown;
pub mod table;
pub mod tensors;
pub mod timing;
pub mod work;

pub use error::{AtLine, Error, InFile, Result, zeroed_vec};

/// Runs `work`, with all that is inlined into it, on the widest vectors that this processor has.
/// Mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}
