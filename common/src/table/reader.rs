//! Reading the rows of a table, on all threads.

use std::borrow::Cow;

use rayon::prelude::*;

use super::cells::{Cells, Extent, Splitter, numeral};
use super::layout::Layout;
use super::records::{Record, Records, has_byte};
use super::{Content, DecimalMark, Fault, Reading, Schema, Separator};
use crate::input::{check_decoded, is_spreadsheet_error, quoted};
use crate::pipeline::joined;
use crate::{Error, Result, ensure, invalid};

/// The bad lines that a message lists.
const MAX_FAULTS: usize = 6;
/// Past so many rows, only a comma within a cell could be news of the decimal mark.
const MARK_ROWS: usize = 1000;

/// A table whose columns have been found. Columns go by their index in the schema.
#[derive(Debug)]
pub struct Table<'a, 's> {
    schema: &'s Schema<'s>,
    layout: Layout,
    extent: Extent,
    mark: DecimalMark,
    body: Records<'a>,
}

impl<'a, 's> Table<'a, 's> {
    /// Finds the columns of `schema` in `text`, and notes them and every guess in `reading`.
    pub fn open(text: &'a str, schema: &'s Schema<'s>, reading: &mut Reading) -> Result<Self> {
        let choices = reading.choices_for(schema)?;
        let layout = Layout::find(text, schema, &choices, &mut reading.warnings)?;
        let placed = || {
            schema
                .columns
                .iter()
                .zip(&layout.places)
                .filter_map(|(column, place)| Some((column, (*place)?)))
        };
        let extent = Extent {
            needed: layout.places[..schema.in_order().len()]
                .iter()
                .flatten()
                .max()
                .map_or(0, |last| last + 1),
            comment_from: placed()
                .map(|(column, place)| place + usize::from(!column.is_numeric()))
                .max()
                .unwrap_or(0),
            has_number: schema.required().iter().any(|column| column.is_numeric()),
        };
        if let Some((column, _)) =
            schema.required().iter().zip(&layout.places).find(|(_, place)| place.is_none())
        {
            return Err(invalid!("no column is left for {}", column.name()));
        }
        let body = Records::new(text).after(layout.preamble_end);
        let mut table = Self { schema, layout, extent, mark: DecimalMark::Point, body };
        table.mark = table.find_mark()?;
        reading.note_columns(schema.name, table.description());
        Ok(table)
    }

    /// The line of its header, if it has one.
    pub fn header_line(&self) -> Option<usize> {
        self.layout.header.as_ref().map(|(line, _)| *line)
    }

    /// Whether it has the usual columns in their usual order, and no others.
    pub fn is_plain(&self) -> bool {
        self.layout.places.iter().flatten().copied().eq(0..self.layout.width)
    }

    /// Whether it has `column`.
    pub fn has(&self, column: usize) -> bool {
        self.layout.places[column].is_some()
    }

    /// The value of the unit that the header gives `column`, if it gives one.
    pub fn unit(&self, column: usize) -> Option<f64> {
        self.layout.units[column].map(|(_, value)| value)
    }

    /// What `parse` makes of each row, in order. The error names the first bad lines.
    pub fn rows<T: Send>(
        &self,
        parse: impl Fn(&Row<'a, '_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let pieces = self.body.pieces().into_par_iter().map(|piece| {
            let (mut values, mut faults) = (Vec::new(), Vec::new());
            let (mut splitter, mut cells) = (Splitter::new(self.layout.dialect), Vec::new());
            for record in piece {
                match self.parse(record, &mut splitter, &mut cells, &parse) {
                    Ok(value) => values.extend(value),
                    Err(cause) => faults.push((record.line, cause)),
                }
                if faults.len() > MAX_FAULTS {
                    break;
                }
            }
            (values, faults)
        });
        let (values, faults): (Vec<_>, Vec<_>) = pieces.unzip();
        report(faults.into_iter().flatten())?;
        Ok(joined(values))
    }

    fn parse<T>(
        &self,
        Record { line, text }: Record<'a>,
        splitter: &mut Splitter,
        cells: &mut Cells<'a>,
        parse: impl Fn(&Row<'a, '_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut as_row = || {
            splitter.row(text, self.extent, cells)?;
            self.check_count(cells.len())?;
            parse(&Row { line, cells, table: self })
        };
        let is_comment = self.schema.comment(text).is_some();
        if text.starts_with('#')
            && !text.starts_with("# ")
            && let Some(doubt) = (self.schema.wording)(Fault::CommentOrRow)
            && (!is_comment || as_row().is_ok())
        {
            return Err(Error::Invalid(doubt));
        }
        if is_comment { Ok(None) } else { as_row().map(Some) }
    }

    fn check_count(&self, found: usize) -> Result<()> {
        let Layout { width, ref places, ref header, dialect, .. } = self.layout;
        // Between spaces, an empty cell would move the numbers after it.
        let needs_all = self.schema.is_strict && dialect.separator == Separator::Space;
        if (if needs_all { width } else { self.extent.needed }..=width).contains(&found) {
            return Ok(());
        }
        let missing = places.iter().position(|place| place.is_some_and(|place| place >= found));
        let usual = || {
            let names = header.as_ref().map_or(self.schema.names(), |_| "as in the header".into());
            format!("expected {width} values ({names}), found {found}")
        };
        let fault = Fault::Miscount { found, width, missing };
        Err(Error::Invalid((self.schema.wording)(fault).unwrap_or_else(usual)))
    }

    fn find_mark(&self) -> Result<DecimalMark> {
        let numeric = self
            .schema
            .columns
            .iter()
            .zip(&self.layout.places)
            .filter(|(column, _)| column.is_numeric());
        let places: Vec<usize> = numeric.filter_map(|(_, place)| *place).collect();
        let sign = if self.layout.dialect.separator == Separator::Mark(',') { b'"' } else { b',' };
        let may_have_commas = !places.is_empty() && has_byte(self.body.rest, sign);
        let rows = self.body.filter(|record| self.schema.comment(record.text).is_none());
        let (mut splitter, mut cells) = (Splitter::new(self.layout.dialect), Vec::new());
        DecimalMark::of_cells(
            rows.take(if may_have_commas { usize::MAX } else { MARK_ROWS }).flat_map(|record| {
                let is_split = splitter.row(record.text, self.extent, &mut cells).is_ok();
                let numbers = places
                    .iter()
                    .filter_map(|&place| cells.get(place))
                    .filter(|cell| is_split && cell.contains([',', '.']));
                numbers.map(|cell| (record.line, numeral(cell).into_owned())).collect::<Vec<_>>()
            }),
        )
    }

    /// Where each column is and its unit, for the log.
    fn description(&self) -> String {
        let Layout { header, places, units, .. } = &self.layout;
        let described = self.schema.columns.iter().zip(places).zip(units).filter_map(
            |((column, place), unit)| {
                let place = (*place)?;
                let source =
                    header.as_ref().map_or(format!("column {}", place + 1), |(_, headings)| {
                        quoted(&headings[place])
                    });
                Some(match column.content {
                    Content::Quantity(units) => {
                        format!("{}: {source} in {}", column.name(), unit.unwrap_or(units.0[0]).0)
                    }
                    _ => format!("{}: {source}", column.name()),
                })
            },
        );
        described.collect::<Vec<_>>().join(", ")
    }
}

/// One row of a [`Table`].
#[derive(Debug)]
pub struct Row<'a, 't> {
    /// The line on which it starts.
    pub line: usize,
    cells: &'t Cells<'a>,
    table: &'t Table<'a, 't>,
}

impl<'a> Row<'a, '_> {
    /// Whether the table has `column`.
    pub fn has(&self, column: usize) -> bool {
        self.table.layout.places[column].is_some()
    }

    fn cell(&self, column: usize) -> Result<&Cow<'a, str>> {
        let cell = self.table.layout.places[column].and_then(|place| self.cells.get(place));
        let cell = cell.unwrap_or(&Cow::Borrowed(""));
        check_decoded(cell).map(|()| cell)
    }

    /// The text in `column`, which may be empty.
    pub fn text(&self, column: usize) -> Result<Cow<'a, str>> {
        self.cell(column).cloned()
    }

    /// The same, if it can be a name.
    pub fn name(&self, column: usize) -> Result<Cow<'a, str>> {
        let name = self.text(column)?;
        if name.contains(char::is_control) {
            ensure!(
                !name.contains(['\n', '\r']),
                "a quote is not closed on its line, and a name cannot span lines"
            );
            return Err(invalid!("a name has a control character"));
        }
        ensure!(
            !is_spreadsheet_error(&name),
            "{} is a spreadsheet's error, not a name",
            quoted(&name)
        );
        Ok(name)
    }

    /// What `parse` makes of the number in `column`, given all its digits, a point and no thousands marks.
    pub fn digits<T>(
        &self,
        column: usize,
        parse: impl FnOnce(Result<&str>) -> Result<T>,
    ) -> Result<T> {
        match self.table.mark.plain(&numeral(self.cell(column)?)) {
            Ok(plain) => parse(Ok(&plain)),
            Err(cause) => parse(Err(cause)),
        }
    }

    /// The finite number in `column`, in the column's first unit.
    pub fn number(&self, column: usize) -> Result<f64> {
        let number = self.table.mark.parse(&numeral(self.cell(column)?));
        let name = || self.table.schema.columns[column].name();
        let named = |cause| {
            if self.table.schema.is_strict { invalid!("{}: {cause}", name()) } else { cause }
        };
        Ok(number.map_err(named)? * self.table.unit(column).unwrap_or(1.0))
    }
}

/// Names the first bad line with its fault, and some more by number.
fn report(mut faults: impl Iterator<Item = (usize, Error)>) -> Result<()> {
    let Some((first, cause)) = faults.next() else { return Ok(()) };
    let mut others: Vec<_> = faults.take(MAX_FAULTS).map(|(line, _)| line.to_string()).collect();
    if let Some(last) = others.get_mut(MAX_FAULTS - 1) {
        *last = "more".into();
    }
    match others.is_empty() {
        true => Err(invalid!("line {first}: {cause}")),
        false => Err(invalid!("line {first}: {cause} (other bad lines: {})", others.join(", "))),
    }
}
