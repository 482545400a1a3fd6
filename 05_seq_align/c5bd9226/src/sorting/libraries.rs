//! The libraries of a job, and Picard's metrics of their duplicates.

use std::fmt::Write;
use std::ops::AddAssign;

use crate::files::bam::BamRecord;
use crate::files::tables::cell;

const UNKNOWN: &str = "Unknown Library";
const HEADER: &str = "## METRICS CLASS\tpicard.sam.DuplicationMetrics\nLIBRARY\tUNPAIRED_READS_EXAMINED\t\
    READ_PAIRS_EXAMINED\tSECONDARY_OR_SUPPLEMENTARY_RDS\tUNMAPPED_READS\tUNPAIRED_READ_DUPLICATES\t\
    READ_PAIR_DUPLICATES\tREAD_PAIR_OPTICAL_DUPLICATES\tPERCENT_DUPLICATION\tESTIMATED_LIBRARY_SIZE\n";

/// Which library each read group is of.
#[derive(Clone, Debug)]
pub struct Libraries {
    /// The first is that of all reads whose group names none.
    names: Vec<String>,
    groups: Vec<(String, u32)>,
}

impl Libraries {
    /// Those that a SAM `header` names.
    pub fn of_header(header: &str) -> Self {
        let mut own = Self { names: vec![UNKNOWN.into()], groups: Vec::new() };
        for line in header.lines().filter(|line| line.starts_with("@RG")) {
            let field = |start| line.split('\t').find_map(|field| field.strip_prefix(start));
            let (Some(group), Some(library)) = (field("ID:"), field("LB:")) else { continue };
            let number =
                own.names.iter().position(|name| name == library).unwrap_or(own.names.len());
            own.names.extend((number == own.names.len()).then(|| library.into()));
            own.groups.push((group.into(), number as u32));
        }
        own
    }

    pub(super) fn count(&self) -> usize {
        self.names.len()
    }

    pub(super) fn of(&self, record: BamRecord) -> u32 {
        let group = (!self.groups.is_empty())
            .then(|| record.text_tags().find(|(tag, _)| tag == b"RG"))
            .flatten();
        let known =
            group.and_then(|(_, id)| self.groups.iter().find(|(own, _)| own.as_bytes() == id));
        known.map_or(0, |&(_, library)| library)
    }

    /// The file that MarkDuplicates writes, with a row for each library that had reads.
    pub fn table(&self, metrics: &[Metrics]) -> String {
        let (program, version) = (env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let mut text = format!(
            "## htsjdk.samtools.metrics.StringHeader\n# MarkDuplicates by {program} {version}\n\n{HEADER}"
        );
        for (name, own) in
            self.names.iter().zip(metrics).filter(|(_, own)| **own != Metrics::default())
        {
            let Metrics {
                singles,
                pairs,
                not_primary,
                unmapped,
                single_duplicates,
                pair_duplicates,
            } = own;
            let share = own.duplicate_reads() as f64 / (singles + 2 * pairs).max(1) as f64;
            let size = own.library_size().map(|size| size.to_string()).unwrap_or_default();
            let name = cell(name.as_bytes());
            let _ = writeln!(
                text,
                "{name}\t{singles}\t{pairs}\t{not_primary}\t{unmapped}\t{single_duplicates}\t{pair_duplicates}\t0\t{share:.6}\t{size}"
            );
        }
        text + "\n"
    }
}

/// The counts of one library.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metrics {
    /// Mapped reads without a mapped mate, and pairs of mapped reads.
    pub(super) singles: u64,
    pub(super) pairs: u64,
    pub(super) not_primary: u64,
    pub(super) unmapped: u64,
    pub(super) single_duplicates: u64,
    pub(super) pair_duplicates: u64,
}

impl Metrics {
    /// The mapped reads that are duplicates.
    pub fn duplicate_reads(&self) -> u64 {
        self.single_duplicates + 2 * self.pair_duplicates
    }

    /// The number of molecules from which as many draws would give as many distinct pairs.
    fn library_size(&self) -> Option<u64> {
        let (draws, distinct) = (self.pairs as f64, (self.pairs - self.pair_duplicates) as f64);
        let (mut low, mut high) = (distinct, draws * draws);
        for _ in 0..200 {
            let size = (low + high) / 2.0;
            *if -size * (-draws / size).exp_m1() < distinct { &mut low } else { &mut high } = size;
        }
        (self.pair_duplicates > 0).then_some(low as u64)
    }
}

impl AddAssign<&Self> for Metrics {
    fn add_assign(&mut self, other: &Self) {
        self.singles += other.singles;
        self.pairs += other.pairs;
        self.not_primary += other.not_primary;
        self.unmapped += other.unmapped;
        self.single_duplicates += other.single_duplicates;
        self.pair_duplicates += other.pair_duplicates;
    }
}
