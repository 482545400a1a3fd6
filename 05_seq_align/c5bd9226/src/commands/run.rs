//! `run` and `map`: from the files to the files.

use std::path::{Path, PathBuf};
use std::time::Instant;

use common::InFile;
use common::input::quoted;
use common::input::{file_len, has_extension};
use common::report;
use common::timing::elapsed_ms;
use common::work::Work;
use common::{Error, Result, ensure};

use super::lanes::Lane;
use super::outputs::{self, Files};
use super::request::{Format, Request};
use super::totals::log_setting;
use super::{DeviceFlags, Job};
use crate::engine::Backend;
use crate::files::{alts, fasta, sam};
use crate::gpu::WORKER_BYTES;
use crate::mapping::InsertSize;
use crate::pipeline::{Feed, Pipeline, Totals};
use crate::{Index, Reference};

/// What a core of the CPU path spends beyond the host's share of a GPU job, for a byte of the
/// reference and for a byte of reads.
const INDEX_NS: f64 = 60.0;
const MAP_NS: f64 = 50.0;
/// A gzip file holds about so many times its length.
const ZIPPED: f64 = 4.0;

/// The length of all `paths`, if they are regular files.
fn total_bytes<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Option<u64> {
    paths.into_iter().map(|path| file_len(path).ok()).sum()
}

/// The size of the job, if its inputs are regular files and it has seeds.
fn work(request: &Request) -> Option<Work> {
    let text_bytes = |path: &Path| {
        Some(
            file_len(path).ok()? as f64
                * if has_extension(path, "gz") || has_extension(path, "bam") {
                    ZIPPED
                } else {
                    1.0
                },
        )
    };
    let reads: f64 = request.read_files().map(text_bytes).sum::<Option<_>>()?;
    let core_ns = INDEX_NS * text_bytes(request.reference)? + MAP_NS * reads;
    (!request.is_exhaustive()).then_some(Work::parallel(core_ns, 0.0))
}

/// How many workers the device has room for, beside the index.
fn fitting_workers(backend: Backend) -> Result<usize> {
    let Some(gpu) = backend.gpu else { return Ok(rayon::current_num_threads()) };
    match gpu.free_bytes()? {
        free @ ..WORKER_BYTES => Err(Error::DeviceMemory { needed: WORKER_BYTES, free }),
        free => Ok(rayon::current_num_threads().min(free / WORKER_BYTES)),
    }
}

fn open(request: &Request, lane: &Lane) -> Result<Feed> {
    Feed::open(&request.for_pipeline(lane, &request.beyond.style, None), request.batch_bytes())
}

/// Does the job.
pub fn execute(request: &Request, device: &DeviceFlags) -> Result<()> {
    let (start, options, scoring) = (Instant::now(), request.options, request.scoring()?);
    let beyond = &request.beyond;
    let others = beyond.alts.iter().chain(&beyond.inputs).map(PathBuf::as_path);
    let inputs: Vec<_> = request.read_files().chain([request.reference]).chain(others).collect();
    let piped = inputs.iter().filter(|&&path| path == Path::new("-")).count();
    ensure!(piped <= 1, "only one file can come from standard input");
    let outputs = outputs::paths(request);
    let outputs: Vec<_> = outputs.iter().map(PathBuf::as_path).collect();
    // The first lane is read while the device starts. A later one's file must not be missed hours in.
    let mut first_feed = Some(open(request, &request.lanes[0])?);
    let mut later = request.lanes[1..].iter().flat_map(|lane| lane.inputs.paths());
    later.try_for_each(|path| path.metadata().map(drop).in_file(path))?;

    let device = device.for_work(work(request).unwrap_or(Work::UNKNOWN), &options.job);
    let load = || read_reference(request);
    let (mut job, (reference, warnings)) =
        Job::begin_while(start, [&inputs, &outputs], &options.job, &device, load)?;
    warnings.iter().for_each(report::warn);

    let (indexing, settings) = (Instant::now(), request.settings(&reference, scoring));
    let (index, workers) = job.or_on_cpu(|backend| {
        Ok((
            Index::with_rules(&reference, settings, beyond.rules, backend)?,
            fitting_workers(backend)?,
        ))
    })?;
    let index_ms = elapsed_ms(indexing);
    let checks_gpu = job.backend().gpu.is_some() && options.job.verify;
    let second = checks_gpu
        .then(|| Index::with_rules(&reference, settings, beyond.rules, Default::default()))
        .transpose()?;

    let (mapping, mut files) = (Instant::now(), Files::create(request, &reference)?);
    let (libraries, bar) = (
        files.libraries.clone(),
        total_bytes(request.read_files()).map(|bytes| report::progress(bytes as usize)),
    );
    let (mut totals, mut first_insert) = (None::<Totals>, None);
    for lane in &request.lanes {
        let mut feed = first_feed.take().map_or_else(|| open(request, lane), Ok)?;
        let style = request.style_of(lane);
        let options = &request.for_pipeline(lane, &style, libraries.as_ref());
        let insert = match request.insert {
            _ if !lane.inputs.are_paired() => None,
            None => Some(
                feed.estimate_insert_size(&index, options)?.unwrap_or_else(assumed_insert_size),
            ),
            given => given.cloned(),
        };
        let pipeline =
            Pipeline { options, index: &index, second: second.as_ref(), insert: insert.as_ref() };
        let before = bar.as_ref().map_or(0, |bar| bar.position());
        let progress = |bytes| bar.iter().for_each(|bar| bar.set_position(before + bytes));
        let own = pipeline.run(feed, workers, progress, |output| files.write(output))?;
        own.warn(&lane.inputs.paths()[0]);
        first_insert = first_insert.or(insert);
        match &mut totals {
            Some(totals) => *totals += own,
            None => totals = Some(own),
        }
    }
    drop(bar);
    let (totals, mapping_ms) = (totals.expect("there is a lane"), elapsed_ms(mapping));

    let device_bytes = index.peak_device_bytes(totals.tally.effort);
    drop((index, second));
    log_setting(&mut job.log, &reference, settings, first_insert.as_ref());
    job.log.measure("index_ms", index_ms);
    totals.log(&mut job, mapping_ms);
    device_bytes.inspect(|&bytes| job.log.set("peak_device_bytes", bytes));
    files.commit(|| totals.summary.table(&reference), &mut job.log)?;
    job.log_total_time();
    job.finish(|_| ())
}

/// The reference with its ALT contigs marked, and what to warn of.
fn read_reference(request: &Request) -> Result<(Reference, Vec<String>)> {
    let (mut reference, mut warnings) = fasta::read(request.reference)?;
    if let Some(list) = &request.beyond.alts
        && alts::read(list, &mut reference)? == 0
    {
        warnings.push(format!("{} names none of its contigs", list.display()));
    }
    if let Format::Sam(_) = request.format {
        let mut odd =
            reference.contigs().iter().filter(|contig| !sam::is_contig_name(&contig.name));
        warnings.extend(odd.next().map(|first| {
            format!("SAM forbids the names of {} contigs, such as {}; other tools may refuse the output", odd.count() + 1, quoted(&first.name))
        }));
        sam::check_contig_lines(&request.beyond.style.header_lines, &reference)
            .in_file(request.reference)?;
    }
    Ok((
        reference,
        warnings
            .iter()
            .map(|warning| format!("{}: {warning}", request.reference.display()))
            .collect(),
    ))
}

fn assumed_insert_size() -> InsertSize {
    let most = InsertSize::BROAD.proper.into_inner().1;
    report::warn(format_args!(
        "too few pairs to estimate the insert size; up to {most} bases count as proper"
    ));
    InsertSize::BROAD
}
