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

pub use alignment::{Difference, Mapped, Outcome, Placement};
use common::Result;
pub use insert::InsertSize;
pub use mapper::{Effort, Mapper};

pub use crate::cigar::{Operation, Run};
use crate::engine::Backend;
use crate::reference::Reference;
pub use crate::settings::{Settings, Threshold};
use crate::tasks::Engine;
use crate::{cpu, gpu};

enum Tables<'a> {
    Cpu(Option<cpu::Table>),
    Gpu(Box<gpu::DeviceIndex<'a>>),
}

/// A reference that is ready to be searched. Threads share it, and have a [`Mapper`] each.
pub struct Index<'a> {
    reference: &'a Reference,
    settings: Settings,
    tables: Tables<'a>,
}

impl<'a> Index<'a> {
    /// Indexes `reference` on the backend's device.
    pub fn new(reference: &'a Reference, settings: Settings, backend: Backend<'a>) -> Result<Self> {
        settings.scoring.check()?;
        let shape = settings.seeding.map(|seeding| seeding.shape(reference)).transpose()?;
        let tables = match backend.gpu {
            Some(gpu) => Tables::Gpu(
                gpu::DeviceIndex::new(gpu, backend.kernel, reference, settings, shape)?.into(),
            ),
            None => Tables::Cpu(shape.map(|shape| cpu::Table::new(reference, shape)).transpose()?),
        };
        Ok(Self { reference, settings, tables })
    }

    /// What is indexed.
    pub fn reference(&self) -> &'a Reference {
        self.reference
    }

    /// How it is searched.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// A mapper for one thread. On a GPU it has a stream and buffers of its own.
    pub fn mapper(&self) -> Result<Mapper<'_>> {
        let engine: Box<dyn Engine> = match &self.tables {
            Tables::Cpu(table) => {
                Box::new(cpu::Engine::new(self.reference, self.settings, table.as_ref()))
            }
            Tables::Gpu(shared) => Box::new(gpu::Engine::new(shared)?),
        };
        Ok(Mapper::new(self.reference, self.settings, engine))
    }

    /// The most memory that it has held on a card, if it is on one, with mappers of this `effort`.
    pub fn peak_device_bytes(&self, effort: Effort) -> Option<usize> {
        match &self.tables {
            Tables::Cpu(_) => None,
            Tables::Gpu(shared) => Some(shared.peak_bytes(effort.device_bytes)),
        }
    }
}
