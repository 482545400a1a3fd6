//! A short-read mapper for the GPU and the CPU, which give the same results.
//!
//! ```
//! use seq_align::{Index, Reads, Settings, files};
//!
//! let genome = b">plasmid\nTTGACCGATAGGCTAACGTTACGGATCCATGCAAGTCTGAACGGTTTCAGCATCGATTAGC\n";
//! let (reference, _warnings) = files::fasta::parse(genome)?;
//! let index = Index::new(&reference, Settings::affine(&reference), Default::default())?;
//!
//! let mut reads = Reads::default();
//! reads.push(b"GATAGGCTAACGTTACGGATCCATGCAAGTCTGAACGG")?;
//! let mut mapper = index.mapper()?;
//! let mapped = mapper.map(&reads, None)?;
//! let placement = mapped.outcomes[0].placement.as_ref().unwrap();
//! assert_eq!((placement.start, placement.end), (6, 44));
//! # Ok::<(), common::Error>(())
//! ```

pub mod bases;
mod cigar;
pub mod commands;
mod cpu;
pub mod engine;
pub mod files;
pub mod gpu;
pub mod mapping;
mod memory;
mod mismatches;
pub mod pipeline;
mod ranking;
mod reads;
mod reference;
pub mod samples;
mod scoring;
mod seeds;
mod settings;
pub mod sorting;
mod tasks;

pub use mapping::{Index, Mapper, Settings};
pub use reads::{MAX_READ_LENGTH, Read, Reads};
pub use reference::{Contig, Reference};
pub use scoring::{Gap, Scoring};
pub use seeds::Seeding;
