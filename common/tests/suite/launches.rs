//! The order of work on several streams, foreign memory, and shared structs.

use common::gpu::nvrtc::Nvrtc;
use common::gpu::{
    Arch, AsView, Constant, KernelFile, KernelSource, Launch, Target, Transfer, View, ViewMut,
    alloc, fill, grid,
};
use common::{Result, layout};
use cudarc::driver::{CudaStream, DevicePtr};

use crate::support::{assert_contains, gpu, message};

const LEN: usize = 1 << 10;

const COPY: KernelFile = KernelFile {
    name: "copy.cu",
    text: r#"
        #include "prelude.cuh"
        struct Pair { u32 small; u64 large; };

        /// Slow on purpose, so that work which does not wait for it overtakes it.
        extern "C" __global__ void copy(const volatile u32* in, u32* out) {
            for (int turn = 0; turn < 2000; turn++) out[global_thread()] = in[global_thread()];
        }"#,
};

fn queue_copy(stream: &CudaStream, input: View<u32>, out: ViewMut<u32>) -> Result<()> {
    assert!(input.len() == LEN && out.len() == LEN);
    let function = gpu().load(&KernelSource::new(COPY), "copy")?;
    // SAFETY: there is one thread for each value of both buffers.
    unsafe { Launch::new().input(input).output(out).queue(stream, &function, grid(LEN, 256, 256)?) }
}

fn values() -> Vec<u32> {
    (1..=LEN as u32).collect()
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_buffer_outlives_a_kernel_on_another_stream() {
    let (mut home, mut other) = (Transfer::new(gpu()).unwrap(), Transfer::new(gpu()).unwrap());
    let (input, mut out) = (home.upload(&values()).unwrap(), alloc(other.stream(), LEN).unwrap());
    queue_copy(other.stream(), input.view(), out.view_mut()).unwrap();
    drop(input);
    // The pool hands the freed memory out again.
    let reused = home.upload(&[0u32; LEN]).unwrap();
    assert_eq!(home.download(&reused).unwrap(), [0; LEN]);
    assert_eq!(other.download(&out).unwrap(), values());
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_buffer_s_own_stream_waits_for_its_writer() {
    let (mut home, other) = (Transfer::new(gpu()).unwrap(), gpu().new_stream().unwrap());
    let (input, mut out) = (home.upload(&values()).unwrap(), home.upload(&[0u32; LEN]).unwrap());
    queue_copy(&other, input.view(), out.view_mut()).unwrap();
    assert_eq!(home.download(&out).unwrap(), values());
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_constant_outlives_its_readers() {
    let (mut reader, table) = (Transfer::new(gpu()).unwrap(), Constant::upload(gpu(), &values()));
    let mut out = alloc(reader.stream(), LEN).unwrap();
    queue_copy(reader.stream(), table.unwrap().view(), out.view_mut()).unwrap();
    Constant::upload(gpu(), &[0u32; LEN]).unwrap();
    assert_eq!(reader.download(&out).unwrap(), values());
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_foreign_memory_is_used_in_place_and_its_card_is_checked() {
    let mut transfer = Transfer::new(gpu()).unwrap();
    let stream = transfer.stream().clone();
    let both = transfer.upload(&[values(), vec![0; LEN]].concat()).unwrap();
    let (address, _guard) = both.device_ptr(&stream);
    // SAFETY: the halves of `both` do not overlap, and are used only on its own stream. The view
    // that names another card is refused before any use.
    let halves = |card| unsafe {
        (View::from_raw(address, LEN, card), ViewMut::from_raw(address + 4 * LEN as u64, LEN, 0))
    };
    let (input, out) = halves(0);
    queue_copy(&stream, input, out).unwrap();
    assert_eq!(transfer.download(&both).unwrap(), values().repeat(2));

    let (input, mut out) = halves(1);
    assert_contains(&message(queue_copy(&stream, input, out.view_mut())), "is on GPU 1");
    fill(&stream, out.slice_mut(1..LEN), 0).unwrap();
    assert_eq!(transfer.download(&both).unwrap()[LEN - 1..LEN + 2], [LEN as u32, 1, 0]);
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_refuses_a_struct_that_differs_from_the_host_s() {
    #[repr(C)]
    struct Pair<A, B> {
        small: A,
        large: B,
    }
    let compile = |layout| {
        let source = KernelSource::new(COPY).shares(layout);
        Nvrtc::load().unwrap().compile(&source, Target::Cubin(Arch(80)))
    };
    compile(layout!(Pair<u32, u64> as "Pair" { small, large })).unwrap();
    let moved = compile(layout!(Pair<u32, [u32; 3]> as "Pair" { small, large }));
    assert_contains(&message(moved), "OFFSET_OF(Pair, large) differs");
    let longer = compile(layout!(Pair<u32, [u64; 2]> as "Pair" { small, large }));
    assert_contains(&message(longer), "sizeof(Pair) differs");
}
