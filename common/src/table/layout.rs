//! Working out, from its first records, how a table is written.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};

use super::cells::{Cells, Dialect, Extent, is_numeral};
use super::header::{Choices, Header, numbered};
use super::heading::Fit;
use super::records::{Record, Records};
use super::{Column, Schema, Separator};
use crate::input::{is_spreadsheet_error, quoted};
use crate::{AtLine, Result, ensure, invalid};

/// So many records, besides comments, are looked at.
const SAMPLE_RECORDS: usize = 200;
/// And so many of the comments just above the first row.
const SAMPLE_COMMENTS: usize = 50;

/// Where the rows and the columns of one table are.
#[derive(Debug)]
pub struct Layout {
    pub dialect: Dialect,
    /// The last line of its titles and header, or 0.
    pub preamble_end: usize,
    /// The header's line and cells.
    pub header: Option<(usize, Vec<String>)>,
    /// For each column, its place among a row's cells.
    pub places: Vec<Option<usize>>,
    /// For each column, the unit that the header gives, and its value.
    pub units: Vec<Option<(&'static str, f64)>>,
    pub width: usize,
}

impl Layout {
    /// That of `text`. What was skipped or guessed goes into `warnings`.
    pub fn find(
        text: &str,
        schema: &Schema,
        choices: &Choices,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let sample = Sample::new(text, schema, choices);
        sample.refuse_count_line()?;
        let (header, first_row) = sample.header_and_first_row();
        let comments = sample.comments_above(text, first_row);
        let titles = &sample.records[..first_row];
        let header = header.or_else(|| sample.header_among(&comments, first_row));
        let is_header =
            |record: &Record| header.as_ref().is_some_and(|own| own.line == record.line);
        for title in titles.iter().filter(|title| !is_header(title)) {
            if header.as_ref().is_none_or(|header| header.is_comment || !header.is_complete()) {
                let (line, text) = (title.line, quoted(title.text.trim()));
                let taken = header
                    .is_none()
                    .then(|| format!("; the columns are taken as {}", schema.names()));
                warnings.push(format!("line {line}: skipping {text}{}", taken.unwrap_or_default()));
            }
        }
        let layout = match header {
            Some(header) => sample.by_header(header, first_row, &comments, warnings)?,
            None => sample.by_order(first_row)?,
        };
        warnings.extend(layout.ignored_unit(schema, titles.iter().chain(&comments)));
        Ok(layout)
    }

    /// A warning, if a title or a comment mentions a unit for a column that is read in another.
    fn ignored_unit<'a>(
        &self,
        schema: &Schema,
        mut remarks: impl Iterator<Item = &'a Record<'a>>,
    ) -> Option<String> {
        remarks.find_map(|remark| {
            let is_apart = |c: char| c.is_whitespace() || "()[]（）,，;:：=".contains(c);
            let words = remark.text.split(is_apart).filter(|word| word.len() > 1).take(SAMPLE_RECORDS);
            // In "a 2 mm filter" the unit belongs to the number.
            let is_unit = |[before, _]: &[&str; 2]| !is_numeral(before.trim_start_matches('#'));
            let words: Vec<_> = [""].into_iter().chain(words).collect();
            let mut free = words.windows(2).map(|pair| [pair[0], pair[1]]).filter(is_unit);
            free.find_map(|[_, word]| {
                let columns = schema.columns.iter().zip(&self.units).zip(&self.places);
                columns.filter(|(_, place)| place.is_some()).find_map(|((column, given), _)| {
                    let super::Content::Quantity(units) = column.content else { return None };
                    let (unit, _) = units.find(word).filter(|unit| unit.1 != 1.0 && given.is_none())?;
                    let (line, name, usual) = (remark.line, column.name(), units.0[0].0);
                    Some(format!("line {line} mentions {unit}, but {name} is read in {usual}; only a header gives units"))
                })
            })
        })
    }
}

/// The first records of a table, split in the way that suits most of them.
struct Sample<'a> {
    schema: &'a Schema<'a>,
    choices: &'a Choices,
    dialect: Dialect,
    records: Vec<Record<'a>>,
    rows: Vec<Cells<'a>>,
}

impl<'a> Sample<'a> {
    fn new(text: &'a str, schema: &'a Schema, choices: &'a Choices) -> Self {
        let records = Records::new(text).filter(|record| schema.comment(record.text).is_none());
        let records: Vec<_> = records.take(SAMPLE_RECORDS).collect();
        let usual = usual_extent(schema);
        let mut votes: Vec<_> = Dialect::all().map(|dialect| (dialect, 0)).collect();
        for record in &records {
            let merit = |dialect: Dialect| {
                let cells = dialect.cells(record.text, Extent { needed: 0, ..usual });
                let [required, all] = [schema.required(), schema.in_order()]
                    .map(|columns| suitability(&cells, columns));
                (cells.len() > 1).then_some((required, dialect.separator != Separator::Space, all))
            };
            let merits =
                votes.iter_mut().filter_map(|(dialect, sum)| Some((merit(*dialect)?, sum)));
            if let Some(((.., weight), sum)) = merits.min_by_key(|(merit, _)| Reverse(*merit)) {
                *sum += weight;
            }
        }
        let dialect =
            votes.iter().min_by_key(|(_, sum)| Reverse(*sum)).expect("there are dialects").0;
        let rows = records.iter().map(|record| dialect.cells(record.text, usual)).collect();
        Self { schema, choices, dialect, records, rows }
    }

    /// A line of one or two counts, as programs for contests read, would be taken for a row.
    fn refuse_count_line(&self) -> Result<()> {
        let ([first, ..], [_, second, ..]) = (&self.records[..], &self.rows[..]) else {
            return Ok(());
        };
        let counts: Vec<_> =
            first.text.split([' ', '\t', ',', ';']).filter(|word| !word.is_empty()).collect();
        let is_count = counts.len() < second.len().min(3)
            && counts.iter().all(|word| word.parse::<u64>().is_ok());
        ensure!(
            !is_count,
            "line {}: {} has fewer cells than the next row; if it is a count, delete it or put `# ` before it",
            first.line,
            quoted(first.text)
        );
        Ok(())
    }

    fn header(&self, record: Record, text: &str, first_row: usize) -> Header<'a> {
        Header::read(record.line, text, self.width(first_row), self.schema, self.choices)
    }

    fn width(&self, row: usize) -> usize {
        self.rows.get(row).map_or(0, Vec::len)
    }

    /// Whether a record has the numbers of a row, if perhaps a damaged one.
    fn has_numbers(&self, cells: &Cells) -> bool {
        let wanted = self.schema.in_order().iter().filter(|column| column.is_numeric()).count();
        let numbers = cells.iter().filter(|cell| is_numeral(cell)).count();
        let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
        numbers > 0
            && (2 * numbers >= wanted && filled >= self.schema.required().len()
                || 2 * numbers > filled)
    }

    /// Whether a record without numbers is a row all the same: its names come again below it, or it
    /// has something like a number where one belongs.
    fn resembles_row(&self, index: usize, names_nothing: bool) -> bool {
        let (cells, below) = (&self.rows[index], &self.rows[index + 1..]);
        let resembles = |(column, cell): (&Column, &std::borrow::Cow<str>)| match column
            .is_numeric()
        {
            false => !cell.is_empty() && below.iter().any(|row| row != cells && row.contains(cell)),
            true => {
                let is_missing =
                    ["", "-", "?", "na", "n/a", "null", "none"].contains(&&*cell.to_lowercase());
                names_nothing
                    && (is_missing
                        || is_spreadsheet_error(cell)
                        || cell.starts_with(char::is_numeric))
            }
        };
        let widest = self.schema.in_order().len().max(self.width(index + 1));
        (self.schema.required().len()..=widest).contains(&cells.len())
            && self.schema.in_order().iter().zip(cells).any(resembles)
    }

    /// The header, if it is no comment, and the index of the record after it or after the titles.
    fn header_and_first_row(&self) -> (Option<Header<'a>>, usize) {
        let numeric = self.rows.iter().position(|cells| self.has_numbers(cells));
        let needs_numbers = self.schema.required().iter().any(Column::is_numeric);
        let end = numeric.unwrap_or(self.records.len());
        let widest_row = numeric.unwrap_or(end.saturating_sub(1));
        let (width, mut best) = (self.width(widest_row), None::<(usize, Header)>);
        for (index, &record) in self.records[..end].iter().enumerate() {
            let header = self.header(record, record.text, widest_row);
            if header.is_complete() {
                return (Some(header), index + 1);
            }
            let (named, is_as_wide) = (header.named(Fit::Fallback), header.headings.len() == width);
            let is_row_of_names =
                numeric.is_none() && !needs_numbers && named == 0 && self.width(index) == width;
            if is_row_of_names || self.resembles_row(index, named == 0 && best.is_none()) {
                return best.map_or((None, index), |(at, header)| (Some(header), at + 1));
            }
            // Any line just above the rows, and as wide, is their header: its units must not be lost.
            let is_header =
                named > 1 || is_as_wide && (named == 1 || index + 1 == end && numeric.is_some());
            if is_header && best.as_ref().is_none_or(|(_, best)| best.named(Fit::Fallback) < named)
            {
                best = Some((index, header));
            }
        }
        best.map_or((None, end), |(at, header)| (Some(header), at + 1))
    }

    /// The comments above the first row, less their signs, the nearest first.
    fn comments_above(&self, text: &'a str, first_row: usize) -> Vec<Record<'a>> {
        let end = self.records.get(first_row).map_or(0, |row| row.line);
        let mut comments = VecDeque::new();
        for record in Records::new(text).take_while(|record| record.line < end) {
            if let Some(text) = self.schema.comment(record.text) {
                comments.truncate(SAMPLE_COMMENTS - 1);
                comments.push_front(Record { text, ..record });
            }
        }
        comments.into()
    }

    /// A comment is a header if it is as wide as the rows, and too like one to be prose.
    fn header_among(&self, comments: &[Record], first_row: usize) -> Option<Header<'a>> {
        let (width, usual) = (self.width(first_row), self.schema.in_order().len());
        comments.iter().find_map(|&comment| {
            let mut header = self.header(comment, comment.text, first_row);
            if header.headings.len() != width && self.schema.is_strict {
                header = header.less_prose(self.choices);
            }
            header.is_comment = true;
            let is_likely = 2 * header.named(Fit::Whole) > usual
                || 2 * header.named(Fit::Fallback) >= usual && header.is_in_usual_order();
            let has_data = header.headings.iter().any(|heading| is_numeral(heading));
            (is_likely && !has_data && header.headings.len() == width).then_some(header)
        })
    }

    fn by_header(
        &self,
        mut header: Header,
        mut first_row: usize,
        comments: &[Record],
        warnings: &mut Vec<String>,
    ) -> Result<Layout> {
        let mut preamble_end =
            self.records[..first_row].last().map_or(0, |last| last.line).max(header.line);
        let line = header.line;
        for comment in comments.iter().rev().filter(|comment| comment.line > line).take(1) {
            if header.is_comment && header.add_units(comment.text) {
                preamble_end = preamble_end.max(comment.line);
            }
        }
        while let Some(record) =
            self.records.get(first_row).filter(|_| !self.has_numbers(&self.rows[first_row]))
        {
            let is_rule = !record.text.contains(|c: char| c.is_alphanumeric() || !c.is_ascii());
            if !is_rule && !header.add_units(record.text) {
                let is_word = self.schema.is_strict && self.width(first_row) < 2;
                ensure!(
                    !is_word,
                    "line {}: {} is not a row of numbers",
                    record.line,
                    quoted(record.text)
                );
                break;
            }
            (first_row, preamble_end) = (first_row + 1, record.line);
        }

        // Rows are parted as their header is, if that gives them its columns.
        let (records, own) =
            (&self.records[first_row..], Dialect { separator: header.separator, is_wide: false });
        let last = header.places.iter().flatten().max().copied().unwrap_or(header.headings.len());
        let is_alike = !header.is_comment
            && own.separator != self.dialect.separator
            && records
                .first()
                .is_some_and(|first| own.cells(first.text, Extent::WHOLE).len() > last);
        let dialect = if is_alike { own } else { self.dialect };
        let extent = Extent {
            needed: 0,
            comment_from: header.headings.len().saturating_sub(1),
            has_number: false,
        };
        let rows: Vec<_> =
            records.iter().map(|record| dialect.cells(record.text, extent)).collect();
        warnings.extend(header.settle(&rows, self.choices)?);
        let (units, width) = (header.units().at_line(line)?, header.headings.len());
        Ok(Layout {
            dialect,
            preamble_end,
            header: Some((line, header.headings)),
            places: header.places,
            units,
            width,
        })
    }

    fn by_order(&self, first_row: usize) -> Result<Layout> {
        let (rows, usual) = (&self.rows[first_row..], self.schema.in_order().len());
        // A spreadsheet may have empty columns beside and between the data.
        let is_filled =
            |row: &'_ Cells| Vec::from_iter((0..row.len()).filter(|&place| !row[place].is_empty()));
        let mut filled: BTreeSet<_> = rows.iter().flat_map(is_filled).collect();
        let mut dialect = self.dialect;
        if self.schema.is_strict && dialect.separator == Separator::Mark('\t') {
            // Tabs that align numbers come in any number.
            (dialect.separator, filled) = (Separator::Space, (0..usual).collect());
        } else if filled.len() < self.schema.required().len() {
            filled = (0..self.schema.required().len()).collect();
        }
        let widest = filled.last().map_or(0, |last| last + 1);
        let mut places = vec![None; self.choices.len()];
        for (place, choice) in places.iter_mut().zip(self.choices) {
            if let Some(choice) = choice.as_ref().filter(|choice| !choice.is_empty()) {
                let unknown = || {
                    invalid!(
                        "no header has a column {}; give its number, from 1 to {widest}",
                        quoted(choice)
                    )
                };
                *place = Some(numbered(choice, widest).ok_or_else(unknown)?);
            }
        }
        filled.retain(|&place| !places.contains(&Some(place)));
        for index in (0..usual).filter(|&index| self.choices[index].is_none()) {
            places[index] = filled.pop_first();
        }
        let is_chosen = self.choices.iter().any(Option::is_some);
        let width = if is_chosen {
            widest
        } else {
            places.iter().flatten().max().map_or(0, |last| last + 1)
        };
        let preamble_end = self.records[..first_row].last().map_or(0, |title| title.line);
        Ok(Layout {
            dialect,
            preamble_end,
            header: None,
            units: vec![None; places.len()],
            places,
            width,
        })
    }
}

/// What is known of a row before the layout is.
fn usual_extent(schema: &Schema) -> Extent {
    let (usual, required) = (schema.in_order(), schema.required());
    let comment_from = usual.len() - usize::from(usual.last().is_some_and(Column::is_numeric));
    Extent {
        needed: required.len(),
        comment_from,
        has_number: required.iter().any(Column::is_numeric),
    }
}

/// How well `cells` suit `columns` in their usual order.
fn suitability(cells: &Cells, columns: &[Column]) -> usize {
    let points = |(column, cell): (&Column, &std::borrow::Cow<str>)| match column.is_numeric() {
        true if is_numeral(cell) => 2,
        _ => usize::from(!cell.is_empty() && column.presence == super::Presence::Required),
    };
    columns.iter().zip(cells).map(points).sum()
}
