//! `run` and `map`: from the files to the files.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use common::cli::present;
use common::input::file_len;
use common::report;
use common::timing::elapsed_ms;
use common::{Result, ensure};

use super::outputs::Files;
use super::queue::in_order;
use super::request::Request;
use super::totals::{Totals, log_setting};
use super::worker::{Failure, Output, Plan, Tally, Worker, pack};
use super::{DeviceFlags, Job};
use crate::files::fasta;
use crate::files::source::{Batch, Fault, Source, Text};
use crate::files::tables::{EXTENDED_HEADER, Summary};
use crate::mapping::InsertSize;
use crate::{Index, Reads};

/// Batches that were taken from the source, and are still to be mapped.
type Backlog = VecDeque<Result<Batch, Fault>>;

/// The CPU is done with this much input before a GPU has started.
const SMALL_JOB_BYTES: u64 = 2 << 20;

/// The length of all `paths`, if they are regular files.
fn total_bytes<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Option<u64> {
    paths.into_iter().map(|path| file_len(path).ok()).sum()
}

/// Does the job.
pub fn execute(request: &Request, device: &DeviceFlags) -> Result<()> {
    let (start, options, scoring) = (Instant::now(), request.options, request.scoring()?);
    let paths = || request.inputs.paths().iter().map(PathBuf::as_path).chain([request.reference]);
    let inputs: Vec<_> = paths().collect();
    let piped = inputs.iter().filter(|&&path| path == Path::new("-")).count();
    ensure!(piped <= 1, "only one file can come from standard input");
    let outputs =
        present([Some(&options.output), options.extended.as_ref(), options.summary.as_ref()]);
    let mut source = Source::open(&request.inputs, request.batch_bytes())?;

    let is_small = total_bytes(paths()).is_some_and(|bytes| bytes < SMALL_JOB_BYTES);
    let device = device.for_job(is_small && !options.job.verify && !request.is_exhaustive());
    let load = || fasta::read(request.reference);
    let (mut job, (reference, warnings)) =
        Job::begin_while(start, [&inputs, &outputs], &options.job, &device, load)?;
    warnings.iter().for_each(|warning| {
        report::warn(format_args!("{}: {warning}", request.reference.display()))
    });
    let mut files = Files::create(request)?;

    let (indexing, settings, backend) =
        (Instant::now(), request.settings(&reference, scoring), job.backend());
    let index = Index::new(&reference, settings, backend)?;
    let index_ms = elapsed_ms(indexing);
    let second = backend
        .gpu
        .filter(|_| backend.verify)
        .map(|_| Index::new(&reference, settings, Default::default()));
    let second = second.transpose()?;

    let (mapping, mut backlog) = (Instant::now(), Backlog::new());
    let insert = match request.insert {
        None if request.inputs.are_paired() => {
            Some(estimate(request, &index, &mut source, &mut backlog)?)
        }
        given => given.cloned(),
    };
    let plan = Plan { request, index: &index, second: second.as_ref(), insert: insert.as_ref() };
    let mut totals = stream(plan, source, backlog, &mut files)?;
    files.commit(|| totals.summary.table(&reference))?;
    totals.mapping_ms = elapsed_ms(mapping);
    totals.warn(&request.inputs.paths()[0]);

    let device_bytes = index.peak_device_bytes(totals.tally.effort);
    drop((index, second));
    log_setting(&mut job.log, &reference, settings, insert.as_ref());
    job.log.measure("index_ms", index_ms);
    totals.log(&mut job);
    device_bytes.inspect(|&bytes| job.log.set("peak_device_bytes", bytes));
    job.log_total_time();
    job.finish(|_| ())
}

/// The insert size of the first pairs, whatever batches they come in. Those go into `backlog`.
fn estimate(
    request: &Request,
    index: &Index,
    source: &mut Source,
    backlog: &mut Backlog,
) -> Result<InsertSize> {
    let (mut reads, mut text, wanted) =
        (Reads::default(), Text::default(), 2 * InsertSize::SAMPLE_PAIRS);
    while reads.all().len() < wanted
        && let Some(batch) = source.next(&AtomicBool::new(false)).transpose()
    {
        let add = |batch: &Batch| {
            let records = batch.records(&mut text).ok()?;
            pack(request, &records[..records.len().min(wanted - reads.all().len())], &mut reads)
                .ok()
        };
        let is_faulty = batch.as_ref().ok().and_then(add).is_none();
        backlog.push_back(batch);
        if is_faulty {
            // The job will fail when it gets there.
            return Ok(InsertSize::BROAD);
        }
    }
    Ok(InsertSize::estimate(index.mapper()?.fragment_lengths(&reads)?).unwrap_or_else(|| {
        let most = InsertSize::BROAD.proper.into_inner().1;
        report::warn(format_args!(
            "too few pairs to estimate the insert size; up to {most} bases count as proper"
        ));
        InsertSize::BROAD
    }))
}

/// Maps all batches on all threads, and writes them in their order.
fn stream(
    plan: Plan,
    mut source: Source,
    mut backlog: Backlog,
    files: &mut Files,
) -> Result<Totals> {
    let header = plan.sam().map(|sam| sam.header()).unwrap_or_default();
    files.write(header.as_bytes(), EXTENDED_HEADER.as_bytes())?;
    let inputs = &plan.request.inputs;
    let progress = total_bytes(inputs.paths().iter().map(PathBuf::as_path))
        .map(|bytes| report::progress(bytes as usize));
    let spare = Mutex::new(Vec::<Output>::new());
    let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut reads, mut write_ms) = (0, 0.0);

    let mut workers: Vec<Option<Worker>> =
        (0..rayon::current_num_threads()).map(|_| None).collect();
    let next = |is_cancelled: &AtomicBool| {
        progress.as_ref().inspect(|bar| bar.set_position(source.bytes_taken()));
        backlog.pop_front().or_else(|| source.next(is_cancelled).transpose())
    };
    let work = |worker: &mut _, batch: Result<Batch, Fault>| {
        // Pinned memory takes time, so only a thread that has work gets it.
        let worker: &mut Worker = match worker {
            Some(worker) => worker,
            None => worker.insert(Worker::new(plan)?),
        };
        let mut output = spare().pop().unwrap_or_default();
        worker.process(&batch?, &mut output).map(|()| output)
    };
    in_order(&mut workers, next, work, |output| {
        let output = output.map_err(|failure| match failure {
            Failure::Input(fault) => inputs.explain(fault, reads),
            Failure::Other(error) => error,
        })?;
        let start = Instant::now();
        files.write(&output.main, &output.extended)?;
        write_ms += elapsed_ms(start);
        reads += output.reads as u64;
        spare().push(output);
        Ok(())
    })?;

    let (mut summary, mut tally) = (Summary::new(plan.index.reference()), Tally::default());
    let workers =
        workers.into_iter().flatten().map(|worker| worker.report(&mut summary, &mut tally)).count();
    Ok(Totals { reads, summary, tally, workers, write_ms, mapping_ms: 0.0 })
}
