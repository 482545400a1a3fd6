//! The CSV table of hits.

use std::borrow::Cow;
use std::fmt::Write;
use std::path::Path;

use common::Result;
use common::output::OutputFile;
use common::report::as_cell;
use rayon::prelude::*;

use crate::stagger::Hit;
use crate::surface::Surface;

/// The surface of a particle that stops on leaving the grids.
pub const GRID_EDGE: &str = "grid_edge";

/// A table that is being written.
#[derive(Debug)]
pub struct HitsFile {
    file: OutputFile,
    /// The `surface` and `event` cells of each surface, and last those of the grids' edge.
    labels: Vec<String>,
}

impl HitsFile {
    /// Starts the table of a run with these `surfaces`.
    pub fn create(path: &Path, surfaces: &[Surface]) -> Result<Self> {
        let mut file = OutputFile::create(path)?;
        file.write(b"particle,surface,event,t,x,y,z,vx,vy,vz,energy_ev\n")?;
        let all = surfaces.iter().map(|s| (s.name.as_str(), s.stops)).chain([(GRID_EDGE, true)]);
        let label = |(name, stops)| {
            format!(
                "{},{}",
                as_cell(Cow::from(name), &[',', ';', '\t']),
                if stops { "stop" } else { "cross" }
            )
        };
        Ok(Self { file, labels: all.map(label).collect() })
    }

    /// Appends rows, whose numbers read back exactly.
    pub fn write(&mut self, hits: &[Hit]) -> Result<()> {
        let chunks = hits.par_chunks(1 << 10).map(|chunk| {
            let mut text = String::new();
            for &Hit { particle, surface, time, position: p, velocity: v, energy } in chunk {
                let label = &self.labels[surface.unwrap_or(self.labels.len() - 1)];
                let _ = write!(text, "{particle},{label}");
                for value in [time, p.x, p.y, p.z, v.x, v.y, v.z, energy] {
                    // Adding 0 drops the sign of a zero, which devices may differ in.
                    let _ = write!(text, ",{:e}", value + 0.0);
                }
                text.push('\n');
            }
            text
        });
        chunks.collect::<Vec<_>>().iter().try_for_each(|text| self.file.write(text.as_bytes()))
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        self.file.commit()
    }
}
