//! Quantises a layer's weights on the card, and multiplies by them without decoding them.

use common::Result;
use common::float::bf16;
use common::gpu::{AsView, Gpu, Transfer, alloc};
use nf4_dequant::gpu::{DeviceTensor, Kernel, MatvecOp, QuantizeOp};
use nf4_dequant::{Format, MatvecShape};

fn main() -> Result<()> {
    let (format, shape) = (Format::QLORA, MatvecShape { rows: 256, cols: 512, batch: 1 });
    let len = shape.rows * shape.cols;
    let gpu = Gpu::open(0, None)?;
    let kernel = if gpu.runs_tuned() { Kernel::default() } else { Kernel::Portable };
    let quantize = QuantizeOp::<bf16>::new(&gpu, format, kernel)?;
    let multiply = MatvecOp::<bf16>::new(&gpu, format, shape, kernel)?;

    let mut transfer = Transfer::new(&gpu)?;
    let stream = transfer.stream().clone();
    let dense = transfer.upload(&vec![bf16::from_f32(0.25); len])?;
    let x = transfer.upload(&vec![bf16::ONE; shape.cols])?;
    let mut weights = DeviceTensor::alloc(&stream, format, len)?;
    let mut scratch = alloc(&stream, quantize.scratch_len(len))?;
    let mut y = alloc(&stream, shape.rows)?;

    quantize.queue(&stream, dense.view(), weights.view_mut(), scratch.view_mut())?;
    multiply.queue(&stream, weights.view(), x.view(), y.view_mut())?;
    println!("512 weights of 0.25 sum to {}", transfer.download(&y)?[0]);
    Ok(())
}
