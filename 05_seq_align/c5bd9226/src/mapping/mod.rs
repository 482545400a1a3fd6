//! From a batch of reads to their places. An engine votes, scores and traces; all that is decided
//! in between is decided here, so every device gives the same answers.

mod alignment;
mod check;
mod choice;
mod exhaustive;
mod hits;
mod insert;
mod mapper;
mod pairs;
mod parts;
mod paths;
mod rescue;

pub use alignment::{Difference, Mapped, Other, Outcome, Placement, Role};
use common::Result;
pub use insert::InsertSize;
pub use mapper::{Effort, Mapper};

pub use crate::cigar::{Operation, Run};
use crate::engine::Backend;
use crate::reads::Reads;
use crate::reference::Reference;
use crate::settings::Search;
pub use crate::settings::{Alternatives, Rules, Settings, Threshold};
use crate::tasks::Engine;
use crate::{cpu, gpu};

enum Tables<'a> {
    Cpu(Option<cpu::Table>),
    Gpu(Box<gpu::DeviceIndex<'a>>),
}

/// A reference that is ready to be searched. Threads share it, and have a [`Mapper`] each.
pub struct Index<'a> {
    search: Search<'a>,
    tables: Tables<'a>,
}

impl<'a> Index<'a> {
    /// Indexes `reference` on the backend's device.
    pub fn new(reference: &'a Reference, settings: Settings, backend: Backend<'a>) -> Result<Self> {
        Self::with_rules(reference, settings, Rules::default(), backend)
    }

    /// The same, for a search with other `rules`.
    pub fn with_rules(
        reference: &'a Reference,
        settings: Settings,
        rules: Rules,
        backend: Backend<'a>,
    ) -> Result<Self> {
        let search = Search::new(reference, settings, rules);
        search.costs.check()?;
        let shape = settings.seeding.map(|seeding| seeding.shape(reference)).transpose()?;
        let tables = match backend.gpu {
            Some(gpu) => {
                Tables::Gpu(gpu::DeviceIndex::new(gpu, backend.kernel, search, shape)?.into())
            }
            None => Tables::Cpu(shape.map(|shape| cpu::Table::new(reference, shape)).transpose()?),
        };
        Ok(Self { search, tables })
    }

    /// What is indexed.
    pub fn reference(&self) -> &'a Reference {
        self.search.reference
    }

    /// How it is searched.
    pub fn settings(&self) -> Settings {
        self.search.settings
    }

    /// The first read of a batch that it has `mapped` whose alignments do not earn their scores.
    pub fn first_misscored(&self, reads: &Reads, mapped: &Mapped) -> Option<usize> {
        mapped.first_misscored_by(self.search.reference, reads, self.search.costs)
    }

    /// A mapper for one thread. On a GPU it has a stream and buffers of its own.
    pub fn mapper(&self) -> Result<Mapper<'_>> {
        let engine: Box<dyn Engine> = match &self.tables {
            Tables::Cpu(table) => Box::new(cpu::Engine::new(self.search, table.as_ref())),
            Tables::Gpu(shared) => Box::new(gpu::Engine::new(shared)?),
        };
        Ok(Mapper::new(self.search, engine))
    }

    /// The most memory that it has held on a card, if it is on one, with mappers of this `effort`.
    pub fn peak_device_bytes(&self, effort: Effort) -> Option<usize> {
        match &self.tables {
            Tables::Cpu(_) => None,
            Tables::Gpu(shared) => Some(shared.peak_bytes(effort.device_bytes)),
        }
    }
}
