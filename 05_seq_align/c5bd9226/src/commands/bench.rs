//! `bench`: checks, then times, each kernel and the CPU path.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use common::bench::{Bench, BenchFlags, Traffic};
use common::output::OutputFile;
use common::pipeline::{overlap, spans};
use common::timing::{Timing, elapsed_ms};
use common::{Error, InFile, Result, invalid};

use super::DeviceFlags;
use super::generate::save_reference;
use crate::engine::Backend;
use crate::files::fasta;
use crate::gpu::ceiling_cells_per_ms;
use crate::mapping::Mapped;
use crate::samples::{Genome, Origin, Sequencer, Style};
use crate::{Index, Reads, Reference, Settings};

/// As long as E. coli, and about as repetitive.
const BACTERIUM: Genome = Genome { length: 4_640_000, contigs: 1, repeats: 0.02, seed: 0 };
const MAMMAL: Genome = Genome { length: 3_000_000_000, contigs: 30, repeats: 0.0, seed: 0 };
const REPEATS: usize = 5;
/// The part of the reads that a run must place at their origin to be timed.
const LEAST_RIGHT: f64 = 0.98;

/// The flags of `bench`.
#[derive(clap::Args, Debug)]
pub struct Args {
    #[command(flatten)]
    flags: BenchFlags,
    /// The genome that reads are drawn from [default: a random one like E. coli]
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
}

enum Case {
    /// The whole process of `map` on this many reads, and whether it writes a file.
    Map(usize, bool),
    /// The scores of this many cells.
    Exhaustive(f64),
    Index,
}

const CASES: [(&str, Case); 4] = [
    ("map_2m", Case::Map(2_000_000, true)),
    ("map_20m", Case::Map(20_000_000, false)),
    ("exhaustive_1e12", Case::Exhaustive(1e12)),
    ("index_3g", Case::Index),
];

/// The time of a case on each backend, its traffic, and the time at the card's limit.
type Rows = (Vec<Timing>, Traffic, Option<f64>);

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let cases = args.flags.select(&CASES, |case| case.0.into())?;
    let reference = match &args.reference {
        Some(path) => fasta::read(path)?.0,
        None => BACTERIUM.generate()?,
    };
    let gpu = device.open_gpu()?;
    let backends = device.ladder(gpu.as_ref());
    let mut bench = Bench::start(&args.flags, gpu.as_ref(), cases.len())?;
    for (name, case) in cases {
        bench.case(name, |bench| {
            let (timings, traffic, ceiling_ms) = match *case {
                Case::Map(count, writes) => map(&reference, count, writes, &backends, device)?,
                Case::Exhaustive(cells) => exhaustive(&reference, cells, &backends)?,
                Case::Index => index(&backends)?,
            };
            for (backend, timing) in backends.iter().zip(timings) {
                bench.record_against(name, &backend.name(), traffic, timing, ceiling_ms);
            }
            Ok(())
        })?;
    }
    bench.finish()
}

/// Times `work` by the wall clock. What it gives is checked and dropped outside the clock.
fn measure<T>(
    mut work: impl FnMut() -> Result<T>,
    mut check: impl FnMut(T) -> Result<()>,
) -> Result<Timing> {
    Timing::repeat_briefly(REPEATS, || {
        let start = Instant::now();
        let (result, ms) = (work()?, elapsed_ms(start));
        check(result).map(|()| ms)
    })
}

fn check_placed(right: usize, count: usize) -> Result<()> {
    let is_enough = right as f64 >= LEAST_RIGHT * count as f64;
    is_enough.then_some(()).ok_or_else(|| {
        Error::Mismatch(format!("only {right} of {count} reads are at their origin"))
    })
}

/// Writes `count` reads, and gives their origins.
fn save_reads(reference: &Reference, count: usize, path: &Path) -> Result<Vec<Option<Origin>>> {
    let (mut file, mut origins) = (OutputFile::create(path)?, Vec::new());
    Sequencer::new(reference, Style::Illumina).run(count, |sample| {
        origins.extend(sample.origins);
        file.write(&sample.texts[0])
    })?;
    file.commit().map(|()| origins)
}

fn count_right(sam: &Path, reference: &Reference, origins: &[Option<Origin>]) -> Result<usize> {
    let (mut right, mut origins) = (0, origins.iter().flatten());
    for line in BufReader::new(File::open(sam)?).lines() {
        let line = line?;
        let Some(origin) = (!line.starts_with('@')).then(|| origins.next()).flatten() else {
            continue;
        };
        let mut fields = line.split('\t').skip(2);
        let is_there = fields.next() == Some(&reference.contigs()[origin.contig].name);
        let start = fields.next().and_then(|position| position.parse::<u32>().ok()?.checked_sub(1));
        right += usize::from(
            is_there && start.is_some_and(|start| origin.is_near(origin.contig, start)),
        );
    }
    Ok(right)
}

fn map(
    reference: &Reference,
    count: usize,
    writes: bool,
    backends: &[Backend],
    device: &DeviceFlags,
) -> Result<Rows> {
    let folder = tempfile::tempdir()?;
    let [genome, sample, reads, sam] =
        ["genome.fa", "sample.fq", "reads.fq", "out.sam"].map(|name| folder.path().join(name));
    save_reference(reference, &genome)?;
    let origins = save_reads(reference, 200_000, &sample)?;
    save_reads(reference, count, &reads)?;
    let time = |backend: &Backend| {
        let run = |reads: &Path, output: &Path| {
            let mut command = Command::new(std::env::current_exe()?);
            command.args([
                OsStr::new("map"),
                genome.as_ref(),
                reads.as_ref(),
                "-o".as_ref(),
                output.as_ref(),
            ]);
            command.arg(format!("--threads={}", rayon::current_num_threads()));
            match backend.gpu {
                Some(_) => command.args([
                    "--device=gpu",
                    &format!("--gpu={}", device.gpu),
                    "--kernel",
                    &backend.name(),
                ]),
                None => command.arg("--device=cpu"),
            };
            command.args(device.arch.map(|arch| format!("--arch={}", arch.0)));
            let ran = command.stdin(Stdio::null()).output()?;
            ran.status
                .success()
                .then_some(())
                .ok_or_else(|| invalid!("{}", String::from_utf8_lossy(&ran.stderr).trim()))
        };
        // This also fills the kernel cache.
        run(&sample, &sam)?;
        check_placed(count_right(&sam, reference, &origins).in_file(&sam)?, origins.len())?;
        let work = || {
            let output = tempfile::tempdir_in(&folder)?;
            let path = if writes { output.path().join("out.sam") } else { "/dev/null".into() };
            run(&reads, &path).map(|()| output)
        };
        measure(work, |output| Ok(output.close()?))
    };
    let timings = backends.iter().map(time).collect::<Result<_>>()?;
    Ok((timings, Traffic { read: common::input::file_len(&reads)? as usize, written: 0 }, None))
}

/// Only the cells of reads against the reference count, not those that overlapping windows repeat.
fn exhaustive(reference: &Reference, cells: f64, backends: &[Backend]) -> Result<Rows> {
    let sequencer = Sequencer::new(reference, Style::Illumina);
    let count =
        (cells / (2 * u64::from(sequencer.length) * reference.length()) as f64).ceil() as usize;
    let workers = rayon::current_num_threads();
    let mut batches: Vec<Reads> = Vec::new();
    for (seed, part) in (0..).zip(spans(count, count.div_ceil(workers))) {
        Sequencer { seed, ..sequencer }
            .run(part.len(), |sample| sample.reads().map(|reads| batches.push(reads)))?;
    }
    // Without the CPU's row, the kernels are held to the first of them.
    let (settings, mut expected) =
        (Settings { seeding: None, ..Settings::affine(reference) }, None);
    let time = |&backend: &Backend| {
        let index = Index::new(reference, settings, backend)?;
        let mut mappers = (0..workers).map(|_| index.mapper()).collect::<Result<Vec<_>>>()?;
        if backend.gpu.is_some() {
            mappers[0].map(&batches[0], None)?;
        }
        let work = || {
            let mut all: Vec<Mapped> = Vec::new();
            overlap(
                &mut mappers,
                &batches,
                |mapper, reads| mapper.map(reads, None).cloned(),
                |mapped| {
                    all.push(mapped);
                    Ok(())
                },
            )?;
            Ok(all)
        };
        measure(work, |all| {
            let is_alike = *expected.get_or_insert_with(|| all.clone()) == all;
            is_alike
                .then_some(())
                .ok_or_else(|| Error::Mismatch("the alignments differ from the CPU's".into()))
        })
    };
    let timings = backends.iter().map(time).collect::<Result<_>>()?;
    let rate =
        backends.iter().find_map(|backend| backend.gpu).map(ceiling_cells_per_ms).transpose()?;
    Ok((
        timings,
        Traffic { read: size_of_val(reference.blocks()), written: 0 },
        rate.map(|rate| cells / rate),
    ))
}

/// From a reference in the host's memory to an index that is ready.
fn index(backends: &[Backend]) -> Result<Rows> {
    let reference = MAMMAL.generate()?;
    let settings = Settings::affine(&reference);
    let check = |index: Index| {
        let mut mapper = index.mapper()?;
        Sequencer::new(&reference, Style::Illumina).run(1000, |sample| {
            let outcomes = mapper.map(&sample.reads()?, None)?.outcomes.iter().zip(&sample.origins);
            let both =
                outcomes.filter_map(|(outcome, origin)| outcome.placement.as_ref().zip(*origin));
            check_placed(
                both.filter(|(own, origin)| origin.is_near(own.contig, own.start)).count(),
                sample.origins.len(),
            )
        })
    };
    let time = |&backend: &Backend| {
        if backend.gpu.is_some() {
            // This compiles the kernels.
            Index::new(&reference, settings, backend)?;
        }
        measure(|| Index::new(&reference, settings, backend), check)
    };
    let timings = backends.iter().map(time).collect::<Result<_>>()?;
    Ok((timings, Traffic { read: size_of_val(reference.blocks()), written: 0 }, None))
}
