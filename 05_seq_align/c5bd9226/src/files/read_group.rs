//! The read group that a user names for a SAM file.

use std::str::FromStr;

use common::{Error, Result, ensure, invalid};

/// The `@RG` line of a header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadGroup {
    pub(super) id: String,
    pub(super) line: String,
}

impl ReadGroup {
    /// Its line of the header, without the line's end.
    pub fn line(&self) -> &str {
        self.line.trim_end_matches('\n')
    }
}

impl FromStr for ReadGroup {
    type Err = Error;

    /// Takes a line such as `@RG\tID:lane1\tSM:patient`, with tabs or with `\t` for them. A bare
    /// name is both the group and its sample.
    fn from_str(text: &str) -> Result<Self> {
        let mut text = text.replace("\\t", "\t");
        if !text.contains(['\t', ':']) {
            text = format!("ID:{text}\tSM:{text}");
        }
        let fields = text.strip_prefix("@RG\t").unwrap_or(&text);
        for field in fields.split('\t') {
            let is_field = match field.as_bytes() {
                [a, b, b':', _, ..] => a.is_ascii_alphabetic() && b.is_ascii_alphanumeric(),
                _ => false,
            };
            ensure!(
                is_field && !field.contains(char::is_control),
                "{field:?} is no field such as SM:patient"
            );
        }
        let id = fields.split('\t').find_map(|field| field.strip_prefix("ID:"));
        let id = id.ok_or_else(|| invalid!("it needs an ID: field"))?;
        Ok(Self { id: id.into(), line: format!("@RG\t{fields}\n") })
    }
}
