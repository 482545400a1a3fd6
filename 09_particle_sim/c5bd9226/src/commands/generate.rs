//! `gen`: writes the input files of a sample.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::value_parser;
use common::Result;
use common::output::{OutputFile, OutputFolder};
use common::report::note;

use crate::files::{grid, params, particles};
use crate::samples::{GRID_FILE, Sample};

/// As many as keep the text within what `run` reads.
const MAX_PARTICLES: i64 = 1 << 22;

/// The flags of `gen`.
#[derive(clap::Args, Debug)]
pub struct Args {
    /// Which sample
    #[arg(value_enum)]
    sample: Sample,
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// How many particles [default: as many as look good]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MAX_PARTICLES))]
    particles: Option<u32>,
    /// The seed of the random numbers
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

/// Runs the command.
pub fn execute(args: &Args) -> Result<()> {
    let sample = args.sample;
    let count = args.particles.map_or(sample.usual_count(), |count| count as usize);
    let mut files = vec![
        ("particles.txt", particles::format(&sample.particles(count, args.seed)).into_bytes()),
        ("field.txt", sample.field_text().into()),
        ("params.txt", params::format(&sample.settings()).into()),
    ];
    files.extend(sample.geometry_text().map(|text| ("geometry.txt", text.into())));
    let flags: String = (files.iter())
        .map(|(name, _)| {
            format!(" --{} {}", name.trim_end_matches(".txt"), args.output.join(name).display())
        })
        .collect();
    files.extend(sample.grid()?.map(|grid| (GRID_FILE, grid::to_bytes(&grid))));

    let names: Vec<OsString> = files.iter().map(|(name, _)| name.into()).collect();
    let folder = OutputFolder::create(&args.output, &names)?;
    for (name, content) in files {
        OutputFile::create(&folder.path().join(name))?.finish(&content)?;
    }
    folder.commit()?;
    note(format_args!("next: particle_sim run{flags} -o trajectory.bin"));
    Ok(())
}
