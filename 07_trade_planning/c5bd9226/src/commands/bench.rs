//! `bench`: proves, then times, each kernel and the CPU path on the generated networks.

use std::ops::Range;
use std::time::Instant;

use common::bench::{Bench, BenchFlags, Traffic};
use common::timing::{Timing, elapsed_ms};
use common::{Error, Result};
use rayon::prelude::*;

use super::DeviceFlags;
use crate::engine::Backend;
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
    let backends = device.ladder(gpu.as_ref());
    let mut bench = Bench::start(flags, gpu.as_ref(), cases.len())?.with_one_cpu_thread();
    for cases in cases.chunk_by(|a, b| a.1 == b.1) {
        bench.case(cases[0].0, |bench| measure_network(bench, cases, &backends))?;
    }
    bench.finish()
}

/// Times `cases`, which share their network.
fn measure_network(bench: &mut Bench, cases: &[&Case], backends: &[Backend]) -> Result<()> {
    let (network, queries) = cases[0].1.generate()?;
    // Every query must at least start from a fresh copy of the capacities.
    let traffic = Traffic { read: 4 * network.lanes().len(), written: 4 * network.lanes().len() };
    let solvers = backends.iter().map(|&backend| Solver::new(&network, backend));
    let mut solvers = solvers.collect::<Result<Vec<_>>>()?;
    for Case(name, _, range) in cases {
        let fastest = &mut solvers[backends.len() - 1];
        let expected = proved_values(&network, fastest, &queries[range.clone()])?;
        for (backend, solver) in backends.iter().zip(&mut solvers) {
            let timing = measure(solver, &expected)?;
            bench.record_against(name, &backend.name(), traffic, timing, None);
        }
    }
    Ok(())
}

/// Each query with its value. A proof takes far longer than a query, so they run side by side.
fn proved_values(
    network: &Network,
    solver: &mut Solver,
    queries: &[Query],
) -> Result<Vec<(Query, u64)>> {
    let flows = queries.iter().map(|&query| solver.solve(query)?.flow());
    let flows = flows.collect::<Result<Vec<_>>>()?.into_par_iter();
    flows.map(|flow| flow.prove(network).map(|()| (flow.query, flow.value))).collect()
}

/// The mean time of a query by the wall clock. Every answer must be the `expected` one.
fn measure(solver: &mut Solver, expected: &[(Query, u64)]) -> Result<Timing> {
    let timing = Timing::repeat_briefly(REPEATS, || {
        let start = Instant::now();
        for &(query, proved) in expected {
            let value = solver.solve(query)?.value;
            if value != proved {
                return Err(Error::Mismatch(format!("a flow is {value}, but {proved} was proved")));
            }
        }
        Ok(elapsed_ms(start))
    })?;
    Ok(timing.scaled(1.0 / expected.len() as f64))
}
