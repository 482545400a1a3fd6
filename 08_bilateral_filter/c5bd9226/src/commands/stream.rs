//! `stream`: video from standard input to standard output.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

use common::cli::JobFlags;
use common::report::warn;
use common::{InFile, Result, ensure, invalid};

use super::flags::{RecipeFlags, Request};
use super::frames::{self, FrameFormat, PixelFormat};
use super::{DeviceFlags, Job, log_layout, megapixels_per_second};
use crate::video::y4m::{FRAME_MAGIC, Header, STREAM_MAGIC};
use crate::video::{FrameReader, PlaneName};
use crate::{Layout, Planes, video};

/// The arguments of `stream`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The size of raw frames [default: the input is y4m, which says]
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = frames::size)]
    size: Option<[usize; 2]>,
    /// Their kind of pixel, by its name in ffmpeg [default: rgb24]
    #[arg(long, value_enum, requires = "size")]
    pix_fmt: Option<FrameFormat>,
    /// Which planes of YUV to filter [default: all]
    #[arg(long, value_enum, value_name = "y,u,v", value_delimiter = ',', ignore_case = true)]
    planes: Vec<PlaneName>,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    filter: RecipeFlags,
}

/// What the frames of a stream are.
struct Frames {
    /// The first line of y4m; empty for raw frames.
    header: Vec<u8>,
    /// Of the first plane.
    layout: Layout,
    planes: Planes,
}

impl Frames {
    fn of(args: &Args, request: &Request, reader: &mut FrameReader) -> Result<Self> {
        let (header, yuv) = match (
            args.size,
            args.pix_fmt.unwrap_or(FrameFormat::Packed(PixelFormat::Rgb24)),
        ) {
            (Some(size), FrameFormat::Packed(pixel)) => {
                ensure!(args.planes.is_empty(), "--planes is for YUV, and these pixels are packed");
                let layout = pixel.layout(size)?;
                return Ok(Self {
                    header: Vec::new(),
                    layout,
                    planes: request.recipe(layout, None)?.into(),
                });
            }
            (Some(size), FrameFormat::Planar(format)) => (Vec::new(), format.yuv(size)),
            (None, _) => {
                let line = reader.line(STREAM_MAGIC)?.ok_or_else(|| invalid!("standard input is not y4m; give ffmpeg `-f yuv4mpegpipe`, or give raw frames their --size"))?;
                ensure!(!line.is_empty(), "standard input held no frame");
                let Header { yuv, is_interlaced } = Header::parse(&line)?;
                if is_interlaced {
                    warn(
                        "the video is interlaced, and its fields will be mixed; deinterlace it first",
                    );
                }
                (line, yuv)
            }
        };
        let (layout, all) = (yuv.luma()?, [PlaneName::Y, PlaneName::U, PlaneName::V]);
        let chosen = if args.planes.is_empty() { &all[..] } else { &args.planes };
        Ok(Self {
            header,
            layout,
            planes: yuv.planes(&request.recipe_up_to(yuv.white(), layout, None)?, chosen)?,
        })
    }
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let (start, request, piped) = (Instant::now(), args.filter.resolve()?, Path::new("-"));
    ensure!(!io::stdout().is_terminal(), "frames go to standard output; pipe or redirect it");
    ensure!(!args.job.verify || request.passes == 1, "--verify takes a stream with one pass");
    // Rust's own handles would copy through their buffers, and search each frame for a line's end.
    let [input, mut output] =
        [io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?]
            .map(File::from);
    #[cfg(target_os = "linux")]
    widen_pipes();
    let inputs: Vec<_> = args.filter.params().into_iter().chain([piped]).collect();
    let mut job = Job::begin(start, &inputs, &[piped], &args.job, device)?;
    ensure!(
        !args.job.verify || job.backend().gpu.is_some(),
        "--verify compares a stream's GPU frames with the CPU's, so it needs a GPU"
    );

    let mut reader = FrameReader::new(input);
    let Frames { mut header, layout, planes } = Frames::of(args, &request, &mut reader)?;
    let (is_y4m, (pass_line, lines), mut number) = (!header.is_empty(), mpsc::channel(), 0);
    let fill = move |frame: &mut [u8]| {
        number += 1;
        let line = read_frame(&mut reader, is_y4m, frame, number, layout)
            .in_file(Path::new("standard input"))?;
        Ok(line.is_some_and(|line| pass_line.send(line).is_ok()))
    };
    let drain = |frame: &[u8]| {
        let before = [std::mem::take(&mut header), lines.recv().unwrap_or_default()].concat();
        output
            .write_all(&before)
            .and_then(|()| output.write_all(frame))
            .in_file(Path::new("standard output"))
    };
    let statistics = video::filter_planes(job.backend(), &planes, fill, drain)?;
    let (frames, latencies) = (statistics.latencies.count(), &statistics.latencies);
    ensure!(frames > 0, "standard input held no frame");

    log_layout(&mut job.log, layout);
    request.log(&mut job.log);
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

/// Fills `frame`, which has that `number`, and gives the line before it, or `None` if the input has ended.
fn read_frame(
    reader: &mut FrameReader,
    is_y4m: bool,
    frame: &mut [u8],
    number: u64,
    layout: Layout,
) -> Result<Option<Vec<u8>>> {
    let line = if is_y4m { reader.line(FRAME_MAGIC)? } else { Some(Vec::new()) };
    let line = line.ok_or_else(|| invalid!("frame {number} does not start with FRAME; the stream is damaged, or its header is wrong"))?;
    let filled = if is_y4m && line.is_empty() { 0 } else { reader.fill(frame)? };
    if filled == 0 && line.is_empty() {
        return Ok(None);
    }
    ensure!(
        is_y4m || number > 1 || !frame.starts_with(STREAM_MAGIC),
        "this is y4m, which has its own size; leave out --size"
    );
    ensure!(
        filled == frame.len(),
        "frame {number} is cut off after {filled} of the {} bytes of {}x{} pixels, and is not written{}",
        frame.len(),
        layout.width(),
        layout.height(),
        if is_y4m { "" } else { "; check --size and --pix-fmt" }
    );
    Ok(Some(line))
}
