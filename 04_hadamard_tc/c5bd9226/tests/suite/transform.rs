use common::baseline::Difference;
use common::float::{Float, FloatType, bf16, f16};
use common::gpu::alloc;
use common::with_float;
use hadamard_tc::accuracy::{Accuracy, exact, tolerance};
use hadamard_tc::engine::Backend;
use hadamard_tc::gpu::{Kernel, Quantizer, Rotator};
use hadamard_tc::{Code, Factor, Matrix, Quantization, Rotation, Settings, cpu};
use proptest::prelude::*;
use rayon::prelude::*;

use crate::fixtures::{
    MODEL_WIDTHS, blocks, bytes, plain, quantize, rotate, sample, signed, supported_sizes,
};
use crate::support::{assert_contains, gpu, gpu_backends, message, seeded};

#[track_caller]
fn check<T: Float>(backend: Backend, rotation: &Rotation, rows: &[T]) -> Vec<T> {
    let rotated = rotate(backend, rotation, rows);
    if let Err(error) = Accuracy::check(rotation, rows, &rotated) {
        panic!("size {} of {} with {}: {error}", rotation.size(), rotation.width(), backend.name());
    }
    rotated
}

/// The types take turns, shifted so that each power of two times each order gets some of each.
fn every_supported_size(backend: Backend) {
    let sizes = supported_sizes();
    assert_eq!(sizes.len(), 247);
    sizes.into_par_iter().enumerate().for_each(|(index, size)| {
        let dtype =
            [FloatType::Bf16, FloatType::Fp16, FloatType::Bf16, FloatType::Fp16, FloatType::Fp32]
                [index % 5];
        with_float!(dtype, T => drop(check::<T>(backend, &plain(size), &sample(size))));
    });
}

fn usual_sizes_in_every_type(backend: Backend) {
    let sizes: Vec<_> =
        (0..=15).map(|bits| 1 << bits).chain(MODEL_WIDTHS).chain([80, 96, 768]).collect();
    sizes.into_par_iter().for_each(|size| {
        for dtype in FloatType::ALL {
            with_float!(dtype, T => drop(check::<T>(backend, &plain(size), &sample(size))));
        }
    });
}

/// Unscaled, the transform of the identity is the matrix itself, exactly.
fn identity_gives_the_kronecker_product(backend: Backend) {
    [2, 12, 24, 28, 64, 96, 160, 224, 344, 512].into_par_iter().for_each(|size| {
        let rotation = Settings { scale: Some(1.0), ..Settings::default() }.rotation(size).unwrap();
        let ones: Vec<_> =
            (0..size * size).map(|i| f16::from(u8::from(i / size == i % size))).collect();
        let run = rotation.run();
        for (index, value) in rotate(backend, &rotation, &ones).into_iter().enumerate() {
            let (row, column) = (index % size, index / size);
            let sylvester = (-1i8).pow(((row % run) & (column % run)).count_ones());
            let expected = rotation.matrix().entry(row / run, column / run) * sylvester;
            assert_eq!(value, f16::from(expected), "entry {row}, {column} of size {size}");
        }
    });
}

fn inverse_undoes_every_mode(backend: Backend) {
    let scaled = Settings { scale: Some(-0.01), ..Settings::default() };
    let order_4 =
        Matrix::new("circulant", (0..16).map(|i| if i % 5 == 0 { -1 } else { 1 }).collect());
    let given = Settings { factor: Factor::Given(order_4.unwrap()), ..Settings::default() };
    let cases = [
        (signed(Settings::default()), 20),
        (signed(Settings::default()), 128),
        (signed(Settings::default()), 8192),
        (signed(scaled.clone()), 3584),
        (scaled, 11008),
        (signed(blocks(128)), 11008),
        (signed(blocks(160)), 480),
        (blocks(64), 65536 + 64),
        (given.clone(), 256),
        (given, 32768),
    ];
    cases.into_par_iter().for_each(|(settings, width)| {
        let forward = settings.rotation(width).unwrap();
        let inverse = Settings { inverse: true, ..settings }.rotation(width).unwrap();
        for dtype in [FloatType::Fp16, FloatType::Fp32] {
            let error = with_float!(dtype, T => {
                let rows = sample::<T>(width);
                let restored = check(backend, &inverse, &check(backend, &forward, &rows));
                Difference::between(&restored, &rows).relative_norm()
            });
            assert!(error <= 2.0 * tolerance(dtype), "width {width} in {dtype}: {error}");
        }
    });
}

fn a_broken_row_leaves_its_neighbours_alone(backend: Backend) {
    [2, 8, 16, 32, 64, 96, 128, 160, 344, 448, 2048, 11008].into_par_iter().for_each(|size| {
        let (rotation, mut rows) = (plain(size), sample::<bf16>(size));
        let clean = rotate(backend, &rotation, &rows);
        let last = rows.len() / size - 1;
        (rows[size + size / 2], rows[last * size]) = (bf16::NAN, bf16::INFINITY);
        let rotated = rotate(backend, &rotation, &rows);
        for (index, (row, clean)) in rotated.chunks(size).zip(clean.chunks(size)).enumerate() {
            if index == 1 || index == last {
                assert!(row.iter().all(|value| !value.is_finite()), "size {size}");
            } else {
                assert!(bytes(row) == bytes(clean), "row {index} of size {size}");
            }
        }
    });
}

fn subnormals_survive_and_no_rows_succeed(backend: Backend) {
    for size in [256, 448] {
        let tiny = |value: &f32| f16::from_f32(value * 1e-6);
        check(backend, &plain(size), &sample(size).iter().map(tiny).collect::<Vec<_>>());
        let tiny = |value: &f32| bf16::from_f32(value * 1e-39);
        check(backend, &plain(size), &sample(size).iter().map(tiny).collect::<Vec<_>>());
        assert!(rotate::<f16>(backend, &plain(size), &[]).is_empty());
        let quantized =
            quantize::<f16>(backend, &plain(size), Quantization::new(Code::Fp8, size), &[]);
        assert!(quantized.codes.is_empty() && quantized.scales.is_empty());
    }
}

on_every_backend!(
    every_supported_size,
    usual_sizes_in_every_type,
    identity_gives_the_kronecker_product,
    inverse_undoes_every_mode,
    a_broken_row_leaves_its_neighbours_alone,
    subnormals_survive_and_no_rows_succeed,
);

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn random_settings_follow_the_definition(
        order in prop::sample::select(vec![1usize, 12, 20, 28, 36]),
        bits in 0..7,
        per_row in 1..4usize,
        rows in 0..40usize,
        scale in -2.0..2.0f64,
        has_signs: bool,
        inverse: bool,
    ) {
        let settings = Settings { scale: Some(scale), inverse, ..blocks(order << bits) };
        let width = per_row * (order << bits);
        let rotation = if has_signs { signed(settings) } else { settings }.rotation(width).unwrap();
        check::<f32>(Backend::default(), &rotation, &common::random::normal(rows * width, 0).unwrap());
    }
}

#[test]
fn the_judge_rejects_wrong_results() {
    let (rotation, rows) = (plain(64), sample::<f16>(64));
    let right: Vec<_> = exact(&rotation, &rows).into_iter().map(f16::from_f64).collect();
    assert!(Accuracy::check(&rotation, &rows, &right).unwrap().relative_error > 0.0);
    for wrong in [f16::NAN, f16::INFINITY, -right[70], right[70] + f16::from_f32(0.01)] {
        let mut results = right.clone();
        results[70] = wrong;
        assert_contains(&message(Accuracy::check(&rotation, &rows, &results)), "relative error");
    }
    let nan = [f16::NAN; 64];
    assert!(Accuracy::check(&rotation, &nan, &nan).is_ok());
    assert!(Accuracy::check(&rotation, &nan, &right[..64]).is_err());
}

#[test]
fn buffers_of_the_wrong_length_are_refused() {
    assert_contains(&message(cpu::rotate_in_place(&plain(8), &mut [0f32; 12])), "rows of 8");
    assert_contains(&message(cpu::rotate(&plain(8), &[0f32; 8], &mut [0.0; 16])), "room for 16");
    let fp8 = Quantization::new(Code::Fp8, 4);
    let result = cpu::quantize(&plain(8), fp8, &[0f32; 8], &mut [0; 8], &mut [0.0]);
    assert_contains(&message(result), "room for 1 scales");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_launches_check_their_buffers() {
    let stream = gpu().new_stream().unwrap();
    let rotator = Rotator::<f16>::new(gpu(), &stream, &plain(64), Kernel::Mma).unwrap();
    let (input, mut out) = (alloc(&stream, 200).unwrap(), alloc(&stream, 200).unwrap());
    assert_contains(&message(rotator.launch_in_place(&mut out.slice_mut(..65))), "rows of 64");
    assert_contains(&message(rotator.launch_in_place(&mut out.slice_mut(1..65))), "16 bytes");
    let result = rotator.launch(&input.slice(..128), &mut out.slice_mut(..64));
    assert_contains(&message(result), "room for 64");
}

/// Only the rows at the far end hold data; the others are zero.
#[test]
#[ignore = "needs a GPU with 16 GB"]
fn gpu_large_tensor_past_2_to_the_32() {
    for backend in gpu_backends() {
        for width in [128, 14336] {
            let rotation = signed(Settings::default()).rotation(width).unwrap();
            let (tail, fp8) = (sample::<bf16>(width), Quantization::new(Code::Fp8, width));
            let start = (1usize << 32).next_multiple_of(width);
            let (len, stream) = (start + tail.len(), gpu().new_stream().unwrap());
            let mut rows = stream.alloc_zeros::<bf16>(len).unwrap();
            stream.memcpy_htod(&tail, &mut rows.slice_mut(start..)).unwrap();

            let (mut codes, mut scales) =
                (alloc(&stream, len).unwrap(), alloc(&stream, len / width).unwrap());
            let quantizer = Quantizer::new(gpu(), &stream, &rotation, fp8, backend.kernel).unwrap();
            quantizer
                .launch(&rows.as_view(), &mut codes.as_view_mut(), &mut scales.as_view_mut())
                .unwrap();
            let expected = quantize(backend, &rotation, fp8, &tail);
            assert!(stream.clone_dtoh(&codes.slice(start..)).unwrap() == expected.codes);
            assert_eq!(stream.clone_dtoh(&scales.slice(start / width..)).unwrap(), expected.scales);

            let rotator = Rotator::new(gpu(), &stream, &rotation, backend.kernel).unwrap();
            rotator.launch_in_place(&mut rows.as_view_mut()).unwrap();
            Accuracy::check(&rotation, &tail, &stream.clone_dtoh(&rows.slice(start..)).unwrap())
                .unwrap();
        }
    }
}
