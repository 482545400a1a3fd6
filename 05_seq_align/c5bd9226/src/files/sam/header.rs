//! The header, and the lines that a user adds to it.

use common::input::quoted;
use common::{Result, ensure};

use super::{Sam, Style};
use crate::reference::Reference;

impl Sam<'_> {
    /// The header. It leaves out the command line, so that equal jobs give equal files.
    pub fn header(&self) -> String {
        self.header_in(&Style::default())
    }

    /// The header with what `style` adds. Its own `@SQ` lines stand in for ours, and unless it is
    /// sorted, its `@HD`.
    pub fn header_in(&self, style: &Style) -> String {
        let added = |is_wanted: &dyn Fn(&str) -> bool| -> String {
            style
                .header_lines
                .iter()
                .filter(|line| is_wanted(&line[..3]))
                .map(|line| format!("{line}\n"))
                .collect()
        };
        let or = |own: String, usual: String| if own.is_empty() { usual } else { own };
        let contigs = self.reference.contigs().iter().enumerate().map(|(number, contig)| {
            let alt = if self.reference.is_alt(number) { "\tAH:*" } else { "" };
            format!("@SQ\tSN:{}\tLN:{}{alt}\n", contig.name, contig.length)
        });
        let (program, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let command = style.command_line.as_ref().map(|line| {
            format!("\tCL:{}", line.replace('\t', "\\t").replace(char::is_control, " "))
        });
        [
            match style.is_sorted {
                true => "@HD\tVN:1.6\tSO:coordinate\n".into(),
                false => or(added(&|kind| kind == "@HD"), "@HD\tVN:1.6\tSO:unsorted\n".into()),
            },
            or(added(&|kind| kind == "@SQ"), contigs.collect()),
            self.group.map(|group| group.line.clone()).unwrap_or_default(),
            added(&|kind| kind != "@HD" && kind != "@SQ"),
            format!(
                "@PG\tID:{program}\tPN:{program}\tVN:{version}{}\n",
                command.unwrap_or_default()
            ),
        ]
        .concat()
    }
}

/// The lines of `text`, which must be a header's. `\t` stands for a tab.
pub fn header_lines(text: &str) -> Result<Vec<String>> {
    let text = text.replace("\\t", "\t");
    let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
    let checked = lines.map(|line| {
        let is_known = ["@HD\t", "@SQ\t", "@RG\t", "@PG\t", "@CO\t"]
            .iter()
            .any(|start| line.starts_with(start));
        ensure!(
            is_known,
            "{} does not start with @HD, @SQ, @RG, @PG or @CO, and a tab",
            quoted(line)
        );
        Ok(line.to_owned())
    });
    checked.collect()
}

/// Refuses `@SQ` lines, such as a sequence dictionary's, that are not the contigs of `reference`.
pub fn check_contig_lines(lines: &[String], reference: &Reference) -> Result<()> {
    let lines: Vec<_> = lines.iter().filter(|line| line.starts_with("@SQ")).collect();
    let contigs = reference.contigs();
    ensure!(
        lines.is_empty() || lines.len() == contigs.len(),
        "there are {} @SQ lines for {} contigs",
        lines.len(),
        contigs.len()
    );
    for (line, contig) in lines.into_iter().zip(contigs) {
        let has = |field: String| line.split('\t').any(|own| own == field);
        ensure!(
            has(format!("SN:{}", contig.name)) && has(format!("LN:{}", contig.length)),
            "{} is not contig {} of {} bases",
            quoted(line),
            quoted(&contig.name),
            contig.length
        );
    }
    Ok(())
}
