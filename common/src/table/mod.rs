//! Tables in text, as people and spreadsheets save them.
//!
//! A topic states its columns as a [`Schema`]. [`Table::open`] finds them in a text, by their
//! headings or else in order, and notes in a [`Reading`] what it took and what it had to guess.

mod cells;
mod header;
mod heading;
mod layout;
mod mark;
mod names;
mod reader;
mod reading;
mod records;
mod schema;
mod separator;
mod units;

pub use mark::{DecimalMark, is_number};
pub use names::look_alikes;
pub use reader::{Row, Table};
pub use reading::{Reading, TextFlags};
pub use schema::{Column, Content, Fault, Presence, Schema};
pub use separator::Separator;
pub use units::Units;
