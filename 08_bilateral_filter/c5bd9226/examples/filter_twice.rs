//! Filters an image twice, while it stays on the card.

use bilateral_filter::gpu::{FilterOp, Kernel};
use bilateral_filter::{Depth, Layout, Settings, samples};
use common::Result;
use common::gpu::{AsView, Gpu, Transfer, alloc};

fn main() -> Result<()> {
    let layout = Layout::new(320, 180, 3, Depth::Eight)?;
    let noisy = samples::noisy(layout, 10.0, 1)?;
    let gpu = Gpu::open(0, None)?;
    let kernel = if gpu.runs_tuned() { Kernel::default() } else { Kernel::Portable };
    let filter = FilterOp::new(&gpu, layout, &Settings::default(), kernel)?;

    let mut transfer = Transfer::new(&gpu)?;
    let stream = transfer.stream().clone();
    let (mut image, mut between) =
        (transfer.upload(noisy.bytes())?, alloc(&stream, layout.bytes())?);
    filter.queue(&stream, image.view(), None, between.view_mut())?;
    filter.queue(&stream, between.view(), None, image.view_mut())?;

    let smooth = transfer.download(&image)?;
    println!("the first pixels were {:?}, and are {:?}", &noisy.bytes()[..9], &smooth[..9]);
    Ok(())
}
