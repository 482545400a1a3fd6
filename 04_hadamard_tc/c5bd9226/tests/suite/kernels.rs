use std::collections::HashSet;

use clap::ValueEnum;
use common::float::FloatType::{self, Bf16, Fp16, Fp32};
use common::gpu::Arch;
use hadamard_tc::gpu::{Card, Kernel, Plan, Problem, Task};
use hadamard_tc::{Code, Format, Quantization, Rotation, Scheme, Settings};

use crate::fixtures::{MODEL_WIDTHS, blocks, plain, signed, supported_sizes};
use crate::support::{ARCHITECTURES, assert_compile_cleanly, assert_portable};

const H100: Arch = Arch(90);

fn plan(
    rotation: &Rotation,
    code: Option<Code>,
    dtype: FloatType,
    kernel: Kernel,
    arch: Arch,
) -> Plan {
    let quantization = code.map(|code| Quantization::new(code, rotation.width()));
    let card = Card { arch, shared_bytes: arch.max_shared_bytes(), l2_bytes: 50 << 20 };
    Plan::new(Task { rotation, quantization, dtype }, kernel, card).unwrap()
}

fn plan_of(format: Format, block: usize, kernel: Kernel, arch: Arch) -> Plan {
    let (rotation, scheme) =
        (&blocks(block).rotation(4096).unwrap(), Some(Scheme::new(format, 4096)));
    let card = Card { arch, shared_bytes: arch.max_shared_bytes(), l2_bytes: 50 << 20 };
    Plan::new(Problem { rotation, scheme, dtype: Bf16 }, kernel, card).unwrap()
}

#[test]
fn tensor_cores_take_every_size_from_32_on_that_has_runs_of_8() {
    for size in supported_sizes() {
        let rotation = plain(size);
        let expected = match size {
            _ if size % 8 != 0 => Kernel::Portable,
            _ if size < 32 || rotation.run() < 8 => Kernel::Butterfly,
            _ => Kernel::Mma,
        };
        for code in [None, Some(Code::Fp8)] {
            assert_eq!(plan(&rotation, code, Bf16, Kernel::Mma, H100).kernel, expected, "{size}");
        }
    }
}

#[test]
fn a_kernel_gives_way_where_the_card_lacks_something() {
    let kernel =
        |size, dtype, arch| plan(&plain(size), None, dtype, Kernel::Mma, Arch(arch)).kernel;
    assert_eq!(kernel(4096, Fp32, 90), Kernel::Butterfly);
    assert_eq!(kernel(4096, Bf16, 75), Kernel::Butterfly);
    assert_eq!(kernel(32768, Fp16, 75), Kernel::Mma);
    assert_eq!(kernel(14336, Fp16, 75), Kernel::Mma);
    assert_eq!(kernel(28672, Bf16, 80), Kernel::Mma);
    assert_eq!(kernel(28672, Bf16, 89), Kernel::Portable);
}

/// Each route and each form of H_K, with types, codes and signs in turn; more sizes for the H100.
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_variant() {
    let inverse = Settings { inverse: true, ..signed(Settings::default()) };
    let mut rotations = [4, 16, 80, 96, 128, 2048, 4096, 11008, 14336, 32768].map(plain).to_vec();
    rotations.push(signed(blocks(128)).rotation(28672).unwrap());
    rotations.push(inverse.rotation(768).unwrap());
    let mut variants = HashSet::new();
    for (turn, arch) in ARCHITECTURES.into_iter().enumerate() {
        for (index, rotation) in rotations.iter().enumerate() {
            let code = [None, Some(Code::Fp8), Some(Code::Int4)][(index + turn) % 3];
            for (&kernel, dtype) in Kernel::value_variants().iter().zip([Fp32, Fp32, Fp16]) {
                let dtype = if (index + turn) % 2 == 0 { Bf16 } else { dtype };
                variants.insert((plan(rotation, code, dtype, kernel, arch).source, arch.0));
            }
        }
    }
    for size in [64, 128, 256, 1024, 4096, 8192, 16384, 32768].into_iter().chain(MODEL_WIDTHS) {
        for code in [None, Some(Code::Fp8), Some(Code::Int4)] {
            variants.insert((plan(&plain(size), code, Bf16, Kernel::Mma, H100).source, H100.0));
        }
    }
    for (format, block) in [(Format::Int8, 4096), (Format::Mxfp4, 32), (Format::Nvfp4, 16)] {
        for (arch, kernel) in ARCHITECTURES
            .into_iter()
            .flat_map(|arch| [(arch, Kernel::Portable), (arch, Kernel::Mma)])
        {
            variants.insert((plan_of(format, block, kernel, arch).source, arch.0));
        }
    }
    let variants: Vec<_> =
        variants.into_iter().map(|(source, arch)| (source, Arch(arch))).collect();
    assert_compile_cleanly(&variants);
}

#[test]
#[ignore = "needs clang"]
fn clang_compiles_the_portable_kernels() {
    let rotations = [
        plain(4),
        plain(96),
        plain(4096),
        plain(11008),
        signed(blocks(128)).rotation(768).unwrap(),
    ];
    let formats = [Format::Int8, Format::Mxfp4, Format::Nvfp4];
    assert_portable(
        formats.map(|format| plan_of(format, 32, Kernel::Portable, ARCHITECTURES[0]).source),
    );
    let tasks = [(None, Fp32), (Some(Code::Fp8), Bf16), (Some(Code::Int4), Fp16)];
    assert_portable(rotations.iter().flat_map(|rotation| {
        tasks.map(|(code, dtype)| {
            plan(rotation, code, dtype, Kernel::Portable, ARCHITECTURES[0]).source
        })
    }));
}
