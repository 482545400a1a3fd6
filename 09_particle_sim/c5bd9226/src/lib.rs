//! Tracking charged particles through magnetic and electric fields.
//!
//! A [`Simulation`] holds [`Particle`]s, [`fields`], [`surface`]s and [`Settings`]. The [`engine`]
//! runs it on either device and streams the results. Below that, a [`model`] is moved through
//! [`span`]s of steps by [`cpu`] or [`gpu`], which give the same bits. [`files`] reads and writes,
//! and [`commands`] is the program.
//!
//! ```
//! use particle_sim::engine::{Backend, Delivery, Recording};
//! use particle_sim::{Particle, Settings, Simulation, vec3};
//!
//! // Half a turn on a circle of radius 1 m.
//! let ion = Particle::from_row([0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0]);
//! let settings = Settings::new(std::f64::consts::PI / 1000.0, 1000, 1000);
//! let simulation = Simulation::new(vec![ion], vec3(0.0, 0.0, 1.0), settings);
//! let recording: Recording = Recording::of(&simulation, Backend::default(), Delivery::default())?;
//! assert!((recording.path(0)[1] - vec3(0.0, -2.0, 0.0)).length() < 1e-5);
//! # Ok::<(), common::Error>(())
//! ```

pub mod commands;
pub mod cpu;
pub mod crossing;
pub mod driven;
pub mod engine;
pub mod fields;
pub mod files;
pub mod gpu;
mod gyration;
pub mod model;
pub mod moments;
pub mod particle;
pub mod pusher;
mod real;
pub mod resolution;
pub mod samples;
pub mod settings;
mod simulation;
pub mod span;
mod stagger;
pub mod state;
pub mod surface;
pub mod survey;
pub mod tiles;
mod vector;

pub use particle::Particle;
pub use real::Real;
pub use settings::Settings;
pub use simulation::{Additions, Simulation};
pub use stagger::Hit;
pub use vector::{Axes, Placement, Vec3, vec3};
