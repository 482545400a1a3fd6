//! Finding the columns under a header.

use super::cells::{Cells, Dialect, Extent, SEPARATORS, is_numeral};
use super::heading::{CLOSING, Fit, OPENING, squeezed};
use super::names::visible;
use super::{Column, Content, Fault, Presence, Schema, Separator};
use crate::input::{check_decoded, quoted};
use crate::{AtLine, Error, Result, ensure, invalid};

/// No header is wider, and a line of prose that is would take long to try.
const MAX_HEADINGS: usize = 4096;

/// What `--columns` says of each column: a heading, a number from 1, or nothing for "none".
pub type Choices = [Option<String>];

/// A line that may name the columns.
#[derive(Debug)]
pub struct Header<'s> {
    schema: &'s Schema<'s>,
    pub line: usize,
    pub separator: Separator,
    pub is_comment: bool,
    pub headings: Vec<String>,
    /// For each column, the places that name it, the best first.
    fits: Vec<Vec<(Fit, usize)>>,
    /// For each column, its place.
    pub places: Vec<Option<usize>>,
}

impl<'s> Header<'s> {
    /// The reading of `text` that names the most columns, above rows of that `width`.
    pub fn read(
        line: usize,
        text: &str,
        width: usize,
        schema: &'s Schema,
        choices: &Choices,
    ) -> Self {
        let text = visible(text);
        let uncommented = text.split_once(" #").map(|(start, _)| start);
        let texts = [Some(&*text), uncommented].into_iter().flatten();
        let readings = texts.flat_map(|text| SEPARATORS.map(|separator| (text, separator)));
        let headers = readings.map(|(text, separator)| {
            let headings = headings(text, separator);
            Self::new(line, separator, headings, schema, choices)
        });
        let merit = |header: &Self| {
            let placed = header.places.iter().flatten().count();
            (
                header.named(Fit::Word),
                header.named(Fit::Fallback),
                placed,
                header.headings.len() == width,
            )
        };
        headers.rev().max_by_key(merit).expect("there are separators")
    }

    fn new(
        line: usize,
        separator: Separator,
        headings: Vec<String>,
        schema: &'s Schema,
        choices: &Choices,
    ) -> Self {
        let mut ranked = Vec::new();
        for (index, (column, choice)) in schema.columns.iter().zip(choices).enumerate() {
            for (place, heading) in headings.iter().enumerate() {
                let fit = match choice {
                    Some(choice) => is_chosen(choice, heading).map(|rank| (Fit::Whole, rank)),
                    None => column.fit(heading, schema.is_strict),
                };
                ranked.extend(fit.map(|(fit, rank)| (choice.is_none(), fit, rank, index, place)));
            }
        }
        ranked.sort_unstable();
        let (mut fits, mut places) = (vec![vec![]; choices.len()], vec![None; choices.len()]);
        for (_, fit, _, index, place) in ranked {
            if !places.contains(&Some(place)) {
                places[index].get_or_insert(place);
                fits[index].push((fit, place));
            }
        }
        Self { schema, line, separator, is_comment: false, headings, fits, places }
    }

    /// The same without the cells that name no column: the prose of a comment.
    pub fn less_prose(self, choices: &Choices) -> Self {
        let names_column = |place: &usize| self.places.contains(&Some(*place));
        let kept =
            (0..self.headings.len()).filter(names_column).map(|place| self.headings[place].clone());
        Self::new(self.line, self.separator, kept.collect(), self.schema, choices)
    }

    /// How many of the usual columns it names at least that surely.
    pub fn named(&self, least: Fit) -> usize {
        let usual = &self.fits[..self.schema.in_order().len()];
        usual.iter().filter(|fits| fits.first().is_some_and(|best| best.0 <= least)).count()
    }

    /// Whether it names every column that a table must have.
    pub fn is_complete(&self) -> bool {
        self.places[..self.schema.required().len()].iter().all(Option::is_some)
    }

    /// Whether the columns that it names are where they would be without it.
    pub fn is_in_usual_order(&self) -> bool {
        self.places
            .iter()
            .enumerate()
            .all(|(index, place)| place.is_none_or(|place| place == index))
    }

    /// Takes units from `text`, if that is a row of them, and says whether it was.
    pub fn add_units(&mut self, text: &str) -> bool {
        let cells =
            headings(&visible(text).replace(OPENING, "").replace(CLOSING, ""), self.separator);
        let unit_at =
            |place: usize| cells.get(place).filter(|cell| !cell.trim_matches('-').is_empty());
        let placed =
            self.schema.columns.iter().enumerate().filter(|(_, column)| column.is_numeric());
        let placed = placed.map(|(index, column)| (column, self.places[index].unwrap_or(index)));
        let units: Vec<_> =
            placed.filter_map(|(column, place)| Some((column, place, unit_at(place)?))).collect();
        let is_units = cells.len() <= self.headings.len()
            && units.iter().any(|(column, _, unit)| column.knows(unit))
            && !units.iter().any(|(.., unit)| is_numeral(unit));
        for (column, place, unit) in units.into_iter().filter(|_| is_units) {
            let heading = &mut self.headings[place];
            if column.name_and_unit(heading).1.is_none() {
                *heading = format!("{heading} ({unit})");
            }
        }
        is_units
    }

    /// Gives every column its place or none, and returns what the user should know of that.
    /// `rows` are the first of the table.
    pub fn settle(&mut self, rows: &[Cells], choices: &Choices) -> Result<Vec<String>> {
        for (index, choice) in choices.iter().enumerate() {
            if let Some(choice) =
                choice.as_ref().filter(|c| !c.is_empty() && self.places[index].is_none())
            {
                let place = numbered(choice, self.headings.len()).ok_or_else(|| {
                    invalid!(
                        "no column is called {}; there are {}",
                        quoted(choice),
                        self.listed(0..self.headings.len())
                    )
                });
                let place = self.all_decoded().and(place).at_line(self.line)?;
                self.places
                    .iter_mut()
                    .filter(|own| **own == Some(place))
                    .for_each(|own| *own = None);
                self.places[index] = Some(place);
            }
        }
        let usual = self.schema.in_order();
        let is_open = |index: &usize| self.places[*index].is_none() && choices[*index].is_none();
        let open: Vec<_> = (0..usual.len()).filter(is_open).collect();
        let mut doubts = self.doubts().at_line(self.line)?;
        let goes_by_order = self.is_in_usual_order() && self.headings.len() <= usual.len();
        let may_guess = !self.schema.is_strict || self.is_comment || open.len() == usual.len();
        for &index in &open {
            let (column, spare) = (&usual[index], self.spare(&usual[index], rows));
            let is_free = self.headings.get(index).is_some_and(|own| !column.is_unlike(own));
            let guess = match spare[..] {
                _ if !may_guess => None,
                [only] if open.len() == 1 => Some(only),
                _ => (goes_by_order && is_free && open.len() > 1).then_some(index),
            };
            self.places[index] = guess;
            if guess.is_none() && (column.presence == Presence::Required || !spare.is_empty()) {
                self.all_decoded().at_line(self.line)?;
                return Err(self.unnamed(index, &spare));
            }
            let is_any_left = (0..self.headings.len()).any(|place| self.is_unused(place));
            let taken = guess.map(|place| quoted(&self.headings[place]));
            doubts.extend(
                taken.or(is_any_left.then(|| "no column".into())).map(|taken| (index, taken)),
            );
        }
        for place in self.places.iter().flatten() {
            check_decoded(&self.headings[*place]).at_line(self.line)?;
        }
        Ok(Vec::from_iter(self.warning(&doubts)))
    }

    /// The columns that were found by one word, or that two headings fit, with what was taken.
    fn doubts(&self) -> Result<Vec<(usize, String)>> {
        let mut doubts = Vec::new();
        for (index, fits) in self.fits.iter().enumerate() {
            let Some(&(fit, place)) = fits.first() else { continue };
            let (column, taken) = (&self.schema.columns[index], &self.headings[place]);
            let is_rival = |other: &&(Fit, usize)| {
                self.is_unused(other.1) && (other.0 == fit || fit > Fit::Whole)
            };
            if let Some(&(_, rival)) = fits.iter().find(is_rival) {
                let rival = &self.headings[rival];
                let is_twice = self.schema.is_strict || squeezed(rival) == squeezed(taken);
                ensure!(
                    !is_twice,
                    "the header has the column {:?} twice; {}",
                    column.name(),
                    self.way_out(index)
                );
                doubts.push((index, format!("{}, not {},", quoted(taken), quoted(rival))));
            } else if fit == Fit::Word {
                doubts.push((index, quoted(taken)));
            }
        }
        Ok(doubts)
    }

    fn warning(&self, doubts: &[(usize, String)]) -> Option<String> {
        let taken = doubts
            .iter()
            .map(|(index, taken)| format!("{taken} for {}", self.schema.columns[*index].name()));
        let taken = taken.collect::<Vec<_>>().join(", ");
        Some(format!("line {}: taking {taken}; {}", self.line, self.way_out(doubts.first()?.0)))
    }

    fn is_unused(&self, place: usize) -> bool {
        !self.places.contains(&Some(place)) && !self.headings[place].is_empty()
    }

    /// The unused places that could hold `column`.
    fn spare(&self, column: &Column, rows: &[Cells]) -> Vec<usize> {
        let has_numbers = |place: usize| {
            rows.is_empty()
                || rows.iter().any(|row| row.get(place).is_some_and(|cell| is_numeral(cell)))
        };
        let could_hold = |&place: &usize| {
            self.is_unused(place)
                && !column.is_unlike(&self.headings[place])
                && (!column.is_numeric() || has_numbers(place))
        };
        (0..self.headings.len()).filter(could_hold).collect()
    }

    fn unnamed(&self, column: usize, spare: &[usize]) -> Error {
        let (line, spare) = (self.line, &self.listed(spare.iter().copied()));
        let usual = || {
            let (name, all) =
                (self.schema.columns[column].name(), self.listed(0..self.headings.len()));
            format!(
                "line {line}: the header has no column {name:?} among {all}; it needs {}",
                self.schema.names()
            )
        };
        let cause =
            (self.schema.wording)(Fault::Unnamed { column, line, spare }).unwrap_or_else(usual);
        invalid!("{cause}; {}", self.way_out(column))
    }

    fn way_out(&self, column: usize) -> String {
        format!(
            "--columns {}{}=HEADING settles it",
            self.schema.prefix,
            self.schema.columns[column].name()
        )
    }

    fn listed(&self, places: impl Iterator<Item = usize>) -> String {
        places.take(20).map(|place| quoted(&self.headings[place])).collect::<Vec<_>>().join(", ")
    }

    fn all_decoded(&self) -> Result<()> {
        self.headings.iter().try_for_each(|heading| check_decoded(heading))
    }

    /// The unit that the header gives each column, and its value.
    pub fn units(&self) -> Result<Vec<Option<(&'static str, f64)>>> {
        let columns = self.schema.columns;
        let unit_of = |(column, place): (&Column, &Option<usize>)| {
            let Content::Quantity(units) = column.content else { return Ok(None) };
            let unit = place.and_then(|place| column.name_and_unit(&self.headings[place]).1);
            let unit = unit.map(|unit| units.require(unit)).transpose();
            unit.map_err(|cause| invalid!("column {}: {cause}", column.name()))
        };
        let units: Vec<_> = columns.iter().zip(&self.places).map(unit_of).collect::<Result<_>>()?;
        let both = || columns.iter().zip(&units);
        for (scaled, _) in both().filter(|(_, unit)| unit.is_some_and(|unit| unit.1 != 1.0)) {
            if let Some((bare, _)) =
                both().find(|(c, unit)| c.content == scaled.content && unit.is_none())
            {
                let (bare, scaled) = (bare.name(), scaled.name());
                return Err(invalid!(
                    "the column {scaled:?} has a unit, so {bare:?} needs one too"
                ));
            }
        }
        Ok(units)
    }
}

/// The place that `choice` gives by its number from 1, in a table of that `width`.
pub fn numbered(choice: &str, width: usize) -> Option<usize> {
    choice.parse::<usize>().ok()?.checked_sub(1).filter(|&place| place < width)
}

/// Whether the user's `choice` is this heading (0), or this heading less its unit (1).
fn is_chosen(choice: &str, heading: &str) -> Option<usize> {
    let forms = [heading, heading.split(OPENING).next().unwrap_or_default()];
    forms.iter().position(|form| !form.is_empty() && squeezed(form) == squeezed(&visible(choice)))
}

fn headings(text: &str, separator: Separator) -> Vec<String> {
    let mut headings: Vec<String> = Vec::new();
    for cell in (Dialect { separator, is_wide: false })
        .cells(text, Extent::WHOLE)
        .into_iter()
        .take(MAX_HEADINGS)
    {
        match headings.last_mut() {
            Some(name) if separator == Separator::Space && cell.starts_with(OPENING) => {
                *name += &format!(" {cell}")
            }
            _ => headings.push(cell.into_owned()),
        }
    }
    headings
}
