//! The bilateral filter exactly as OpenCV defines it, for still images and for video.
//!
//! An [`Image`] and [`Settings`] are checked when they are made; a [`Recipe`] adds a guide, gaps and
//! passes. [`cpu`] and [`gpu`] filter, and
//! [`engine`] hides which of them does; [`video`] does so for a stream of frames. [`files`] reads
//! and writes files, and [`commands`] is the program.
//!
//! ```
//! use bilateral_filter::engine::{Backend, Engine};
//! use bilateral_filter::{Depth, Image, Layout, Settings};
//!
//! let noisy = Image::new(Layout::new(6, 1, 1, Depth::Eight)?, vec![10, 12, 10, 200, 204, 200])?;
//! let filtered = Engine::new(Backend::default())?.filter(&noisy, &Settings::default())?;
//! assert_eq!(filtered.image.bytes(), [11, 11, 11, 202, 202, 202]);
//! # Ok::<(), common::Error>(())
//! ```

pub mod adaptive;
pub mod commands;
pub mod compare;
pub mod cpu;
pub mod definition;
pub mod engine;
pub mod files;
pub mod gpu;
mod pixels;
mod planes;
#[cfg(feature = "python")]
mod python;
mod recipe;
pub mod samples;
mod settings;
pub mod video;

pub use pixels::{Depth, Image, Layout, View};
pub use planes::{Plane, Planes};
pub use recipe::{FLOAT_LIMIT, Gaps, Recipe};
pub use settings::{Border, Falloff, Radius, Settings, Sigma};
