//! The course's `key = value` files.
//!
//! Keys ignore case, values may be quoted, and `#` starts a comment.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::{AtLine, InFile, Result, ensure, input, invalid};

const MAX_BYTES: u64 = 1 << 20;

/// A parsed params file.
#[derive(Debug)]
pub struct Params {
    path: PathBuf,
    settings: BTreeMap<String, Setting>,
    warnings: Vec<String>,
}

#[derive(Debug)]
struct Setting {
    line: usize,
    value: String,
}

impl Params {
    /// Reads a file whose keys should be among `known`, which are in lower case.
    pub fn read(path: &Path, known: &[&str]) -> Result<Self> {
        let text = input::read_text(path, MAX_BYTES)?;
        let mut params =
            Self { path: path.to_owned(), settings: BTreeMap::new(), warnings: vec![] };
        for (line, content) in input::numbered_lines(&text) {
            params.add_line(line, content, known).at_line(line).in_file(path)?;
        }
        if text.trim().is_empty() {
            params.warnings.push(format!("{}: the file is empty", path.display()));
        }
        Ok(params)
    }

    fn add_line(&mut self, line: usize, content: &str, known: &[&str]) -> Result<()> {
        let content = content.trim();
        if content.is_empty() || content.starts_with('#') {
            return Ok(());
        }
        let (key, value) = content
            .split_once('=')
            .filter(|(key, _)| !key.is_empty() && !key.contains('#'))
            .ok_or_else(|| invalid!("expected `key = value`, found {:?}", excerpt(content)))?;
        let (key, value) = (key.trim().to_lowercase(), unquote(value.trim())?);

        if !known.contains(&key.as_str()) {
            let key = excerpt(&key);
            let nearest = known.iter().min_by_key(|name| strsim::levenshtein(name, &key));
            let hint = nearest.map(|name| format!("; the nearest known one is {name:?}"));
            self.warnings.push(format!(
                "{}: line {line}: ignoring unknown key {key:?}{}",
                self.path.display(),
                hint.unwrap_or_default()
            ));
        } else if let Some(Setting { line: first, value: earlier }) = self.settings.get(&key) {
            ensure!(earlier == value, "{key} has another value on line {first}");
        } else {
            self.settings.insert(key, Setting { line, value: value.to_owned() });
        }
        Ok(())
    }

    /// One message for each unknown key, or one for an empty file.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The value of `key` as `parse` reads it, if the file sets it. A refusal by `parse` is reported
    /// with the file, line and value.
    pub fn get<T, E: Display>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let parsed = self.settings.get(key).map(|Setting { line, value }| {
            parse(value)
                .map_err(|cause| invalid!("line {line}: {key} = {:?}: {cause}", excerpt(value)))
        });
        parsed.transpose().in_file(&self.path)
    }
}

/// A value without its quotes and its comment.
fn unquote(value: &str) -> Result<&str> {
    let Some(quote) = value.chars().next().filter(|first| ['"', '\''].contains(first)) else {
        return Ok(value.split('#').next().unwrap_or_default().trim_end());
    };
    let (inner, rest) =
        value[1..].split_once(quote).ok_or_else(|| invalid!("the quote is not closed"))?;
    let rest = rest.trim_start();
    ensure!(rest.is_empty() || rest.starts_with('#'), "{:?} follows the value", excerpt(rest));
    Ok(inner)
}

/// Enough of `text` for a message.
fn excerpt(text: &str) -> String {
    text.chars().take(60).collect()
}
