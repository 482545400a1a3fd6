//! Faults that are planted in a kernel, and that the emulator must catch.

use common::Result;
use common::gpu::{AsView, KernelFile, KernelSource, Launch, Transfer, alloc, grid};

use crate::support::{assert_contains, gpu, is_emulated, message};

const THREADS: u32 = 256;

/// Reverses a block's values through shared memory, and sums them over each warp.
const PLANTED: KernelFile = KernelFile {
    name: "planted.cu",
    text: r#"
        #include "prelude.cuh"
        enum Fault { NONE, GLOBAL_INDEX, SHARED_INDEX, NO_BARRIER, DIVERGENT, LANES_32, UNWRITTEN };

        extern "C" __global__ void __launch_bounds__(256)
        warp_sums(const float* in, float* out, Fault fault) {
            __shared__ float tile[256];
            const u32 own = threadIdx.x, lanes = fault == LANES_32 ? 32 : WARP_SIZE;
            if (fault != UNWRITTEN || own > 0) tile[own] = in[own + (fault == GLOBAL_INDEX)];
            if (fault != NO_BARRIER && (fault != DIVERGENT || own > 0)) __syncthreads();
            float sum = tile[255 - own + (fault == SHARED_INDEX)];
            for (u32 mask = lanes / 2; mask > 0; mask /= 2) sum += shuffle_xor(sum, mask);
            out[own] = sum;
        }"#,
};

#[derive(Clone, Copy)]
#[repr(u32)]
enum Fault {
    None,
    GlobalIndex,
    SharedIndex,
    NoBarrier,
    Divergent,
    Lanes32,
    Unwritten,
}

fn warp_sums(fault: Fault, threads: u32) -> Result<Vec<f32>> {
    assert!(is_emulated(), "run this through common/scripts/emulate");
    let function = gpu().load(&KernelSource::new(PLANTED), "warp_sums")?;
    let mut transfer = Transfer::new(gpu())?;
    let ones = transfer.upload(&[1f32; THREADS as usize])?;
    let mut sums = alloc::<f32>(transfer.stream(), THREADS as usize)?;
    let mut launch = Launch::new();
    launch.input(ones.view()).output(sums.view_mut()).value(&fault);
    // SAFETY: the emulator stops the kernel before any access outside these buffers.
    unsafe { launch.queue(transfer.stream(), &function, grid(1, 1, threads)?) }?;
    drop(launch);
    transfer.download(&sums)
}

fn right_sums() -> Vec<f32> {
    vec![gpu().warp_size() as f32; THREADS as usize]
}

#[test]
#[ignore = "needs the emulator"]
fn the_sound_kernel_passes() {
    assert_eq!(warp_sums(Fault::None, THREADS).unwrap(), right_sums());
}

#[test]
#[ignore = "needs the emulator"]
fn wrong_indices_barriers_and_launches_fail() {
    let failure = |fault| message(warp_sums(fault, THREADS));
    assert_contains(&failure(Fault::GlobalIndex), "out of bounds");
    assert_contains(&failure(Fault::SharedIndex), "out of bounds");
    assert_contains(&failure(Fault::NoBarrier), "race in shared memory");
    assert_contains(&failure(Fault::Divergent), "divergent");
    assert_contains(&message(warp_sums(Fault::None, 2 * THREADS)), "past the limits");
}

#[test]
#[ignore = "needs the emulator"]
fn a_hard_coded_32_is_wrong_on_wider_warps() {
    let is_right = warp_sums(Fault::Lanes32, THREADS).unwrap() == right_sums();
    assert_eq!(is_right, gpu().warp_size() == 32);
}

#[test]
#[ignore = "needs the emulator"]
fn unwritten_memory_is_poisoned() {
    assert!(warp_sums(Fault::Unwritten, THREADS).unwrap()[THREADS as usize - 1].is_nan());
    let mut transfer = Transfer::new(gpu()).unwrap();
    let fresh = alloc::<f32>(transfer.stream(), 3).unwrap();
    assert!(transfer.download(&fresh).unwrap().iter().all(|value| value.is_nan()));
}
