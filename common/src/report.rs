//! What a program tells its user: notes, tables, progress and the performance log.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::{Map, Value};

use crate::Result;
use crate::input::has_extension;
use crate::output::OutputFile;

/// Writes a line to standard output.
pub fn print(text: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

/// Writes a line to standard error. Unlike `eprintln!` it survives a closed pipe.
pub fn note(text: impl Display) {
    tell(Verbosity::Notes, text);
}

/// How much goes to standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbosity {
    /// Errors alone.
    Errors,
    /// Warnings too.
    Warnings,
    /// Notes and the log too, as is usual.
    Notes,
}

static VERBOSITY: AtomicU8 = AtomicU8::new(Verbosity::Notes as u8);

/// Sets that for the process.
pub fn set_verbosity(verbosity: Verbosity) {
    VERBOSITY.store(verbosity as u8, Relaxed);
}

/// Writes a line of that importance to standard error.
pub(crate) fn tell(importance: Verbosity, text: impl Display) {
    if importance as u8 <= VERBOSITY.load(Relaxed) {
        let _ = writeln!(io::stderr(), "{text}");
    }
}

/// Writes a warning to standard error.
pub fn warn(text: impl Display) {
    tell(Verbosity::Warnings, format_args!("warning: {text}"));
}

/// A progress bar over `bytes`, drawn only on a terminal and erased when dropped.
pub fn progress(bytes: usize) -> ProgressBar {
    progress_bar(bytes, "{wide_bar} {bytes}/{total_bytes}, {eta} left")
}

/// The same over `steps` of unequal length.
pub fn progress_in_steps(steps: usize) -> ProgressBar {
    progress_bar(steps, "{wide_bar} {pos}/{len}")
}

fn progress_bar(len: usize, template: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    ProgressBar::new(len as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// `value` rounded to `digits` significant digits.
pub fn significant(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// Escapes control characters, so that a name from a file cannot start a line or drive a terminal.
fn one_line(text: &str) -> String {
    let escaped = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.into() };
    text.chars().map(escaped).collect()
}

/// A name from the user's file as a cell that a spreadsheet will not take for a formula.
pub fn as_text(name: Cow<str>) -> Cow<str> {
    let has_sign = name.trim_start().starts_with(['=', '+', '-', '@']);
    if has_sign && name.parse::<i64>().is_err() { format!("'{name}").into() } else { name }
}

/// The same, in quotes if it holds one of a table's `separators` or a quote.
pub fn as_cell<'a>(name: Cow<'a, str>, separators: &[char]) -> Cow<'a, str> {
    let name = as_text(name);
    let needs_quotes = name.contains(separators) || name.contains('"');
    if needs_quotes { format!("\"{}\"", name.replace('"', "\"\"")).into() } else { name }
}

/// Text in aligned columns.
#[derive(Debug)]
pub struct Table<const COLUMNS: usize> {
    rows: Vec<[String; COLUMNS]>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    /// A table with these headings.
    pub fn new(headings: [&str; COLUMNS]) -> Self {
        Self { rows: vec![headings.map(str::to_owned)] }
    }

    /// Appends a row.
    pub fn row(&mut self, cells: [&dyn Display; COLUMNS]) {
        self.rows.push(cells.map(|cell| one_line(&cell.to_string())));
    }
}

impl<const COLUMNS: usize> Display for Table<COLUMNS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
            self.rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
        });
        let lines = self.rows.iter().map(|row| {
            let cells = row.iter().zip(widths);
            let padded = cells.map(|(cell, width)| {
                format!("{cell}{}", " ".repeat(width + 2 - cell.chars().count()))
            });
            padded.collect::<String>().trim_end().to_owned()
        });
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}

/// The performance log: named facts in the order of their entry. Displays as `key=value` lines.
#[derive(Debug, Default)]
pub struct Log {
    entries: Map<String, Value>,
}

impl Log {
    /// Records a text or a count.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.entries.insert(key.to_owned(), value.into());
    }

    /// Records a measured figure, to five digits.
    pub fn measure(&mut self, key: &str, value: f64) {
        self.set(key, significant(value, 5));
    }
}

impl Display for Log {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.entries.iter().map(|(key, value)| match value {
            Value::String(text) => one_line(&format!("{key}={text}")),
            other => one_line(&format!("{key}={other}")),
        });
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}

/// The destination of `--log`. It is opened before the job, so that a bad path costs no work.
#[derive(Debug)]
pub struct LogFile {
    file: OutputFile,
    json: bool,
}

impl LogFile {
    /// Starts a log: JSON if `path` ends in `.json`, else `key=value` lines.
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self { file: OutputFile::create(path)?, json: has_extension(path, "json") })
    }

    /// Writes `log` and commits the file.
    pub fn finish(self, log: &Log) -> Result<()> {
        let text =
            if self.json { serde_json::to_string_pretty(&log.entries)? } else { log.to_string() };
        self.file.finish((text + "\n").as_bytes())
    }
}
