//! Rotates activations that are on the card and quantises them to FP8, in one kernel.

use common::Result;
use common::float::f16;
use common::gpu::{AsView, Gpu, Transfer, alloc};
use hadamard_tc::gpu::{Kernel, QuantizeOp};
use hadamard_tc::{Code, Quantization, Settings, samples};

const ROWS: usize = 16;
const WIDTH: usize = 4096;

fn main() -> Result<()> {
    let rotation = Settings::default().rotation(WIDTH)?;
    let quantization = Quantization::new(Code::Fp8, WIDTH);
    let gpu = Gpu::open(0, None)?;
    let kernel = if gpu.runs_tuned() { Kernel::default() } else { Kernel::Portable };
    let quantize = QuantizeOp::<f16>::new(&gpu, &rotation, quantization, kernel)?;

    let mut transfer = Transfer::new(&gpu)?;
    let stream = transfer.stream().clone();
    let rows = transfer.upload(&samples::with_outliers(ROWS * WIDTH, WIDTH, 20.0, 1)?)?;
    let (codes, scales) = quantization.output_lens(rows.len());
    let (mut codes, mut scales) = (alloc(&stream, codes)?, alloc(&stream, scales)?);
    let mut scratch = alloc(&stream, quantize.scratch_len())?;

    quantize.queue(
        &stream,
        rows.view(),
        codes.view_mut(),
        scales.view_mut(),
        scratch.view_mut(),
    )?;
    println!("the rows' scales: {:?}", transfer.download(&scales)?);
    Ok(())
}
