//! `bench`: proves, then times, each kernel and the CPU path on the generated networks.

use std::ops::Range;
use std::time::Instant;

use common::Result;
use common::bench::{Bench, BenchFlags, Traffic};
use common::timing::{Timing, elapsed_ms};

use super::DeviceFlags;
use crate::samples::Sample::{self, Course, Grid, Rmat, Rmf, Uniform};
use crate::{Network, Query, Solver};

const REPEATS: usize = 7;

/// A name, a network and the queries whose mean time is wanted.
struct Case(&'static str, Sample, Range<usize>);

const CASES: [Case; 9] = [
    Case("course", Course, 0..10),
    Case("uniform", Uniform, 0..1),
    Case("uniform_pairs", Uniform, 1..10),
    Case("rmat", Rmat, 0..1),
    Case("rmat_pairs", Rmat, 1..10),
    Case("grid", Grid, 0..1),
    Case("grid_pairs", Grid, 1..10),
    Case("rmf", Rmf, 0..1),
    Case("rmf_pairs", Rmf, 1..10),
];

/// Runs the command.
pub fn execute(flags: &BenchFlags, device: &DeviceFlags) -> Result<()> {
    let cases = flags.select(&CASES, |case| case.0.into())?;
    let gpu = device.open_gpu()?;
    let mut bench = Bench::start(flags, gpu.as_ref(), cases.len())?.with_one_cpu_thread();
    for cases in cases.chunk_by(|a, b| a.1 == b.1) {
        let (network, queries) = cases[0].1.generate()?;
        // Every query must at least start from a fresh copy of the capacities.
        let traffic =
            Traffic { read: 4 * network.lanes().len(), written: 4 * network.lanes().len() };
        for Case(name, _, range) in cases {
            for backend in device.ladder(gpu.as_ref()) {
                let timing = measure(
                    &network,
                    &mut Solver::new(&network, backend)?,
                    &queries[range.clone()],
                )?;
                bench.record_against(name, &backend.name(), traffic, timing, None);
            }
        }
    }
    bench.finish()
}

/// The mean time of a query by the wall clock. The first time, each answer is proved.
fn measure(network: &Network, solver: &mut Solver, queries: &[Query]) -> Result<Timing> {
    let mut is_proved = false;
    let timing = Timing::repeat_briefly(REPEATS, || {
        let mut ms = 0.0;
        for &query in queries {
            let start = Instant::now();
            let answer = solver.solve(query)?;
            ms += elapsed_ms(start);
            if !is_proved {
                answer.flow()?.prove(network)?;
            }
        }
        is_proved = true;
        Ok(ms)
    })?;
    Ok(timing.scaled(1.0 / queries.len() as f64))
}
