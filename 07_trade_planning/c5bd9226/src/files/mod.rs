//! Reading networks and queries, and writing answers. `docs/formats.md` describes every file.

pub mod csr;
mod decimal;
pub mod dimacs;
mod edge_list;
mod headings;
mod lines;
mod matrix_market;
pub mod picture;
pub mod plans;
pub mod queries;

use std::io::Read;
use std::path::Path;

use common::input::{has_extension, open_by_name, text_from};
use common::{InFile, Result, invalid};

use crate::network::Network;

/// The longest text, after unzipping.
const MAX_TEXT_BYTES: u64 = 16 << 30;

/// A kind of file that holds a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// The course's binary CSR: .csr, .bin
    Csr,
    /// DIMACS: .max, .dimacs, .dat, .inp
    Dimacs,
    /// Matrix Market: .mtx
    Mtx,
    /// An edge list with numbers for nodes, as from SNAP: .txt, .edges, .el
    Snap,
    /// A table with names for nodes: .csv, .tsv
    Csv,
}

impl Format {
    /// The one that the name of `path` stands for, less any `.gz`.
    pub fn of(path: &Path) -> Result<Self> {
        let unzipped =
            if has_extension(path, "gz") { path.with_extension("") } else { path.into() };
        let extension = unzipped.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str().unwrap_or_default() {
            "csr" | "bin" => Ok(Self::Csr),
            "max" | "dimacs" | "dat" | "inp" => Ok(Self::Dimacs),
            "mtx" => Ok(Self::Mtx),
            "txt" | "edges" | "el" => Ok(Self::Snap),
            "csv" | "tsv" => Ok(Self::Csv),
            _ => Err(invalid!("the name does not tell the format; give --format")).in_file(path),
        }
    }
}

/// A network from a file.
#[derive(Debug)]
pub struct Loaded {
    /// What the file describes.
    pub network: Network,
    /// Whether its capacities had to be rounded to the network's decimals.
    pub is_rounded: bool,
}

/// Reads a file or a pipe, unzipping it if its name ends in `.gz`.
pub fn read(path: &Path, format: Format) -> Result<Loaded> {
    decode(open_by_name(path)?, format).in_file(path)
}

/// The same for any source of bytes.
pub fn decode(bytes: impl Read, format: Format) -> Result<Loaded> {
    let parse = match format {
        Format::Csr => return Ok(Loaded { network: csr::decode(bytes)?, is_rounded: false }),
        Format::Dimacs => dimacs::parse,
        Format::Mtx => matrix_market::parse,
        Format::Snap => edge_list::parse_numbered,
        Format::Csv => edge_list::parse_named,
    };
    parse(&text_from(bytes, MAX_TEXT_BYTES)?)
}
