use common::baseline::Difference;
use common::float::{Float, FloatType, bf16, f16};
use common::with_float;
use hadamard_tc::engine::Backend;
use hadamard_tc::samples::with_outliers;
use hadamard_tc::{Code, Quantization, Quantized, Rotation, Settings};
use rayon::prelude::*;

use crate::fixtures::{MODEL_WIDTHS, blocks, plain, quantize, rotate, sample, signed};
use crate::support::gpu_backends;

const CODES: [Code; 2] = [Code::Fp8, Code::Int4];

fn assert_fused_is_unfused<T: Float>(
    backend: Backend,
    rotation: &Rotation,
    quantization: Quantization,
    rows: &[T],
) {
    let rotated = rotate(backend, rotation, rows);
    let unfused = quantize(Backend::default(), &rotation.identity(), quantization, &rotated);
    assert!(
        quantize(backend, rotation, quantization, rows) == unfused,
        "{quantization:?} after size {} of {} in {} with {}",
        rotation.size(),
        rotation.width(),
        T::TYPE,
        backend.name()
    );
}

fn fused_is_transform_then_quantize(backend: Backend) {
    let whole_rows = [2, 8, 12, 64, 80, 96, 128, 1024, 2048, 4096, 8192, 32768].into_iter();
    let mut cases: Vec<_> =
        whole_rows.chain(MODEL_WIDTHS).map(|width| (plain(width), width)).collect();
    for (settings, width, group) in [
        (Settings::default(), 4096, 128),
        (Settings::default(), 4096, 16),
        (Settings::default(), 256, 8),
        (Settings::default(), 256, 2),
        (Settings::default(), 768, 96),
        (signed(Settings::default()), 14336, 128),
        (Settings { inverse: true, ..signed(Settings::default()) }, 3584, 448),
        (blocks(128), 11008, 11008),
        (signed(blocks(128)), 28672, 28672),
        (blocks(32), 4096, 128),
        (blocks(96), 768, 256),
        (blocks(4096), 12288, 12288),
        (blocks(128), 53248, 53248),
    ] {
        cases.push((settings.rotation(width).unwrap(), group));
    }
    cases.into_par_iter().enumerate().for_each(|(index, (rotation, group))| {
        for (turn, code) in CODES.into_iter().enumerate() {
            let clip = if code == Code::Int4 && index % 4 == 0 { 0.8 } else { 1.0 };
            with_float!(FloatType::ALL[(index + turn) % 3], T => {
                let rows = sample::<T>(rotation.width());
                assert_fused_is_unfused(backend, &rotation, Quantization { code, group, clip }, &rows);
            });
        }
    });
}

fn check_extreme_rows<T: Float>(backend: Backend, width: usize, code: Code) {
    let gains = [0.0, 1e-44, 1e-39, 6e-38, 1e-25, 1e35, f32::NAN, 1.0, f32::INFINITY];
    let (rotation, quantization) = (plain(width), Quantization::new(code, width));
    let row = &sample::<f32>(width)[..width];
    let scaled = |gain: f32| row.iter().map(move |value| T::from_f32(value * gain));
    let rows: Vec<T> = gains.into_iter().flat_map(scaled).collect();
    assert_fused_is_unfused(backend, &rotation, quantization, &rows);
    let quantized = quantize(backend, &rotation, quantization, &rows);
    let decoded = quantization.decode(&quantized);
    assert!(decoded[..width].iter().all(|&value| value == 0.0));
    for ((row, scale), gain) in decoded.chunks(width).zip(quantized.scales).zip(gains) {
        if gain.is_finite() {
            assert!(scale > 0.0 && row.iter().all(|value| value.is_finite()), "gain {gain}");
        } else {
            assert!(scale.is_nan());
        }
    }
}

fn zero_tiny_and_broken_rows(backend: Backend) {
    for (width, code) in [128, 3584].into_iter().flat_map(|width| CODES.map(|code| (width, code))) {
        check_extreme_rows::<bf16>(backend, width, code);
        check_extreme_rows::<f32>(backend, width, code);
    }
}

fn clipping_saturates_int4(backend: Backend) {
    let row = [14.0, -14.0, 7.6, -7.6, 2.5, -3.5, 0.5, -1.0].map(f16::from_f32);
    let int4 = Quantization { code: Code::Int4, group: 8, clip: 0.5 };
    let quantized = quantize(backend, &plain(8).identity(), int4, &row);
    assert_eq!(quantized, Quantized { codes: vec![0x87, 0x87, 0xc2, 0xf0], scales: vec![1.0] });
    assert_eq!(int4.decode(&quantized), [7.0, -8.0, 7.0, -8.0, 2.0, -4.0, 0.0, -1.0]);
}

on_every_backend!(
    fused_is_transform_then_quantize,
    zero_tiny_and_broken_rows,
    clipping_saturates_int4
);

/// The tuned kernels do not divide. Here each value of a 16-bit type meets peaks of every mantissa.
#[test]
#[ignore = "needs a GPU"]
fn gpu_large_sweep_of_quotients_matches_true_division() {
    fn sweep<T: Float>(peaks: impl Iterator<Item = u16>) {
        let row = |peak: u16| (0..=0x7fffu16).map(move |bits| bits.min(peak) | (bits ^ peak) << 15);
        let rows: Vec<T> = bytemuck::pod_collect_to_vec(&peaks.flat_map(row).collect::<Vec<_>>());
        for backend in gpu_backends() {
            for code in CODES {
                let identity = plain(1 << 15).identity();
                assert_fused_is_unfused(
                    backend,
                    &identity,
                    Quantization::new(code, 1 << 15),
                    &rows,
                );
            }
        }
    }
    sweep::<f16>((1..0x400).step_by(7).chain(0x7800..0x7c00));
    sweep::<bf16>((1..0x100).chain(0x1800..0x1a00).chain(0x3f80..0x4000).chain(0x7f00..0x7f80));
}

#[test]
fn the_rotation_tames_outliers_for_int4() {
    let (cpu, rotation) = (Backend::default(), signed(Settings::default()).rotation(4096).unwrap());
    let rows = with_outliers::<bf16>(16 * 4096, 4096, 20.0, 0).unwrap();
    let int4 = Quantization::new(Code::Int4, 4096);
    let error = |rotation: &Rotation| {
        let decoded = int4.decode(&quantize(cpu, rotation, int4, &rows));
        Difference::between(&decoded, &rotate(cpu, rotation, &rows)).relative_norm()
    };
    assert!(error(&rotation.identity()) > 0.6 && error(&rotation) < 0.18);
}
