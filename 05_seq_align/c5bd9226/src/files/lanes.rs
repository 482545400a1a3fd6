//! A sample sheet: the files of each lane, and its read group.

use std::path::{Path, PathBuf};

use common::table::{Column, Content, Presence, Reading, Row, Schema, Table};
use common::{Result, ensure};

use super::sam::ReadGroup;

const MAX_BYTES: u64 = 10_000_000;

const fn by_heading(headings: &'static str) -> Column {
    Column { presence: Presence::ByHeading, ..Column::new(headings, Content::Text) }
}

/// From the third on, the columns are the fields of `@RG` that `FIELDS` names.
const SHEET: Schema = Schema {
    name: "lanes",
    prefix: "",
    columns: &[
        Column::new("reads fastq1 fq1 r1 read1 reads1 fastq bam", Content::Text),
        by_heading("mates fastq2 fq2 r2 read2 reads2"),
        by_heading("id readgroup rgid rg"),
        by_heading("sample sm rgsm samplename sampleid 样本"),
        by_heading("library lb rglb 文库"),
        by_heading("platform pl rgpl"),
        by_heading("unit pu rgpu platformunit"),
    ],
    is_strict: true,
    wording: |_| None,
};
const FIELDS: [&str; 5] = ["ID", "SM", "LB", "PL", "PU"];

/// One run of a library on the sequencer.
#[derive(Clone, Debug)]
pub struct Lane {
    /// Its reads.
    pub reads: PathBuf,
    /// Their mates, if they are in a file of their own.
    pub mates: Option<PathBuf>,
    /// The group of all of them.
    pub group: Option<ReadGroup>,
}

/// The lanes of the sheet at `path`, whose files are named from its folder. A lane without an ID
/// takes its number.
pub fn read(path: &Path, reading: &mut Reading) -> Result<Vec<Lane>> {
    let (text, folder) = (reading.text(path, MAX_BYTES)?, path.parent().unwrap_or(path));
    reading.in_file(path, |reading| {
        let cells = |row: &Row| -> Result<Vec<String>> {
            let cell = |column| {
                Ok(if row.has(column) {
                    row.text(column)?.trim().to_owned()
                } else {
                    String::new()
                })
            };
            let cells = (0..SHEET.columns.len()).map(cell).collect::<Result<Vec<_>>>()?;
            ensure!(
                !cells[0].is_empty() && !cells[3].is_empty(),
                "a lane needs its `reads` and its `sample`"
            );
            ensure!(
                !cells.concat().contains(char::is_control),
                "a cell holds a tab or a line's end"
            );
            Ok(cells)
        };
        let rows = Table::open(&text, &SHEET, reading)?.rows(cells)?;
        ensure!(!rows.is_empty(), "there is no lane");
        let lane = |(number, mut cells): (usize, Vec<String>)| {
            if cells[2].is_empty() {
                cells[2] = number.to_string();
            }
            let fields = FIELDS.iter().zip(&cells[2..]).filter(|(_, value)| !value.is_empty());
            let fields: Vec<_> = fields.map(|(field, value)| format!("{field}:{value}")).collect();
            let mates = (!cells[1].is_empty()).then(|| folder.join(&cells[1]));
            Ok(Lane {
                reads: folder.join(&cells[0]),
                mates,
                group: Some(fields.join("\t").parse()?),
            })
        };
        (1..).zip(rows).map(lane).collect()
    })
}
