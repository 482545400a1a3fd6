//! Answering one request after another: solving, checking, writing and timing.

use std::path::Path;
use std::time::Instant;

use common::baseline::count_compared;
use common::report::Table;
use common::timing::elapsed_ms;
use common::{Error, Result, invalid, report};

use crate::engine::Backend;
use crate::files::plans::{Plans, demand_rows};
use crate::files::queries::{self, Request};
use crate::flow::Flow;
use crate::{Network, Planner, Query, Solver};

/// The most demands that are shown on the terminal.
const SHOWN_DEMANDS: usize = 20;

/// What the solving took, without the flows and the files.
#[derive(Default)]
pub struct Times {
    pub queries: usize,
    pub first_ms: f64,
    pub total_ms: f64,
    /// Of the CPU path, where it checked the GPU.
    pub cpu_ms: Option<f64>,
}

/// What the user has asked of every query.
pub struct Wishes<'a> {
    /// The network's file.
    pub path: &'a Path,
    pub backend: Backend<'a>,
    /// Whether a change is to both directions of an arc.
    pub is_undirected: bool,
    pub shows_demands: bool,
}

pub struct Session<'a> {
    planner: Planner<'a>,
    wishes: Wishes<'a>,
    /// The CPU path that checks the GPU, and the revision of the network that it was made for.
    second: Option<(u64, Solver)>,
    /// The decimals of the last warning about rounding.
    warned_of: Option<u32>,
    plans: Plans,
    times: Times,
}

impl<'a> Session<'a> {
    pub fn new(planner: Planner<'a>, wishes: Wishes<'a>, plans: Plans) -> Self {
        Self { planner, wishes, second: None, warned_of: None, plans, times: Times::default() }
    }

    pub fn network(&self) -> &Network {
        self.planner.network()
    }

    /// The arcs that a change between two nodes is to, each by its ends.
    pub fn changed_by(&mut self, from: u32, to: u32) -> Result<Vec<(u32, u32)>> {
        let is_two_way = self.wishes.is_undirected && self.network().is_own(from.max(to));
        let arcs = [(from, to), (to, from)][..1 + usize::from(is_two_way)].to_vec();
        arcs.iter().try_for_each(|&(from, to)| self.planner.lanes_between(from, to).map(drop))?;
        Ok(arcs)
    }

    /// Carries out `request`, and gives its line of the results, if it has one.
    pub fn serve(&mut self, request: Request) -> Result<String> {
        match request {
            Request::Solve(query) => self.answer(query),
            Request::Set(from, to, capacity) => {
                for (from, to) in self.changed_by(from, to)? {
                    self.planner.set_capacity(from, to, capacity)?;
                }
                Ok(String::new())
            }
        }
    }

    fn answer(&mut self, query: Query) -> Result<String> {
        let (terminals, start) = (queries::format(self.network(), query), Instant::now());
        let (network, mut answer) = self.planner.solve(query).map_err(|error| match error {
            Error::Invalid(cause) => invalid!("query {terminals}: {cause}"),
            other => other,
        })?;
        let (ms, value) = (elapsed_ms(start), answer.value);
        if self.times.queries == 0 {
            self.times.first_ms = ms;
        }
        self.times.queries += 1;
        self.times.total_ms += ms;
        if network.is_rounded()
            && self.warned_of.replace(network.decimals) != Some(network.decimals)
        {
            report::warn(format_args!(
                "{}: capacities are rounded to {} decimals, which changes a flow by {:.1e} at most",
                self.wishes.path.display(),
                network.decimals,
                // Printing must not round the bound down.
                1.05 * network.error_bound()
            ));
        }

        self.plans.add_sides(network, query, || answer.source_side())?;
        let Backend { gpu, verify, .. } = self.wishes.backend;
        let shows_demands = self.wishes.shows_demands && network.ends_in_demands(query);
        if verify || shows_demands || self.plans.are_wanted() {
            let flow = answer.flow()?;
            if verify {
                flow.prove(network)?;
                count_compared(1);
            }
            if shows_demands {
                show_demands(network, &flow);
            }
            self.plans.add(network, flow)?;
        }
        if verify && gpu.is_some() {
            self.check_on_cpu(query, value)?;
        }
        Ok(format!("{terminals} {}\n", self.network().amount(value)))
    }

    fn check_on_cpu(&mut self, query: Query, value: u64) -> Result<()> {
        let (network, revision) = (self.planner.network(), self.planner.revision());
        let mut solver = match self.second.take() {
            Some((own, solver)) if own == revision => solver,
            _ => Solver::new(network, Backend::default())?,
        };
        let start = Instant::now();
        let expected = solver.solve(query)?.value;
        *self.times.cpu_ms.get_or_insert(0.0) += elapsed_ms(start);
        self.second = Some((revision, solver));
        if value != expected {
            let terminals = queries::format(network, query);
            return Err(Error::Mismatch(format!(
                "query {terminals}: {value} units, but {expected} on the CPU"
            )));
        }
        Ok(())
    }

    /// Gives the plans their names.
    pub fn finish(self) -> Result<Times> {
        if self.plans.has_cycles {
            report::warn("some of the lanes' flow may go round in circles; routes never do");
        }
        self.plans.commit().map(|()| self.times)
    }
}

fn show_demands(network: &Network, flow: &Flow) {
    let (rows, mut table) =
        (demand_rows(network, flow), Table::new(["node", "demand", "met", "short"]));
    for [node, demand, met, short] in rows.iter().take(SHOWN_DEMANDS) {
        table.row([node, demand, met, short]);
    }
    let in_full = rows.iter().filter(|[.., short]| short == "0").count();
    let more = if rows.len() > SHOWN_DEMANDS { "; --demands FILE lists them all" } else { "" };
    report::note(format_args!(
        "{table}\n{in_full} of {} demands are met in full{more}",
        rows.len()
    ));
}
