//! The file formats. Readers add what the user should know to `warnings`.

pub mod field;
pub mod geometry;
pub mod grid;
pub mod hits;
pub mod params;
pub mod particles;
pub mod scene;
mod statement;
mod table;
pub mod trajectory;
mod units;

use std::path::Path;

use common::{InFile, Result};

/// Runs `parse`, and names `path` in its warnings and its error.
fn in_file<T>(
    path: &Path,
    warnings: &mut Vec<String>,
    parse: impl FnOnce(&mut Vec<String>) -> Result<T>,
) -> Result<T> {
    let mut own = Vec::new();
    let parsed = parse(&mut own).in_file(path);
    warnings.extend(own.iter().map(|warning| format!("{}: {warning}", path.display())));
    parsed
}
