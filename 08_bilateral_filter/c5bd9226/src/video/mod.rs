//! Filtering a stream of frames. Reading, upload, kernel, download and writing all overlap, and the
//! buffers are made once.
//!
//! A few slots go round three threads: one fills a slot and one starts its work, which on a GPU only
//! queues it on the slot's own stream; the caller's thread waits for the result and passes it on.

mod latency;
pub mod loan;
mod reader;
mod slot;
pub mod y4m;
mod yuv;

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::Instant;

use common::Result;
use common::timing::{Timing, elapsed_ms, time_cpu};
pub use latency::Latencies;
use loan::{Lender, Loan};
pub use reader::FrameReader;
use slot::Slot;
pub use yuv::{Chroma, PlaneName, Yuv};

use crate::engine::Backend;
use crate::{Image, Layout, Planes, Recipe, Settings};

/// The frames in flight: enough to keep both directions of the bus busy around a kernel.
pub const SLOTS: usize = 4;

/// A slot with a frame in it, and when that frame was complete.
type Loaded = Result<(Loan<Slot>, Instant)>;

/// What a stream has done.
#[derive(Debug, Default)]
pub struct Statistics {
    /// For each frame, the time from having all of it to having passed on all of its result.
    pub latencies: Latencies,
    /// The time from having the first frame to having passed on the last.
    pub busy_ms: f64,
}

/// Filters frames until `fill` returns false, and passes the results to `drain` in order.
///
/// After an error of `fill`, the frames before it are still delivered. After one of `drain`, this
/// returns at once, and leaves the reading thread to end when its `fill` does. That thread then
/// keeps off the GPU, so the process may exit, but the slots that it holds are never freed.
pub fn filter_frames(
    backend: Backend,
    layout: Layout,
    settings: &Settings,
    fill: impl FnMut(&mut [u8]) -> Result<bool> + Send + 'static,
    drain: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Statistics> {
    filter_planes(backend, &Recipe::new(layout, settings).into(), fill, drain)
}

/// The same for frames of any `planes`.
pub fn filter_planes(
    backend: Backend,
    planes: &Planes,
    fill: impl FnMut(&mut [u8]) -> Result<bool> + Send + 'static,
    mut drain: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Statistics> {
    let lender = Lender::default();
    let (recycle, empty) = sync_channel(SLOTS);
    let (pass_filled, filled) = sync_channel::<Loaded>(SLOTS);
    let (pass_started, started) = sync_channel::<Loaded>(SLOTS);
    for _ in 0..SLOTS {
        let _ = recycle.send(lender.lend(Slot::new(backend, planes)?));
    }
    let reader = thread::Builder::new().spawn(move || {
        if let Err(error) = read_frames(empty, fill, &pass_filled) {
            let _ = pass_filled.send(Err(error));
        }
    })?;
    let starter = thread::Builder::new().spawn(move || {
        let start = |(mut slot, at): (Loan<Slot>, _)| slot.with(Slot::start).map(|()| (slot, at));
        let _ = filled.iter().try_for_each(|loaded| pass_started.send(loaded.and_then(start)).ok());
    })?;

    let (mut statistics, mut first) = (Statistics::default(), None);
    for loaded in started {
        let (mut slot, arrived) = loaded?;
        drain(slot.with(Slot::result)?)?;
        statistics.latencies.record(elapsed_ms(arrived));
        statistics.busy_ms = elapsed_ms(*first.get_or_insert(arrived));
        let _ = recycle.send(slot);
    }
    for thread in [reader, starter] {
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }
    Ok(statistics)
}

/// The time of one frame alone, from the buffer that it arrives in to the one that it leaves from.
pub fn time_lone_frame(backend: Backend, image: &Image, settings: &Settings) -> Result<Timing> {
    time_lone_recipe(backend, image, &Recipe::new(image.layout(), settings))
}

/// The same for any recipe that has no guide.
pub fn time_lone_recipe(backend: Backend, image: &Image, recipe: &Recipe) -> Result<Timing> {
    recipe.layout.check_len("the image", image.bytes().len())?;
    let mut slot = Slot::new(backend, &(*recipe).into())?;
    slot.input()?.copy_from_slice(image.bytes());
    time_cpu(|| slot.start().and_then(|()| slot.result().map(drop)))
}

/// Takes `empty` by value, so that its slots are freed before an error ends the stream.
fn read_frames(
    empty: Receiver<Loan<Slot>>,
    mut fill: impl FnMut(&mut [u8]) -> Result<bool>,
    filled: &SyncSender<Loaded>,
) -> Result<()> {
    for mut slot in empty {
        if !fill(slot.with(Slot::input)?)? || filled.send(Ok((slot, Instant::now()))).is_err() {
            break;
        }
    }
    Ok(())
}
