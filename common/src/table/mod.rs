//! The cells and numbers of tables in text, as people and spreadsheets save them.

mod mark;
mod separator;

pub use mark::{DecimalMark, is_number};
pub use separator::Separator;
