//! What the flags of `run` or `map` add up to.

use std::path::{Path, PathBuf};

use common::Result;

use super::bam_flags::{BamFlags, Container};
use super::flags::Options;
use super::lanes::Lane;
use crate::files::sam::Style;
use crate::files::tables::Similarity;
use crate::mapping::{InsertSize, Rules, Threshold};
use crate::pipeline::{Encoding, Layout};
use crate::sorting::Libraries;
use crate::{Reference, Scoring, Seeding, Settings, pipeline};

/// What the main output holds.
#[derive(Clone, Copy, Debug)]
pub enum Format {
    Course { both_strands: bool },
    Sam(Container),
}

/// A job, whichever command asked for it.
#[derive(Debug)]
pub struct Request<'a> {
    pub reference: &'a Path,
    pub lanes: Vec<Lane>,
    pub format: Format,
    pub insert: Option<&'a InsertSize>,
    pub options: &'a Options,
    pub beyond: Beyond,
}

/// What `map` and `mem` can ask for beyond the options.
#[derive(Debug, Default)]
pub struct Beyond {
    pub rules: Rules,
    pub style: Style,
    pub bam: BamFlags,
    /// The list of ALT contigs.
    pub alts: Option<PathBuf>,
    /// Other files that it has read.
    pub inputs: Vec<PathBuf>,
    /// The shortest exact match that must be found.
    pub sure_match: Option<u32>,
}

impl Request<'_> {
    pub fn is_exhaustive(&self) -> bool {
        self.options.search.exhaustive
    }

    /// An exhaustive search is slow enough to share even a few reads among the threads.
    pub fn batch_bytes(&self) -> usize {
        let usual = if self.is_exhaustive() { 16 } else { 2048 };
        (self.options.batch_size.unwrap_or(usual) as usize) << 10
    }

    /// All files of reads.
    pub fn read_files(&self) -> impl Iterator<Item = &Path> {
        self.lanes.iter().flat_map(|lane| lane.inputs.paths()).map(PathBuf::as_path)
    }

    /// How the records of `lane` are written. The comments of a BAM's reads are its tags.
    pub fn style_of(&self, lane: &Lane) -> Style {
        let usual = &self.beyond.style;
        Style {
            copies_comments: usual.copies_comments || matches!(lane.layout, Layout::Bam { .. }),
            ..usual.clone()
        }
    }

    /// What the pipeline must know of `lane`. Opening its files needs no `libraries`.
    pub fn for_pipeline<'a>(
        &self,
        lane: &'a Lane,
        style: &'a Style,
        libraries: Option<&'a Libraries>,
    ) -> pipeline::Options<'a> {
        let Options { similar_identity, similar_coverage, .. } = *self.options;
        let sam = |encoding| pipeline::Format::Sam { group: lane.group.as_ref(), style, encoding };
        pipeline::Options {
            inputs: &lane.inputs,
            layout: lane.layout,
            format: match self.format {
                Format::Course { .. } => pipeline::Format::Course,
                Format::Sam(Container::Sam) => sam(Encoding::Text),
                Format::Sam(Container::ZippedSam) => sam(Encoding::Zipped),
                Format::Sam(Container::Bam) => sam(Encoding::Bam),
                Format::Sam(Container::SortedBam) => sam(Encoding::Sortable(libraries)),
            },
            similarity: Similarity { identity: similar_identity, coverage: similar_coverage },
            writes_extended: self.options.extended.is_some(),
            skips_long: self.options.skip_long,
            verify: self.options.job.verify,
        }
    }

    /// The scoring of the format, with what the flags change.
    pub fn scoring(&self) -> Result<Scoring> {
        let flags = &self.options.search;
        let usual =
            if let Format::Course { .. } = self.format { Scoring::COURSE } else { Scoring::AFFINE };
        let scoring = Scoring {
            matched: flags.matched.unwrap_or(usual.matched),
            mismatch: flags.mismatch.unwrap_or(usual.mismatch),
            gap_open: flags.gap_open.unwrap_or(usual.gap_open),
            gap_extend: flags.gap_extend.unwrap_or(usual.gap_extend),
            clip: flags.clip.unwrap_or(usual.clip),
        };
        scoring.check().map(|()| scoring)
    }

    pub fn settings(&self, reference: &Reference, scoring: Scoring) -> Settings {
        let flags = &self.options.search;
        let usual = match self.format {
            Format::Course { both_strands } => {
                Settings { both_strands, ..Settings::course(reference) }
            }
            Format::Sam(_) => Settings::affine(reference),
        };
        let threshold =
            flags.threshold.map(Threshold::Fraction).or(flags.min_score.map(Threshold::Score));
        let seeding = usual.seeding.filter(|_| !flags.exhaustive).map(|usual| {
            let stride = flags.stride.unwrap_or(usual.stride);
            let fitting =
                self.beyond.sure_match.map(|sure| (sure + 1).saturating_sub(stride).clamp(11, 32));
            Seeding { length: flags.seed_length.or(fitting).unwrap_or(usual.length), stride }
        });
        Settings { scoring, seeding, threshold: threshold.unwrap_or(usual.threshold), ..usual }
    }
}
