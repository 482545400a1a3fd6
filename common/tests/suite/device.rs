use common::baseline::check_identical;
use common::float::{Float, bf16, f16};
use common::gpu::nvrtc::Nvrtc;
use common::gpu::{Arch, Ceilings, Gpu, KernelFile, KernelSource, Target, Transfer, alloc, grid};
use cudarc::driver::PushKernelArg;

use crate::support::{ARCHITECTURES, assert_compile_cleanly, assert_contains, gpu, message};

#[test]
fn targets_follow_the_card_the_compiler_and_the_flag() {
    let supports = [Arch(70), Arch(75), Arch(80), Arch(90)];
    let choose = |card, wants: Option<u32>| Target::choose(Arch(card), &supports, wants.map(Arch));
    assert_eq!(choose(90, None).unwrap(), Target::Cubin(Arch(90)));
    assert_eq!(choose(120, None).unwrap(), Target::Ptx(Arch(90)));
    assert_eq!(choose(90, Some(75)).unwrap(), Target::Ptx(Arch(75)));
    assert_contains(&message(choose(80, Some(90))), "takes compute_75, compute_80");
    assert_contains(&message(choose(70, None)), "need sm_75 or later");
    assert_eq!("compute_80".parse::<Arch>().unwrap(), Arch(80));
    assert!("compute_60".parse::<Arch>().is_err() && "hopper".parse::<Arch>().is_err());
}

#[test]
fn grids_are_never_empty_and_never_wrap() {
    assert_eq!(grid(0, 256, 256).unwrap().grid_dim.0, 1);
    assert_eq!(grid((1 << 33) + 1, 256, 256).unwrap().grid_dim.0, (1 << 25) + 1);
    assert_contains(&message(grid(1 << 40, 256, 256)), "too many");
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_ceilings() {
    assert_compile_cleanly(&ARCHITECTURES.map(|arch| (Ceilings::source(), arch)));
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_errors_show_the_line() {
    let source = KernelSource::new(KernelFile { name: "bad.cu", text: "\nnonsense" });
    let failure = Nvrtc::load().unwrap().compile(&source, Target::Cubin(Arch(80)));
    assert_contains(&message(failure), "bad.cu(2)");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_transfers_round_trip_around_piece_boundaries() {
    let mut transfer = Transfer::new(gpu()).unwrap();
    let piece = Transfer::PIECE_BYTES as u32 / 4;
    for len in [0, 1, piece - 1, piece, piece + 1, 2 * piece, 5 * piece + 3] {
        let values: Vec<u32> = (len..2 * len).collect();
        let buffer = transfer.upload(&values).unwrap();
        assert!(transfer.download(&buffer).unwrap() == values, "{len} values");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_large_requests_are_refused_by_name() {
    let stream = gpu().new_stream().unwrap();
    assert_contains(&message(alloc::<u8>(&stream, 1 << 42)), "4398046511104 bytes");
    assert_contains(&message(alloc::<u64>(&stream, usize::MAX)), "cannot allocate");
    assert_contains(&message(Gpu::open(999, None)), "no GPU 999");
}

const CONVERSIONS: KernelFile = KernelFile {
    name: "conversions.cu",
    text: r#"
        #include "ptx.cuh"
        extern "C" __global__ void convert(const float* in, u64 count, T* out, float* back) {
            const u64 i = global_thread();
            if (i >= count) return;
            const T software = from_float<T>(in[i]), hardware{(u16)pack_pair<T>(in[i], 0)};
            out[2 * i] = software, out[2 * i + 1] = hardware;
            back[2 * i] = to_float(software), back[2 * i + 1] = widen(hardware);
        }"#,
};

/// Every f32 whose last 12 bits are 0, 1 or all set: each 16-bit value, each tie, and their neighbours.
fn check_conversions<T: Float>() {
    let bits = (0..1u32 << 20).flat_map(|upper| [0, 1, 0xfff].map(|lower| upper << 12 | lower));
    let values: Vec<f32> = bits.map(f32::from_bits).filter(|value| !value.is_nan()).collect();
    let source = KernelSource::new(CONVERSIONS).define("T", T::TYPE.device_name());
    let function = gpu().function(&source, "convert").unwrap();
    let mut transfer = Transfer::new(gpu()).unwrap();
    let (stream, count) = (transfer.stream().clone(), values.len());
    let input = transfer.upload(&values).unwrap();
    let mut out = transfer.upload(&vec![T::from_f32(f32::NAN); 2 * count]).unwrap();
    let mut back = transfer.upload(&vec![f32::NAN; 2 * count]).unwrap();
    let mut launch = stream.launch_builder(&function);
    launch.arg(&input).arg(&count).arg(&mut out).arg(&mut back);
    // SAFETY: the arguments match `convert`, and both outputs hold two values per input.
    unsafe { launch.launch(grid(count, 256, 256).unwrap()) }.unwrap();

    let rounded: Vec<T> = values.iter().flat_map(|&value| [T::from_f32(value); 2]).collect();
    check_identical(&transfer.download(&out).unwrap(), &rounded, 0).unwrap();
    let widened: Vec<f32> = rounded.into_iter().map(Into::into).collect();
    check_identical(&transfer.download(&back).unwrap(), &widened, 0).unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_conversions_equal_the_hosts() {
    check_conversions::<f16>();
    check_conversions::<bf16>();
}

/// So that the sanitizers see the kernels that only `bench` uses.
#[test]
#[ignore = "needs a GPU"]
fn gpu_ceilings_are_measured() {
    let card = Ceilings::measure(gpu()).unwrap();
    let rates = [card.read_gbps, card.fill_gbps, card.copy_gbps];
    assert!(rates.iter().all(|rate| rate.is_normal() && *rate > 0.0), "{rates:?}");
}
