//! Cutting the input into batches, in order and in bounded memory.

use std::fs::File;
use std::io::{Read, Seek};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use common::{Error, InFile, Result, invalid};

use super::bam::AsFastq;
use super::records::{Chunk, Record};
use super::stream::{MAX_RECORD_BYTES, Share, Stream};

/// The text that is searched first for the start of a record.
const PROBE_BYTES: usize = 4 << 10;

/// Which files hold the reads.
#[derive(Clone, Debug)]
pub enum Inputs {
    /// Reads without mates.
    Single(PathBuf),
    /// Each read followed by its mate.
    Interleaved(PathBuf),
    /// The first reads of the pairs, and the second.
    Mates([PathBuf; 2]),
}

/// What is wrong with a read. Its number counts from the start of its batch, mates included.
#[derive(Debug)]
pub struct Fault {
    /// That number.
    pub read: usize,
    /// What is wrong.
    pub cause: Error,
}

impl Inputs {
    /// The files.
    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Single(path) | Self::Interleaved(path) => std::slice::from_ref(path),
            Self::Mates(paths) => paths,
        }
    }

    /// Whether the reads have mates.
    pub fn are_paired(&self) -> bool {
        !matches!(self, Self::Single(_))
    }

    /// The error for a `fault` in a batch that had this many reads `before` it.
    pub fn explain(&self, fault: Fault, before: u64) -> Error {
        let (read, files) = (before + fault.read as u64, self.paths().len() as u64);
        let cause = invalid!("record {}: {}", read / files + 1, fault.cause);
        Error::File { path: self.paths()[(read % files) as usize].clone(), cause: cause.into() }
    }
}

enum Content {
    /// Whole records of a plain file, which have not been read yet.
    Span(Arc<File>, Range<u64>),
    /// Those of each stream.
    Parsed(Vec<Vec<Share>>),
}

/// Some reads that follow each other.
pub struct Batch(Content);

/// A worker's memory for the text of a batch.
#[derive(Debug, Default)]
pub struct Text(Chunk);

impl Batch {
    /// The records, each followed by its mate.
    pub fn records<'a>(&'a self, text: &'a mut Text) -> Result<Vec<Record<'a>>, Fault> {
        self.each(text, Chunk::record)
    }

    /// The same, each with its comment.
    pub fn with_comments<'a>(
        &'a self,
        text: &'a mut Text,
    ) -> Result<Vec<(Record<'a>, &'a [u8])>, Fault> {
        self.each(text, |chunk, number| (chunk.record(number), chunk.comment(number)))
    }

    #[inline(always)]
    fn each<'a, T>(
        &'a self,
        Text(chunk): &'a mut Text,
        item: impl Fn(&'a Chunk, usize) -> T + Copy,
    ) -> Result<Vec<T>, Fault> {
        let all = |shares: &'a [Share]| {
            shares.iter().flat_map(move |(chunk, numbers)| {
                numbers.clone().map(move |number| item(chunk, number))
            })
        };
        Ok(match &self.0 {
            Content::Span(file, span) => {
                chunk.text.resize((span.end - span.start) as usize, 0);
                let read = file.read_exact_at(&mut chunk.text, span.start);
                read.map_err(|cause| Fault { read: 0, cause: cause.into() })?;
                chunk.parse(true).map_err(|cause| Fault { read: chunk.records.len(), cause })?;
                let chunk = &*chunk;
                (0..chunk.records.len()).map(|number| item(chunk, number)).collect()
            }
            Content::Parsed(streams) => match &streams[..] {
                [firsts, seconds] => {
                    all(firsts).zip(all(seconds)).flat_map(<[_; 2]>::from).collect()
                }
                _ => all(&streams[0]).collect(),
            },
        })
    }
}

enum Cutter {
    /// A plain FASTQ file and what is left of it. Workers read and parse their spans side by side.
    Spans(Arc<File>, Range<u64>),
    /// Streams, and the records of each that belong together.
    Streams(Vec<Stream>, usize),
    /// A stream in which two reads of one name in a row are a pair.
    Mixed(Stream),
    Failed,
}

/// The batches of a job.
pub struct Source {
    cutter: Cutter,
    batch_bytes: usize,
    taken: Arc<AtomicU64>,
}

impl Source {
    /// Opens the files, for batches of about `batch_bytes` of text.
    pub fn open(inputs: &Inputs, batch_bytes: usize) -> Result<Self> {
        let taken = Arc::<AtomicU64>::default();
        let spans = if let Inputs::Single(path) = inputs { as_spans(path)? } else { None };
        let cutter = match spans {
            Some(spans) => spans,
            None => {
                let start =
                    |path: &PathBuf| Stream::start(text_of(path, inputs.paths().len(), &taken)?);
                let together = if matches!(inputs, Inputs::Interleaved(_)) { 2 } else { 1 };
                Cutter::Streams(inputs.paths().iter().map(start).collect::<Result<_>>()?, together)
            }
        };
        Ok(Self { cutter, batch_bytes, taken })
    }

    /// Opens one file of pairs and single reads, for batches that part no two reads of one name.
    pub fn open_mixed(path: &Path, batch_bytes: usize) -> Result<Self> {
        let taken = Arc::<AtomicU64>::default();
        Ok(Self {
            cutter: Cutter::Mixed(Stream::start(text_of(path, 1, &taken)?)?),
            batch_bytes,
            taken,
        })
    }

    /// The same for unaligned BAM. A read's comment has its barcodes, and its group if it `keeps_groups`.
    pub fn open_bam(path: &Path, keeps_groups: bool, batch_bytes: usize) -> Result<Self> {
        let taken = Arc::<AtomicU64>::default();
        let fastq = AsFastq::new(text_of(path, 1, &taken)?, keeps_groups).in_file(path)?;
        Ok(Self { cutter: Cutter::Mixed(Stream::start(Box::new(fastq))?), batch_bytes, taken })
    }

    /// The bytes that have been taken from the files.
    pub fn bytes_taken(&self) -> u64 {
        self.taken.load(Relaxed)
    }

    /// The next batch. It waits for one read or pair at most, and not once `is_cancelled`.
    pub fn next(&mut self, is_cancelled: &AtomicBool) -> Result<Option<Batch>, Fault> {
        let content = match &mut self.cutter {
            Cutter::Spans(_, rest) if rest.is_empty() => Ok(None),
            Cutter::Spans(file, rest) => {
                let end = record_after(file, rest.start + self.batch_bytes as u64, rest.end);
                end.map_err(|cause| Fault { read: 0, cause }).map(|end| {
                    self.taken.store(end, Relaxed);
                    Some(Content::Span(file.clone(), std::mem::replace(&mut rest.start, end)..end))
                })
            }
            Cutter::Streams(streams, together) => {
                let bytes = self.batch_bytes / streams.len();
                streams.iter_mut().for_each(|stream| stream.gather(*together, bytes, is_cancelled));
                take_alike(streams, *together, bytes)
            }
            Cutter::Mixed(stream) => {
                stream.gather(2, self.batch_bytes, is_cancelled);
                take_mixed(stream, self.batch_bytes)
            }
            Cutter::Failed => Ok(None),
        };
        if content.is_err() {
            self.cutter = Cutter::Failed;
        }
        Ok(content?.map(Batch))
    }
}

/// The text of one of so many `files` that are read together.
fn text_of(path: &Path, files: usize, progress: &Arc<AtomicU64>) -> Result<Box<dyn Read + Send>> {
    let threads = rayon::current_num_threads().div_ceil(files);
    super::gzip::text_of(super::open(path)?, threads, progress.clone()).in_file(path)
}

/// As many records from each stream as from the other, or the reason why there are none.
fn take_alike(
    streams: &mut [Stream],
    together: usize,
    bytes: usize,
) -> Result<Option<Content>, Fault> {
    if streams.iter().all(|stream| stream.records >= together) {
        let count = streams.iter().map(|stream| stream.records_in(bytes)).min().unwrap_or(0);
        let count = (count / together).max(1) * together;
        return Ok(Some(Content::Parsed(
            streams.iter_mut().map(|stream| stream.take(count)).collect(),
        )));
    }
    let is_left_over = streams.iter().any(|stream| stream.records > 0);
    let ended = streams.iter_mut().enumerate().filter(|(_, stream)| stream.records < together);
    let mut faults = ended.filter_map(|(file, stream)| {
        let unmated = || invalid!("it is missing, so the last read has no mate");
        let cause = stream.fault.take().or_else(|| is_left_over.then(unmated))?;
        Some(Fault { read: file + stream.records, cause })
    });
    faults.next().map_or(Ok(None), Err)
}

/// Whole pairs and single reads. The last that is ready waits to see whether its mate follows.
fn take_mixed(stream: &mut Stream, bytes: usize) -> Result<Option<Content>, Fault> {
    let (wanted, mut count) = (stream.records_in(bytes).max(1), 0);
    let mut names = stream.names().peekable();
    while count < wanted
        && let Some(name) = names.next()
        && (names.peek().is_some() || stream.is_over)
    {
        count += 1 + usize::from(names.next_if_eq(&name).is_some());
    }
    drop(names);
    match count {
        0 => stream.fault.take().map_or(Ok(None), |cause| Err(Fault { read: 0, cause })),
        _ => Ok(Some(Content::Parsed(vec![stream.take(count)]))),
    }
}

/// The cutter for a regular file of plain FASTQ, if `path` is one.
fn as_spans(path: &Path) -> Result<Option<Cutter>> {
    if path == Path::new("-") || !path.is_file() {
        return Ok(None);
    }
    let file = super::open(path)?;
    let length = file.metadata().in_file(path)?.len();
    // A descriptor may have been read from already.
    let offset = (&file).stream_position().in_file(path)?.min(length);
    let start = probe(&file, offset, PROBE_BYTES, length).in_file(path)?;
    let is_fastq = start.starts_with(b"@") && record_start(&start).is_some();
    Ok(is_fastq.then(|| Cutter::Spans(file.into(), offset..length)))
}

fn probe(file: &File, offset: u64, bytes: usize, end: u64) -> Result<Vec<u8>> {
    let mut text = vec![0; bytes.min((end - offset) as usize)];
    file.read_exact_at(&mut text, offset)?;
    Ok(text)
}

/// The first line but one of `text` that starts a record. A line of qualities may start with @ too,
/// but then the second line after it has bases, and no +.
fn record_start(text: &[u8]) -> Option<usize> {
    let starts = || memchr::memchr_iter(b'\n', text).map(|end| end + 1);
    let is_record =
        |&(first, third): &_| text.get(first) == Some(&b'@') && text.get(third) == Some(&b'+');
    starts().zip(starts().skip(2)).find(is_record).map(|(first, _): (usize, usize)| first)
}

/// Where the first record after `offset` starts, or `end`.
fn record_after(file: &File, offset: u64, end: u64) -> Result<u64> {
    let (mut bytes, mut searched) = (PROBE_BYTES, offset);
    // A span that must end elsewhere has a fault, which whoever parses it will name.
    while searched < end && searched - offset <= 2 * MAX_RECORD_BYTES as u64 {
        if let Some(start) = record_start(&probe(file, offset, bytes, end)?) {
            return Ok(offset + start as u64);
        }
        (searched, bytes) = (offset + bytes as u64, 4 * bytes);
    }
    Ok(searched.min(end))
}
