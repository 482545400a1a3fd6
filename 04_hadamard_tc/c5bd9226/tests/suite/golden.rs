//! Against the answers of SciPy, NumPy and ml_dtypes in `tests/data`.

use common::baseline::Difference;
use common::float::{Float, FloatType, bf16, f16};
use common::with_float;
use hadamard_tc::engine::Backend;
use hadamard_tc::{Code, Convention, Factor, Quantization, Quantized, Settings, Signs};
use rayon::prelude::*;
use safetensors::Dtype;

use crate::fixtures::{blocks, plain, quantize, rotate};
use crate::tensors::{Tensor, Tensors, load};

fn golden(name: &str) -> Tensors {
    load(format!("tests/data/{name}.safetensors"))
}

fn floats<T: Float>(tensor: &Tensor) -> Vec<T> {
    let wide: Vec<f32> = match tensor.dtype {
        Dtype::BF16 => tensor.values().into_iter().map(bf16::to_f32).collect(),
        Dtype::F16 => tensor.values().into_iter().map(f16::to_f32).collect(),
        Dtype::F64 => tensor.values::<f64>().into_iter().map(|value| value as f32).collect(),
        _ => tensor.values(),
    };
    wide.into_iter().map(T::from_f32).collect()
}

/// The types in which the input of a case is exact.
fn types_of(case: &str) -> &'static [FloatType] {
    match case {
        _ if case.contains("bf16") => &[FloatType::Bf16, FloatType::Fp32],
        _ if case.contains("f16") => &[FloatType::Fp16, FloatType::Fp32],
        _ => &FloatType::ALL,
    }
}

fn settings_of(case: &str, file: &Tensors) -> Settings {
    let kind = case.split('_').next().unwrap();
    let table = |convention: Convention, order: &str| Settings {
        factor: Factor::Given(convention.matrix(order.parse().unwrap()).unwrap()),
        ..Settings::default()
    };
    match (kind.strip_prefix("dao"), kind.strip_prefix("quarot"), kind) {
        (Some(order), ..) => table(Convention::Dao, order),
        (_, Some(order), _) => table(Convention::Quarot, order),
        (.., "block128") => blocks(128),
        (.., "signs") => {
            let signs = file[&format!("{case}.signs")].values();
            Settings {
                signs: Some(Signs::Given { name: case.into(), signs }),
                ..Settings::default()
            }
        }
        _ => Settings::default(),
    }
}

fn check_transform<T: Float>(backend: Backend, case: &str, file: &Tensors) {
    let (x, y) = (&file[&format!("{case}.x")], &file[&format!("{case}.y")]);
    let (settings, width) = (settings_of(case, file), y.shape[1]);
    assert_eq!(settings.padded_width(x.shape[1]), width);
    let zeros = vec![T::zeroed(); width - x.shape[1]];
    let rows: Vec<T> =
        floats(x).chunks(x.shape[1]).flat_map(|row| [row, &zeros].concat()).collect();
    let actual = rotate(backend, &settings.rotation(width).unwrap(), &rows);

    // The course's absolute limits, and one rounding.
    let (absolute, relative) = match T::TYPE {
        FloatType::Bf16 => (5e-2, 2f64.powi(-8)),
        FloatType::Fp16 => (1e-2, 2f64.powi(-11)),
        FloatType::Fp32 => (1e-5, 1e-6),
    };
    for (actual, expected) in actual.chunks(width).zip(floats::<f32>(y).chunks(width)) {
        let error = Difference::between(actual, expected);
        let context = format!("{case} in {} with {}: {error:?}", T::TYPE, backend.name());
        assert!(error.relative_norm() <= relative, "{context}");
        assert!(error.max_abs() < absolute || case.starts_with("f16range"), "{context}");
    }
}

fn transforms_match(backend: Backend) {
    let file: Tensors = golden("pow2").into_iter().chain(golden("variants")).collect();
    let cases: Vec<_> = file.keys().filter_map(|name| name.strip_suffix(".x")).collect();
    assert_eq!(cases.len(), 43);
    cases.into_par_iter().for_each(|case| {
        for &dtype in types_of(case) {
            with_float!(dtype, T => check_transform::<T>(backend, case, &file));
        }
    });
}

fn check_quantized<T: Float>(backend: Backend, case: &str, file: &Tensors) {
    let y = &file[&format!("{case}.y")];
    let rotation = plain(y.shape[1]);
    for (code, field) in [(Code::Fp8, "fp8"), (Code::Int4, "int4")] {
        let scales = &file[&format!("{case}.{field}_scale")];
        let quantization = Quantization::new(code, y.shape[1] / scales.shape[1]);
        let codes = file[&format!("{case}.{field}")].values();
        let expected = Quantized { codes, scales: scales.values() };
        let alone = quantize::<T>(backend, &rotation.identity(), quantization, &floats(y));
        assert_eq!(alone, expected, "{case} in {} with {}", T::TYPE, backend.name());
        if let Some(x) = file.get(&format!("{case}.x")) {
            let fused = quantize::<T>(backend, &rotation, quantization, &floats(x));
            assert_eq!(fused, expected, "fused {case} in {} with {}", T::TYPE, backend.name());
        }
    }
}

fn codes_and_scales_are_bit_exact(backend: Backend) {
    let file = golden("quant");
    let cases: Vec<_> = file.keys().filter_map(|name| name.strip_suffix(".y")).collect();
    assert_eq!(cases.len(), 7);
    cases.into_par_iter().for_each(|case| {
        for &dtype in types_of(case) {
            with_float!(dtype, T => check_quantized::<T>(backend, case, &file));
        }
    });
}

/// With 448 in each group the scale is 1, so the codes are those of the values themselves.
fn every_fp8_tie_rounds_as_specified(backend: Backend) {
    let file = golden("quant");
    let probes =
        file["e4m3.probe"].values::<f32>().into_iter().zip(file["e4m3.probe_code"].values::<u8>());
    let (mut values, mut codes): (Vec<_>, Vec<_>) =
        probes.filter(|(value, _)| value.abs() <= 448.0).unzip();
    values.resize(1024, 448.0);
    codes.resize(1024, 0x7e);
    let fp8 = Quantization::new(Code::Fp8, 1024);
    let quantized = quantize(backend, &plain(1024).identity(), fp8, &values);
    assert_eq!(quantized, Quantized { codes, scales: vec![1.0] });
}

on_every_backend!(
    transforms_match,
    codes_and_scales_are_bit_exact,
    every_fp8_tie_rounds_as_specified
);

#[test]
fn fp8_saturates_and_decodes_as_specified() {
    let file = golden("quant");
    let encoded = file["e4m3.probe"].values().into_iter().map(|value| Code::Fp8.encode(value));
    assert_eq!(encoded.collect::<Vec<_>>(), file["e4m3.probe_code"].values::<u8>());
    for (code, expected) in (0..=255).zip(file["e4m3.decode"].values::<f32>()) {
        let value = Code::Fp8.decode(code);
        assert!(value.to_bits() == expected.to_bits() || value.is_nan() && expected.is_nan());
    }
}
