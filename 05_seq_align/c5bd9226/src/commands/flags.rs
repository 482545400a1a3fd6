//! The flags of `run` and `map`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, value_parser};
use common::Result;
use common::cli::JobFlags;
use common::parse::fraction;

use super::bam_flags::BamFlags;
use super::lanes::{Lane, LaneFlags};
use super::request::{Beyond, Format, Request};
use crate::files::alts;
use crate::files::source::Inputs;
use crate::mapping::{InsertSize, Rules};
use crate::pipeline::Layout;

pub const SIMILAR_IDENTITY: f64 = 0.95;
pub const SIMILAR_COVERAGE: f64 = 0.9;

/// The flags of `run`.
#[derive(Args, Debug)]
pub struct RunArgs {
    /// The genomes: FASTA or FASTQ, plain or gzip
    reference: PathBuf,
    /// The reads: FASTQ or FASTA, plain or gzip; - is standard input
    reads: PathBuf,
    /// Try the reverse complement of each read too
    #[arg(long)]
    both_strands: bool,
    #[command(flatten)]
    options: Options,
}

/// The flags of `map`.
#[derive(Args, Debug)]
#[command(group = ArgGroup::new("pairs").args(["mates", "interleaved", "lanes"]).multiple(true))]
pub struct MapArgs {
    /// The genomes: FASTA or FASTQ, plain or gzip
    reference: PathBuf,
    #[command(flatten)]
    reads: LaneFlags,
    /// Each read is followed by its mate
    #[arg(short = 'p', long)]
    interleaved: bool,
    /// The lengths of the fragments [default: estimated from each lane's first 2048 pairs]
    #[arg(short = 'I', long, value_name = "MEAN,DEVIATION[,MAX[,MIN]]", requires = "pairs")]
    insert_size: Option<InsertSize>,
    /// Write the other parts of a split read as supplementary records
    #[arg(long)]
    split: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    bam: BamFlags,
}

/// The flags that both have.
#[derive(Args, Debug)]
pub struct Options {
    /// The results; for `map`, BAM or zipped SAM if FILE ends in .bam or .gz
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    pub output: PathBuf,
    /// A table with each read's class, place, strand, score and identity
    #[arg(long, value_name = "FILE")]
    pub extended: Option<PathBuf>,
    /// A table with the reads on each contig
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
    /// The identity of a highly similar read
    #[arg(long, value_name = "PART", default_value_t = SIMILAR_IDENTITY, value_parser = fraction)]
    pub similar_identity: f64,
    /// The part of a highly similar read that must be aligned
    #[arg(long, value_name = "PART", default_value_t = SIMILAR_COVERAGE, value_parser = fraction)]
    pub similar_coverage: f64,
    /// List reads of over 1024 bases as not placed, instead of refusing them
    #[arg(long)]
    pub skip_long: bool,
    /// The size of a batch of reads; the results do not depend on it [default: 2048]
    #[arg(long, value_name = "KIB", value_parser = value_parser!(u32).range(1..=65536))]
    pub batch_size: Option<u32>,
    #[command(flatten)]
    pub job: JobFlags,
    #[command(flatten)]
    pub search: SearchFlags,
}

#[derive(Args, Debug, Default)]
#[command(next_help_heading = "Search (defaults of run / of map)")]
pub struct SearchFlags {
    /// The score of a match [2 / 1]
    #[arg(short = 'A', long = "match", value_name = "N")]
    pub matched: Option<i32>,
    /// The cost of a mismatch [1 / 4]
    #[arg(short = 'B', long, value_name = "N")]
    pub mismatch: Option<i32>,
    /// The cost of a gap, beyond that of its bases [0 / 6]
    #[arg(short = 'O', long, value_name = "N")]
    pub gap_open: Option<i32>,
    /// The cost of each base of a gap [1 / 1]
    #[arg(short = 'E', long, value_name = "N")]
    pub gap_extend: Option<i32>,
    /// The penalty for clipping an end [0 / 5]
    #[arg(short = 'L', long, value_name = "N")]
    pub clip: Option<i32>,
    /// The fraction of the perfect score needed to place a read [0.7, and more under 70 bases / none]
    #[arg(long, value_name = "PART", value_parser = fraction, conflicts_with = "min_score")]
    pub threshold: Option<f64>,
    /// The score needed to place a read [none / that of 30 matches]
    #[arg(short = 'T', long, value_name = "N", value_parser = value_parser!(i32).range(0..=20_000))]
    pub min_score: Option<i32>,
    /// The bases of a seed [15 to 20, by the size of the reference]
    #[arg(short = 'k', long, value_name = "N")]
    pub seed_length: Option<u32>,
    /// The distance between indexed seeds [1 to 4, by the size of the reference]
    #[arg(long, value_name = "N")]
    pub stride: Option<u32>,
    /// Use no seeds: align every read to the whole reference
    #[arg(long, conflicts_with_all = ["seed_length", "stride"])]
    pub exhaustive: bool,
}

impl RunArgs {
    pub fn request(&self) -> Request<'_> {
        Request {
            reference: &self.reference,
            lanes: vec![Lane {
                inputs: Inputs::Single(self.reads.clone()),
                layout: Layout::Regular,
                group: None,
            }],
            format: Format::Course { both_strands: self.both_strands },
            insert: None,
            options: &self.options,
            beyond: Beyond::default(),
        }
    }
}

impl MapArgs {
    pub fn request(&self) -> Result<Request<'_>> {
        let beyond = Beyond {
            rules: Rules { splits: self.split, ..Rules::default() },
            alts: alts::beside(&self.reference),
            inputs: self.reads.lanes.iter().cloned().collect(),
            bam: self.bam.clone(),
            ..Beyond::default()
        };
        Ok(Request {
            reference: &self.reference,
            lanes: self.reads.lanes(self.interleaved.then_some(Layout::Regular))?,
            format: Format::Sam(self.bam.container(&self.options.output)?),
            insert: self.insert_size.as_ref(),
            options: &self.options,
            beyond,
        })
    }
}
