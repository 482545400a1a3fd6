//! Answering one query after another: solving, checking, writing and timing.

use std::time::Instant;

use common::baseline::count_compared;
use common::timing::elapsed_ms;
use common::{Error, Result, invalid, report};

use crate::engine::Backend;
use crate::files::plans::Plans;
use crate::files::queries;
use crate::{Network, Query, Solver};

/// What the solving took, without the flows and the files.
#[derive(Default)]
pub struct Times {
    pub queries: usize,
    pub first_ms: f64,
    pub total_ms: f64,
    /// Of the CPU path, where it checked the GPU.
    pub cpu_ms: Option<f64>,
}

pub struct Session<'a> {
    network: &'a Network,
    solver: Solver,
    verifies: bool,
    /// The CPU path, if it is to check the GPU.
    second: Option<Solver>,
    plans: Plans,
    times: Times,
}

impl<'a> Session<'a> {
    pub fn new(
        network: &'a Network,
        solver: Solver,
        backend: Backend,
        plans: Plans,
    ) -> Result<Self> {
        let second = backend
            .gpu
            .filter(|_| backend.verify)
            .map(|_| Solver::new(network, Backend::default()));
        let (verifies, times) = (backend.verify, Times::default());
        Ok(Self { network, solver, verifies, second: second.transpose()?, plans, times })
    }

    /// Solves `query`, and gives its line of the results.
    pub fn answer(&mut self, query: Query) -> Result<String> {
        let (network, start) = (self.network, Instant::now());
        let answer = self.solver.solve(query);
        let (ms, terminals) = (elapsed_ms(start), queries::format(network, query));
        let answer = answer.map_err(|error| match error {
            Error::Invalid(cause) => invalid!("query {terminals}: {cause}"),
            other => other,
        })?;
        let value = answer.value;
        if self.times.queries == 0 {
            self.times.first_ms = ms;
        }
        self.times.queries += 1;
        self.times.total_ms += ms;

        if let Some(second) = &mut self.second {
            let start = Instant::now();
            let expected = second.solve(query)?.value;
            *self.times.cpu_ms.get_or_insert(0.0) += elapsed_ms(start);
            if value != expected {
                return Err(Error::Mismatch(format!(
                    "query {terminals}: {value} units, but {expected} on the CPU"
                )));
            }
        }
        if self.verifies || self.plans.are_wanted() {
            let flow = answer.flow()?;
            if self.verifies {
                flow.prove(network)?;
                count_compared(1);
            }
            self.plans.add(network, flow)?;
        }
        Ok(format!("{terminals} {}\n", network.amount(value)))
    }

    /// Gives the plans their names.
    pub fn finish(self) -> Result<Times> {
        if self.plans.has_cycles {
            report::warn("some of the lanes' flow may go round in circles; routes never do");
        }
        self.plans.commit().map(|()| self.times)
    }
}
