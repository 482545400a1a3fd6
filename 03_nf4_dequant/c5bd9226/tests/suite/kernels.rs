use std::collections::HashSet;

use clap::ValueEnum;
use common::float::FloatType;
use common::gpu::Arch;
use nf4_dequant::gpu::{
    Card, Kernel, MatvecPlan, Tiling, dequantize_source, nest_source, quantize_source,
};
use nf4_dequant::{Format, MatvecShape};

use crate::fixtures::all_formats;
use crate::support::{ARCHITECTURES, assert_compile_cleanly, assert_portable};

/// Every format with each kernel, every type, and every batch with each launch shape of the product.
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_variant() {
    let mut variants = Vec::new();
    for arch in ARCHITECTURES {
        let mut sources = HashSet::from([nest_source()]);
        let usual = FloatType::ALL.map(|dtype| (Format::QLORA, dtype));
        for &kernel in Kernel::value_variants() {
            let product = |format, dtype, rows, cols, batch| {
                let shape = MatvecShape { rows, cols, batch };
                MatvecPlan::new(format, dtype, shape, kernel, arch, 132).unwrap().source
            };
            let formats = all_formats().zip(FloatType::ALL.into_iter().cycle());
            for (format, dtype) in formats.chain(usual) {
                sources.insert(dequantize_source(format, dtype, kernel, 50 << 20));
                sources.insert(quantize_source(format, dtype, kernel));
                sources.insert(product(format, dtype, 4096, 4096, 1));
            }
            for batch in 1..=MatvecShape::MAX_BATCH {
                for (rows, cols) in [(16384, 16384), (4096, 14336), (100, 96)] {
                    sources.insert(product(Format::QLORA, FloatType::Bf16, rows, cols, batch));
                }
            }
        }
        variants.extend(sources.into_iter().map(|source| (source, arch)));
    }
    assert_compile_cleanly(&variants);
}

/// Each range of batches on the shapes of Llama's layers and on ragged ones, in each kind of format.
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_tiled_products() {
    let mut formats = all_formats().step_by(3).collect::<Vec<_>>().into_iter().cycle();
    let mut variants = Vec::new();
    for arch in [Arch(80), Arch(89), Arch(120), Arch(90)] {
        let shared_bytes = if arch == Arch(120) { 99 << 10 } else { arch.max_shared_bytes() };
        let card = Card { is_hopper: arch == Arch(90), multiprocessors: 132, shared_bytes };
        for batch in [8, 16, 32, 64, 128, 256] {
            let usual = [(14336, 4096), (4096, 14336), (1024, 4096)]
                .map(|sides| (sides, Format::QLORA, FloatType::Bf16));
            let ragged = [(17_001, 1600), (70, 96)]
                .map(|sides| (sides, formats.next().unwrap(), FloatType::Fp16));
            for ((rows, cols), format, dtype) in usual.into_iter().chain(ragged) {
                let shape = MatvecShape { rows, cols, batch };
                variants.push((Tiling::new(shape, card).source(format, dtype, shape), arch));
            }
        }
    }
    assert_compile_cleanly(&variants);
}

#[test]
#[ignore = "needs clang"]
fn clang_compiles_the_portable_kernels() {
    let (kernel, shape) = (Kernel::Portable, MatvecShape { rows: 100, cols: 4096, batch: 3 });
    let sources =
        all_formats().zip(FloatType::ALL.into_iter().cycle()).flat_map(|(format, dtype)| {
            let product =
                MatvecPlan::new(format, dtype, shape, kernel, ARCHITECTURES[0], 1).unwrap();
            [
                dequantize_source(format, dtype, kernel, 1 << 20),
                quantize_source(format, dtype, kernel),
                product.source,
            ]
        });
    assert_portable(sources.chain([nest_source()]));
}
