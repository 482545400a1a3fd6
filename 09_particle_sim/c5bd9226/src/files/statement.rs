//! The lines of field and geometry files: some words, and then `key=value` options.

use common::input::{numbered_lines, quoted};
use common::table::DecimalMark;
use common::{Result, ensure, invalid};

use crate::vector::{Axes, Placement, Vec3};

/// The most bytes of a file of statements.
pub const MAX_BYTES: u64 = 1 << 20;
/// More than any statement has.
const MAX_OPTIONS: usize = 16;
/// The options that [`Statement::placement`] reads.
pub const PLACEMENT: [&str; 3] = ["at", "axis", "roll"];

/// One line.
#[derive(Debug, Default)]
pub struct Statement {
    /// What comes before the options.
    pub words: Vec<String>,
    options: Vec<(String, String)>,
}

/// The lines of `text` that hold more than a comment, with their numbers.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let trimmed = numbered_lines(text).map(|(number, line)| (number, line.trim()));
    trimmed.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// The words of `line`, where `None` is an equals sign.
fn tokens(line: &str) -> Result<Vec<Option<&str>>> {
    let (mut tokens, mut rest) = (Vec::new(), line.trim_start());
    while !rest.is_empty() && !rest.starts_with('#') {
        let (token, after) = if let Some(after) = rest.strip_prefix('=') {
            (None, after)
        } else if rest.starts_with(['"', '\'']) {
            let (word, after) = rest[1..]
                .split_once(&rest[..1])
                .ok_or_else(|| invalid!("the quote is not closed"))?;
            (Some(word), after)
        } else {
            let end = rest.find(|c: char| c.is_whitespace() || "=#".contains(c));
            let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
            (Some(word), after)
        };
        tokens.push(token);
        rest = after.trim_start();
    }
    Ok(tokens)
}

impl Statement {
    /// A value runs to the next key, so that it may hold spaces.
    pub fn parse(line: &str) -> Result<Self> {
        let (mut statement, tokens) = (Self::default(), tokens(line)?);
        let mut rest = &tokens[..];
        loop {
            rest = match (rest, statement.options.last_mut()) {
                ([], _) => return Ok(statement),
                ([None, ..], _) => return Err(invalid!("`=` has no key before it")),
                ([Some(key), None, rest @ ..], _) => {
                    let key = key.to_lowercase();
                    ensure!(statement.options.len() < MAX_OPTIONS, "there are too many keys");
                    ensure!(statement.text(&key).is_none(), "{} is given twice", quoted(&key));
                    statement.options.push((key, String::new()));
                    rest
                }
                ([Some(word), rest @ ..], Some((_, value))) => {
                    value.extend([if value.is_empty() { "" } else { " " }, word]);
                    rest
                }
                ([Some(word), rest @ ..], None) => {
                    statement.words.push((*word).into());
                    rest
                }
            };
        }
    }

    /// The word at `index`, which must be one of `known`.
    pub fn keyword(&self, index: usize, known: &[&'static str]) -> Result<&'static str> {
        let key = || self.options.first().map_or("", |option| &option.0);
        let word = self.words.get(index).map_or_else(key, String::as_str);
        let found =
            known.iter().find(|name| index < self.words.len() && name.eq_ignore_ascii_case(word));
        found
            .copied()
            .ok_or_else(|| invalid!("expected {}, not {}", known.join(", "), quoted(word)))
    }

    /// Refuses more than so many `words`, and options other than `keys` and [`PLACEMENT`]. A
    /// misspelt one would leave its default in place, and so change the physics.
    pub fn allow(&self, words: usize, keys: &[&str]) -> Result<()> {
        let known = [keys, &PLACEMENT].concat();
        if let Some(word) = self.words.get(words) {
            return Err(invalid!("{} is not `key=value` with a key of {known:?}", quoted(word)));
        }
        match self
            .options
            .iter()
            .find(|(key, _)| !known.iter().any(|k| k.eq_ignore_ascii_case(key)))
        {
            Some((key, _)) => Err(invalid!("{} is none of the keys {known:?}", quoted(key))),
            None => Ok(()),
        }
    }

    /// The value of `key`.
    pub fn text(&self, key: &str) -> Option<&str> {
        let option = self.options.iter().find(|option| option.0.eq_ignore_ascii_case(key));
        option.map(|option| option.1.trim_end_matches([',', ';', ' ']))
    }

    /// The number of `key`, which is required unless it has a `default`.
    pub fn number(&self, key: &str, default: Option<f64>) -> Result<f64> {
        let Some(text) = self.text(key) else {
            return default.ok_or_else(|| invalid!("`{key}=` is missing"));
        };
        ensure!(
            !text.contains([',', ' ']),
            "{key}: {} is not one number with a point",
            quoted(text)
        );
        DecimalMark::Point.parse(text).map_err(|cause| invalid!("{key}: {cause}"))
    }

    /// The number of `key`, if it is given.
    pub fn optional_number(&self, key: &str) -> Result<Option<f64>> {
        self.text(key).map(|_| self.number(key, None)).transpose()
    }

    /// The same, after which it no longer counts among the options.
    pub fn take_number(&mut self, key: &str) -> Result<Option<f64>> {
        let number = self.optional_number(key);
        self.options.retain(|option| option.0 != key);
        number
    }

    /// Whether it has any option.
    pub fn has_options(&self) -> bool {
        !self.options.is_empty()
    }

    /// As [`Self::number`] for a length, which must be positive.
    pub fn size(&self, key: &str, default: Option<f64>) -> Result<f64> {
        let size = self.number(key, default)?;
        ensure!(size > 0.0, "{key} must be positive");
        Ok(size)
    }

    /// Where the thing stands, and how it is turned. It is rolled by `roll` degrees more.
    pub fn placement(&self, roll: f64) -> Result<Placement> {
        let axis = match self.text("axis").unwrap_or("z").to_lowercase().trim_start_matches('+') {
            name @ ("x" | "y" | "z" | "-x" | "-y" | "-z") => {
                let sign = if name.starts_with('-') { -1.0 } else { 1.0 };
                ['x', 'y', 'z'].map(|letter| if name.ends_with(letter) { sign } else { 0.0 }).into()
            }
            text => vector(text).map_err(|cause| invalid!("axis: {cause}"))?,
        };
        let at =
            self.text("at").map(vector).transpose().map_err(|cause| invalid!("at: {cause}"))?;
        let axes = Axes::along(axis, roll + self.number("roll", Some(0.0))?)?;
        Ok(Placement { at: at.unwrap_or_default(), axes })
    }
}

/// Three numbers between commas or spaces, perhaps in brackets.
pub fn vector(text: &str) -> Result<Vec3> {
    let words = text.split(|c: char| c.is_whitespace() || ",;()[]".contains(c));
    let numbers = words.filter(|word| !word.is_empty()).map(|word| DecimalMark::Point.parse(word));
    let numbers: Result<[f64; 3], _> = numbers.collect::<Result<Vec<_>>>()?.try_into();
    numbers.map(Vec3::from).map_err(|all| invalid!("expected 3 numbers, found {}", all.len()))
}
