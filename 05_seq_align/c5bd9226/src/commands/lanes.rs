//! The files of reads that a command line or a sample sheet names, and their read groups.

use std::collections::HashMap;
use std::path::PathBuf;

use common::input::{has_extension, quoted};
use common::table::{Reading, TextFlags};
use common::{Result, ensure, invalid};

use crate::files::sam::ReadGroup;
use crate::files::source::Inputs;
use crate::files::{bam, lanes};
use crate::pipeline::Layout;

/// The reads of `map` and `mem`.
#[derive(clap::Args, Debug)]
pub struct LaneFlags {
    /// The reads: FASTQ or FASTA, plain or gzip, or an unaligned .bam; - is standard input
    #[arg(required_unless_present = "lanes")]
    reads: Option<PathBuf>,
    /// Their mates, in the same order
    #[arg(conflicts_with = "interleaved")]
    mates: Option<PathBuf>,
    /// Instead, a table of lanes with the columns reads, sample, and perhaps mates, id, library, platform and unit
    #[arg(long, value_name = "SHEET", conflicts_with_all = ["reads", "read_group"])]
    pub lanes: Option<PathBuf>,
    /// A header line such as '@RG\tID:lane1\tSM:patient', or one name for both
    #[arg(short = 'R', long, value_name = "LINE")]
    read_group: Option<ReadGroup>,
    #[command(flatten)]
    text: TextFlags,
}

/// Reads that are mapped together, with one insert size.
#[derive(Debug)]
pub struct Lane {
    pub inputs: Inputs,
    pub layout: Layout,
    pub group: Option<ReadGroup>,
}

impl LaneFlags {
    /// The lanes. A lone file is taken as `interleaved` pairs in that layout, if there is one.
    pub fn lanes(&self, interleaved: Option<Layout>) -> Result<Vec<Lane>> {
        let mut reading = Reading::new(&self.text);
        let given = self.reads.clone().map(|reads| lanes::Lane {
            reads,
            mates: self.mates.clone(),
            group: self.read_group.clone(),
        });
        let listed =
            self.lanes.as_deref().map(|sheet| lanes::read(sheet, &mut reading)).transpose()?;
        reading.finish()?;
        let lane = |lanes::Lane { reads, mates, group }| {
            let is_bam = has_extension(&reads, "bam") || has_extension(&reads, "ubam");
            ensure!(
                !is_bam || mates.is_none(),
                "{} is BAM, which holds its own mates",
                reads.display()
            );
            let (inputs, layout) = match (mates, interleaved) {
                _ if is_bam => {
                    (Inputs::Interleaved(reads), Layout::Bam { keeps_groups: group.is_none() })
                }
                (Some(mates), _) => (Inputs::Mates([reads, mates]), Layout::Regular),
                (None, Some(layout)) => (Inputs::Interleaved(reads), layout),
                (None, None) => (Inputs::Single(reads), Layout::Regular),
            };
            Ok(Lane { inputs, layout, group })
        };
        let all = given
            .into_iter()
            .chain(listed.into_iter().flatten())
            .map(lane)
            .collect::<Result<Vec<_>>>()?;
        let mut files: Vec<_> = all
            .iter()
            .flat_map(|lane| lane.inputs.paths())
            .filter(|_| self.lanes.is_some())
            .collect();
        files.sort();
        match files.windows(2).find(|two| two[0] == two[1]) {
            Some(twice) => Err(invalid!("the sheet names {} twice", twice[0].display())),
            None => Ok(all),
        }
    }
}

/// The `@RG` lines of all `lanes`, each once.
pub fn group_lines(lanes: &[Lane]) -> Result<Vec<String>> {
    let (mut lines, mut by_id) = (Vec::new(), HashMap::new());
    for lane in lanes {
        let own = match (&lane.group, lane.layout) {
            (Some(group), _) => vec![group.line().to_owned()],
            (None, Layout::Bam { .. }) => bam::read_group_lines(&lane.inputs.paths()[0])?,
            _ => Vec::new(),
        };
        for line in own {
            let id =
                line.split('\t').find_map(|field| field.strip_prefix("ID:")).unwrap_or_default();
            match by_id.insert(id.to_owned(), line.clone()) {
                Some(earlier) => {
                    ensure!(earlier == line, "two different read groups have the ID {}", quoted(id))
                }
                None => lines.push(line),
            }
        }
    }
    Ok(lines)
}
