//! What the user says of a job's text files, and what is learned from reading them.

use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

use super::Schema;
use crate::input::{self, quoted};
use crate::report::{Log, warn};
use crate::{InFile, Result, ensure, invalid};

/// The flags of a command that reads tables.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct TextFlags {
    /// Which column is which, by heading or by number from 1, as in capacity=tons,source=2
    #[arg(long, value_name = "NAME=HEADING", value_delimiter = ',', value_parser = choice)]
    columns: Vec<(String, String)>,
    /// The encoding of text files that have no byte-order mark, such as gbk [default: utf-8]
    #[arg(long, value_name = "LABEL", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
}

fn choice(text: &str) -> Result<(String, String)> {
    let (name, heading) = text.split_once('=').ok_or_else(|| invalid!("expected NAME=HEADING"))?;
    Ok((name.trim().to_lowercase(), heading.trim().into()))
}

fn encoding(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        invalid!("expected a label such as gbk, big5, shift_jis, latin1 or utf-16le")
    })
}

/// The reading of one job's text files.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    flags: TextFlags,
    /// The names that `--columns` could give, of the tables so far.
    known_columns: Vec<String>,
    /// For each table, its key in the log and its columns.
    taken: Vec<(String, String)>,
    /// What was skipped or guessed.
    pub warnings: Vec<String>,
}

impl Reading {
    /// One that follows `flags`.
    pub fn new(flags: &TextFlags) -> Self {
        Self { flags: flags.clone(), ..Self::default() }
    }

    /// Takes the column of that `heading` for `name`, unless the flags name another.
    pub fn choose(&mut self, name: &str, heading: &str) {
        self.flags.columns.insert(0, (name.into(), heading.into()));
    }

    /// The text of a file or pipe of at most `max_bytes`.
    pub fn text(&self, path: &Path, max_bytes: u64) -> Result<String> {
        self.text_from(input::open(path)?, max_bytes).in_file(path)
    }

    /// The same for any reader.
    pub fn text_from(&self, reader: impl Read, max_bytes: u64) -> Result<String> {
        input::decode(reader, max_bytes, self.flags.encoding.unwrap_or(UTF_8))
    }

    /// What `parse` makes of the text of a file that may be large, with `path` in its messages.
    pub fn parse_file<T>(
        &mut self,
        path: &Path,
        max_bytes: u64,
        parse: impl FnOnce(&str, &mut Self) -> Result<T>,
    ) -> Result<T> {
        let bytes = input::text_bytes_of(input::open(path)?, max_bytes).in_file(path)?;
        let text = self.flags.encoding.unwrap_or(UTF_8).decode(&bytes).0;
        self.in_file(path, |reading| parse(&text, reading))
    }

    /// Runs `parse`, and names `path` in its warnings and its error.
    pub fn in_file<T>(
        &mut self,
        path: &Path,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let earlier = self.warnings.len();
        let parsed = parse(self).in_file(path);
        for warning in &mut self.warnings[earlier..] {
            *warning = format!("{}: {warning}", path.display());
        }
        parsed
    }

    /// Once all is read: refuses a choice that no table had a use for, and shows the warnings.
    pub fn finish(&mut self) -> Result<()> {
        if let Some((name, _)) =
            self.flags.columns.iter().find(|(name, _)| !self.known_columns.contains(name))
        {
            ensure!(
                !self.known_columns.is_empty(),
                "--columns is for tables with columns, and no input is one"
            );
            return Err(invalid!(
                "--columns: {} is none of {}",
                quoted(name),
                self.known_columns.join(", ")
            ));
        }
        self.warnings.drain(..).for_each(warn);
        Ok(())
    }

    /// Logs the columns and units that were used.
    pub fn log_columns(&self, log: &mut Log) {
        self.taken.iter().for_each(|(key, columns)| log.set(key, columns.as_str()));
    }

    /// Whether the user has chosen a column whose name starts as those of `schema` do.
    pub fn has_choices_for(&self, schema: &Schema) -> bool {
        self.flags.columns.iter().any(|(name, _)| name.starts_with(schema.prefix))
    }

    /// The user's choice for each column of `schema`. The last one counts.
    pub(super) fn choices_for(&mut self, schema: &Schema) -> Result<Vec<Option<String>>> {
        let mut choices = Vec::new();
        for column in schema.columns {
            let name = format!("{}{}", schema.prefix, column.name());
            let choice = self
                .flags
                .columns
                .iter()
                .rfind(|(own, _)| *own == name)
                .map(|(_, heading)| heading.clone());
            let is_repeated = choice.as_ref().is_some_and(|heading| !heading.is_empty())
                && choices.contains(&choice);
            ensure!(!is_repeated, "--columns takes one column for {name} and for something else");
            choices.push(choice);
            if !self.known_columns.contains(&name) {
                self.known_columns.push(name);
            }
        }
        Ok(choices)
    }

    pub(super) fn note_columns(&mut self, table: &str, columns: String) {
        let earlier = self.taken.iter().filter(|(key, _)| key.starts_with(table)).count();
        let number = if earlier == 0 { String::new() } else { format!("_{}", earlier + 1) };
        self.taken.push((format!("{table}{number}_columns"), columns));
    }
}
