//! The tables that a planner gets: flows, cuts, routes, sides and demands.

use std::path::Path;

use common::Result;
use common::input::has_extension;
use common::report::as_text;

use super::queries::field;
pub use super::sheet::Sheet;
use crate::flow::{Flow, cut_lanes};
use crate::network::{Network, Query, UNLIMITED};

/// Whichever files were asked for.
pub struct Plans {
    flows: Option<Sheet>,
    /// Whether the flows are a DIMACS solution.
    is_solution: bool,
    cut: Option<Sheet>,
    routes: Option<Sheet>,
    sides: Option<Sheet>,
    demands: Option<Sheet>,
    /// Whether flows were written before all their cycles were cancelled.
    pub has_cycles: bool,
}

impl Plans {
    /// Starts the files.
    pub fn create(flows: Option<&Path>, cut: Option<&Path>, routes: Option<&Path>) -> Result<Self> {
        let is_solution = flows.is_some_and(|path| has_extension(path, "sol"));
        let sheet = |path: Option<&Path>, headings| {
            path.map(|path| Sheet::create(path, headings, true)).transpose()
        };
        Ok(Self {
            flows: sheet(
                flows,
                if is_solution { &[] } else { &["lane", "from", "to", "flow", "capacity"] },
            )?,
            is_solution,
            cut: sheet(cut, &["lane", "from", "to", "capacity"])?,
            routes: sheet(routes, &["amount", "route"])?,
            sides: None,
            demands: None,
            has_cycles: false,
        })
    }

    /// Also starts the files with a row for each node. Those name their queries if there are `several`.
    pub fn with_nodes(
        self,
        sides: Option<&Path>,
        demands: Option<&Path>,
        several: bool,
    ) -> Result<Self> {
        let sheet = |path: Option<&Path>, headings| {
            path.map(|path| Sheet::create(path, headings, several)).transpose()
        };
        Ok(Self {
            sides: sheet(sides, &["node", "side"])?,
            demands: sheet(demands, &["node", "demand", "met", "short"])?,
            ..self
        })
    }

    /// Whether any needs a flow.
    pub fn are_wanted(&self) -> bool {
        [&self.flows, &self.cut, &self.routes, &self.demands].iter().any(|sheet| sheet.is_some())
    }

    /// Adds each node's side of a query's cut, if that is wanted.
    pub fn add_sides(
        &mut self,
        network: &Network,
        query: Query,
        source_side: impl FnOnce() -> Result<Vec<bool>>,
    ) -> Result<()> {
        let Some(sheet) = &mut self.sides else { return Ok(()) };
        for (node, is_source) in (0..network.names().count() as u32).zip(source_side()?) {
            let side = if is_source { "source" } else { "sink" };
            sheet.row(network, query, &[as_text(network.name(node)), side.into()])?;
        }
        sheet.flush()
    }

    /// Adds the other rows of one query.
    pub fn add(&mut self, network: &Network, mut flow: Flow) -> Result<()> {
        let query = flow.query;
        if let Some(sheet) = &mut self.cut {
            for index in cut_lanes(network, &flow.source_side()) {
                sheet.lane(network, query, index, None)?;
            }
        }
        if let Some(sheet) = self.demands.as_mut().filter(|_| network.ends_in_demands(query)) {
            for [node, rest @ ..] in demand_rows(network, &flow) {
                let cells = [as_text(node.into())].into_iter().chain(rest.map(Into::into));
                sheet.row(network, query, &cells.collect::<Vec<_>>())?;
            }
        }
        if let Some(sheet) = &mut self.flows {
            self.has_cycles |= !flow.cancel_cycles();
            let amounts = &flow.on_lanes(network)[..network.own_lanes()];
            if self.is_solution {
                sheet.file.write(solution(network, flow.value, amounts).as_bytes())?;
            } else {
                for (index, &amount) in
                    amounts.iter().enumerate().filter(|(_, amount)| **amount > 0)
                {
                    sheet.lane(network, query, index, Some(amount))?;
                }
            }
        }
        if let Some(sheet) = &mut self.routes {
            flow.routes(|amount, nodes| {
                let own = nodes.iter().filter(|&&node| network.is_own(node));
                let names: Vec<_> = own.map(|&node| field(network, node)).collect();
                sheet.row(
                    network,
                    query,
                    &[network.amount(amount).into(), as_text(names.join(" > ").into())],
                )
            })?;
        }
        [&mut self.flows, &mut self.cut, &mut self.routes, &mut self.demands]
            .into_iter()
            .flatten()
            .try_for_each(Sheet::flush)
    }

    /// Gives the files their names.
    pub fn commit(self) -> Result<()> {
        [self.flows, self.cut, self.routes, self.sides, self.demands]
            .into_iter()
            .flatten()
            .try_for_each(|sheet| sheet.file.commit())
    }
}

/// For each demand: its node, its amount, what `flow` meets of it, and the shortfall.
pub fn demand_rows(network: &Network, flow: &Flow) -> Vec<[String; 4]> {
    let rows = network.demand_lanes().map(|index| {
        let (lane, met) = (network.lanes()[index], flow.on_sole_lane(index));
        let demand = network.capacity_in_use(index).to_string();
        let short = match lane.capacity {
            UNLIMITED => {
                (network.capacity(index).approximately() - network.approximately(met)).to_string()
            }
            units => network.amount(units - met),
        };
        [network.name(lane.tail).into(), demand, network.amount(met), short]
    });
    rows.collect()
}

fn solution(network: &Network, value: u64, amounts: &[u64]) -> String {
    let lines = network.lanes().iter().zip(amounts).map(|(lane, &amount)| {
        format!(
            "f {} {} {}\n",
            field(network, lane.tail),
            field(network, lane.head),
            network.amount(amount)
        )
    });
    std::iter::once(format!("s {}\n", network.amount(value))).chain(lines).collect()
}
