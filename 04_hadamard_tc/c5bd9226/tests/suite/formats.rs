use common::float::{Float, FloatType, bf16, f16};
use common::with_float;
use hadamard_tc::engine::{Backend, Engine};
use hadamard_tc::{Encoded, Format, Rotation, Scheme, Settings};
use rayon::prelude::*;

use crate::fixtures::{blocks, plain, rotate, sample, signed};
use crate::support::gpu_backends;

const FORMATS: [Format; 3] = [Format::Int8, Format::Mxfp4, Format::Nvfp4];

fn encode<T: Float>(backend: Backend, rotation: &Rotation, scheme: Scheme, rows: &[T]) -> Encoded {
    Engine::new(backend).unwrap().encode(rotation, scheme, rows).unwrap()
}

/// With a global scale that is no power of two.
fn scheme_of(format: Format, width: usize) -> Scheme {
    Scheme {
        global_scale: if format == Format::Nvfp4 { 0.0137 } else { 1.0 },
        ..Scheme::new(format, width)
    }
}

fn assert_fused_is_unfused<T: Float>(
    backend: Backend,
    rotation: &Rotation,
    scheme: Scheme,
    rows: &[T],
) {
    let unfused =
        encode(Backend::default(), &rotation.identity(), scheme, &rotate(backend, rotation, rows));
    let context = (rotation.size(), rotation.width(), T::TYPE, backend.name());
    assert!(encode(backend, rotation, scheme, rows) == unfused, "{scheme:?} after {context:?}");
}

fn every_format_is_transform_then_quantize(backend: Backend) {
    let rotations = [
        blocks(32).rotation(4096).unwrap(),
        blocks(16).rotation(96).unwrap(),
        signed(blocks(128)).rotation(1152).unwrap(),
        plain(4096),
        Settings { inverse: true, ..signed(Settings::default()) }.rotation(3584).unwrap(),
    ];
    rotations.par_iter().enumerate().for_each(|(index, rotation)| {
        for (turn, format) in FORMATS.into_iter().enumerate() {
            with_float!(FloatType::ALL[(index + turn) % 3], T => {
                let (scheme, rows) = (scheme_of(format, rotation.width()), sample::<T>(rotation.width()));
                assert_fused_is_unfused(backend, rotation, scheme, &rows);
            });
        }
    });
}

fn fp4_ties_go_to_even_and_large_values_saturate(backend: Backend) {
    let half =
        [0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0, 6.0, 0.26, 0.74, 1.26, 1.74, 2.6, 3.4, 5.1, 0.0];
    let codes = [0x20, 0x42, 0x64, 0x76, 0x11, 0x33, 0x55, 0x07];
    let mut row: Vec<f32> =
        half.iter().map(|value| 8.0 * value).chain(half.map(|value| -8.0 * value)).collect();
    let codes = [codes, codes.map(|pair| pair | 0x88)].concat();
    let (identity, nvfp4) =
        (plain(32).identity(), Scheme { global_scale: 4.0, ..Scheme::new(Format::Nvfp4, 32) });
    assert_eq!(
        encode(backend, &identity, nvfp4, &row),
        Encoded { codes: codes.clone(), scales: vec![0x40; 2] }
    );
    row[7] = 63.0;
    let mxfp4 = Scheme::new(Format::Mxfp4, 32);
    assert_eq!(
        encode(backend, &identity, mxfp4, &row),
        Encoded { codes: codes.clone(), scales: vec![130] }
    );
    assert_eq!(mxfp4.decode(&codes, &[130])[..8], [0.0, 8.0, 8.0, 16.0, 16.0, 32.0, 32.0, 48.0]);
}

fn int8_rounds_to_even(backend: Backend) {
    let row = [254.0, -254.0, 1.0, 3.0, -5.0, -7.0, 0.0, 200.0].map(f16::from_f32);
    let expected = Encoded {
        codes: [127i8, -127, 0, 2, -2, -4, 0, 100].map(|code| code as u8).into(),
        scales: 2f32.to_le_bytes().into(),
    };
    assert_eq!(encode(backend, &plain(8).identity(), Scheme::new(Format::Int8, 8), &row), expected);
}

fn only_broken_groups_get_a_nan_scale(backend: Backend) {
    let gains = [0.0, 1e-44, 1e-39, 6e-38, 1e-25, 1e35, f32::NAN, 1.0, f32::INFINITY];
    let (rotation, row) = (plain(32), &sample::<f32>(32)[..32]);
    let rows: Vec<f32> =
        gains.iter().flat_map(|gain| row.iter().map(move |value| value * gain)).collect();
    for format in FORMATS {
        let scheme = scheme_of(format, 32);
        assert_fused_is_unfused(backend, &rotation, scheme, &rows);
        assert_fused_is_unfused(
            backend,
            &rotation,
            scheme,
            &Vec::from_iter(rows.iter().map(|&value| bf16::from_f32(value))),
        );
        let Encoded { codes, scales } = encode(backend, &rotation, scheme, &rows);
        for (row, gain) in scheme.decode(&codes, &scales).chunks(32).zip(gains) {
            assert!(
                row.iter().all(|value| value.is_finite() == gain.is_finite()),
                "{format:?} at {gain}"
            );
        }
    }
}

on_every_backend!(
    every_format_is_transform_then_quantize,
    fp4_ties_go_to_even_and_large_values_saturate,
    int8_rounds_to_even,
    only_broken_groups_get_a_nan_scale
);

/// The tuned kernels round by other means than the CPU. Here every 16-bit value meets many peaks.
#[test]
#[ignore = "needs a GPU"]
fn gpu_large_sweep_of_values_matches_the_cpu() {
    fn sweep<T: Float>() {
        let value = |index: u32| {
            let (bits, above) = ((index >> 4 & 0xffff) as u16, (index >> 20) as u16 * 37);
            if index.is_multiple_of(16) {
                (bits & 0x7fff).saturating_add(above)
            } else {
                bits.wrapping_sub(index as u16 % 16 * 23)
            }
        };
        let rows: Vec<T> = bytemuck::pod_collect_to_vec(&Vec::from_iter((0..1 << 24).map(value)));
        for backend in gpu_backends() {
            for format in FORMATS {
                assert_fused_is_unfused(
                    backend,
                    &plain(32).identity(),
                    scheme_of(format, 32),
                    &rows,
                );
            }
        }
    }
    sweep::<f16>();
    sweep::<bf16>();
}
