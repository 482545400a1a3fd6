//! `gen`: writes the input files of a sample.

use std::path::PathBuf;
use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use common::output::OutputFolder;
use common::report::note;
use common::{Result, ensure, parse};

use crate::driven::Driven;
use crate::files::{grid, params, particles};
use crate::samples::{GRID_FILE, Sample};

/// As many as keep the text within what `run` reads.
const MAX_PARTICLES: usize = 1 << 22;

/// A sample of either kind.
#[derive(Clone, Copy, Debug)]
enum Choice {
    Static(Sample),
    Driven(Driven),
}

impl ValueEnum for Choice {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<Choice>> = LazyLock::new(|| {
            let driven = Driven::value_variants().iter().copied().map(Choice::Driven);
            Sample::value_variants().iter().copied().map(Choice::Static).chain(driven).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Static(sample) => sample.to_possible_value(),
            Self::Driven(sample) => sample.to_possible_value(),
        }
    }
}

/// The flags of `gen`.
#[derive(clap::Args, Debug)]
pub struct Args {
    /// Which sample
    #[arg(value_enum)]
    sample: Choice,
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

fn static_files(sample: Sample, args: &Args) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let count = args.particles.unwrap_or(sample.usual_count());
    let mut files = vec![
        ("particles.txt", particles::format(&sample.particles(count, args.seed)).into_bytes()),
        ("field.txt", sample.field_text().into()),
        ("params.txt", params::format(&sample.settings()).into()),
    ];
    files.extend(sample.geometry_text().map(|text| ("geometry.txt", text.into())));
    files.extend(sample.grid()?.map(|grid| (GRID_FILE, grid::to_bytes(&grid))));
    Ok(files)
}

/// Runs the command.
pub fn execute(args: &Args) -> Result<()> {
    let files = match args.sample {
        Choice::Static(sample) => static_files(sample, args)?,
        Choice::Driven(sample) => {
            let mut files = sample.files(args.particles.unwrap_or(sample.usual_count()), args.seed);
            files.push(("params.txt", params::format(&sample.settings())));
            files.into_iter().map(|(name, text)| (name, text.into())).collect()
        }
    };
    let flag = |name: &str| {
        Some(format!(" --{} {}", name.strip_suffix(".txt")?, args.output.join(name).display()))
    };
    let flags: String = files.iter().filter_map(|(name, _)| flag(name)).collect();
    let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
    let folder = OutputFolder::create(&args.output, &names)?;
    for (name, content) in files {
        folder.write(name, content)?;
    }
    folder.commit()?;
    note(format_args!("next: particle_sim run{flags} -o trajectory.bin"));
    Ok(())
}
