//! Lists of arcs whose nodes are only known from the arcs: SNAP's, and tables with names.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Mutex;

use common::input::quoted;
use common::table::{Reading, Table};
use common::{Result, ensure, invalid};
use rayon::prelude::*;

use super::Loaded;
use super::columns::{self, CAPACITY, NETWORK};
use super::lines::{self, words};
use crate::decimal::Decimal;
use crate::network::{Arc, Names, Network};

/// Numbers the nodes in their sorted order.
pub(super) fn compact<K: Ord + Hash + Clone + Send + Sync>(
    arcs: &[Arc<K>],
    names: impl FnOnce(Vec<K>) -> Names,
) -> Result<Loaded> {
    ensure!(!arcs.is_empty(), "there is no arc");
    let mut keys: Vec<_> =
        arcs.par_iter().flat_map_iter(|(tail, head, _)| [tail.clone(), head.clone()]).collect();
    keys.par_sort_unstable();
    keys.dedup();
    Network::check_size(keys.len() as u64, arcs.len() as u64)?;
    let numbers: HashMap<_, _> = keys.iter().zip(0u32..).collect();
    let numbered =
        arcs.par_iter().map(|(tail, head, capacity)| (numbers[tail], numbers[head], *capacity));
    let numbered: Vec<_> = numbered.collect();
    Loaded::of(names(keys), &numbered)
}

/// Lines of `FROM TO [CAPACITY]`.
pub(super) fn parse_numbered(text: &str) -> Result<Loaded> {
    let content = |line| words::<3>(str::split(line, ['#', '%']).next().unwrap_or_default());
    let columns = lines::of(text).map(|line| content(line).1).find(|&count| count > 0).unwrap_or(0);
    let id = |word: &str| {
        word.parse::<u64>().map_err(|_| {
            invalid!("the node {} is not a number; for names, give --format csv", quoted(word))
        })
    };
    let arcs = lines::parse_all(text, text, |line| {
        let ([tail, head, capacity], count) = content(line);
        if count == 0 {
            return Ok(None);
        }
        let (tail, head) = (id(tail)?, id(head).ok().filter(|_| count <= 3));
        let head = head.ok_or_else(|| invalid!("expected `FROM TO` or `FROM TO CAPACITY`"))?;
        ensure!(
            count == columns,
            "there are {count} columns here, but {columns} in the first arc; if that is a count of nodes and arcs, put `#` before it"
        );
        Ok(Some((tail, head, if count == 3 { Decimal::parse(capacity)? } else { Decimal::ONE })))
    })?;
    compact(&arcs, Names::Sparse)
}

/// A table of sources, targets and capacities. The opposites of undirected arcs come last.
pub(super) fn parse_named(text: &str, reading: &mut Reading) -> Result<Loaded> {
    let opposites = Mutex::new(Vec::new());
    let mut arcs = Table::open(text, &NETWORK, reading)?.rows(|row| {
        let [tail, head] = columns::ends(row)?;
        let parse = |digits: Result<&str>| {
            Decimal::parse(digits.map_err(|cause| invalid!("the capacity: {cause}"))?)
        };
        let capacity = if row.has(CAPACITY) { row.digits(CAPACITY, parse)? } else { Decimal::ONE };
        if columns::is_undirected(row)? {
            let opposite = (row.line, (head.clone(), tail.clone(), capacity));
            opposites.lock().expect("no thread panics").push(opposite);
        }
        Ok((tail, head, capacity))
    })?;
    let mut opposites = opposites.into_inner().expect("no thread panics");
    opposites.par_sort_unstable_by_key(|(line, _)| *line);
    arcs.extend(opposites.into_iter().map(|(_, arc)| arc));
    compact(&arcs, |names| Names::Words(names.into_iter().map(Cow::into_owned).collect()))
}
