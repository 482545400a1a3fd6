//! The file formats. Readers add what the user should know to `warnings`; their `_with` forms
//! take a [`Reading`], which also has the user's choice of columns and encoding.

mod background;
mod beam;
mod exports;
pub mod field;
pub mod geometry;
pub mod grid;
pub mod hits;
mod map;
pub mod moments;
pub mod params;
pub mod particles;
pub mod scene;
mod statement;
mod table;
pub mod trajectory;
mod units;

use common::table::Reading;

/// Runs `read` with no choice of columns or encoding, and adds its warnings to `warnings`.
fn plainly<T>(warnings: &mut Vec<String>, read: impl FnOnce(&mut Reading) -> T) -> T {
    let mut reading = Reading::default();
    let outcome = read(&mut reading);
    warnings.append(&mut reading.warnings);
    outcome
}
