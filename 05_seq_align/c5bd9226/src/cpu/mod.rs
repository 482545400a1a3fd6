//! The engine on the CPU. Each runs on one thread; a job has one for each.

mod fill;
mod index;
mod vote;
mod walk;

use common::Result;
pub use index::Table;

use crate::reads::Reads;
use crate::settings::Search;
use crate::tasks::{self, Best, Task, Votes};

pub struct Engine<'a> {
    search: Search<'a>,
    voter: Option<vote::Voter<'a>>,
    matrices: fill::Matrices,
}

impl<'a> Engine<'a> {
    pub fn new(search: Search<'a>, table: Option<&'a Table>) -> Self {
        let voter = table.map(|table| vote::Voter::new(search, table));
        Self { search, voter, matrices: fill::Matrices::default() }
    }
}

/// Puts tasks of like size together, since a group takes as long as its largest.
fn groups(tasks: &mut [Task]) -> impl Iterator<Item = &[Task]> {
    tasks.sort_unstable_by_key(|task| (task.length / 16, task.width));
    tasks.chunks(fill::lanes())
}

impl tasks::Engine for Engine<'_> {
    fn load(&mut self, _: &Reads) -> Result<()> {
        Ok(())
    }

    fn vote(&mut self, reads: &Reads, votes: &mut Votes) -> Result<()> {
        self.voter.as_mut().expect("a search with seeds has a table").vote(reads, votes);
        Ok(())
    }

    fn score(&mut self, reads: &Reads, tasks: &mut [Task], bests: &mut [Best]) -> Result<()> {
        for group in groups(tasks) {
            self.matrices.fill::<false>(self.search.reference, reads, group, self.search.costs);
            for (lane, task) in group.iter().enumerate() {
                bests[task.slot as usize] = self.matrices.best(lane);
            }
        }
        Ok(())
    }

    fn trace(&mut self, reads: &Reads, tasks: &mut [Task], paths: &mut [u32]) -> Result<()> {
        let costs = self.search.costs;
        for group in groups(tasks) {
            self.matrices.fill::<true>(self.search.reference, reads, group, costs);
            for (lane, task) in group.iter().enumerate() {
                walk::walk(&self.matrices, lane, task, costs, &mut paths[task.slot as usize..]);
            }
        }
        Ok(())
    }
}
