use common::baseline::Difference;
use common::float::{Float, FloatType, bf16, f16};
use common::gpu::{AsView, Transfer, alloc};
use common::random;
use nf4_dequant::engine::Backend;
use nf4_dequant::gpu::{Card, DeviceTensor, GemmOp, Kernel, QuantizeOp, Tiling};
use nf4_dequant::{Format, GemmShape, Quantized, cpu};
use rayon::prelude::*;

use crate::fixtures::{all_formats, random_tensor};
use crate::support::{assert_contains, gpu, gpu_backends, message};

/// Multiplies into a poisoned buffer, whose last value must survive. A GPU must give the same bits twice.
fn multiply<T: Float>(
    backend: Backend,
    tensor: &Quantized,
    shape: GemmShape,
    x: &[T],
    bias: Option<&[T]>,
) -> Vec<T> {
    let len = shape.batch * shape.rows;
    let mut y = vec![T::from_f32(f32::NAN); len + 1];
    if let Some(gpu) = backend.gpu {
        let mut transfer = Transfer::new(gpu).unwrap();
        let weights = DeviceTensor::upload(&mut transfer, tensor).unwrap();
        let (x, bias) =
            (transfer.upload(x).unwrap(), bias.map(|bias| transfer.upload(bias).unwrap()));
        let gemm = GemmOp::new(gpu, tensor.format(), shape, backend.kernel).unwrap();
        let [first, second] = [(); 2].map(|()| {
            let (mut out, bias) = (transfer.upload(&y).unwrap(), bias.as_ref().map(AsView::view));
            gemm.queue(
                transfer.stream(),
                weights.view(),
                x.view(),
                bias,
                out.view_mut().slice_mut(0..len),
            )
            .unwrap();
            transfer.download(&out).unwrap()
        });
        assert!(bytemuck::cast_slice::<T, u8>(&first) == bytemuck::cast_slice::<T, u8>(&second));
        y = first;
    } else {
        cpu::gemm(tensor.borrowed(), shape, x, bias, &mut y[..len]).unwrap();
    }
    assert!(Into::<f32>::into(y.pop().unwrap()).is_nan());
    y
}

fn wide<T: Float>(value: T) -> f64 {
    f64::from(Into::<f32>::into(value))
}

/// Checks each result against f64, with the bound of the matrix-vector tests. An odd batch has a bias.
fn check<T: Float>(backend: Backend, format: Format, [rows, cols, batch]: [usize; 3]) {
    let tensor = random_tensor(format, rows * cols, cols as u64);
    let weights: Vec<_> = (0..rows * cols).map(|i| f64::from(tensor.weight(i))).collect();
    let x = random::normal::<T>(batch * cols, 1).unwrap();
    let bias = (batch % 2 == 1).then(|| random::normal::<T>(rows, 2).unwrap());
    let y = multiply(backend, &tensor, GemmShape { rows, cols, batch }, &x, bias.as_deref());
    let roundoff = match T::TYPE {
        FloatType::Bf16 => 2f64.powi(-8),
        FloatType::Fp16 => 2f64.powi(-11),
        FloatType::Fp32 => 2f64.powi(-24) * (cols as f64).sqrt(),
    };
    y.par_iter().enumerate().for_each(|(index, &actual)| {
        let (row, x) = (index % rows, &x[index / rows * cols..][..cols]);
        let terms = weights[row * cols..].iter().zip(x).map(|(weight, &x)| weight * wide(x));
        let terms = terms.chain(bias.iter().map(|bias| wide(bias[row])));
        let (exact, squares) =
            terms.fold((0.0, 0.0), |(sum, squares), t| (sum + t, squares + t * t));
        assert!(
            (wide(actual) - exact).abs() <= roundoff * (f64::abs(exact) + 4.0 * f64::sqrt(squares)),
            "y[{index}] = {actual:?}, not {exact}: {rows} x {cols} x {batch}, {format:?}, {}",
            backend.kernel
        );
    });
}

fn both_ends_of_every_range(backend: Backend) {
    for batch in [1, 2, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 256, 301] {
        check::<bf16>(backend, Format::QLORA, [69, 576, batch]);
    }
    check::<f16>(backend, Format::QLORA, [72, 1344, 131]);
    check::<f32>(backend, Format::QLORA, [9, 160, 21]);
}

fn formats_and_ragged_sides(backend: Backend) {
    for (index, format) in all_formats().enumerate().step_by(3) {
        check::<f16>(backend, format, [19, 1088 + index % 2 * 32, 3 + 2 * index]);
    }
    for shape in [[1, 1, 11], [5, 171, 30], [1, 32, 9], [130, 96, 70]] {
        check::<bf16>(backend, Format::QLORA, shape);
    }
}

fn a_nan_stays_in_its_row(backend: Backend) {
    let shape = GemmShape { rows: 20, cols: 320, batch: 19 };
    let mut x = random::normal::<bf16>(19 * 320, 0).unwrap();
    x[2 * 320] = bf16::NAN;
    let y = multiply(backend, &random_tensor(Format::QLORA, 20 * 320, 0), shape, &x, None);
    assert!(y.iter().enumerate().all(|(index, y)| y.is_nan() == (index / 20 == 2)));
}

fn closer_than_with_decoded_weights(backend: Backend) {
    let shape @ GemmShape { rows, cols, batch } = GemmShape { rows: 96, cols: 512, batch: 24 };
    let tensor =
        cpu::quantize(&random::normal::<bf16>(rows * cols, 3).unwrap(), Format::QLORA).unwrap();
    let x = random::normal::<bf16>(batch * cols, 4).unwrap();
    let product = |weight: &dyn Fn(usize) -> f32| -> Vec<f32> {
        let term = |i: usize, col| {
            f64::from(weight(i % rows * cols + col)) * wide(x[i / rows * cols + col])
        };
        (0..batch * rows).map(|i| (0..cols).map(|col| term(i, col)).sum::<f64>() as f32).collect()
    };
    let exact = product(&|i| tensor.weight(i));
    let error = |y: Vec<bf16>| {
        Difference::between(&y.into_iter().map(f32::from).collect::<Vec<_>>(), &exact)
            .relative_norm()
    };
    let decoded = product(&|i| bf16::from_f32(tensor.weight(i)).into());
    assert!(
        error(multiply(backend, &tensor, shape, &x, None))
            < error(decoded.into_iter().map(bf16::from_f32).collect())
    );
}

on_every_backend!(
    both_ends_of_every_range,
    formats_and_ragged_sides,
    a_nan_stays_in_its_row,
    closer_than_with_decoded_weights
);

/// These heights take each number of splits, both heights of block, and two blocks at once.
#[test]
#[ignore = "needs a GPU"]
fn gpu_tall_matrices_take_every_tiling() {
    let tuned = Backend { gpu: Some(gpu()), kernel: Kernel::Tuned, verify: false };
    for rows in [1000, 1400, 1790, 2500, 4001, 8000, 9000, 17_000] {
        for batch in [13, 31, 63, 130] {
            check::<bf16>(
                tuned,
                Format::QLORA,
                [rows, if batch < 32 { 3136 } else { 1600 }, batch],
            );
        }
    }
}

/// A kernel that starts early must still see all that the one before it wrote.
#[test]
#[ignore = "needs a GPU"]
fn gpu_a_chain_of_products_waits_for_each_link() {
    const SIDE: usize = 256;
    let mut transfer = Transfer::new(gpu()).unwrap();
    let stream = transfer.stream().clone();
    let shift = |by: usize| {
        (0..SIDE * SIDE).map(move |i| f16::from_f32(f32::from(i % SIDE == (i / SIDE + by) % SIDE)))
    };
    let shifts = [1, 2].map(|by| transfer.upload(&shift(by).collect::<Vec<_>>()).unwrap());
    let format = Format::new(Format::QLORA.quant_type(), 64, false).unwrap();
    let mut weights = DeviceTensor::alloc(&stream, format, SIDE * SIDE).unwrap();
    for (backend, batch) in
        gpu_backends::<Kernel>().into_iter().flat_map(|own| [(own, 1), (own, 9)])
    {
        let quantize = QuantizeOp::new(gpu(), format, backend.kernel).unwrap();
        let gemm =
            GemmOp::new(gpu(), format, GemmShape { rows: SIDE, cols: SIDE, batch }, backend.kernel)
                .unwrap();
        let start: Vec<_> =
            (0..batch * SIDE).map(|i| f16::from_f32(f32::from(i % SIDE == 100))).collect();
        let (mut x, mut y) =
            (transfer.upload(&start).unwrap(), alloc(&stream, start.len()).unwrap());
        for link in 0..12 {
            if link % 3 == 0 {
                let scratch = common::gpu::ViewMut::empty();
                quantize
                    .queue(&stream, shifts[link / 3 % 2].view(), weights.view_mut(), scratch)
                    .unwrap();
            }
            gemm.queue(&stream, weights.view(), x.view(), None, y.view_mut()).unwrap();
            std::mem::swap(&mut x, &mut y);
        }
        let end = transfer.download(&x).unwrap();
        assert!(
            end.iter().enumerate().all(|(i, value)| (value.to_f32() > 0.9) == (i % SIDE == 82))
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_large_product_past_2_to_the_32() {
    let shape = GemmShape { rows: 65_539, cols: 65_536, batch: 2 };
    let tensor = random_tensor(Format::QLORA, shape.rows * shape.cols, 0);
    let x = random::normal::<bf16>(2 * shape.cols, 1).unwrap();
    let expected = multiply(Backend::default(), &tensor, shape, &x, None);
    let y = multiply(Backend { gpu: Some(gpu()), ..Backend::default() }, &tensor, shape, &x, None);
    for first in [0, y.len() - 3] {
        assert!(Difference::between(&y[first..], &expected[first..]).relative_norm() < 1.0 / 128.0);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_unfit_batches_and_biases_are_refused() {
    let mut transfer = Transfer::new(gpu()).unwrap();
    let weights =
        DeviceTensor::upload(&mut transfer, &random_tensor(Format::QLORA, 4 * 64, 0)).unwrap();
    let (x, mut y) = (
        alloc::<f16>(transfer.stream(), 17 * 64).unwrap(),
        alloc(transfer.stream(), 17 * 4).unwrap(),
    );
    for backend in gpu_backends() {
        let gemm = GemmOp::new(
            gpu(),
            Format::QLORA,
            GemmShape { rows: 4, cols: 64, batch: 9 },
            backend.kernel,
        )
        .unwrap();
        let mut refusal = |x_len, bias_len| {
            let (x, stream) = (x.view(), transfer.stream());
            message(gemm.queue(
                stream,
                weights.view(),
                x.slice(0..x_len),
                Some(x.slice(0..bias_len)),
                y.view_mut().slice_mut(0..36),
            ))
        };
        assert_contains(&refusal(17 * 64, 4), "up to 16");
        assert_contains(&refusal(9 * 64 + 1, 4), "x has 577 values");
        assert_contains(&refusal(9 * 64, 3), "bias has 3 values");
        assert_contains(&refusal(0, 4), "batch 0");
    }
}

#[test]
fn every_tiling_fits_its_card() {
    for (is_hopper, multiprocessors, kib) in
        [(true, 132, 227), (true, 16, 227), (false, 108, 163), (false, 20, 99)]
    {
        let card = Card { is_hopper, multiprocessors, shared_bytes: kib << 10 };
        for rows in (1..40_000).step_by(509) {
            for (cols, batch) in [32, 576, 28_672]
                .into_iter()
                .flat_map(|cols| (1..10).map(move |bits| (cols, 1 << bits)))
            {
                assert!(
                    Tiling::new(GemmShape { rows, cols, batch }, card).shared_bytes()
                        <= card.shared_bytes
                );
            }
        }
    }
}
