use std::path::Path;

use approx::assert_relative_eq;
use common::baseline::Difference;
use common::float::{Float, FloatType, bf16};
use common::{random, with_float};
use nf4_dequant::engine::{Backend, Engine};
use nf4_dequant::files::bitsandbytes::Contents;
use nf4_dequant::files::checkpoint::Checkpoint;
use nf4_dequant::{Format, QuantType, Quantized, cpu};

use crate::fixtures::{VARIANTS, all_formats, load};
use crate::support::{assert_contains, gpu_backends, message};

fn codes(tensor: &Quantized) -> Vec<u8> {
    tensor.packed().iter().flat_map(|byte| [byte >> 4, byte & 15]).collect()
}

/// Quantises the weights in `source` and compares with what bitsandbytes made of them. Its back
/// ends disagree among themselves on the last bits of the offset, by one step on a few 8-bit
/// scales, and on the sign of FP4's zero; nothing else may differ.
pub fn check_against_bitsandbytes(backend: Backend, quantized: &Path, source: &Path) {
    let (checkpoint, source) = (Checkpoint::open(quantized).unwrap(), load(source));
    let weights = Contents::of(&checkpoint).unwrap().weights;
    assert!(weights.len() >= 14);
    let mut engine = Engine::new(backend).unwrap();
    let (mut scale_codes, mut moved) = (0, 0);
    for (name, weight) in weights {
        let (format, dtype) = (weight.description.format, weight.description.dtype);
        let theirs = weight.read(0..weight.description.elements()).unwrap();
        let ours = with_float!(dtype, T => engine.quantize(&source[name].values::<T>(), format));
        let ours = ours.unwrap();
        let values = |tensor| -> Vec<f32> {
            codes(tensor)
                .into_iter()
                .map(|code| format.quant_type().values()[code as usize])
                .collect()
        };
        assert!(values(&ours) == values(&theirs), "{name}");

        let Some((our, their)) = ours.nested().zip(theirs.nested()) else {
            assert_eq!(ours.absmax(), theirs.absmax(), "{name}");
            continue;
        };
        assert_eq!(our.table, their.table);
        assert_relative_eq!(our.offset, their.offset, max_relative = 1e-6);
        for (a, b) in ours.absmax().iter().zip(theirs.absmax()) {
            assert_relative_eq!(a, b, epsilon = 1e-6 * their.offset, max_relative = 1e-6);
        }
        if theirs.absmax().iter().all(|&absmax| absmax > 0.0) {
            let steps = our.codes.iter().zip(&their.codes).map(|(a, b)| a.abs_diff(*b));
            assert!(steps.clone().all(|step| step <= 1), "{name}");
            moved += steps.filter(|&step| step > 0).count();
            scale_codes += our.codes.len();
        }
    }
    assert!(50 * moved < scale_codes, "{moved} of {scale_codes} scale codes differ");
}

fn agrees_with_bitsandbytes(backend: Backend) {
    let source = Path::new("tests/data/variants.source.safetensors");
    check_against_bitsandbytes(backend, Path::new(VARIANTS), source);
}

fn values_around_every_threshold(backend: Backend) {
    for quant_type in [QuantType::Nf4, QuantType::Fp4] {
        let table = quant_type.values();
        let midpoints = table.iter().flat_map(|a| table.map(|b| (a + b) / 2.0));
        let stated_fp4 = [0.002_604_17, 0.583_333, -0.583_333];
        let near = midpoints.chain(stated_fp4).flat_map(|v| [v.next_down(), v, v.next_up()]);
        let sweep = (-1500..=1500).map(|step| step as f32 / 1500.0);
        let weights: Vec<f32> = near.chain(sweep).filter(|v| v.abs() <= 1.0).collect();
        let format = Format::new(quant_type, 4096, false).unwrap();
        let tensor = Engine::new(backend).unwrap().quantize(&weights, format).unwrap();
        for (&weight, code) in weights.iter().zip(codes(&tensor)) {
            assert_eq!(code, quant_type.encode(weight), "{weight}");
            let nearest = table.iter().map(|value| (value - weight).abs()).fold(1.0, f32::min);
            assert!((table[code as usize] - weight).abs() <= nearest + 1e-6, "{weight}");
        }
    }
    let tie = QuantType::Nf4.values()[8] / 2.0;
    assert_eq!([tie, tie.next_up()].map(|unit| QuantType::Nf4.encode(unit)), [7, 8]);
}

fn zero_tiny_and_huge_blocks_stay_sane(backend: Backend) {
    let mut engine = Engine::new(backend).unwrap();
    for format in all_formats().filter(|format| format.blocksize() == 64) {
        let weights = [[0.0f32; 64], [1e-44; 64], [3.0; 64]].concat();
        let tensor = engine.quantize(&weights, format).unwrap();
        assert!((0..128).all(|index| tensor.weight(index) == 0.0));
        assert_relative_eq!(tensor.weight(128), 3.0);
        let huge = engine.quantize(&[-3e38f32; 256], format).unwrap();
        assert_relative_eq!(huge.weight(255), -3e38);
    }
}

fn nan_and_infinity_are_named(backend: Backend) {
    let mut engine = Engine::new(backend).unwrap();
    for format in all_formats().filter(|format| format.blocksize() == 64) {
        for (index, bad) in [(5, bf16::NAN), (9998, bf16::NEG_INFINITY)] {
            let mut weights = vec![bf16::ONE; 9999];
            weights[index] = bad;
            assert_contains(
                &message(engine.quantize(&weights, format)),
                &format!("weight {index} is {bad}"),
            );
        }
    }
}

on_every_backend!(
    agrees_with_bitsandbytes,
    values_around_every_threshold,
    zero_tiny_and_huge_blocks_stay_sane,
    nan_and_infinity_are_named,
);

#[test]
fn normal_weights_lose_nine_percent() {
    let weights = random::normal::<f32>(1 << 20, 0).unwrap();
    let tensor = cpu::quantize(&weights, Format::QLORA).unwrap();
    let decoded =
        Engine::new(Backend::default()).unwrap().dequantize_to_vec::<f32>(&tensor).unwrap();
    assert_relative_eq!(
        Difference::between(&decoded, &weights).relative_norm(),
        0.092,
        epsilon = 1e-3
    );
}

fn gpu_engines() -> Vec<Engine<'static>> {
    gpu_backends().into_iter().map(|backend| Engine::new(backend).unwrap()).collect()
}

fn assert_same_as_cpu<T: Float>(engines: &mut [Engine], format: Format, len: usize) {
    let weights = random::normal::<T>(len, len as u64).unwrap();
    let expected = cpu::quantize(&weights, format).unwrap();
    for engine in engines {
        assert!(
            engine.quantize(&weights, format).unwrap() == expected,
            "{len} {format:?} {}",
            T::TYPE
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_kernels_write_the_cpus_bytes() {
    let mut engines = gpu_engines();
    for (format, dtype) in all_formats().zip(FloatType::ALL.into_iter().cycle()) {
        let block = format.blocksize();
        for len in [0, 1, 9, block - 1, block + 1, 8192, 257 * block + 140_001] {
            with_float!(dtype, T => assert_same_as_cpu::<T>(&mut engines, format, len));
        }
    }
}

#[test]
#[ignore = "needs a GPU with 12 GB free"]
fn gpu_large_tensor_past_2_to_the_32() {
    let mut engines = gpu_engines();
    assert_same_as_cpu::<bf16>(&mut engines, Format::QLORA, (1 << 32) + 40_001);
}

#[test]
fn the_check_of_the_cpu_path_sees_one_wrong_code_or_scale() {
    let values: Vec<f32> =
        (0..40_001).map(|index| (index as f32).sin() * (1.0 + index as f32).ln()).collect();
    for format in all_formats() {
        let good = cpu::quantize(&values, format).unwrap();
        cpu::check_quantized(&values, &good).unwrap();
        let check_with = |change: fn(&mut [u8], &mut [f32])| {
            let (mut packed, mut absmax) = (good.packed().to_vec(), good.absmax().to_vec());
            change(&mut packed, &mut absmax);
            let changed =
                Quantized::new(format, good.len(), packed, absmax, good.nested().cloned());
            message(cpu::check_quantized(&values, &changed.unwrap()))
        };
        assert_contains(&check_with(|packed, _| packed[7] ^= 1), "the code of weight 15");
        assert_contains(&check_with(|_, absmax| absmax[0] = absmax[0].next_up()), "the scale of");
    }
}
