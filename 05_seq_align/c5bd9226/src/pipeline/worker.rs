//! What one thread does with a batch: parse, pack, map, check and format.

use std::time::Instant;

use common::input::quoted;
use common::timing::elapsed_ms;
use common::{Error, Result, ensure, invalid};

use super::{Encoding, Format, Layout, Options, Pipeline, Tally};
use crate::files::records::Record;
use crate::files::sam::{self, NO_MATE, Sam};
use crate::files::source::{Batch, Fault, Text};
use crate::files::tables::{self, Summary};
use crate::files::zipper::Zipper;
use crate::mapping::Mapped;
use crate::sorting::Keys;
use crate::{Index, MAX_READ_LENGTH, Mapper, Reads};

/// Why a batch has no output.
pub enum Failure {
    Input(Fault),
    Other(Error),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Input(fault)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// What a batch adds to each file.
#[derive(Default)]
pub struct Output {
    pub(super) reads: usize,
    /// To the main one.
    pub main: Vec<u8>,
    /// To the extended table.
    pub extended: Vec<u8>,
    /// Those of the main one's records, if they are to be sorted.
    pub keys: Keys,
}

/// What turns alignments into the bytes of SAM or BAM.
#[derive(Default)]
struct Encoder {
    zipper: Option<Zipper>,
    unzipped: Vec<u8>,
}

impl Encoder {
    fn encode(
        &mut self,
        pipeline: Pipeline,
        batch: (&[Record], &[&[u8]]),
        mapped: &Mapped,
        output: &mut Output,
    ) {
        let (reference, options) = (pipeline.index.reference(), pipeline.options);
        let Format::Sam { group, style, encoding } = options.format else {
            return tables::write_results(&mut output.main, reference, batch.0, mapped);
        };
        let sam = Sam { reference, group, is_paired: options.inputs.are_paired() };
        self.unzipped.clear();
        match encoding {
            Encoding::Text => sam.write_in::<false>(style, &mut output.main, batch, mapped),
            Encoding::Zipped => sam.write_in::<false>(style, &mut self.unzipped, batch, mapped),
            Encoding::Bam => sam.write_in::<true>(style, &mut self.unzipped, batch, mapped),
            Encoding::Sortable(libraries) => {
                sam.write_in::<true>(style, &mut output.main, batch, mapped);
                output.keys.find(&output.main, libraries);
            }
        }
        if !self.unzipped.is_empty() {
            self.zipper.get_or_insert_default().zip(&self.unzipped, &mut output.main);
        }
    }
}

pub struct Worker<'a> {
    pipeline: Pipeline<'a>,
    mapper: Mapper<'a>,
    second: Option<Mapper<'a>>,
    text: Text,
    encoder: Encoder,
    reads: Reads,
    summary: Summary,
    tally: Tally,
}

/// `items` with `no_mate` after each that is not followed by one of its `name`.
pub fn in_pairs<'a, T: Copy>(items: Vec<T>, name: impl Fn(&T) -> &'a [u8], no_mate: T) -> Vec<T> {
    let (mut pairs, mut items) = (Vec::with_capacity(items.len()), items.into_iter().peekable());
    while let Some(first) = items.next() {
        pairs.extend([first, items.next_if(|next| name(next) == name(&first)).unwrap_or(no_mate)]);
    }
    pairs
}

/// The records of `batch` as they are mapped, and their comments if those are wanted.
fn records_of<'a>(
    options: &Options,
    batch: &'a Batch,
    text: &'a mut Text,
) -> Result<(Vec<Record<'a>>, Vec<&'a [u8]>), Fault> {
    let copies_comments =
        matches!(options.format, Format::Sam { style, .. } if style.copies_comments);
    if !copies_comments && options.layout == Layout::Regular {
        return Ok((batch.records(text)?, Vec::new()));
    }
    let mut both = batch.with_comments(text)?;
    if options.layout != Layout::Regular {
        both = in_pairs(both, |(record, _)| record.name, (NO_MATE, b""));
    }
    let (records, comments) = both.into_iter().unzip();
    Ok((records, if copies_comments { comments } else { Vec::new() }))
}

/// How many of `records` came from a file.
fn count_real(records: &[Record]) -> usize {
    records.iter().filter(|record| !record.name.is_empty()).count()
}

/// Appends `records` to `reads`, and counts those that are too long.
pub fn pack(options: &Options, records: &[Record], reads: &mut Reads) -> Result<u64, Fault> {
    let mut too_long = 0;
    for (number, record) in records.iter().enumerate() {
        let mut add = || {
            let is_sam = matches!(options.format, Format::Sam { .. });
            if is_sam {
                sam::check_name(record.name)?;
            }
            let first = records[number & !1].name;
            ensure!(
                !options.inputs.are_paired() || first == record.name || record.name.is_empty(),
                "the mates are out of step: {} is paired with {}",
                quoted(&String::from_utf8_lossy(record.name)),
                quoted(&String::from_utf8_lossy(first))
            );
            let is_skipped = options.skips_long && record.letters.len() > MAX_READ_LENGTH;
            too_long += u64::from(is_skipped);
            reads.push_named(
                if is_skipped { &[] } else { record.letters },
                if is_sam { record.name } else { b"" },
            )
        };
        add().map_err(|cause| Fault { read: count_real(&records[..number]), cause })?;
    }
    Ok(too_long)
}

impl<'a> Worker<'a> {
    pub fn new(pipeline: Pipeline<'a>) -> Result<Self> {
        let (mapper, second) =
            (pipeline.index.mapper()?, pipeline.second.map(Index::mapper).transpose()?);
        let (text, encoder, reads, tally) = Default::default();
        Ok(Self {
            pipeline,
            mapper,
            second,
            text,
            encoder,
            reads,
            summary: Summary::new(pipeline.index.reference()),
            tally,
        })
    }

    /// Replaces the content of `output` with that of `batch`.
    pub fn process(&mut self, batch: &Batch, output: &mut Output) -> Result<(), Failure> {
        let (Pipeline { options, index, insert, .. }, start) = (self.pipeline, Instant::now());
        let (records, comments) = records_of(options, batch, &mut self.text)?;
        let fault = |read: usize, cause| Fault { read: count_real(&records[..read]), cause }.into();
        output.reads = count_real(&records);
        if let Format::Sam { encoding: Encoding::Bam | Encoding::Sortable(_), .. } = options.format
            && let Some(read) = comments.iter().position(|comment| !sam::is_binary_comment(comment))
        {
            return Err(fault(
                read,
                invalid!("its comment is not tags such as BC:Z:ACGT, so BAM cannot hold it"),
            ));
        }
        self.reads.clear();
        self.tally.too_long += pack(options, &records, &mut self.reads)?;
        self.tally.parse_ms += elapsed_ms(start);

        let start = Instant::now();
        let mapped = self.mapper.map(&self.reads, insert)?;
        self.tally.map_ms += elapsed_ms(start);
        if let Some(second) = &mut self.second {
            let start = Instant::now();
            let expected = second.map(&self.reads, insert)?;
            self.tally.second_ms += elapsed_ms(start);
            if let Some(read) = mapped.first_difference(expected) {
                let (actual, expected) = (&mapped.outcomes[read], &expected.outcomes[read]);
                let cause = Error::Mismatch(format!("{actual:?}, but {expected:?} on the CPU"));
                return Err(fault(read, cause));
            }
        }
        if options.verify {
            common::baseline::count_compared(output.reads);
            if let Some(read) = index.first_misscored(&self.reads, mapped) {
                let cause = Error::Mismatch("its alignment does not earn its score".into());
                return Err(fault(read, cause));
            }
        }

        let (start, reference, similarity) =
            (Instant::now(), index.reference(), options.similarity);
        output.main.clear();
        output.extended.clear();
        self.encoder.encode(self.pipeline, (&records, &comments), mapped, output);
        if let Format::Sam { .. } = options.format {
            self.tally.odd_names +=
                records.iter().filter(|record| !sam::is_read_name(record.name)).count() as u64;
            self.tally.odd_comments +=
                comments.iter().filter(|comment| !sam::are_tags(comment)).count() as u64;
        }
        if options.writes_extended {
            tables::write_extended(&mut output.extended, (reference, similarity), &records, mapped);
        }
        self.summary.count(similarity, &records, mapped);
        self.tally.format_ms += elapsed_ms(start);
        Ok(())
    }

    /// Adds what it has done to the totals.
    pub fn report(self, summary: &mut Summary, tally: &mut Tally) {
        *summary += self.summary;
        *tally += Tally { effort: self.mapper.effort(), ..self.tally };
    }
}
