//! The kernels compile for every architecture, with their state in registers.

use clap::ValueEnum;
use common::gpu::nvrtc::Nvrtc;
use common::gpu::{KernelSource, Target};
use particle_sim::gpu::{Kernel, Lookup, Variant, Workload, ceilings};
use particle_sim::model::{Method, Model};
use particle_sim::samples::Sample;
use particle_sim::settings::{Precision, Pusher};
use particle_sim::{Real, Settings, Simulation};

use crate::agreement::{cloud, everything};
use crate::support::{ARCHITECTURES, Scratch, assert_compile_cleanly, assert_portable};

const LARGE: Workload =
    Workload { particles: 1 << 20, records: 101, interval: 100, velocities: false };

fn sources<R: Real>(
    simulation: &Simulation,
    kernel: Kernel,
    workload: Workload,
) -> Vec<KernelSource> {
    let method =
        if kernel == Kernel::Tuned { Method::fastest(simulation) } else { Method::Leapfrog };
    let model = Model::<R>::new(simulation, method);
    let variant = Variant::choose::<R, f32>(&model, kernel, workload, usize::MAX);
    let cells = (variant.brick_bits > 0).then(|| variant.cells_source(&model));
    [variant.source::<R, f32>(&model)].into_iter().chain(cells).collect()
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_samples() {
    let mut all = vec![ceilings::source::<f32>(), ceilings::source::<f64>()];
    for sample in Sample::value_variants() {
        let simulation = sample.simulation(1, 0).unwrap();
        for &kernel in Kernel::value_variants() {
            all.extend(sources::<f32>(&simulation, kernel, LARGE));
            all.extend(sources::<f64>(&simulation, kernel, Workload { velocities: true, ..LARGE }));
        }
        all.extend(sources::<f32>(&simulation, Kernel::Tuned, Workload { records: 2, ..LARGE }));
    }
    let variants = ARCHITECTURES.map(|arch| all.iter().map(move |source| (source.clone(), arch)));
    assert_compile_cleanly(&variants.into_iter().flatten().collect::<Vec<_>>());
}

/// One source for each kernel, with every pattern that can oscillate.
fn oscillating<R: Real>(kernel: Kernel) -> KernelSource {
    let (simulation, additions) = crate::oscillating::everything(Precision::F64, &Scratch::new());
    let model = Model::<R>::with(&simulation, &additions, Method::Leapfrog);
    Variant::choose::<R, f32>(&model, kernel, LARGE, usize::MAX).source::<R, f32>(&model)
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_fields_that_oscillate() {
    let kernels = Kernel::value_variants().iter().cycle().zip(ARCHITECTURES);
    let variants = kernels.flat_map(|(&kernel, arch)| {
        [oscillating::<f32>(kernel), oscillating::<f64>(kernel)].map(|source| (source, arch))
    });
    assert_compile_cleanly(&variants.collect::<Vec<_>>());
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_grids_that_oscillate() {
    fn source<R: Real>(copies: u32) -> KernelSource {
        let (simulation, additions) =
            crate::oscillating::in_oscillating_grids(1, Precision::F64, copies);
        let model = Model::<R>::with(&simulation, &additions, Method::Leapfrog);
        Variant::choose::<R, f32>(&model, Kernel::Tuned, LARGE, usize::MAX).source::<R, f32>(&model)
    }
    let all = [source::<f32>(1), source::<f32>(4), source::<f64>(2)];
    let variants = ARCHITECTURES.map(|arch| all.clone().map(|source| (source, arch)));
    assert_compile_cleanly(variants.as_flattened());
}

#[test]
#[ignore = "needs clang"]
fn clang_compiles_fields_that_oscillate() {
    assert_portable([oscillating::<f32>(Kernel::Portable)]);
}

/// Three grids and every element at once may spill, but must compile without a warning.
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_everything_at_once() {
    for (pusher, arch) in [Pusher::Vay, Pusher::HigueraCary].into_iter().cycle().zip(ARCHITECTURES)
    {
        let simulation =
            everything(1, Settings { relativistic: true, pusher, ..Settings::new(1.0, 1, 1) });
        for source in sources::<f64>(&simulation, Kernel::Tuned, LARGE) {
            let log = Nvrtc::load().unwrap().compile(&source, Target::Cubin(arch)).unwrap().log;
            assert!(!log.contains("warning"), "{log}");
        }
    }
}

#[test]
fn a_table_of_cells_is_for_many_particles_and_spare_memory() {
    let model = Model::<f32>::new(&cloud(1, Settings::new(1.0, 1, 1)), Method::Leapfrog);
    let lookup = |particles, free_bytes| {
        let workload = Workload { particles, ..LARGE };
        Variant::choose::<f32, f32>(&model, Kernel::Tuned, workload, free_bytes).lookup
    };
    assert_eq!(lookup(1 << 20, 1 << 30), Lookup::FromTable);
    assert_eq!(lookup(1000, 1 << 30), Lookup::OnEntry);
    assert_eq!(lookup(1 << 20, 1 << 20), Lookup::OnEntry);
}

#[test]
#[ignore = "needs clang"]
fn clang_compiles_the_portable_kernels() {
    let samples = Sample::value_variants().iter().map(|sample| sample.simulation(1, 0).unwrap());
    let relativistic =
        Settings { relativistic: true, pusher: Pusher::Vay, ..Settings::new(1.0, 1, 1) };
    assert_portable(samples.chain([everything(1, relativistic)]).flat_map(|simulation| {
        [sources::<f32>, sources::<f64>].map(|of| of(&simulation, Kernel::Portable, LARGE)).concat()
    }));
}

/// So that the sanitizers see the kernels that only `bench` uses.
#[test]
#[ignore = "needs a GPU"]
fn gpu_ceilings_are_measured() {
    let rates = [ceilings::multiply_adds_per_ms::<f32>, ceilings::multiply_adds_per_ms::<f64>]
        .map(|measure| measure(crate::support::gpu()).unwrap());
    assert!(rates.iter().all(|rate| rate.is_normal() && *rate > 0.0), "{rates:?}");
}
