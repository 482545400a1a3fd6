//! The course's binary CSR: `N`, `M`, `row_ptr[N + 1]`, `col_indices[M]`, `capacity[M]`, all `i32`.

use std::io::Read;

use common::{Result, ensure, invalid};
use rayon::prelude::*;

use crate::network::{Lane, Network};

/// Reads and checks a graph.
pub fn decode(mut source: impl Read) -> Result<Network> {
    let mut header = [0i32; 2];
    let read = source.read_exact(bytemuck::cast_slice_mut(&mut header));
    read.map_err(|error| invalid!("no CSR header: {error}"))?;
    let [nodes, arcs] = header.map(|count| count as u32 as usize);
    Network::check_size(nodes as u64, arcs as u64).map_err(|cause| invalid!("byte 0: {cause}"))?;
    // The buffer grows with what is there, not with what the header claims.
    let (expected, mut bytes) = (4 * (nodes + 1 + 2 * arcs), Vec::new());
    source.take(expected as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() == expected,
        "byte 0 gives {nodes} nodes and {arcs} arcs, which take {} bytes, but the file is {}",
        8 + expected,
        if bytes.len() < expected {
            format!("cut short at {}", 8 + bytes.len())
        } else {
            "longer".into()
        }
    );
    let word = |index: usize| bytemuck::pod_read_unaligned::<i32>(&bytes[4 * index..][..4]);
    let (heads, capacities) = (nodes + 1, nodes + 1 + arcs);
    let check = |first: usize,
                 count: usize,
                 name: &str,
                 rule: &str,
                 holds: &(dyn Fn(usize, i32) -> bool + Sync)| {
        match (0..count).into_par_iter().find_first(|&index| !holds(index, word(first + index))) {
            Some(index) => {
                let (byte, value) = (8 + 4 * (first + index), word(first + index));
                Err(invalid!("byte {byte}: {name}[{index}] is {value}, but {rule}"))
            }
            None => Ok(()),
        }
    };
    check(0, nodes + 1, "row_ptr", &format!("it must rise from 0 to {arcs}"), &|index, offset| {
        let allowed = if index == 0 { 0..=0 } else { word(index - 1)..=arcs as i32 };
        allowed.contains(&offset) && (index < nodes || offset == arcs as i32)
    })?;
    let rule = format!("nodes are 0 to {}", nodes - 1);
    check(heads, arcs, "col_indices", &rule, &|_, head| (0..nodes as i32).contains(&head))?;
    check(capacities, arcs, "capacity", "it cannot be negative", &|_, capacity| capacity >= 0)?;

    let lanes = (0..nodes).into_par_iter().flat_map_iter(|tail| {
        (word(tail) as usize..word(tail + 1) as usize).map(move |arc| Lane {
            tail: tail as u32,
            head: word(heads + arc) as u32,
            capacity: word(capacities + arc) as u64,
        })
    });
    Network::numbered(nodes, lanes.collect())
}

/// The file of a network whose arcs are sorted by tail, with capacities of 31 bits.
pub fn encode(network: &Network) -> Result<Vec<u8>> {
    let lanes = network.lanes();
    let fits = lanes.iter().all(|lane| lane.capacity <= i32::MAX as u64);
    ensure!(fits && lanes.is_sorted_by_key(|lane| lane.tail), "CSR cannot hold this network");
    let offsets = (0..=network.nodes() as u32)
        .map(|node| lanes.partition_point(|lane| lane.tail < node) as u32);
    let words = [network.nodes() as u32, lanes.len() as u32].into_iter().chain(offsets);
    let words = words
        .chain(lanes.iter().map(|lane| lane.head))
        .chain(lanes.iter().map(|lane| lane.capacity as u32));
    Ok(words.flat_map(u32::to_le_bytes).collect())
}
