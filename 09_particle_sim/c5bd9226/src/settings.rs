//! How to integrate, and for how long.

use clap::ValueEnum;
use common::{Result, ensure};

use crate::pusher::Scheme;

/// The most steps of a run, sub-steps included.
pub const MAX_STEPS: u64 = 1_000_000_000_000;
/// The most records of a particle, which the course's header holds as an `i32`.
pub const MAX_RECORDS: u64 = i32::MAX as u64;

/// The method that advances velocities. The three differ only in relativistic runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Pusher {
    /// Keeps phase-space volume
    #[default]
    Boris,
    /// Keeps the balance of E and v x B
    Vay,
    /// Keeps both
    #[value(alias = "higuera_cary", alias = "hc")]
    HigueraCary,
}

/// A floating-point type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Precision {
    /// Single precision
    #[value(alias = "fp32", alias = "float", alias = "single")]
    F32,
    /// Double precision
    #[default]
    #[value(alias = "fp64", alias = "double")]
    F64,
}

/// What happens to a particle that leaves the field's grids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Outside {
    /// It flies on, and the grid adds nothing to the field
    #[default]
    Zero,
    /// It stops at the edge
    Stop,
}

/// The numerical side of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The time step in s. A negative one tracks backwards.
    pub dt: f64,
    /// How many steps to take.
    pub num_steps: u64,
    /// The steps from one record to the next.
    pub record_interval: u64,
    /// Each step is taken in this many parts.
    pub substeps: u64,
    /// The method.
    pub pusher: Pusher,
    /// Whether the equation of motion is Einstein's or Newton's.
    pub relativistic: bool,
    /// The type that is computed in.
    pub precision: Precision,
    /// What happens at the edge of the grids.
    pub outside: Outside,
}

impl Settings {
    /// A Newtonian run in `f64` without sub-steps.
    pub fn new(dt: f64, num_steps: u64, record_interval: u64) -> Self {
        Self {
            dt,
            num_steps,
            record_interval,
            substeps: 1,
            pusher: Pusher::default(),
            relativistic: false,
            precision: Precision::default(),
            outside: Outside::default(),
        }
    }

    /// Refuses values that have no meaning or pass a limit.
    pub fn check(&self) -> Result<()> {
        ensure!(self.record_interval > 0, "record_interval must be at least 1");
        ensure!(self.substeps > 0, "substeps must be at least 1");
        ensure!(self.substep().is_normal(), "dt must be finite and not 0");
        ensure!(
            self.num_steps.max(1).saturating_mul(self.substeps) <= MAX_STEPS,
            "{} steps of {} sub-steps pass the limit of {MAX_STEPS:e} in all",
            self.num_steps,
            self.substeps
        );
        ensure!(
            self.records() as u64 <= MAX_RECORDS,
            "{} records of each particle pass the limit of {MAX_RECORDS}; raise record_interval",
            self.records()
        );
        Ok(())
    }

    /// The records of each particle. The first is its start.
    pub fn records(&self) -> usize {
        (self.num_steps / self.record_interval) as usize + 1
    }

    /// The time that one push covers.
    pub fn substep(&self) -> f64 {
        self.dt / self.substeps as f64
    }

    /// The pushes of a particle that does not stop.
    pub fn pushes(&self) -> u64 {
        self.num_steps * self.substeps
    }

    /// The pushes from one record to the next.
    pub fn pushes_per_record(&self) -> u64 {
        self.record_interval.saturating_mul(self.substeps)
    }

    /// The arithmetic of a push.
    pub fn scheme(&self) -> Scheme {
        match self.pusher {
            _ if !self.relativistic => Scheme::Newtonian,
            Pusher::Boris => Scheme::Boris,
            Pusher::Vay => Scheme::Vay,
            Pusher::HigueraCary => Scheme::HigueraCary,
        }
    }
}
