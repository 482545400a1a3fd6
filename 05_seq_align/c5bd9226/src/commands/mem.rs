//! `mem`: the command line of bwa mem, with its meanings and its defaults.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::{ArgAction, value_parser};
use common::cli::JobFlags;
use common::input::read_text;
use common::parse::{fraction, positive};
use common::report::{Verbosity, note, set_verbosity};
use common::{Error, InFile, Result, ensure, invalid};

use super::bam_flags::BamFlags;
use super::flags::{Options, SIMILAR_COVERAGE, SIMILAR_IDENTITY, SearchFlags};
use super::lanes::LaneFlags;
use super::request::{Beyond, Format, Request};
use super::{DeviceFlags, run};
use crate::files::alts;
use crate::files::sam::{Style, header_lines};
use crate::mapping::{Alternatives, InsertSize, Rules};
use crate::pipeline::Layout;
use crate::{Gap, Scoring};

const MAX_HEADER_BYTES: u64 = 100_000_000;
/// What may follow an index's prefix in the name of its FASTA.
const FASTA_ENDINGS: [&str; 7] = [".fa", ".fasta", ".fna", ".gz", ".fa.gz", ".fasta.gz", ".fna.gz"];

/// `INT[,INT]`: one number for both, or one for each.
#[derive(Clone, Copy, Debug)]
struct Both([i32; 2]);

impl FromStr for Both {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (first, second) = text.split_once(',').unwrap_or((text, text));
        let number = |text: &str| {
            text.parse::<u16>().map(i32::from).map_err(|_| invalid!("expected INT or INT,INT"))
        };
        Ok(Self([number(first)?, number(second)?]))
    }
}

/// A lone mean has a tenth of it as its deviation.
fn insert_size(text: &str) -> Result<InsertSize> {
    if text.contains([',', '，']) {
        text.parse()
    } else {
        format!("{text},{}", positive(text)? / 10.0).parse()
    }
}

/// The arguments of `mem`.
#[derive(clap::Args, Debug)]
#[command(disable_help_flag = true, args_override_self = true)]
pub struct Args {
    /// FASTA, plain or gzip, or the prefix of a bwa index that has it beside it
    reference: PathBuf,
    #[command(flatten)]
    reads: LaneFlags,
    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,
    /// CPU threads; a GPU needs many to keep it busy [default: 1]
    #[arg(short = 't', value_name = "INT", value_parser = value_parser!(u16).range(1..=1024))]
    thread_count: Option<u16>,
    /// The shortest exact match that is sure to be found [default: 18 to 21, by the reference]
    #[arg(short = 'k', value_name = "INT", value_parser = value_parser!(u32).range(11..=1024))]
    sure_match: Option<u32>,
    /// Do not look for a mate beside the other's place
    #[arg(short = 'S')]
    skips_rescue: bool,
    /// Do not choose the places of mates together
    #[arg(short = 'P')]
    skips_pairing: bool,
    /// The mean, deviation, longest and shortest of the fragments [default: estimated]
    #[arg(short = 'I', value_name = "MEAN[,DEVIATION[,MAX[,MIN]]]", value_parser = insert_size)]
    insert_size: Option<InsertSize>,
    /// Two reads of one name in a row are a pair, and any other is single
    #[arg(short = 'p')]
    interleaved: bool,
    /// Ignore REFERENCE.alt
    #[arg(short = 'j')]
    ignores_alts: bool,
    /// List reads of over 1024 bases as not placed, instead of refusing them
    #[arg(long)]
    skip_long: bool,
    /// The size of a batch of reads; the results do not depend on it [default: 2048]
    #[arg(long, value_name = "KIB", value_parser = value_parser!(u32).range(1..=65536))]
    batch_size: Option<u32>,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    scores: ScoreFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    bam: BamFlags,
    #[command(flatten)]
    foreign: ForeignFlags,
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Scores (-A scales the defaults of the others)")]
struct ScoreFlags {
    /// The score of a match
    #[arg(short = 'A', value_name = "INT", default_value_t = 1, value_parser = value_parser!(i32).range(1..=10))]
    matched: i32,
    /// The cost of a mismatch [default: 4]
    #[arg(short = 'B', value_name = "INT")]
    mismatch: Option<i32>,
    /// The cost of opening a deletion, and an insertion [default: 6]
    #[arg(short = 'O', value_name = "INT[,INT]")]
    gap_open: Option<Both>,
    /// The cost of each of their bases [default: 1]
    #[arg(short = 'E', value_name = "INT[,INT]")]
    gap_extend: Option<Both>,
    /// What clipping the 5' end, and the 3' end, must gain [default: 5]
    #[arg(short = 'L', value_name = "INT[,INT]")]
    clip: Option<Both>,
    /// The cost of leaving mates unpaired [default: 17]
    #[arg(short = 'U', value_name = "INT", value_parser = value_parser!(i32).range(0..=20_000))]
    pair_bonus: Option<i32>,
    /// The least score that is written [default: 30]
    #[arg(short = 'T', value_name = "INT", value_parser = value_parser!(i32).range(0..=20_000))]
    min_score: Option<i32>,
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Output")]
struct OutputFlags {
    /// SAM, or BAM or zipped SAM if FILE ends in .bam or .gz
    #[arg(short = 'o', short_alias = 'f', value_name = "FILE", default_value = "-")]
    path: PathBuf,
    /// A header line, if it starts with @, or else a file of them; may be repeated
    #[arg(short = 'H', value_name = "LINE|FILE")]
    header: Vec<String>,
    /// Flag the other parts of a split read as secondary
    #[arg(short = 'M')]
    marks_parts_secondary: bool,
    /// Clip those parts softly
    #[arg(short = 'Y')]
    clips_softly: bool,
    /// Make the part nearest the 5' end the primary one; implies -q
    #[arg(short = '5')]
    five_prime_first: bool,
    /// Do not lower the MAPQ of the other parts to the primary's
    #[arg(short = 'q')]
    keeps_quality: bool,
    /// Write the other places of single and unpaired reads as secondary records
    #[arg(short = 'a')]
    writes_all: bool,
    /// The most near-equal places in XA, and the most with an ALT contig among them
    #[arg(short = 'h', value_name = "INT[,INT]", default_value = "5,200")]
    most_alternatives: Both,
    /// The share of the best score that is near-equal
    #[arg(short = 'z', value_name = "FLOAT", default_value_t = 0.8, value_parser = fraction)]
    alternative_share: f64,
    /// Append each read's comment, which must be SAM tags
    #[arg(short = 'C')]
    copies_comments: bool,
    /// 1 for errors, 2 for warnings too, 3 for notes and the log too
    #[arg(short = 'v', value_name = "INT", default_value_t = 3)]
    verbosity: u8,
}

/// Those that steer bwa's own search and batches, and two that cannot be honoured.
#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Accepted with a note, and not used")]
struct ForeignFlags {
    /// The bases of a batch; results never depend on batches
    #[arg(short = 'K', value_name = "INT")]
    batch_bases: Option<u64>,
    /// The band; a gap of up to 100 bases is always found
    #[arg(short = 'w', value_name = "INT")]
    band: Option<u64>,
    /// The drop-off of an extension
    #[arg(short = 'd', value_name = "INT")]
    drop_off: Option<u64>,
    /// When to seed again
    #[arg(short = 'r', value_name = "FLOAT")]
    reseeding: Option<f64>,
    /// The occurrences for a third round of seeds
    #[arg(short = 'y', value_name = "INT")]
    third_round: Option<u64>,
    /// The most occurrences of a seed
    #[arg(short = 'c', value_name = "INT")]
    occurrences: Option<u64>,
    /// The share below which a chain is dropped
    #[arg(short = 'D', value_name = "FLOAT")]
    chain_share: Option<f64>,
    /// The least weight of a chain
    #[arg(short = 'W', value_name = "INT")]
    chain_weight: Option<u64>,
    /// The rounds of mate rescue
    #[arg(short = 'm', value_name = "INT")]
    rescue_rounds: Option<u64>,
    #[arg(short = 'x', hide = true)]
    preset: Option<String>,
    #[arg(short = 'V', hide = true)]
    writes_descriptions: bool,
}

impl ForeignFlags {
    fn check(&self) -> Result<()> {
        ensure!(
            self.preset.is_none(),
            "-x is for long reads and contigs, which seq_align does not map"
        );
        ensure!(!self.writes_descriptions, "-V is not supported: no XR tag is written");
        let given = [
            ("-K", self.batch_bases.is_some()),
            ("-w", self.band.is_some()),
            ("-d", self.drop_off.is_some()),
            ("-r", self.reseeding.is_some()),
            ("-y", self.third_round.is_some()),
            ("-c", self.occurrences.is_some()),
            ("-D", self.chain_share.is_some()),
            ("-W", self.chain_weight.is_some()),
            ("-m", self.rescue_rounds.is_some()),
        ];
        let unused: Vec<_> =
            given.iter().filter_map(|&(flag, is_given)| is_given.then_some(flag)).collect();
        if !unused.is_empty() {
            note(format_args!(
                "not used, since they only steer bwa's own search and batches: {}",
                unused.join(" ")
            ));
        }
        Ok(())
    }
}

impl ScoreFlags {
    /// Opening, extending and clipping, each as two numbers.
    fn pairs(&self) -> [[i32; 2]; 3] {
        let Scoring { gap_open, gap_extend, clip, .. } = Scoring::AFFINE;
        let given = [(self.gap_open, gap_open), (self.gap_extend, gap_extend), (self.clip, clip)];
        given.map(|(own, usual)| own.map_or([usual * self.matched; 2], |Both(both)| both))
    }

    fn search(&self) -> SearchFlags {
        let [gap_open, gap_extend, clip] = self.pairs().map(|[first, _]| Some(first));
        let mismatch = self.mismatch.or(Some(Scoring::AFFINE.mismatch * self.matched));
        SearchFlags {
            matched: Some(self.matched),
            mismatch,
            gap_open,
            gap_extend,
            clip,
            min_score: self.min_score,
            ..SearchFlags::default()
        }
    }
}

impl OutputFlags {
    fn header_files(&self) -> impl Iterator<Item = PathBuf> {
        self.header.iter().filter(|given| !given.starts_with('@')).map(PathBuf::from)
    }

    fn style(&self) -> Result<Style> {
        let lines = self.header.iter().map(|given| match Path::new(given) {
            _ if given.starts_with('@') => header_lines(given),
            path => header_lines(&read_text(path, MAX_HEADER_BYTES)?).in_file(path),
        });
        let words: Vec<_> =
            std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
        Ok(Style {
            header_lines: lines.collect::<Result<Vec<_>>>()?.concat(),
            command_line: Some(words.join(" ")),
            is_sorted: false,
            has_mate_quality: true,
            clips_softly: self.clips_softly,
            marks_parts_secondary: self.marks_parts_secondary,
            writes_alternatives: self.writes_all,
            copies_comments: self.copies_comments,
        })
    }
}

impl Args {
    pub fn thread_count(&self) -> u16 {
        self.thread_count.unwrap_or(1)
    }

    fn rules(&self) -> Rules {
        let ([open, extend, clip_3], output) =
            (self.scores.pairs().map(|[_, second]| second), &self.output);
        let [most, most_with_alt] = output.most_alternatives.0.map(|count| count as usize);
        let few = Alternatives::Few { share: output.alternative_share, most, most_with_alt };
        Rules {
            insertion: Some(Gap { open, extend }),
            clip_3: Some(clip_3),
            pair_bonus: self.scores.pair_bonus,
            rescues: !self.skips_rescue,
            pairs: !self.skips_pairing,
            splits: true,
            five_prime_first: output.five_prime_first,
            caps_quality: !output.keeps_quality && !output.five_prime_first,
            alternatives: if output.writes_all { Alternatives::All } else { few },
        }
    }
}

/// The FASTA that `reference` names, itself or as the prefix of an index.
fn fasta_of(reference: &Path) -> Result<PathBuf> {
    let with = |ending: &str| {
        let mut name = reference.as_os_str().to_owned();
        name.push(ending);
        Some(PathBuf::from(name)).filter(|path| path.is_file())
    };
    if reference == Path::new("-") || reference.exists() && !reference.is_dir() {
        return Ok(reference.into());
    }
    let mut beside = FASTA_ENDINGS.into_iter().filter_map(with);
    let cause = match (beside.next(), beside.next()) {
        (Some(only), None) => return Ok(only),
        (Some(first), Some(second)) => {
            invalid!("it may mean {} or {}; name one", first.display(), second.display())
        }
        _ if with(".bwt").is_some() => invalid!(
            "this is a bwa index with no FASTA beside it; name the FASTA, which needs no index"
        ),
        _ => return Ok(reference.into()),
    };
    Err(cause).in_file(reference)
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    set_verbosity(match args.output.verbosity {
        ..=1 => Verbosity::Errors,
        2 => Verbosity::Warnings,
        _ => Verbosity::Notes,
    });
    args.foreign.check()?;
    if args.thread_count.is_none() && rayon::current_num_threads() == 1 {
        note("using one thread, as bwa does; give -t for more");
    }
    let fasta = fasta_of(&args.reference)?;
    let options = Options {
        output: args.output.path.clone(),
        extended: None,
        summary: None,
        similar_identity: SIMILAR_IDENTITY,
        similar_coverage: SIMILAR_COVERAGE,
        skip_long: args.skip_long,
        batch_size: args.batch_size,
        job: args.job.clone(),
        search: args.scores.search(),
    };
    let beyond = Beyond {
        rules: args.rules(),
        style: args.output.style()?,
        bam: args.bam.clone(),
        alts: alts::beside(&args.reference)
            .or_else(|| alts::beside(&fasta))
            .filter(|_| !args.ignores_alts),
        inputs: args.output.header_files().chain(args.reads.lanes.clone()).collect(),
        sure_match: args.sure_match,
    };
    let lanes = args.reads.lanes(args.interleaved.then_some(Layout::Mixed))?;
    let (format, insert) =
        (Format::Sam(args.bam.container(&options.output)?), args.insert_size.as_ref());
    run::execute(
        &Request { reference: &fasta, lanes, format, insert, options: &options, beyond },
        device,
    )
}
