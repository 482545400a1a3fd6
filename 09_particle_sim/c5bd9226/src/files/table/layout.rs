//! Working out how a table is written, and reading its rows that way.

use common::input::quoted;
use common::table::{DecimalMark, Separator};
use common::{AtLine, Result, ensure, invalid};

use super::header::{Column, Header, Places, names};
use super::{Line, MAX_TITLES, SEPARATORS, content, numbers_in, rows_of};

/// How the rows of one table are written.
pub struct Layout<'a, const N: usize> {
    columns: &'a [Column; N],
    separator: Separator,
    mark: DecimalMark,
    pub places: Option<Places<N>>,
}

impl<'a, const N: usize> Layout<'a, N> {
    /// That of a table whose `body` starts with a row.
    pub fn find(
        preamble: &[Line],
        body: &[Line],
        columns: &'a [Column; N],
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let first_row = content::<N>(body[0].1);
        let best = SEPARATORS.into_iter().rev().max_by_key(|&s| numbers_in(first_row, s).min(N));
        let mut separator =
            best.filter(|&s| numbers_in(first_row, s) > 0).unwrap_or(Separator::Space);
        let places = find_header(preamble, separator, first_row, columns, warnings)?;
        if places.is_none() && separator == Separator::Mark('\t') {
            separator = Separator::Space;
        }
        let mut layout = Self { columns, separator, mark: DecimalMark::Point, places };
        layout.mark = layout.find_mark(body)?;
        Ok(layout)
    }

    fn find_mark(&self, body: &[Line]) -> Result<DecimalMark> {
        // Past the first rows, only a comma within a cell could be news.
        let sign = if self.separator == Separator::Mark(',') { '"' } else { ',' };
        let telling = |(index, line): &(usize, Line)| *index < 1000 || line.1.contains(sign);
        let is_read = |place: &usize| self.places.is_none_or(|places| places.cells.contains(place));
        let cells =
            rows_of::<N>(body).enumerate().filter(telling).flat_map(|(_, (number, line))| {
                let cells =
                    self.separator.split(line).enumerate().filter(|(place, _)| is_read(place));
                cells.map(move |(_, cell)| (number, cell))
            });
        DecimalMark::of_cells(cells)
    }

    /// The numbers of a row. `cells` is scratch space.
    pub fn parse<'b>(&self, line: &'b str, cells: &mut Vec<&'b str>) -> Result<[f64; N]> {
        cells.clear();
        match self.separator == Separator::Space && line.is_ascii() && !line.contains('"') {
            // The same cells, sooner.
            true => cells.extend(line.split_ascii_whitespace()),
            false => cells.extend(self.separator.split(line)),
        }
        let width = self.places.map_or(N, |places| places.width);
        while cells.len() > width && cells.last() == Some(&"") {
            cells.pop();
        }
        if self.places.is_none() {
            let margin = cells.iter().take_while(|cell| cell.is_empty()).count();
            cells.drain(..margin.min(cells.len().saturating_sub(N)));
        }
        // With a mark between cells, a short row can only lack its last ones.
        let may_be_short = self.places.is_some() && self.separator != Separator::Space;
        ensure!(
            cells.len() == width || may_be_short && cells.len() < width,
            "expected {width} values ({}), found {}",
            if self.places.is_some() { "as in the header".into() } else { names(self.columns) },
            cells.len()
        );
        let mut row = [0.0; N];
        for (index, value) in row.iter_mut().enumerate() {
            let (place, unit) =
                self.places.map_or((index, None), |p| (p.cells[index], p.units[index]));
            let number = self.mark.parse(cells.get(place).unwrap_or(&""));
            let name = self.columns[index].names[0];
            *value = number.map_err(|cause| invalid!("{name}: {cause}"))? * unit.unwrap_or(1.0);
        }
        Ok(row)
    }
}

/// The places of the columns, if a line or a comment before the first row names them.
fn find_header<const N: usize>(
    preamble: &[Line],
    separator: Separator,
    first_row: &str,
    columns: &[Column; N],
    warnings: &mut Vec<String>,
) -> Result<Option<Places<N>>> {
    let width = separator.split(first_row).count();
    let titles: Vec<Line> = rows_of::<N>(preamble).collect();
    let headers = titles.iter().map(|title| Header::read(title.1, columns)).enumerate();
    let best = headers.max_by_key(|(_, header)| header.named());
    if let Some((index, mut header)) =
        best.filter(|(_, h)| h.named() > 1 || h.named() == 1 && h.width() == width)
    {
        match titles[index + 1..] {
            [] => {}
            [(_, units)] if is_units_row(units, separator, header.width()) => {
                header.add_units(separator.split(units));
            }
            [(number, line), ..] => {
                return Err(invalid!("line {number}: {} is not a row of numbers", quoted(line)));
            }
        }
        return header.places().map(Some).at_line(titles[index].0);
    }

    for (number, line) in titles {
        warnings.push(format!(
            "line {number}: skipping {}; the columns are taken as {}",
            quoted(line.trim()),
            names(columns)
        ));
    }
    for &(number, line) in preamble.iter().rev().take(MAX_TITLES) {
        let mut header = Header::read(line.trim_start().trim_start_matches(['#', '%']), columns);
        if header.width() != width {
            header.keep_names_only();
        }
        if header.named() == N && header.width() == width {
            return header.places().map(Some).at_line(number);
        }
    }
    Ok(None)
}

fn is_units_row(line: &str, separator: Separator, width: usize) -> bool {
    let has_number =
        |cell: &str| cell.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_numeric);
    separator.split(line).count() == width && !separator.split(line).any(has_number)
}
