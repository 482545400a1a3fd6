//! The tables that a planner gets: flows, cuts and routes.

use std::borrow::Cow;
use std::path::Path;

use common::input::has_extension;
use common::output::OutputFile;
use common::report::as_text;
use common::{Result, invalid};

use super::queries::field;
use crate::flow::{Flow, cut_lanes};
use crate::network::{Network, Query};

const BUFFER_BYTES: usize = 1 << 20;

/// A file of rows, each of which starts with its query.
pub struct Sheet {
    file: OutputFile,
    rows: csv::Writer<Vec<u8>>,
}

impl Sheet {
    fn create(path: &Path, headings: &[&str]) -> Result<Self> {
        let mut file = OutputFile::create(path)?;
        if !headings.is_empty() {
            file.write(format!("source,target,{}\n", headings.join(",")).as_bytes())?;
        }
        Ok(Self { file, rows: csv::Writer::from_writer(Vec::new()) })
    }

    fn row(&mut self, network: &Network, query: Query, cells: &[Cow<str>]) -> Result<()> {
        let ends = [query.source, query.sink].map(|node| as_text(network.names().of(node)));
        let record = ends.iter().chain(cells).map(|cell| cell.as_bytes());
        self.rows.write_record(record).map_err(|error| invalid!("{error}"))?;
        if self.rows.get_ref().len() > BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// A row about arc `index`, with `amounts` after its number and its ends.
    fn lane(
        &mut self,
        network: &Network,
        query: Query,
        index: usize,
        amounts: &[u64],
    ) -> Result<()> {
        let lane = network.lanes()[index];
        let mut cells = vec![(index + 1).to_string().into()];
        cells.extend([lane.tail, lane.head].map(|node| as_text(network.names().of(node))));
        cells.extend(amounts.iter().map(|&amount| network.amount(amount).into()));
        self.row(network, query, &cells)
    }

    fn flush(&mut self) -> Result<()> {
        let rows = std::mem::replace(&mut self.rows, csv::Writer::from_writer(Vec::new()));
        self.file.write(&rows.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }
}

/// Whichever of the three files were asked for.
pub struct Plans {
    flows: Option<Sheet>,
    /// Whether the flows are a DIMACS solution.
    is_solution: bool,
    cut: Option<Sheet>,
    routes: Option<Sheet>,
    /// Whether flows were written before all their cycles were cancelled.
    pub has_cycles: bool,
}

impl Plans {
    /// Starts the files.
    pub fn create(flows: Option<&Path>, cut: Option<&Path>, routes: Option<&Path>) -> Result<Self> {
        let is_solution = flows.is_some_and(|path| has_extension(path, "sol"));
        let sheet = |path: Option<&Path>, headings| {
            path.map(|path| Sheet::create(path, headings)).transpose()
        };
        Ok(Self {
            flows: sheet(
                flows,
                if is_solution { &[] } else { &["lane", "from", "to", "flow", "capacity"] },
            )?,
            is_solution,
            cut: sheet(cut, &["lane", "from", "to", "capacity"])?,
            routes: sheet(routes, &["amount", "route"])?,
            has_cycles: false,
        })
    }

    /// Whether there is any.
    pub fn are_wanted(&self) -> bool {
        self.flows.is_some() || self.cut.is_some() || self.routes.is_some()
    }

    /// Adds the rows of one query.
    pub fn add(&mut self, network: &Network, mut flow: Flow) -> Result<()> {
        let query = flow.query;
        if let Some(sheet) = &mut self.cut {
            for index in cut_lanes(network, &flow.source_side()) {
                sheet.lane(network, query, index, &[network.lanes()[index].capacity])?;
            }
        }
        if let Some(sheet) = &mut self.flows {
            self.has_cycles |= !flow.cancel_cycles();
            let amounts = flow.on_lanes(network);
            if self.is_solution {
                sheet.file.write(solution(network, flow.value, &amounts).as_bytes())?;
            } else {
                for (index, amount) in
                    amounts.into_iter().enumerate().filter(|&(_, amount)| amount > 0)
                {
                    sheet.lane(
                        network,
                        query,
                        index,
                        &[amount, network.lanes()[index].capacity],
                    )?;
                }
            }
        }
        if let Some(sheet) = &mut self.routes {
            flow.routes(|amount, nodes| {
                let names: Vec<_> = nodes.iter().map(|&node| field(network, node)).collect();
                sheet.row(
                    network,
                    query,
                    &[network.amount(amount).into(), as_text(names.join(" > ").into())],
                )
            })?;
        }
        [&mut self.flows, &mut self.cut, &mut self.routes]
            .into_iter()
            .flatten()
            .try_for_each(Sheet::flush)
    }

    /// Gives the files their names.
    pub fn commit(self) -> Result<()> {
        [self.flows, self.cut, self.routes]
            .into_iter()
            .flatten()
            .try_for_each(|sheet| sheet.file.commit())
    }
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
