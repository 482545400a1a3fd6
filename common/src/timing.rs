//! Timing on the CPU and the GPU: warm up, sample, report the median.

use std::sync::Arc;
use std::time::Instant;

use cudarc::driver::sys::{CUevent_flags, CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaEvent, CudaStream};

use crate::{Result, invalid};

/// Replays of a graph: the most that take [`GPU_PATIENCE_MS`], within these bounds.
const GPU_SAMPLES: (usize, usize) = (5, 21);
const GPU_PATIENCE_MS: f64 = 300.0;
const CPU_SAMPLES: usize = 5;
const PATIENCE_MS: f64 = 3000.0;
/// The fewest launches per sample, so that the events' own cost is spread thin.
const MIN_LAUNCHES: usize = 8;

/// Repeated measurements of one piece of work.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Timing {
    /// The median, in milliseconds.
    pub ms: f64,
    /// The interquartile range over the median.
    pub spread: f64,
    /// How many measurements were taken.
    pub samples: usize,
}

impl Timing {
    /// Summarises one or more measurements in milliseconds.
    pub fn from_samples(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let quartile = |n: usize| samples[(samples.len() - 1) * n / 4];
        let ms = quartile(2);
        Self { ms, spread: (quartile(3) - quartile(1)) / ms, samples: samples.len() }
    }

    /// Summarises `count` calls of `sample`, each of which gives its own milliseconds.
    pub fn repeat(count: usize, mut sample: impl FnMut() -> Result<f64>) -> Result<Self> {
        (0..count).map(|_| sample()).collect::<Result<_>>().map(Self::from_samples)
    }

    /// The same for work that may take seconds: no call starts once they add up to three.
    pub fn repeat_briefly(most: usize, mut sample: impl FnMut() -> Result<f64>) -> Result<Self> {
        let mut samples = vec![sample()?];
        while samples.len() < most && samples.iter().sum::<f64>() < PATIENCE_MS {
            samples.push(sample()?);
        }
        Ok(Self::from_samples(samples))
    }

    /// The timing of `factor` times as much work.
    pub fn scaled(self, factor: f64) -> Self {
        Self { ms: self.ms * factor, ..self }
    }
}

/// Time spent computing, without transfers or files.
#[derive(Clone, Copy, Debug, Default)]
pub struct ComputeTime {
    /// In kernels, each timed once.
    pub gpu_ms: f64,
    /// In the CPU path, whether it did the job or verified it.
    pub cpu_ms: f64,
}

impl std::iter::Sum for ComputeTime {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        times.fold(Self::default(), |total, time| Self {
            gpu_ms: total.gpu_ms + time.gpu_ms,
            cpu_ms: total.cpu_ms + time.cpu_ms,
        })
    }
}

/// The rate, in 10^9 bytes a second, of moving `bytes` in `ms`.
pub fn gigabytes_per_second(bytes: usize, ms: f64) -> f64 {
    bytes as f64 / ms / 1e6
}

/// Milliseconds since `start`.
pub fn elapsed_ms(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

/// Times `work` by the wall clock, after one call that warms it up.
pub fn time_cpu(mut work: impl FnMut() -> Result<()>) -> Result<Timing> {
    work()?;
    Timing::repeat(CPU_SAMPLES, || {
        let start = Instant::now();
        work().map(|()| elapsed_ms(start))
    })
}

/// Records an event that can be timed against another.
pub fn mark(stream: &CudaStream) -> Result<CudaEvent> {
    Ok(stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT))?)
}

/// The device time of what `launch` queues on `stream`, run once. Waits for it to finish.
pub fn time_once(stream: &CudaStream, launch: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = mark(stream)?;
    launch()?;
    Ok(start.elapsed_ms(&mark(stream)?)?.into())
}

/// The device time of one `launch`, taking `buffer_sets` in turn so that none is still cached
/// (see [`Gpu::cold_copies`](crate::gpu::Gpu::cold_copies)).
///
/// The launches are replayed from a CUDA graph, which keeps the host out of the figure. So `launch`
/// may only queue work on `stream`: no allocation and no synchronisation.
pub fn time_gpu<S>(
    stream: &Arc<CudaStream>,
    buffer_sets: &mut [S],
    mut launch: impl FnMut(&mut S) -> Result<()>,
) -> Result<Timing> {
    let sets = buffer_sets.len();
    let launches = MIN_LAUNCHES.next_multiple_of(sets);
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    let queued = (0..launches).try_for_each(|index| launch(&mut buffer_sets[index % sets]));
    // End the capture even after a failure, or the stream stays unusable.
    let graph = stream.end_capture(CUgraphInstantiate_flags(0));
    queued?;
    let graph = graph?.ok_or_else(|| invalid!("there is no GPU work to time"))?;

    let replay_ms = time_once(stream, || Ok(graph.launch()?))?;
    let replays = ((GPU_PATIENCE_MS / replay_ms) as usize).clamp(GPU_SAMPLES.0, GPU_SAMPLES.1);
    let mut marks = Vec::new();
    for _ in 0..=replays {
        graph.launch()?;
        marks.push(mark(stream)?);
    }
    let samples =
        marks.windows(2).map(|pair| Ok(f64::from(pair[0].elapsed_ms(&pair[1])?) / launches as f64));
    Ok(Timing::from_samples(samples.collect::<Result<_>>()?))
}
