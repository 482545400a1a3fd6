//! What the topics share: the GPU runtime ([`gpu`]), measurement ([`timing`], [`baseline`],
//! [`mod@bench`]), the command line ([`cli`], [`job`], [`report`]) and files ([`input`],
//! [`params`], [`tensors`], [`output`]).

pub mod baseline;
pub mod bench;
pub mod cli;
mod error;
pub mod float;
pub mod gpu;
pub mod input;
pub mod job;
pub mod output;
pub mod params;
pub mod pipeline;
pub mod random;
pub mod report;
pub mod tensors;
pub mod timing;

pub use error::{Error, InFile, Result, zeroed_vec};
