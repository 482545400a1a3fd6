//! `bench`: checks, then times, each kernel and the CPU path on a noisy 4K frame.

use std::time::Instant;

use common::Result;
use common::bench::{Bench, BenchFlags, Traffic};
use common::gpu::Gpu;
use common::timing::Timing;

use super::DeviceFlags;
use super::frames::PixelFormat::{self, Gray, Grayf32le, Rgb24, Rgb48le};
use crate::compare::Deviation;
use crate::engine::{Backend, Engine};
use crate::gpu::ceilings::{duplex_copy_ms, exponentials_per_ms};
use crate::{Image, Radius, Recipe, Settings, View, samples, video};

const SIZE: [usize; 2] = [3840, 2160];
const NOISE: f64 = 10.0;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Fixed,
    Adaptive,
    /// With a guide of the same kind.
    Joint,
    /// Host memory to host memory, frame after frame.
    Stream,
}

/// A name, a kind of pixel and a radius.
struct Case(&'static str, PixelFormat, usize, Mode);

const CASES: [Case; 15] = [
    Case("rgb_r1", Rgb24, 1, Mode::Fixed),
    Case("rgb_r2", Rgb24, 2, Mode::Fixed),
    Case("rgb_r3", Rgb24, 3, Mode::Fixed),
    Case("rgb_r5", Rgb24, 5, Mode::Fixed),
    Case("rgb_r6", Rgb24, 6, Mode::Fixed),
    Case("rgb_r10", Rgb24, 10, Mode::Fixed),
    Case("rgb_r11", Rgb24, 11, Mode::Fixed),
    Case("rgb_r16", Rgb24, 16, Mode::Fixed),
    Case("rgb_r32", Rgb24, 32, Mode::Fixed),
    Case("grey_r5", Gray, 5, Mode::Fixed),
    Case("rgb16_r5", Rgb48le, 5, Mode::Fixed),
    Case("f32_grey_r5", Grayf32le, 5, Mode::Fixed),
    Case("joint_rgb_r5", Rgb24, 5, Mode::Joint),
    Case("adaptive_rgb_r5", Rgb24, 5, Mode::Adaptive),
    Case("stream_rgb_r5", Rgb24, 5, Mode::Stream),
];

/// Runs the command.
pub fn execute(flags: &BenchFlags, device: &DeviceFlags) -> Result<()> {
    let cases = flags.select(&CASES, |case| case.0.into())?;
    let gpu = device.open_gpu()?;
    let mut bench = Bench::start(flags, gpu.as_ref(), cases.len())?;
    let exponentials = gpu.as_ref().map(exponentials_per_ms).transpose()?;
    for case in cases {
        bench.case(case.0, |bench| measure(bench, case, device, gpu.as_ref(), exponentials))?;
    }
    bench.finish()
}

/// `exponentials` is the card's rate of them.
fn measure(
    bench: &mut Bench,
    &Case(name, pixel, radius, mode): &Case,
    device: &DeviceFlags,
    gpu: Option<&Gpu>,
    exponentials: Option<f64>,
) -> Result<()> {
    let (layout, radius) = (pixel.layout(SIZE)?, Radius::new(radius)?);
    let settings = Settings { radius, adaptive: mode == Mode::Adaptive, ..Settings::default() };
    let image = samples::noisy(layout, NOISE, 0)?;
    let guide =
        (mode == Mode::Joint).then(|| samples::noisy(layout, NOISE / 4.0, 1)).transpose()?;
    let (recipe, guide) = (
        Recipe { guide: guide.as_ref().map(Image::layout), ..Recipe::new(layout, &settings) },
        guide.as_ref().map(Image::view),
    );
    let ceiling_ms = match mode {
        Mode::Stream => gpu.map(|gpu| duplex_copy_ms(gpu, layout.bytes())).transpose()?,
        _ => exponentials.map(|rate| (layout.pixels() * radius.taps()) as f64 / rate),
    };
    // The definition is too slow for the whole frame.
    let crop = samples::noisy(pixel.layout([96, 64])?, NOISE, 0)?;
    Engine::new(Backend { verify: true, ..Backend::default() })?.filter(&crop, &settings)?;

    for rung in device.ladder(gpu) {
        let backend = Backend { verify: rung.gpu.is_some(), ..rung };
        let mut engine = Engine::new(backend)?;
        let expected = engine.follow(&recipe, &image, guide)?.image;
        let timing = match mode {
            Mode::Stream => time_stream(backend, &image, &settings, &expected)?,
            _ => engine.time_recipe(&recipe, &image, guide)?,
        };
        let traffic = Traffic {
            read: layout.bytes() + recipe.guide.map_or(0, |guide| guide.bytes()),
            written: layout.bytes(),
        };
        bench.record_against(name, &backend.name(), traffic, timing, ceiling_ms);
    }
    Ok(())
}

/// The time per frame of a stream whose input is already in its buffers, as from a capture card.
fn time_stream(
    backend: Backend,
    image: &Image,
    settings: &Settings,
    expected: &Image,
) -> Result<Timing> {
    let (batch, batches) = if backend.gpu.is_some() { (16, 21) } else { (2, 5) };
    // The first batch warms up, and the last frame is checked once the clock has stopped.
    let frames = batch * (batches + 1) + 1;
    let (source, mut frames_read) = (image.clone(), 0);
    let fill = move |frame: &mut [u8]| {
        if frames_read < video::SLOTS {
            frame.copy_from_slice(source.bytes());
        }
        frames_read += 1;
        Ok(frames_read <= frames)
    };
    let mut marks = Vec::with_capacity(frames);
    let drain = |frame: &[u8]| {
        marks.push(Instant::now());
        if marks.len() < frames {
            return Ok(());
        }
        Deviation::between(View::new(image.layout(), frame)?, expected.view())?
            .check_rounding_only()
    };
    video::filter_frames(
        Backend { verify: false, ..backend },
        image.layout(),
        settings,
        fill,
        drain,
    )?;
    let per_frame = |n: usize| (marks[(n + 1) * batch] - marks[n * batch]) / batch as u32;
    Ok(Timing::from_samples((1..=batches).map(|n| per_frame(n).as_secs_f64() * 1e3).collect()))
}
