//! Runs a model on the CPU or the GPU, checks one against the other, and times them.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use common::baseline::count_compared;
use common::gpu::{AsView, Gpu, Transfer, alloc};
use common::timing::{ComputeTime, elapsed_ms, time_once};
use common::{Error, Result, ensure, zeroed_vec};

use crate::cpu;
use crate::gpu::{DeviceModel, Kernel, TraceOp, TransportOp};
use crate::model::{Model, Pose};
use crate::pieces::pieces;
use crate::tally::{Projections, Tallies, Total};

/// Where and how to compute.
pub type Backend<'a> = common::job::Backend<'a, Kernel>;

/// The most photons between two reports of progress, on the CPU and on the GPU.
const CPU_PIECE: u64 = 1 << 23;
const GPU_PIECE: u64 = 1 << 28;
/// The first launch under a display's watchdog.
const CAUTIOUS_PIECE: u64 = 1 << 22;
/// A prime, by which a second run on the CPU shares out the photons differently.
const OTHER_PIECE: u64 = 1_000_003;

/// The most rays a side in one pixel.
pub const MAX_SAMPLES: u32 = 16;

/// How far a traced pixel may be from the CPU path's, relative to itself: the rounding of `exp`.
const TRACE_TOLERANCE: f32 = 1e-5;
/// A signal that the CPU path may give as 0.
const DARK: f32 = 1e-18;

/// Follows `photons`, and tells `progress` how many more are done. With `verify`, the GPU's tallies
/// must equal the CPU path's, those must not depend on how the photons are shared out, and photons
/// and energy must balance.
pub fn simulate(
    model: &Model,
    photons: Range<u64>,
    backend: Backend,
    progress: impl Fn(u64),
) -> Result<(Tallies, ComputeTime)> {
    let (tallies, _, time) = simulate_views(model, photons, false, backend, progress)?;
    Ok((tallies, time))
}

/// The same, with each view's own image if a scan `keeps_projections`.
pub fn simulate_views(
    model: &Model,
    photons: Range<u64>,
    keeps_projections: bool,
    backend: Backend,
    progress: impl Fn(u64),
) -> Result<(Tallies, Projections, ComputeTime)> {
    let (run, mut time) =
        (Run { model, photons: &photons, keeps_projections }, ComputeTime::default());
    let (words, projections) = match backend.gpu {
        None => run.on_cpu(CPU_PIECE, &progress, &mut time)?,
        Some(gpu) => run.on_gpu(gpu, backend.kernel, &progress, &mut time)?,
    };
    let tallies = Tallies { layout: model.layout, photons: photons.clone(), words };
    if backend.verify {
        let (words, again) = match backend.gpu {
            None => run.on_cpu(OTHER_PIECE, |_| (), &mut ComputeTime::default())?,
            Some(_) => run.on_cpu(CPU_PIECE, |_| (), &mut time)?,
        };
        check_same(&tallies.words, &words)?;
        check_same(&projections.sums, &again.sums)?;
        check_balance(&tallies)?;
    }
    Ok((tallies, projections, time))
}

/// All of the scene's photons, with no report of progress.
pub fn simulate_all(model: &Model, backend: Backend) -> Result<Tallies> {
    Ok(simulate(model, 0..model.scene.photons, backend, |_| ())?.0)
}

/// Some photons of a model.
struct Run<'a> {
    model: &'a Model,
    photons: &'a Range<u64>,
    keeps_projections: bool,
}

impl Run<'_> {
    /// The photons after each of which a projection is taken, or else all; and room for those.
    fn stretches(&self) -> Result<(Vec<Range<u64>>, Projections)> {
        if !self.keeps_projections {
            return Ok((vec![self.photons.clone()], Projections::default()));
        }
        ensure!(self.model.is_scan, "only a scan has projections");
        let views: Vec<_> = Pose::sharing(&self.model.poses, self.photons.clone()).collect();
        let first = views.first().map_or(0, |&(view, ..)| view);
        let room = Projections::new(first..first + views.len(), self.model.layout.pixels)?;
        Ok((views.into_iter().map(|(.., photons)| photons).collect(), room))
    }

    fn on_cpu(
        &self,
        piece_len: u64,
        progress: impl Fn(u64),
        time: &mut ComputeTime,
    ) -> Result<(Vec<u64>, Projections)> {
        let (layout, (stretches, mut projections)) = (self.model.layout, self.stretches()?);
        let words: Vec<_> = zeroed_vec(layout.words())?.into_iter().map(AtomicU64::new).collect();
        let start = Instant::now();
        for (index, photons) in stretches.iter().enumerate() {
            for piece in pieces(photons, piece_len) {
                cpu::transport(self.model, piece.clone(), &words);
                progress(piece.end - piece.start);
            }
            if self.keeps_projections {
                projections
                    .note_so_far(index, layout, |word| words[layout.images() + word].load(Relaxed));
            }
        }
        time.cpu_ms = elapsed_ms(start);
        Ok((words.into_iter().map(AtomicU64::into_inner).collect(), projections.each_alone(layout)))
    }

    fn on_gpu(
        &self,
        gpu: &Gpu,
        kernel: Kernel,
        progress: impl Fn(u64),
        time: &mut ComputeTime,
    ) -> Result<(Vec<u64>, Projections)> {
        let (layout, (stretches, mut projections)) = (self.model.layout, self.stretches()?);
        let mut transfer = Transfer::new(gpu)?.on_all_threads();
        let stream = transfer.stream().clone();
        let mut words = alloc(&stream, layout.words())?;
        stream.memset_zeros(&mut words)?;
        let on_card = DeviceModel::new(&mut transfer, self.model)?;
        let transport = TransportOp::new(gpu, &on_card, kernel)?;
        let (mut pacer, mut images) = (gpu.pacer(CAUTIOUS_PIECE, GPU_PIECE), Vec::new());
        for (index, mut photons) in stretches.into_iter().enumerate() {
            while !photons.is_empty() {
                let (next, count) = (photons.start, pacer.size().min(photons.end - photons.start));
                let ms = time_once(&stream, || {
                    transport.queue(&stream, next..next + count, words.view_mut())
                })?;
                pacer.record(count, ms);
                progress(count);
                (photons.start, time.gpu_ms) = (next + count, time.gpu_ms + ms);
            }
            if self.keeps_projections {
                images.resize(layout.dose() - layout.images(), 0);
                transfer
                    .download_into(&words.slice(layout.images()..layout.dose()), &mut images)?;
                projections.note_so_far(index, layout, |word| images[word]);
            }
        }
        let mut on_host = zeroed_vec(words.len())?;
        transfer.download_into(&words.as_view(), &mut on_host)?;
        Ok((on_host, projections.each_alone(layout)))
    }
}

/// Fails unless the GPU's tallies equal the CPU path's.
pub(crate) fn check_same(gpu: &[u64], cpu: &[u64]) -> Result<()> {
    compare(gpu, cpu, |a, b| a == b)
}

fn compare<T: Copy + std::fmt::Display>(
    gpu: &[T],
    cpu: &[T],
    agree: impl Fn(T, T) -> bool,
) -> Result<()> {
    count_compared(cpu.len());
    let mut differing = (0..cpu.len()).filter(|&index| !agree(gpu[index], cpu[index]));
    differing.next().map_or(Ok(()), |first| {
        Err(Error::Mismatch(format!(
            "{} values differ; number {first} is {}, but {} on the CPU",
            1 + differing.count(),
            gpu[first],
            cpu[first]
        )))
    })
}

fn check_balance(tallies: &Tallies) -> Result<()> {
    let [photons, emitted, deposited, escaped] =
        [Total::Photons, Total::Emitted, Total::Deposited, Total::Escaped]
            .map(|total| tallies.total(total));
    if photons == tallies.photons.end - tallies.photons.start && emitted == deposited + escaped {
        return Ok(());
    }
    Err(Error::Mismatch(format!(
        "{photons} photons emitted {emitted} eV, of which {deposited} stayed and {escaped} left"
    )))
}

/// The expected primary signal of each pixel per source photon, in the unit of the tallies, from
/// `samples` rays a side.
pub fn trace(model: &Model, samples: u32, backend: Backend) -> Result<(Vec<f32>, ComputeTime)> {
    Camera::new(model, samples, backend)?.take(model)
}

/// The same at each of `angles`, for `consume`. The model goes to the GPU once.
pub fn trace_views(
    model: &mut Model,
    angles: &[f64],
    samples: u32,
    backend: Backend,
    mut consume: impl FnMut(&[f32]) -> Result<()>,
) -> Result<ComputeTime> {
    let mut camera = Camera::new(model, samples, backend)?;
    let times = angles.iter().map(|&degrees| {
        model.turn_to(degrees)?;
        let (image, time) = camera.take(model)?;
        consume(&image).map(|()| time)
    });
    times.sum()
}

/// The same in each view of a scan.
pub fn trace_scan(
    model: &mut Model,
    samples: u32,
    backend: Backend,
    mut consume: impl FnMut(&[f32]) -> Result<()>,
) -> Result<ComputeTime> {
    let mut camera = Camera::new(model, samples, backend)?;
    let times = (0..model.poses.len()).map(|view| {
        model.show_view(view);
        let (image, time) = camera.take(model)?;
        consume(&image).map(|()| time)
    });
    let time = times.sum();
    model.show_view(0);
    time
}

/// Traces one model, in whatever view it has.
struct Camera<'a> {
    samples: u32,
    verify: bool,
    card: Option<(&'a Gpu, Transfer, DeviceModel)>,
}

impl<'a> Camera<'a> {
    fn new(model: &Model, samples: u32, backend: Backend<'a>) -> Result<Self> {
        ensure!(
            (1..=MAX_SAMPLES).contains(&samples),
            "a pixel takes 1 to {MAX_SAMPLES} rays a side"
        );
        let card = backend.gpu.map(|gpu| -> Result<_> {
            let mut transfer = Transfer::new(gpu)?;
            // Rays read a volume in order, whatever its size.
            let on_card = DeviceModel::for_cache(&mut transfer, model, usize::MAX)?;
            Ok((gpu, transfer, on_card))
        });
        Ok(Self { samples, verify: backend.verify, card: card.transpose()? })
    }

    fn take(&mut self, model: &Model) -> Result<(Vec<f32>, ComputeTime)> {
        let (samples, mut time) = (self.samples, ComputeTime::default());
        let mut on_cpu = || {
            let start = Instant::now();
            let image = cpu::trace(model, samples);
            time.cpu_ms = elapsed_ms(start);
            image
        };
        let Some((gpu, transfer, on_card)) = &mut self.card else {
            let image = on_cpu();
            if self.verify {
                cpu::check_trace(model, samples, &image)?;
            }
            return Ok((image, time));
        };
        let expected = self.verify.then(on_cpu);

        let stream = transfer.stream().clone();
        let mut image = alloc(&stream, model.layout.pixels)?;
        on_card.follow_view(model);
        let tracer = TraceOp::new(gpu, on_card)?;
        time.gpu_ms = time_once(&stream, || tracer.queue(&stream, samples, image.view_mut()))?;
        let image = transfer.download(&image)?;
        if let Some(expected) = expected {
            compare(&image, &expected, |a, b| (a - b).abs() <= TRACE_TOLERANCE * b + DARK)?;
        }
        Ok((image, time))
    }
}
