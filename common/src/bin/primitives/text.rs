//! Numbers in a text file, between spaces, commas, semicolons or line ends.

use std::borrow::Cow;

use common::input::{check_decoded, data_lines, quoted};
use common::report::note;
use common::table::{Column, Content, Reading, Schema, Table};
use common::{AtLine, Result, ensure, invalid};

use crate::scalar::Scalar;

/// One column of a table, which the user must choose.
const VALUES: Schema = Schema {
    name: "input",
    prefix: "",
    columns: &[Column::new("value", Content::Amount)],
    is_strict: false,
    wording: |_| None,
};

/// What a comma between digits means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Commas {
    /// 1,234 is two numbers
    Separate,
    /// 1,234 and 1.234,5 have a decimal comma
    Decimal,
    /// 1,234 and 1,234.5 have thousands
    Thousands,
}

/// All the numbers of a text. They are floats if any is.
#[derive(Debug)]
pub enum Numbers {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
}

impl Numbers {
    /// Those of the column that the user chose, or else all.
    pub fn parse(text: &str, commas: Option<Commas>, reading: &mut Reading) -> Result<Self> {
        if !reading.has_choices_for(&VALUES) {
            return Self::parse_all(text, commas);
        }
        let column = Table::open(text, &VALUES, reading)?
            .rows(|row| row.digits(0, |digits| digits?.parse()))?;
        if let Some((line, last)) = data_lines(text).last()
            && ["total", "合计", "总计"].iter().any(|word| last.to_lowercase().contains(word))
        {
            reading.warnings.push(format!("line {line} looks like a total, but counts as a value"));
        }
        let mut numbers = Self::Integers(Vec::with_capacity(column.len()));
        column.into_iter().try_for_each(|number| numbers.push(number)).map(|()| numbers)
    }

    /// The first lines are titles or a header if they hold no number, unless there is no other.
    fn parse_all(text: &str, commas: Option<Commas>) -> Result<Self> {
        let commas = commas.map_or_else(|| evident_commas(text), Ok)?;
        let mut numbers = Self::Integers(Vec::new());
        let headers = data_lines(text).position(|(_, line)| !is_header(line, commas)).unwrap_or(0);
        for (index, (number, line)) in data_lines(text).enumerate() {
            if index < headers {
                let has_columns = words(line, commas).nth(1).is_some();
                let hint = if has_columns {
                    "; all columns count, unless --columns value=HEADING picks one"
                } else {
                    ""
                };
                note(format_args!("line {number} is taken as a header: {}{hint}", quoted(line)));
                continue;
            }
            words(line, commas)
                .try_for_each(|word| numbers.push(parse_word(word, commas)?))
                .at_line(number)?;
        }
        Ok(numbers)
    }

    fn push(&mut self, number: Scalar) -> Result<()> {
        match (&mut *self, number) {
            (Self::Integers(values), Scalar::Integer(_)) => values.push(number.fit()?),
            (Self::Integers(values), Scalar::Float(value)) => {
                *self =
                    Self::Floats(values.iter().map(|&value| value as f64).chain([value]).collect());
            }
            (Self::Floats(values), _) => values.push(number.to_f64()),
        }
        Ok(())
    }
}

/// No-break spaces do not separate: some locales put them between thousands.
fn words(line: &str, commas: Commas) -> impl Iterator<Item = &str> {
    let separates = move |c: char| {
        c.is_ascii_whitespace()
            || "\u{3000};\"[]".contains(c)
            || c == ',' && commas == Commas::Separate
    };
    let words = line.split(separates).map(|word| word.trim_matches(',').trim());
    words.filter(|word| !word.is_empty())
}

/// Words only: a damaged number must be an error, and not a reason to drop its line.
fn is_header(line: &str, commas: Commas) -> bool {
    let is_name = |word: &str| word.starts_with(|c: char| c.is_alphabetic() || "(_".contains(c));
    let is_missing = |word: &str| ["na", "n/a", "null", "none"].contains(&&*word.to_lowercase());
    words(line, commas)
        .all(|word| is_name(word) && !is_missing(word) && word.parse::<Scalar>().is_err())
        && !line.trim_start_matches(['(', '"']).starts_with(|c: char| c.is_ascii_digit())
}

fn parse_word(word: &str, commas: Commas) -> Result<Scalar> {
    check_decoded(word)?;
    let plain: Cow<str> = match commas {
        Commas::Separate => word.into(),
        Commas::Decimal => ungrouped(word, '.', ',')?.replace(',', ".").into(),
        Commas::Thousands => ungrouped(word, ',', '.')?.into(),
    };
    plain.parse().or_else(|_| plain.replace('\u{2212}', "-").parse())
}

/// `word` without the `mark`s between its thousands, which must be where thousands are.
fn ungrouped(word: &str, mark: char, point: char) -> Result<String> {
    let (whole, fraction) = word.split_once(point).unwrap_or((word, ""));
    let is_grouped =
        whole.split(mark).skip(1).all(|group| group.len() == 3) && !fraction.contains(mark);
    ensure!(is_grouped, "{} does not have its {mark:?} between thousands", quoted(word));
    Ok(word.replace(mark, ""))
}

/// Commas separate if none is in doubt, or if some word like `1,2,3` shows that they do. Quotes,
/// semicolons and tabs are how spreadsheets protect commas, so with those nothing shows it.
fn evident_commas(text: &str) -> Result<Commas> {
    let (mut doubtful, has_other_marks) = (None, text.contains(['"', ';', '\t']));
    for (number, line) in data_lines(text).filter(|(_, line)| line.contains(',')) {
        for word in words(line, Commas::Decimal).filter(|word| word.contains(',')) {
            let may_be_one =
                [Commas::Decimal, Commas::Thousands].map(|commas| parse_word(word, commas).is_ok());
            if may_be_one.contains(&true) {
                doubtful = doubtful.or(Some((number, word)));
            } else if !has_other_marks && word.contains(|c: char| c.is_ascii_digit()) {
                return Ok(Commas::Separate);
            }
        }
    }
    doubtful.map_or(Ok(Commas::Separate), |(number, word)| {
        Err(invalid!(
            "line {number}: {} may be one number or several; say --commas separate, decimal or thousands",
            quoted(word)
        ))
    })
}
