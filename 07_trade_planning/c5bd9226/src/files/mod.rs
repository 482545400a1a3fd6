//! Reading networks and queries, and writing answers. `docs/formats.md` describes every file.

mod columns;
pub mod csr;
pub mod dimacs;
mod edge_list;
mod lines;
mod matrix;
mod matrix_market;
pub mod nodes;
pub mod picture;
pub mod plans;
pub mod queries;
mod sheet;
mod tntp;

use std::io::Read;
use std::path::Path;

use common::input::{has_extension, open_by_name};
use common::table::Reading;
use common::{InFile, Result, ensure, invalid};

use crate::network::{Arc, Names, Network};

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
    /// A square table of capacities, from each row to each column
    Matrix,
    /// A road network of the Transportation Networks collection: .tntp
    Tntp,
    /// DIMACS for shortest paths, whose lengths are taken for capacities: .gr
    Gr,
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
            "tntp" => Ok(Self::Tntp),
            "gr" => Ok(Self::Gr),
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

impl Loaded {
    fn of(names: Names, arcs: &[Arc]) -> Result<Self> {
        let network = Network::with_decimals(names, arcs)?;
        Ok(Self { is_rounded: network.is_rounded(), network })
    }
}

/// Reads a file or a pipe, unzipping it if its name ends in `.gz`.
pub fn read(path: &Path, format: Format) -> Result<Loaded> {
    read_with(path, format, &mut Reading::default())
}

/// The same with the user's choice of columns and encoding.
pub fn read_with(path: &Path, format: Format, reading: &mut Reading) -> Result<Loaded> {
    if format != Format::Csr && !has_extension(path, "gz") {
        return reading
            .parse_file(path, MAX_TEXT_BYTES, |text, reading| parse(text, format, reading));
    }
    reading.in_file(path, |reading| decode_with(open_by_name(path)?, format, reading))
}

/// Reads any source of bytes.
pub fn decode(bytes: impl Read, format: Format) -> Result<Loaded> {
    decode_with(bytes, format, &mut Reading::default())
}

/// The same with the user's choice of columns and encoding.
pub fn decode_with(bytes: impl Read, format: Format, reading: &mut Reading) -> Result<Loaded> {
    if format == Format::Csr {
        return Ok(Loaded { network: csr::decode(bytes)?, is_rounded: false });
    }
    parse(&reading.text_from(bytes, MAX_TEXT_BYTES)?, format, reading)
}

fn parse(text: &str, format: Format, reading: &mut Reading) -> Result<Loaded> {
    check_format(text, format)?;
    match format {
        Format::Dimacs => dimacs::parse(text, "max"),
        Format::Gr => {
            reading.warnings.push("the arcs' lengths are taken for capacities".into());
            dimacs::parse(text, "sp")
        }
        Format::Tntp => tntp::parse(text, reading),
        Format::Matrix => matrix::parse(text),
        Format::Csv if matrix::is_evident(text, reading)? => matrix::parse(text),
        Format::Mtx => matrix_market::parse(text),
        Format::Snap => edge_list::parse_numbered(text),
        _ => edge_list::parse_named(text, reading),
    }
}

/// Refuses a text that says it is of another format. Its line of sizes could pass for an arc.
fn check_format(text: &str, format: Format) -> Result<()> {
    let first =
        lines::of(text).find(|line| *line != "c" && !line.starts_with("c ")).unwrap_or_default();
    let start = first.chars().take(20).collect::<String>().to_lowercase();
    let xml = "XML, such as GraphML; export its edges as CSV";
    for (sign, own, name) in [
        ("%%matrixmarket", Some(Format::Mtx), "Matrix Market; give --format mtx"),
        ("p max ", Some(Format::Dimacs), "DIMACS; give --format dimacs"),
        ("<number of", Some(Format::Tntp), "TNTP; give --format tntp"),
        ("<?xml", None, xml),
        ("<graphml", None, xml),
        ("{\"", None, "JSON; export its edges as CSV"),
    ] {
        ensure!(!start.starts_with(sign) || own == Some(format), "this file is {name}");
    }
    Ok(())
}
