//! A CSV file whose rows belong to queries.

use std::borrow::Cow;
use std::path::Path;

use common::output::OutputFile;
use common::report::as_text;
use common::{Result, invalid};

use crate::network::{Network, Query};

const BUFFER_BYTES: usize = 1 << 20;

/// A file of rows, each of which may start with its query.
pub struct Sheet {
    pub(super) file: OutputFile,
    rows: csv::Writer<Vec<u8>>,
    names_queries: bool,
}

impl Sheet {
    pub(super) fn create(path: &Path, headings: &[&str], names_queries: bool) -> Result<Self> {
        let mut file = OutputFile::create(path)?;
        if !headings.is_empty() {
            let query = if names_queries { "source,target," } else { "" };
            file.write(format!("{query}{}\n", headings.join(",")).as_bytes())?;
        }
        Ok(Self { file, rows: csv::Writer::from_writer(Vec::new()), names_queries })
    }

    pub(super) fn row(
        &mut self,
        network: &Network,
        query: Query,
        cells: &[Cow<str>],
    ) -> Result<()> {
        let ends = [query.source, query.sink].into_iter().filter(|_| self.names_queries);
        let ends: Vec<_> = ends.map(|node| as_text(network.name(node))).collect();
        let record = ends.iter().chain(cells).map(|cell| cell.as_bytes());
        self.rows.write_record(record).map_err(|error| invalid!("{error}"))?;
        if self.rows.get_ref().len() > BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    /// A row about arc `index`: its number, its ends, any `flow`, and its capacity. A supply, a
    /// demand or a limit is named so, and has its node at both ends.
    pub(super) fn lane(
        &mut self,
        network: &Network,
        query: Query,
        index: usize,
        flow: Option<u64>,
    ) -> Result<()> {
        let lane = network.lanes()[index];
        let (label, ends) = match index {
            _ if index < network.own_lanes() => ((index + 1).to_string(), [lane.tail, lane.head]),
            _ if network.supply_lanes().contains(&index) => ("supply".into(), [lane.head; 2]),
            _ if network.demand_lanes().contains(&index) => ("demand".into(), [lane.tail; 2]),
            _ => ("capacity".into(), [lane.tail; 2]),
        };
        let mut cells = vec![label.into()];
        cells.extend(ends.map(|node| as_text(network.name(node))));
        cells.extend(flow.map(|flow| network.amount(flow).into()));
        cells.push(network.capacity_in_use(index).to_string().into());
        self.row(network, query, &cells)
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        let rows = std::mem::replace(&mut self.rows, csv::Writer::from_writer(Vec::new()));
        self.file.write(&rows.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }
}
