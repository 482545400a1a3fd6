//! `stream`: raw video from standard input to standard output.

use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::path::Path;
use std::time::Instant;

use common::cli::JobFlags;
use common::{InFile, Result, ensure};

use super::frames::{self, PixelFormat};
use super::{DeviceFlags, Job, log_layout, log_settings, megapixels_per_second, resolve};
use crate::files::params::FilterFlags;
use crate::{Layout, video};

/// The arguments of `stream`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The size of a frame
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = frames::size)]
    size: [usize; 2],
    /// The kind of pixel, by its name in ffmpeg
    #[arg(long, value_enum, default_value_t = PixelFormat::Rgb24)]
    pix_fmt: PixelFormat,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    filter: FilterFlags,
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let (settings, layout) = (resolve(&args.filter)?, args.pix_fmt.layout(args.size)?);
    ensure!(!io::stdout().is_terminal(), "frames go to standard output; pipe or redirect it");
    let piped = Path::new("-");
    let inputs: Vec<_> = args.filter.params.as_deref().into_iter().chain([piped]).collect();
    let mut job = Job::begin(start, &inputs, &[piped], &args.job, device)?;
    ensure!(
        !args.job.verify || job.backend().gpu.is_some(),
        "--verify compares a stream's GPU frames with the CPU's, so it needs a GPU"
    );

    #[cfg(target_os = "linux")]
    widen_pipes();
    let mut frames_read = 0;
    let fill = move |frame: &mut [u8]| {
        frames_read += 1;
        read_frame(frame, frames_read, layout).in_file(Path::new("standard input"))
    };
    let mut stdout = io::stdout().lock();
    let drain = |frame: &[u8]| {
        stdout.write_all(frame).and_then(|()| stdout.flush()).in_file(Path::new("standard output"))
    };
    let statistics = video::filter_frames(job.backend(), layout, &settings, fill, drain)?;
    let (frames, latencies) = (statistics.latencies.count(), &statistics.latencies);
    ensure!(frames > 0, "standard input held no frame");

    log_layout(&mut job.log, layout);
    log_settings(&mut job.log, &settings);
    job.log_total_time();
    let frame_ms = statistics.busy_ms / frames as f64;
    job.log.set("frames", frames);
    job.log.measure("frames_per_s", 1e3 / frame_ms);
    job.log.measure("mpixels_per_s", megapixels_per_second(layout.pixels(), frame_ms));
    job.log.measure("latency_median_ms", latencies.percentile(50));
    job.log.measure("latency_p99_ms", latencies.percentile(99));
    job.finish(|_| ())
}

/// A pipe holds 64 KiB by default, which at hundreds of wake-ups a frame would be the bottleneck.
#[cfg(target_os = "linux")]
fn widen_pipes() {
    const MOST_WITHOUT_PRIVILEGES: usize = 1 << 20;
    // Either end may be a file instead.
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), MOST_WITHOUT_PRIVILEGES);
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdout(), MOST_WITHOUT_PRIVILEGES);
}

/// Fills `frame`, which has that `number`, or returns false if the input ended before it.
fn read_frame(frame: &mut [u8], number: u64, layout: Layout) -> Result<bool> {
    let (mut stdin, mut filled) = (io::stdin().lock(), 0);
    // `read_exact` would not tell how much of a cut-off frame there was.
    while filled < frame.len() {
        match stdin.read(&mut frame[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
    ensure!(
        filled == 0 || filled == frame.len(),
        "frame {number} is cut off after {filled} of the {} bytes of {layout}, and is not written; \
         check --size and --pix-fmt",
        frame.len()
    );
    Ok(filled > 0)
}
