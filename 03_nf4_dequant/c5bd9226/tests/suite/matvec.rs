use common::baseline::Difference;
use common::float::{Float, FloatType, bf16, f16};
use common::gpu::{Arch, Transfer};
use common::{random, with_float};
use nf4_dequant::engine::Backend;
use nf4_dequant::gpu::{DeviceTensor, Kernel, Matvec, MatvecPlan};
use nf4_dequant::{Format, MatvecShape, QuantType, Quantized, cpu};
use rayon::prelude::*;

use crate::fixtures::{all_formats, random_tensor};
use crate::support::{assert_contains, gpu_backends, message};

/// Multiplies into a poisoned buffer, whose last value must survive.
fn multiply<T: Float>(backend: Backend, tensor: &Quantized, shape: MatvecShape, x: &[T]) -> Vec<T> {
    let len = shape.batch * shape.rows;
    let mut y = vec![T::from_f32(f32::NAN); len + 1];
    if let Some(gpu) = backend.gpu {
        let mut transfer = Transfer::new(gpu).unwrap();
        let weights = DeviceTensor::upload(&mut transfer, tensor).unwrap();
        let (x, mut out) = (transfer.upload(x).unwrap(), transfer.upload(&y).unwrap());
        let matvec = Matvec::new(gpu, tensor.format(), shape, backend.kernel).unwrap();
        matvec
            .launch(transfer.stream(), &weights, &x.as_view(), &mut out.slice_mut(..len))
            .unwrap();
        y = transfer.download(&out).unwrap();
    } else {
        cpu::matvec(tensor, shape, x, &mut y[..len]).unwrap();
    }
    assert!(Into::<f32>::into(y.pop().unwrap()).is_nan());
    y
}

/// Checks each result against f64. Rounding to `T` moves the result, and each term, by at most one
/// unit roundoff; the terms' errors are independent, so they add as squares.
fn check<T: Float>(backend: Backend, format: Format, [rows, cols, batch]: [usize; 3]) {
    let tensor = random_tensor(format, rows * cols, cols as u64);
    let x = random::normal::<T>(batch * cols, 1).unwrap();
    let y = multiply(backend, &tensor, MatvecShape { rows, cols, batch }, &x);
    let roundoff = match T::TYPE {
        FloatType::Bf16 => 2f64.powi(-8),
        FloatType::Fp16 => 2f64.powi(-11),
        FloatType::Fp32 => 2f64.powi(-24) * (cols as f64).sqrt(),
    };
    let wide = |value: T| f64::from(Into::<f32>::into(value));
    y.par_iter().enumerate().for_each(|(index, &actual)| {
        let (first, x) = (index % rows * cols, &x[index / rows * cols..][..cols]);
        let terms = (first..).zip(x).map(|(i, &x)| f64::from(tensor.weight(i)) * wide(x));
        let (exact, squares) =
            terms.fold((0.0, 0.0), |(sum, squares), t| (sum + t, squares + t * t));
        let bound = roundoff * (f64::abs(exact) + 4.0 * f64::sqrt(squares));
        assert!(
            (wide(actual) - exact).abs() <= bound,
            "y[{index}] = {actual:?}, not {exact}: {rows} x {cols} x {batch}, {format:?}, {}",
            backend.kernel
        );
    });
}

fn every_batch_and_type(backend: Backend) {
    for batch in 1..=MatvecShape::MAX_BATCH {
        for dtype in FloatType::ALL {
            with_float!(dtype, T => check::<T>(backend, Format::QLORA, [37, 2304, batch]));
        }
    }
}

fn every_format(backend: Backend) {
    for (index, format) in all_formats().enumerate() {
        check::<f16>(backend, format, [19, 4160 + index % 3 * 32, 1 + index % 7]);
    }
}

fn awkward_shapes(backend: Backend) {
    let odd = [[1, 1, 1], [5, 171, 3], [1, 32, 8], [33, 96, 5], [16, 64, 1]];
    let several_panels = [[18, 28_672, 2], [35, 16_416, 7], [9001, 4224, 1], [8450, 2080, 8]];
    for shape in odd.into_iter().chain(several_panels) {
        check::<bf16>(backend, Format::QLORA, shape);
    }
}

fn a_nan_stays_in_its_row_of_the_batch(backend: Backend) {
    let shape = MatvecShape { rows: 20, cols: 256, batch: 8 };
    let mut x = random::normal::<bf16>(8 * 256, 0).unwrap();
    x[2 * 256 + 70] = bf16::NAN;
    let y = multiply(backend, &random_tensor(Format::QLORA, 20 * 256, 0), shape, &x);
    assert!(y.iter().enumerate().all(|(index, y)| y.is_nan() == (index / 20 == 2)));
}

on_every_backend!(
    every_batch_and_type,
    every_format,
    awkward_shapes,
    a_nan_stays_in_its_row_of_the_batch
);

#[test]
#[ignore = "needs a GPU"]
fn gpu_large_matrix_past_2_to_the_32() {
    let shape = MatvecShape { rows: 65_539, cols: 65_536, batch: 1 };
    let tensor = random_tensor(Format::QLORA, shape.rows * shape.cols, 0);
    let x = random::normal::<bf16>(shape.cols, 1).unwrap();
    let expected = multiply(Backend::default(), &tensor, shape, &x);
    for backend in gpu_backends() {
        let y = multiply(backend, &tensor, shape, &x);
        for first in [0, 65_536] {
            let error = Difference::between(&y[first..], &expected[first..]).relative_norm();
            assert!(error < 1.0 / 128.0, "{error}");
        }
    }
}

#[test]
fn wrong_sizes_are_refused() {
    let tensor = random_tensor(Format::QLORA, 6, 0);
    let refusal = |rows, cols, batch, x, y| {
        let shape = MatvecShape { rows, cols, batch };
        message(cpu::matvec(&tensor, shape, &vec![0.0f32; x], &mut vec![0.0; y]))
    };
    assert_contains(&refusal(2, 3, 9, 27, 18), "batch 9");
    assert_contains(&refusal(2, 0, 1, 0, 2), "sides");
    assert_contains(&refusal(2, 4, 1, 4, 2), "6 weights are not a 2 x 4");
    assert_contains(&refusal(2, 3, 1, 2, 3), "x has 2 values");
    assert_contains(&refusal(2, 3, 1, 3, 3), "y has 3 values");
}

#[test]
fn tensor_cores_are_planned_only_where_they_can_serve() {
    let format = Format::new(QuantType::Fp4, 32, false).unwrap();
    let kernel = |dtype, cols, arch| {
        let shape = MatvecShape { rows: 64, cols, batch: 1 };
        MatvecPlan::new(format, dtype, shape, Kernel::Tuned, Arch(arch), 132).unwrap().kernel
    };
    assert_eq!(kernel(FloatType::Fp16, 96, 80), Kernel::Tuned);
    assert_eq!(kernel(FloatType::Fp16, 96, 75), Kernel::Portable);
    assert_eq!(kernel(FloatType::Fp16, 80, 80), Kernel::Portable);
    assert_eq!(kernel(FloatType::Fp32, 96, 80), Kernel::Portable);
}
