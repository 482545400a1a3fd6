use std::collections::HashSet;

use clap::ValueEnum;
use common::float::{bf16, f16};
use common::gpu::KernelSource;
use common::primitives::gpu::{Dotter, Kernel, KeyedDotter, Mapper, Reducer, Scanner};
use common::primitives::{Accumulator, Formula, Map, Number, Operand, Reduction};

use crate::support::{ARCHITECTURES, assert_compile_cleanly, assert_portable};

fn sources<T: Number, A: Accumulator + From<T::Compute>>(kernel: Kernel) -> Vec<KernelSource> {
    let one = Accumulator::from_i128(1);
    let shapes = [&[9, 64][..], &[9, 1], &[3, 1, 64]].map(Operand::Array);
    let maps = [
        Map::<T>::new(Formula::Addcmul { factor: one }, shapes),
        Map::new(
            Formula::Clip,
            [Operand::Array(&[5, 3]), Operand::Array(&[3]), Operand::Scalar(one)],
        ),
        Map::new(Formula::Lerp, [shapes[0], shapes[0], Operand::Scalar(one)]),
    ];
    let maps = maps.iter().flatten().map(|map| Mapper::source(map, kernel));
    let reducers = Reduction::value_variants()
        .iter()
        .map(|&reduction| Reducer::<T, A>::source(reduction, kernel));
    maps.chain(reducers)
        .chain([Dotter::<T, A>::source(kernel), Scanner::<T, A>::source(kernel)])
        .collect()
}

/// Every type with every kernel for the H100, and in turn for the other architectures.
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_primitive() {
    let types = [
        sources::<i32, i64>,
        sources::<u32, u32>,
        sources::<u32, u64>,
        sources::<i64, i64>,
        sources::<f32, f32>,
        sources::<f64, f64>,
        sources::<f16, f32>,
        sources::<bf16, f32>,
    ];
    let mut variants = Vec::from(ARCHITECTURES.map(|arch| (KeyedDotter::source(), arch)));
    for (index, of_type) in types.into_iter().enumerate() {
        let all: HashSet<_> = Kernel::value_variants().iter().copied().flat_map(of_type).collect();
        for arch in [ARCHITECTURES[index % 4], ARCHITECTURES[4]] {
            variants.extend(all.iter().map(|source| (source.clone(), arch)));
        }
    }
    assert_compile_cleanly(&variants);
}

#[test]
#[ignore = "needs clang"]
fn clang_compiles_the_portable_kernels() {
    let types = [
        sources::<i32, i64>,
        sources::<u32, u32>,
        sources::<f32, f32>,
        sources::<f64, f64>,
        sources::<f16, f32>,
        sources::<bf16, f32>,
    ];
    assert_portable(
        types
            .into_iter()
            .flat_map(|of_type| of_type(Kernel::Portable))
            .chain([KeyedDotter::source()]),
    );
}
