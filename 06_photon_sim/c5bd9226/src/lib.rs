//! Monte Carlo transport of diagnostic X-rays, on the GPU or the CPU with the same result.
//!
//! A [`Scene`] is read from [`files`] or built in code, compiled into a [`Model`], and run by the
//! [`engine`]. [`results`] turns the tallies into images and doses. To launch on a stream of your
//! own, use [`gpu`].
//!
//! ```
//! use photon_sim::results::{Legend, Results};
//! use photon_sim::{Model, Scene, engine, samples};
//!
//! let model = Model::new(&Scene { photons: 100_000, ..samples::head()? })?;
//! let tallies = engine::simulate_all(&model, engine::Backend::default())?;
//! let results = Results { legend: Legend::new(&model)?, tallies };
//! let brain = results.deposit_in("brain").unwrap();
//! assert!(brain.error < 0.02 * brain.value);
//! # Ok::<(), common::Error>(())
//! ```

pub mod commands;
pub mod cpu;
pub mod ctdi;
pub mod engine;
pub mod files;
pub mod gpu;
mod mass;
pub mod model;
pub mod physics;
mod pieces;
pub mod results;
pub mod samples;
pub mod scene;
pub mod sweep;
pub mod tally;

pub use model::Model;
pub use scene::Scene;
