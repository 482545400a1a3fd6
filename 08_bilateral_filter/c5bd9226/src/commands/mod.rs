//! The command line: the only part of the crate that prints.

mod bench;
mod demo;
mod flags;
mod folder;
mod frames;
mod generate;
mod run;
mod stream;
mod subject;

use clap::Parser;
use common::Result;
use common::bench::BenchFlags;
use common::program::Program;
use common::report::Log;

use crate::Layout;
use crate::gpu::Kernel;

type DeviceFlags = common::cli::DeviceFlags<Kernel>;
type Job = common::job::Job<Kernel>;

/// Removes noise from images and video, and keeps edges. With no command, runs a short demo.
#[derive(Debug, Parser)]
#[command(version)]
pub enum Command {
    /// Filter an image or a depth map, or a folder of them
    Run(run::Args),
    /// Filter y4m or raw video from standard input to standard output
    Stream(stream::Args),
    /// Write a noisy test image
    Gen(generate::Args),
    /// Check and time the kernels and the CPU path
    Bench(BenchFlags),
}

impl Program for Command {
    type Kernel = Kernel;

    fn demo(device: &DeviceFlags) -> Result<()> {
        demo::execute(device)
    }

    fn execute(&self, device: &DeviceFlags) -> Result<()> {
        match self {
            Self::Run(args) => run::execute(args, device),
            Self::Stream(args) => stream::execute(args, device),
            Self::Gen(args) => generate::execute(args),
            Self::Bench(flags) => bench::execute(flags, device),
        }
    }
}

fn log_layout(log: &mut Log, layout: Layout) {
    log.set("width", layout.width());
    log.set("height", layout.height());
    log.set("channels", layout.channels());
    log.set("bits", 8 * layout.sample_bytes());
}

/// The rate, in 10^6 pixels a second, of filtering `pixels` in `ms`.
fn megapixels_per_second(pixels: usize, ms: f64) -> f64 {
    pixels as f64 / ms / 1e3
}
