//! `gen`: a noisy test image.

use std::path::PathBuf;

use common::output::OutputFile;
use common::{InFile, Result};

use super::frames::{self, PixelFormat};
use crate::files::{FileKind, Format};
use crate::{Sigma, samples};

/// The arguments of `gen`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to write: a file of the kind that its extension names
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The size of the image
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "3840x2160", value_parser = frames::size)]
    size: [usize; 2],
    /// The kind of pixel, by its name in ffmpeg
    #[arg(long, value_enum, default_value_t = PixelFormat::Rgb24)]
    pix_fmt: PixelFormat,
    /// The sigma of the Gaussian noise, on the 0-255 scale
    #[arg(long, value_name = "SIGMA", default_value = "10")]
    noise: Sigma,
    /// The seed of the noise
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

/// Runs the command.
pub fn execute(args: &Args) -> Result<()> {
    let (format, layout) = (FileKind::of_output(&args.output)?, args.pix_fmt.layout(args.size)?);
    format.check_holds(layout).in_file(&args.output)?;
    let mut output = OutputFile::create(&args.output)?;
    let image = samples::noisy(layout, args.noise.get(), args.seed)?;
    format.write(&image.into(), Format::DEFAULT_QUALITY, &mut output)?;
    output.commit()
}
