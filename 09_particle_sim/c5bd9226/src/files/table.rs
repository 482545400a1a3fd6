//! Tables of quantities: the course's, a spreadsheet's or a script's.

use common::table::{Column, Content, Reading, Schema, Table, Units};
use common::{Result, ensure};

/// The most bytes of a table.
pub const MAX_BYTES: u64 = 1 << 30;

/// A column in `units`, which is never taken from a heading among `unlike`.
pub const fn column(headings: &'static str, units: Units, unlike: &'static str) -> Column {
    Column { unlike, ..Column::new(headings, Content::Quantity(units)) }
}

/// The rows of a table, and whether its header gives the first column a unit.
pub struct Rows<T> {
    pub rows: Vec<T>,
    pub has_unit: bool,
}

/// What `convert` makes of each row of `text`, in SI units. The log knows the table by `name`, and
/// `--columns` by `prefix`.
pub fn read<const N: usize, T: Send>(
    text: &str,
    [name, prefix]: [&'static str; 2],
    columns: &[Column; N],
    convert: impl Fn([f64; N]) -> Result<T> + Sync,
    reading: &mut Reading,
) -> Result<Rows<T>> {
    let schema = Schema { name, prefix, columns, is_strict: true, wording: |_| None };
    let table = Table::open(text, &schema, reading)?;
    let rows = table.rows(|row| {
        let mut numbers = [0.0; N];
        for (column, number) in numbers.iter_mut().enumerate() {
            *number = row.number(column)?;
        }
        convert(numbers)
    })?;
    ensure!(!rows.is_empty(), "found no rows of {}", columns.map(|column| column.name()).join(" "));
    Ok(Rows { rows, has_unit: table.unit(0).is_some() })
}
