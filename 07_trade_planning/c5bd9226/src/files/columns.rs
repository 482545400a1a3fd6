//! What tables call the columns of networks and of queries.

use std::borrow::Cow;

use common::table::{Column, Content, Fault, Presence, Row, Schema};
use common::{Result, ensure};

const SOURCE: Column = Column::new(
    "source from tail origin src start init u exporter 起点 源点 始点 起始 出发地 始发地 发货地 来源 源",
    Content::Text,
);
const TARGET: Column = Column::new(
    "target to head destination dest dst sink end term v importer 终点 汇点 目的地 到达地 收货地 目标 汇",
    Content::Text,
);
const NO_ENDS: &str = "the source or the target is missing";

/// The indices of a network's columns after the two ends.
pub const CAPACITY: usize = 2;
const TYPE: usize = 3;
const DIRECTED: usize = 4;

pub const NETWORK: Schema = Schema {
    name: "network",
    prefix: "",
    columns: &[
        SOURCE,
        TARGET,
        Column {
            fallbacks: "weight value 权重 权值 流量",
            unlike: "id index no key 序号 编号",
            presence: Presence::Optional,
            ..Column::new("capacity cap 容量 运力 通行能力 最大流量", Content::Amount)
        },
        Column { presence: Presence::ByHeading, ..Column::new("type", Content::Text) },
        Column { presence: Presence::ByHeading, ..Column::new("directed", Content::Text) },
    ],
    is_strict: false,
    wording: |fault| match fault {
        Fault::Unnamed { column: CAPACITY, line, spare } => Some(format!(
            "line {line}: call the column of capacities `capacity`: it may be {spare}"
        )),
        Fault::CommentOrRow => {
            Some("is this a comment or an arc? Put a space after the `#`, or quote the name".into())
        }
        other => miscount(other),
    },
};

pub const QUERIES: Schema = Schema {
    name: "query",
    prefix: "queries.",
    columns: &[SOURCE, TARGET],
    is_strict: false,
    wording: miscount,
};

fn miscount(fault: Fault) -> Option<String> {
    let Fault::Miscount { found, width, missing } = fault else { return None };
    Some(match missing {
        _ if found > width => {
            format!("there are {found} cells, not {width}; quote any with a separator in it")
        }
        Some(CAPACITY) => "the capacity: the value is missing".into(),
        _ => NO_ENDS.into(),
    })
}

/// The names of a row's source and target.
pub fn ends<'a>(row: &Row<'a, '_>) -> Result<[Cow<'a, str>; 2]> {
    let ends = [row.name(0)?, row.name(1)?];
    ensure!(ends.iter().all(|name| !name.is_empty()), "{NO_ENDS}");
    Ok(ends)
}

/// Whether a row says that its arc runs both ways, as Gephi's and GMNS's tables can.
pub fn is_undirected(row: &Row) -> Result<bool> {
    let says = |column: usize, words: &[&str]| {
        Ok(row.has(column)
            && row
                .text(column)
                .map(|cell| words.iter().any(|word| cell.eq_ignore_ascii_case(word)))?)
    };
    says(TYPE, &["undirected", "无向"])
        .and_then(|is_so| Ok(is_so || says(DIRECTED, &["false", "no", "0"])?))
}
