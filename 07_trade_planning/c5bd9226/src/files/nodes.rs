//! The table of nodes with their supplies, demands and limits.

use std::path::Path;

use common::table::{Column, Content, Fault, Presence, Reading, Schema, Table};
use common::{Result, ensure, invalid};

use crate::decimal::Decimal;
use crate::network::{Network, Role};

const MAX_BYTES: u64 = 4 << 30;

const HEADER: &str = "the header needs `node` and any of `supply`, `demand` and `capacity`";

const fn amount(headings: &'static str) -> Column {
    Column { presence: Presence::ByHeading, ..Column::new(headings, Content::Amount) }
}

const NODES: Schema = Schema {
    name: "node",
    prefix: "nodes.",
    columns: &[
        Column::new("node name id planet site 节点 结点 名称 星球 地点", Content::Text),
        amount("supply production 供给 供应 供给量 供应量 产量"),
        amount("demand consumption 需求 需求量 销量"),
        amount("capacity cap limit throughput 容量 上限 吞吐量"),
    ],
    is_strict: false,
    wording: |fault| matches!(fault, Fault::Miscount { width: 1, .. }).then(|| HEADER.into()),
};

/// `network` with the roles that the file gives its nodes. An empty cell gives none.
pub fn read(path: &Path, network: Network, reading: &mut Reading) -> Result<Network> {
    let text = reading.text(path, MAX_BYTES)?;
    reading.in_file(path, |reading| {
        let roles = Table::open(&text, &NODES, reading)?.rows(|row| {
            let amount = |column: usize| {
                if row.text(column)?.is_empty() {
                    return Ok(None);
                }
                let named = |cause| invalid!("{}: {cause}", NODES.columns[column].name());
                row.digits(column, |digits| Decimal::parse(digits?)).map(Some).map_err(named)
            };
            let node = network.names().find(&row.name(0)?)?;
            Ok(Role { node, supply: amount(1)?, demand: amount(2)?, capacity: amount(3)? })
        })?;
        let has_amount = |role: &Role| role.supply.or(role.demand).or(role.capacity).is_some();
        ensure!(roles.iter().any(has_amount), "no node has an amount; {HEADER}");
        network.with_roles(&roles)
    })
}
