//! The flags that make a finished BAM, and the memory that sorting may take.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use common::input::has_extension;
use common::{Result, ensure, parse};

/// What a thread and its share of the input that is read ahead hold, at most.
const THREAD_BYTES: u64 = 64 << 20;

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "BAM")]
pub struct BamFlags {
    /// Write BAM whatever the output's name, as into a pipe
    #[arg(long)]
    bam: bool,
    /// Sort by position, and write an index beside the file
    #[arg(long)]
    sort: bool,
    /// Mark duplicates by Picard's rule; implies --sort
    #[arg(long)]
    pub mark_duplicates: bool,
    /// Picard's metrics of those duplicates
    #[arg(long, value_name = "FILE", requires = "mark_duplicates")]
    pub metrics: Option<PathBuf>,
    /// The host memory to keep within, such as 16G [default: half of the machine's or its cgroup's]
    #[arg(long, value_name = "BYTES", value_parser = memory)]
    memory: Option<u64>,
    /// Where sorted runs go when the memory is full [default: beside the output]
    #[arg(long, value_name = "FOLDER")]
    temp_dir: Option<PathBuf>,
}

fn memory(text: &str) -> Result<u64> {
    let bytes = parse::count(text.trim_end_matches(['B', 'b']).trim_end_matches('i'))?;
    ensure!(bytes >= 1_000_000, "expected 1M at least, such as 16G");
    Ok(bytes)
}

/// What the main output of `map` or `mem` is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Sam,
    ZippedSam,
    Bam,
    SortedBam,
}

impl BamFlags {
    /// What these flags and the name of the `output` ask for.
    pub fn container(&self, output: &Path) -> Result<Container> {
        ensure!(
            !has_extension(output, "cram"),
            "CRAM is not written; give a .bam, and then: samtools view -C -T REFERENCE -o OUT.cram OUT.bam"
        );
        let (is_bam, sorts) =
            (self.bam || has_extension(output, "bam"), self.sort || self.mark_duplicates);
        ensure!(
            is_bam || !sorts,
            "only BAM is sorted; end the output's name in .bam, or give --bam"
        );
        Ok(match is_bam {
            true if sorts => Container::SortedBam,
            true => Container::Bam,
            false if has_extension(output, "gz") => Container::ZippedSam,
            false => Container::Sam,
        })
    }

    pub fn temp_dir(&self, output: &Path, is_a_file: bool) -> PathBuf {
        let beside = Path::new(".").join(output).parent().map(PathBuf::from).filter(|_| is_a_file);
        self.temp_dir.clone().or(beside).unwrap_or_else(std::env::temp_dir)
    }

    /// What is left for records beside what the process holds now and its threads will need, and
    /// whether that was too little, so that it is a quarter of the whole instead.
    pub fn sorting_bytes(&self) -> (usize, bool) {
        let whole = self.memory.unwrap_or_else(|| machine_bytes() / 2);
        let held = kibibytes("/proc/self/status", "VmRSS:").unwrap_or(0)
            + THREAD_BYTES * rayon::current_num_threads() as u64;
        // A tenth goes to the allocator's gaps.
        let left = whole.saturating_sub(held) / 10 * 9;
        (left.max(whole / 4) as usize, left < whole / 4)
    }
}

/// The bytes that a line of a file in /proc gives in KiB.
fn kibibytes(path: &str, key: &str) -> Option<u64> {
    let text = read_to_string(path).ok()?;
    let count = text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?;
    Some(count.parse::<u64>().ok()? << 10)
}

/// The least of the machine's memory and the limits of the process's cgroups and their ancestors.
fn machine_bytes() -> u64 {
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let groups = groups
        .lines()
        .filter_map(|line| line.splitn(3, ':').nth(2))
        .flat_map(|group| Path::new(group).ancestors());
    let files = groups.flat_map(|group| {
        let group = group.display();
        [
            format!("/sys/fs/cgroup{group}/memory.max"),
            format!("/sys/fs/cgroup/memory{group}/memory.limit_in_bytes"),
        ]
    });
    let limits = files.filter_map(|file| read_to_string(file).ok()?.trim().parse().ok());
    limits.chain(kibibytes("/proc/meminfo", "MemTotal:")).min().unwrap_or(8 << 30)
}
