//! `gen`: a generated network and its queries.

use std::path::PathBuf;

use common::cli::present;
use common::input::has_extension;
use common::output::{OutputFile, declare};
use common::parse::count;
use common::{Result, ensure};

use crate::files::{Format, csr, dimacs};
use crate::samples::{self, Sample};

/// The flags of `gen`.
#[derive(clap::Args, Debug)]
pub struct Args {
    /// Which network
    #[arg(value_enum, required_unless_present = "nodes")]
    sample: Option<Sample>,
    /// Instead, one like the course's with so many nodes
    #[arg(long, value_name = "N", conflicts_with = "sample", value_parser = count::<u64>)]
    nodes: Option<u64>,
    /// Its arcs [default: ten for each node]
    #[arg(long, value_name = "N", conflicts_with = "sample", value_parser = count::<u64>)]
    arcs: Option<u64>,
    /// Its seed
    #[arg(long, conflicts_with = "sample", default_value_t = 0)]
    seed: u64,
    /// The network: .csr for the course's format, or .max for DIMACS
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Ten queries on it
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
}

/// Runs the command.
pub fn execute(args: &Args) -> Result<()> {
    let format = Format::of(&args.output).ok().filter(|_| !has_extension(&args.output, "gz"));
    ensure!(
        matches!(format, Some(Format::Csr | Format::Dimacs)),
        "the output must end in .csr or .max"
    );
    declare(&[], &present([Some(&args.output), args.queries.as_ref()]))?;
    let file = OutputFile::create(&args.output)?;
    let query_file = args.queries.as_deref().map(OutputFile::create).transpose()?;
    let (network, queries) = match (args.sample, args.nodes.unwrap_or_default()) {
        (Some(sample), _) => sample.generate()?,
        (None, nodes) => {
            samples::sized(nodes, args.arcs.unwrap_or(nodes.saturating_mul(10)), args.seed)?
        }
    };
    let (content, first) = match format {
        Some(Format::Csr) => (csr::encode(&network)?, 0),
        _ => (dimacs::encode(&network).into_bytes(), 1),
    };
    file.finish(&content)?;
    let lines =
        queries.iter().map(|query| format!("{} {}\n", query.source + first, query.sink + first));
    query_file.map_or(Ok(()), |file| file.finish(lines.collect::<String>().as_bytes()))
}
