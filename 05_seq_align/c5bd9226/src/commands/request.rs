//! What the flags of `run` or `map` add up to.

use std::path::{Path, PathBuf};

use common::Result;

use super::flags::Options;
use crate::files::sam::{ReadGroup, Style};
use crate::files::source::Inputs;
use crate::files::tables::Similarity;
use crate::mapping::{InsertSize, Rules, Threshold};
use crate::{Reference, Scoring, Seeding, Settings, pipeline};

/// What the main output holds.
#[derive(Clone, Copy, Debug)]
pub enum Format<'a> {
    Course { both_strands: bool },
    Sam { group: Option<&'a ReadGroup> },
}

/// A job, whichever command asked for it.
#[derive(Debug)]
pub struct Request<'a> {
    pub reference: &'a Path,
    pub inputs: Inputs,
    pub format: Format<'a>,
    pub insert: Option<&'a InsertSize>,
    pub options: &'a Options,
    pub beyond: Beyond,
}

/// What `mem` can ask for beyond the options.
#[derive(Debug, Default)]
pub struct Beyond {
    pub rules: Rules,
    pub style: Style,
    pub mixes_singles: bool,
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

    /// What the pipeline must know.
    pub fn for_pipeline(&self) -> pipeline::Options<'_> {
        let Options { similar_identity, similar_coverage, .. } = *self.options;
        pipeline::Options {
            inputs: &self.inputs,
            mixes_singles: self.beyond.mixes_singles,
            format: match self.format {
                Format::Course { .. } => pipeline::Format::Course,
                Format::Sam { group } => pipeline::Format::Sam { group, style: &self.beyond.style },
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
            Format::Sam { .. } => Settings::affine(reference),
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
