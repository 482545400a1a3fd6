//! `gen`: writes the input files of a sample.

use std::path::PathBuf;

use common::output::OutputFolder;
use common::report::note;
use common::{Result, ensure, parse};

use crate::files::{grid, params, particles};
use crate::samples::{GRID_FILE, Sample};

/// As many as keep the text within what `run` reads.
const MAX_PARTICLES: usize = 1 << 22;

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
    #[arg(long, value_name = "N", value_parser = particle_count)]
    particles: Option<usize>,
    /// The seed of the random numbers
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn particle_count(text: &str) -> Result<usize> {
    let count = parse::positive_count(text)?;
    ensure!(count <= MAX_PARTICLES, "expected {MAX_PARTICLES} at most");
    Ok(count)
}

/// Runs the command.
pub fn execute(args: &Args) -> Result<()> {
    let sample = args.sample;
    let count = args.particles.unwrap_or(sample.usual_count());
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

    let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
    let folder = OutputFolder::create(&args.output, &names)?;
    for (name, content) in files {
        folder.write(name, content)?;
    }
    folder.commit()?;
    note(format_args!("next: particle_sim run{flags} -o trajectory.bin"));
    Ok(())
}
