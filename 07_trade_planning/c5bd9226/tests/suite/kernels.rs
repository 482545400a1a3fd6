//! What is particular to the GPU: compiling, races and memory.

use common::gpu::AsView;
use trade_planning::engine::Backend;
use trade_planning::gpu::{Kernel, MaxFlowOp, Variant, build_source, chains_source};
use trade_planning::samples::{self, Sample};
use trade_planning::{Network, Query, Solver};

use crate::fixtures::{proved, tangle};
use crate::support::{
    ARCHITECTURES, assert_compile_cleanly, assert_contains, assert_portable, gpu, gpu_backends,
    message,
};

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_kernel_cleanly() {
    let others = |arch| {
        [build_source(), chains_source(false), chains_source(true)].map(|source| (source, arch))
    };
    let mut variants = ARCHITECTURES.map(others).concat();
    for (kernel, is_sparse) in
        [(Kernel::Portable, false), (Kernel::Tuned, false), (Kernel::Tuned, true)]
    {
        for is_wide in [false, true] {
            variants.extend(
                ARCHITECTURES
                    .map(|arch| (Variant { kernel, arch, is_wide, is_sparse }.source(), arch)),
            );
        }
    }
    assert_compile_cleanly(&variants);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_threads_share_an_operator_on_the_caller_s_arcs() {
    let network = tangle(300, 3000, 1);
    let mut on_cpu = Solver::new(&network, Backend::default()).unwrap();
    let queries = [0, 1, 2].map(|source| Query { source, sink: 299 });
    let expected = queries.map(|query| on_cpu.solve(query).unwrap().value);
    let stream = gpu().new_stream().unwrap();
    let arcs = stream.clone_htod(network.lanes()).unwrap();
    for backend in gpu_backends() {
        let operator = MaxFlowOp::new(gpu(), &stream, 300, arcs.view(), backend.kernel).unwrap();
        let solve = |query| {
            operator.solve(query, &mut operator.workspace(&gpu().new_stream().unwrap()).unwrap())
        };
        let values = std::thread::scope(|scope| {
            let solving = queries.map(|query| scope.spawn(move || solve(query).unwrap()));
            solving.map(|thread| thread.join().unwrap())
        });
        assert_eq!(values, expected);
        assert_contains(&message(solve(Query { source: 0, sink: 300 })), "not in the network");
        let too_few = MaxFlowOp::new(gpu(), &stream, 299, arcs.view(), backend.kernel);
        assert_contains(&message(too_few), "299");
    }
}

/// A race would show as a rare wrong value, a broken flow or a hang.
#[test]
#[ignore = "needs a GPU"]
fn gpu_large_a_hundred_repeats_agree() {
    const NODES: u32 = 51_200;
    let frames = Network::numbered(NODES as usize, samples::rmf(32, 50)).unwrap();
    for (network, source) in [
        (tangle(NODES, 500_000, 1), NODES - 2),
        (tangle(NODES, 500_000, 1 << 34), NODES - 2),
        (frames, 0),
    ] {
        let query = Query { source, sink: NODES - 1 };
        let expected =
            Solver::new(&network, Backend::default()).unwrap().solve(query).unwrap().value;
        for backend in gpu_backends() {
            let mut solver = Solver::new(&network, backend).unwrap();
            let repeats = if backend.kernel == Kernel::Tuned { 100 } else { 10 };
            for _ in 0..repeats {
                assert_eq!(proved(&network, &mut solver, source, NODES - 1).value, expected);
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_large_an_arc_takes_at_most_64_bytes() {
    let course = Sample::Course.generate().unwrap().0;
    for network in [course, tangle(100_000, 1_000_000, 1 << 34)] {
        let solver =
            Solver::new(&network, Backend { gpu: Some(gpu()), ..Backend::default() }).unwrap();
        assert!(solver.device_bytes().unwrap() <= 64 * network.lanes().len());
    }
}

#[test]
#[ignore = "needs clang"]
fn clang_compiles_the_portable_kernels() {
    let variant = |is_wide| Variant {
        kernel: Kernel::Portable,
        arch: ARCHITECTURES[0],
        is_wide,
        is_sparse: false,
    };
    assert_portable([
        build_source(),
        chains_source(false),
        chains_source(true),
        variant(false).source(),
        variant(true).source(),
    ]);
}
