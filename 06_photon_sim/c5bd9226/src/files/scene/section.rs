//! Typed values from TOML tables, with the line in every error.

use std::cell::RefCell;
use std::fmt::Display;

use clap::ValueEnum;
use common::cli::value_name;
use common::input::{check_decoded, quoted};
use common::table::DecimalMark;
use common::{AtLine, Error, Result, ensure, invalid};
use glam::DVec3;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::files::limits::{coordinate, length};
use crate::scene::{MAX_NAME_CHARS, is_plain_name};

const BACKSLASH: &str = "a backslash between double quotes starts an escape; put a Windows path in 'single quotes', or write it with /";

/// A text that is being read.
pub struct Document<'a> {
    text: &'a str,
    /// One message for each unknown key.
    pub warnings: RefCell<Vec<String>>,
}

impl<'a> Document<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, warnings: RefCell::default() }
    }

    /// Checks the syntax.
    pub fn parse(&self) -> Result<Spanned<DeValue<'a>>> {
        let table = DeTable::parse(self.text).map_err(|error| {
            let line = self.line_at(error.span().map_or(0, |span| span.start));
            let hint = likely_cause(self.text.lines().nth(line - 1).unwrap_or_default());
            invalid!("line {line}: not valid TOML: {}", hint.unwrap_or(error.message()))
        })?;
        Ok(Spanned::new(table.span(), DeValue::Table(table.into_inner())))
    }

    /// The whole of what [`Self::parse`] gave.
    pub fn root(&'a self, parsed: &'a Spanned<DeValue<'a>>) -> Value<'a> {
        Value { document: self, key: "the scene", value: parsed }
    }

    fn line_at(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }
}

/// What word processors, Chinese keyboards and Windows put into a `line` that TOML refuses.
fn likely_cause(line: &str) -> Option<&'static str> {
    let code = line.split(" #").next().unwrap_or_default();
    let unquoted: String = code.split(['"', '\'']).step_by(2).collect();
    if unquoted.contains(['“', '”', '‘', '’']) {
        Some("it has curly quotes; type straight ones")
    } else if unquoted
        .contains(|c| ('！'..='～').contains(&c) || "【】\u{3000}\u{a0}\u{2212}".contains(c))
    {
        Some("it has full-width or typeset punctuation; type it in ASCII")
    } else {
        code.split('"').skip(1).step_by(2).any(|text| text.contains('\\')).then_some(BACKSLASH)
    }
}

/// Keys ignore case, and may be spelled the American way.
fn normalised(key: &str) -> String {
    key.to_lowercase().replace("center", "centre").replace("voxelize", "voxelise")
}

/// A value with its key and its place.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    document: &'a Document<'a>,
    pub key: &'a str,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Value<'a> {
    /// Adds the line and the key to an error.
    pub fn blame<T>(self, result: Result<T, impl Display>) -> Result<T> {
        result.or_else(|cause| {
            let key: String = self.key.escape_debug().take(MAX_NAME_CHARS).collect();
            Err(format!("{key}: {cause}")).at_line(self.document.line_at(self.value.span().start))
        })
    }

    /// An error about this value.
    pub fn refuse<T>(self, cause: impl Display) -> Result<T> {
        self.blame(Err(cause))
    }

    fn expected<T>(self, what: &str) -> Result<T> {
        self.refuse(format_args!("expected {what}, but found {}", self.value.get_ref().type_str()))
    }

    pub fn text(self) -> Result<&'a str> {
        let text =
            self.value.get_ref().as_str().map_or_else(|| self.expected("text in quotes"), Ok)?;
        // In "data\tube.csv" the escape is valid, and makes a tab.
        if text.contains(char::is_control) {
            return self.refuse(BACKSLASH);
        }
        self.blame(check_decoded(text)).map(|()| text)
    }

    pub fn flag(self) -> Result<bool> {
        self.value.get_ref().as_bool().map_or_else(|| self.expected("true or false"), Ok)
    }

    /// The name of something that the results list.
    pub fn name(self) -> Result<String> {
        let name = self.text()?;
        if !is_plain_name(name) {
            return self.refuse(format_args!(
                "a name starts with a letter or digit, and has up to {MAX_NAME_CHARS} of those, \
                 spaces and _-."
            ));
        }
        Ok(name.into())
    }

    /// One of the names of `T`.
    pub fn choice<T: ValueEnum>(self) -> Result<T> {
        self.blame(T::from_str(self.text()?, true).map_err(|_| {
            let names: Vec<_> = T::value_variants().iter().map(value_name).collect();
            format!("expected one of {}", names.join(", "))
        }))
    }

    /// A number's digits as `parse` reads them.
    pub fn numeral<T>(self, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
        match self.value.get_ref() {
            DeValue::Integer(integer) if integer.radix() == 10 => {
                self.blame(parse(integer.as_str()))
            }
            DeValue::Float(float) => self.blame(parse(float.as_str())),
            _ => self.expected("a decimal number"),
        }
    }

    /// A finite number that passes `check`.
    pub fn number<T>(self, check: impl Fn(f64) -> Result<T>) -> Result<T> {
        self.numeral(|digits| check(DecimalMark::Point.parse(digits)?))
    }

    /// The items of an array; any other value is the only one.
    pub fn items(self) -> Vec<Self> {
        let each = |items: &'a [_]| items.iter().map(|value| Self { value, ..self }).collect();
        self.value.get_ref().as_array().map_or(vec![self], |items| each(items))
    }

    /// An array of `N` values.
    pub fn array<T, const N: usize>(self, read: impl Fn(Self) -> Result<T>) -> Result<[T; N]> {
        let values = self.items().into_iter().map(read).collect::<Result<Vec<_>>>()?;
        values.try_into().or_else(|_| self.refuse(format_args!("expected {N} numbers in brackets")))
    }

    /// The same, or one value that stands for all `N`.
    pub fn each<T: Copy, const N: usize>(self, read: impl Fn(Self) -> Result<T>) -> Result<[T; N]> {
        if self.value.get_ref().is_array() { self.array(read) } else { Ok([read(self)?; N]) }
    }

    pub fn length(self) -> Result<f64> {
        self.number(length)
    }

    pub fn coordinate(self) -> Result<f64> {
        self.number(coordinate)
    }

    pub fn point(self) -> Result<DVec3> {
        self.array(Self::coordinate).map(DVec3::from)
    }

    /// A vector, scaled to length 1.
    pub fn direction(self) -> Result<DVec3> {
        self.blame(self.point()?.try_normalize().ok_or("the direction has no length"))
    }

    /// The entries of a table.
    pub fn entries(self) -> Result<Vec<Self>> {
        let Some(table) = self.value.get_ref().as_table() else { return self.expected("a table") };
        Ok(table.iter().map(|(key, value)| Self { key: key.get_ref(), value, ..self }).collect())
    }

    /// A table whose keys should be among `known`. Any other draws a warning.
    pub fn section(self, known: &[&str]) -> Result<Section<'a>> {
        let mut entries: Vec<(String, Self)> = Vec::new();
        for entry in self.entries()? {
            let key = normalised(entry.key);
            if known.contains(&key.as_str()) {
                let is_new = entries.iter().all(|(earlier, _)| *earlier != key);
                entry.blame(if is_new { Ok(()) } else { Err("the key is given twice") })?;
                entries.push((key, entry));
            } else {
                self.warn_of(entry, known)?;
            }
        }
        Ok(Section { whole: self, entries })
    }

    fn warn_of(self, unknown: Self, known: &[&str]) -> Result<()> {
        const MAX_WARNINGS: usize = 100;
        let mut warnings = self.document.warnings.borrow_mut();
        ensure!(warnings.len() < MAX_WARNINGS, "not a scene: over {MAX_WARNINGS} keys are unknown");
        let key = quoted(unknown.key);
        let nearest = known.iter().min_by_key(|name| strsim::levenshtein(name, &key));
        warnings.push(format!(
            "line {}: ignoring unknown key {key} in {}; the nearest known one is {:?}",
            self.document.line_at(unknown.value.span().start),
            self.key,
            nearest.unwrap_or(&""),
        ));
        Ok(())
    }
}

/// A table with known keys.
pub struct Section<'a> {
    /// The table as a value.
    pub whole: Value<'a>,
    entries: Vec<(String, Value<'a>)>,
}

impl<'a> Section<'a> {
    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        self.entries.iter().find(|(name, _)| name == key).map(|&(_, value)| value)
    }

    pub fn required(&self, key: &str) -> Result<Value<'a>> {
        self.get(key).map_or_else(|| self.whole.refuse(format_args!("`{key}` is missing")), Ok)
    }

    /// The value of `key` as `read` takes it, if there is one.
    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(Value<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// The same, or `default`.
    pub fn or<T>(
        &self,
        key: &str,
        default: T,
        read: impl FnOnce(Value<'a>) -> Result<T>,
    ) -> Result<T> {
        Ok(self.optional(key, read)?.unwrap_or(default))
    }

    /// Each of the tables under `key`, of which there may be `limit`.
    pub fn list<T>(
        &self,
        key: &str,
        limit: usize,
        read: impl FnMut(Value<'a>) -> Result<T, Error>,
    ) -> Result<Vec<T>> {
        let items = self.get(key).map_or(Vec::new(), Value::items);
        match items.get(limit) {
            Some(excess) => excess.refuse(format_args!("there may be at most {limit}")),
            None => items.into_iter().map(read).collect(),
        }
    }

    /// The one of `keys` that is given.
    pub fn one_of<'k>(&self, keys: &[&'k str]) -> Result<(&'k str, Value<'a>)> {
        let given: Vec<_> = keys.iter().filter_map(|&key| Some((key, self.get(key)?))).collect();
        match given[..] {
            [only] => Ok(only),
            _ => self.whole.refuse(format_args!("give exactly one of `{}`", keys.join("`, `"))),
        }
    }

    /// Refuses any of `keys`, which have no meaning here for that `reason`.
    pub fn forbid(&self, keys: &[&str], reason: &str) -> Result<()> {
        keys.iter().find_map(|key| self.get(key)).map_or(Ok(()), |value| value.refuse(reason))
    }
}
