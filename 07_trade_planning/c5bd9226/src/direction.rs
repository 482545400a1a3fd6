//! From which end a query is solved.

use crate::network::{Query, UNLIMITED};

/// Flow starts from the terminal that can pass less, so that little of it is stranded.
#[derive(Clone, Copy, Debug)]
pub struct Direction {
    /// That terminal.
    pub start: u32,
    /// The other.
    pub end: u32,
    /// Whether that is from sink to source, with every edge turned round.
    pub is_reversed: bool,
    /// What the start can pass, or [`UNLIMITED`] if that is more.
    pub supply: u64,
}

impl Direction {
    /// For a source that can send, and a sink that can take, so much.
    pub fn new(Query { source, sink }: Query, sent: u64, taken: u64) -> Self {
        match taken < sent {
            true => Self { start: sink, end: source, is_reversed: true, supply: taken },
            false => Self { start: source, end: sink, is_reversed: false, supply: sent },
        }
    }

    /// Whether the supply fills every edge of the start. If not, it waits there as plain excess.
    pub fn floods(&self) -> bool {
        self.supply < UNLIMITED
    }
}
