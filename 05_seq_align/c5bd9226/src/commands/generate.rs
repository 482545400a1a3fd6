//! `gen`: a random reference, or reads drawn from a reference.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use common::Result;
use common::cli::present;
use common::output::{OutputFile, declare};
use common::parse::{count, fraction};

use crate::Reference;
use crate::files::fasta;
use crate::samples::{Genome, Origin, Sequencer, Style, write_fasta};

/// What to write.
#[derive(clap::Subcommand, Debug)]
pub enum Command {
    /// A random reference, as FASTA
    Reference(ReferenceArgs),
    /// Reads drawn from a reference, as FASTQ
    Reads(ReadsArgs),
}

/// The flags of `gen reference`.
#[derive(clap::Args, Debug)]
pub struct ReferenceArgs {
    /// Its bases, such as 50k, 4.6M or 10G
    #[arg(long, value_name = "N", default_value = "10M", value_parser = count::<u64>)]
    length: u64,
    /// The contigs that share them
    #[arg(long, value_name = "N", default_value = "10", value_parser = count::<u64>)]
    contigs: u64,
    /// About what part is interspersed, duplicated and tandem repeats
    #[arg(long, value_name = "PART", default_value_t = 0.0, value_parser = fraction)]
    repeats: f64,
    /// The seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The reference
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

/// The flags of `gen reads`.
#[derive(clap::Args, Debug)]
pub struct ReadsArgs {
    /// What they are drawn from
    reference: PathBuf,
    /// How many reads or pairs, such as 10k or 2M
    #[arg(long, value_name = "N", default_value = "10k", value_parser = count::<u64>)]
    count: u64,
    /// Of what kind
    #[arg(long, value_enum, default_value_t = Style::Course)]
    style: Style,
    /// The bases of each [default: the style's]
    #[arg(long, value_name = "N")]
    length: Option<u32>,
    /// The seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The reads
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// A mate for each
    #[arg(long, value_name = "FILE")]
    mates: Option<PathBuf>,
    /// Where each was drawn, as the lines of `run`
    #[arg(long, value_name = "FILE")]
    truth: Option<PathBuf>,
}

/// Runs the command.
pub fn execute(command: &Command) -> Result<()> {
    match command {
        &Command::Reference(ReferenceArgs { length, contigs, repeats, seed, ref output }) => {
            save_reference(&Genome { length, contigs, repeats, seed }.generate()?, output)
        }
        Command::Reads(args) => write_reads(args),
    }
}

pub fn save_reference(reference: &Reference, path: &Path) -> Result<()> {
    let mut file = OutputFile::create(path)?;
    write_fasta(reference, |text| file.write(text))?;
    file.commit()
}

fn write_reads(args: &ReadsArgs) -> Result<()> {
    let paths = [Some(&args.output), args.mates.as_ref(), args.truth.as_ref()];
    declare(&[&args.reference], &present(paths))?;
    let files = paths.iter().map(|path| path.map(|path| OutputFile::create(path)).transpose());
    let mut files = files.collect::<Result<Vec<_>>>()?;
    let (reference, _) = fasta::read(&args.reference)?;
    let (length, is_paired) = (args.length.unwrap_or(args.style.length()), args.mates.is_some());
    let sequencer =
        Sequencer { reference: &reference, style: args.style, length, is_paired, seed: args.seed };

    let mut numbers =
        (1u64..).flat_map(|number| std::iter::repeat_n(number, 1 + usize::from(is_paired)));
    sequencer.run(args.count as usize, |sample| {
        let mut truth = String::new();
        for (origin, number) in
            sample.origins.iter().filter(|_| args.truth.is_some()).zip(&mut numbers)
        {
            let _ = match origin {
                Some(Origin { contig, start }) => {
                    writeln!(truth, "read{number} {} {start}", reference.contigs()[*contig].name)
                }
                None => writeln!(truth, "read{number} unknown_origin"),
            };
        }
        let texts = [&sample.texts[0], &sample.texts[1], truth.as_bytes()];
        files
            .iter_mut()
            .zip(texts)
            .try_for_each(|(file, text)| file.as_mut().map_or(Ok(()), |file| file.write(text)))
    })?;
    files.into_iter().flatten().try_for_each(OutputFile::commit)
}
