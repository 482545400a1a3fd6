//! The files that a job writes.

use std::path::{Path, PathBuf};
use std::time::Instant;

use common::Result;
use common::output::OutputFile;
use common::report::{self, Log};
use common::timing::elapsed_ms;

use super::bam_flags::Container;
use super::lanes::group_lines;
use super::request::{Format, Request};
use crate::Reference;
use crate::files::bam::{self, Indexer};
use crate::files::sam::{Sam, Style};
use crate::files::tables::EXTENDED_HEADER;
use crate::files::zipper::{END, Zipper};
use crate::pipeline::Output;
use crate::sorting::{Libraries, Metrics, SortedWriter, Sorter};

/// Where the index of a sorted `output` goes: as BAI, or as CSI.
fn index_paths(output: &Path) -> [PathBuf; 2] {
    [".bai", ".csi"].map(|ending| {
        [output.as_os_str(), ending.as_ref()].into_iter().collect::<std::ffi::OsString>().into()
    })
}

/// All that the job may write.
pub fn paths(Request { options, format, beyond, .. }: &Request) -> Vec<PathBuf> {
    let indexes =
        matches!(format, Format::Sam(Container::SortedBam)).then(|| index_paths(&options.output));
    let optional =
        [&options.extended, &options.summary, &beyond.bam.metrics].into_iter().flatten().cloned();
    [options.output.clone()]
        .into_iter()
        .chain(optional)
        .chain(indexes.into_iter().flatten())
        .collect()
}

/// What only a sorted BAM has.
struct Sorting {
    sorter: Sorter,
    indexer: Indexer,
    /// A pipe has none.
    index: Option<OutputFile>,
    metrics: Option<OutputFile>,
}

/// The outputs, which appear only when all is done.
pub struct Files {
    main: OutputFile,
    header_bytes: usize,
    /// Whether it is BGZF whose last member is still to come.
    lacks_end: bool,
    sorting: Option<Sorting>,
    /// If duplicates are marked.
    pub libraries: Option<Libraries>,
    extended: Option<OutputFile>,
    summary: Option<OutputFile>,
}

impl Files {
    /// Starts them all, with their headers.
    pub fn create(request: &Request, reference: &Reference) -> Result<Self> {
        let (options, flags) = (request.options, &request.beyond.bam);
        let optional = |path: &Option<PathBuf>| path.as_deref().map(OutputFile::create).transpose();
        let (mut extended, summary) = (optional(&options.extended)?, optional(&options.summary)?);
        extended.iter_mut().try_for_each(|file| file.write(EXTENDED_HEADER.as_bytes()))?;
        let mut main = OutputFile::create(&options.output)?;
        let Format::Sam(container) = request.format else {
            return Ok(Self {
                main,
                header_bytes: 0,
                lacks_end: false,
                sorting: None,
                libraries: None,
                extended,
                summary,
            });
        };

        let usual = &request.beyond.style;
        let header_lines = [group_lines(&request.lanes)?, usual.header_lines.clone()].concat();
        let style =
            Style { header_lines, is_sorted: container == Container::SortedBam, ..usual.clone() };
        let text = Sam { reference, group: None, is_paired: false }.header_in(&style);
        let libraries = flags.mark_duplicates.then(|| Libraries::of_header(&text));
        let header = match container {
            Container::Sam => text.into_bytes(),
            Container::ZippedSam => Zipper::default().zipped(text.as_bytes()),
            Container::Bam | Container::SortedBam => {
                Zipper::default().zipped(&bam::header(&text, reference))
            }
        };
        let sorting = style.is_sorted.then(|| -> Result<_> {
            let ((memory, is_short), indexer) = (flags.sorting_bytes(), Indexer::new(reference));
            if is_short {
                report::warn("the index and the threads need most of the memory, so the job may take more than that");
            }
            let index = index_paths(&options.output).into_iter().nth(indexer.is_csi().into()).filter(|_| main.can_seek());
            let sorter = Sorter::new(memory, &flags.temp_dir(&options.output, main.can_seek()))?;
            Ok(Sorting { sorter, indexer, index: optional(&index)?, metrics: optional(&flags.metrics)? })
        });
        let sorting = sorting.transpose()?;
        main.write(&header)?;
        Ok(Self {
            main,
            header_bytes: header.len(),
            lacks_end: container != Container::Sam,
            sorting,
            libraries,
            extended,
            summary,
        })
    }

    pub fn write(&mut self, output: &mut Output) -> Result<()> {
        match &mut self.sorting {
            Some(Sorting { sorter, .. }) => {
                let next = Vec::with_capacity(output.main.len() + output.main.len() / 8);
                sorter.add(std::mem::replace(&mut output.main, next), &output.keys)?;
            }
            None => self.main.write(&output.main)?,
        }
        self.extended.as_mut().map_or(Ok(()), |file| file.write(&output.extended))
    }

    pub fn commit(mut self, summary: impl FnOnce() -> String, log: &mut Log) -> Result<()> {
        if let Some(sorting) = self.sorting.take() {
            self.write_sorted(sorting, log)?;
        }
        self.summary.map_or(Ok(()), |file| file.finish(summary().as_bytes()))?;
        self.extended.map_or(Ok(()), OutputFile::commit)?;
        self.main.finish(if self.lacks_end { END } else { &[] })
    }

    fn write_sorted(
        &mut self,
        Sorting { sorter, mut indexer, index, metrics }: Sorting,
        log: &mut Log,
    ) -> Result<()> {
        let (start, bar) = (Instant::now(), report::progress_in_steps(sorter.records() as usize));
        log.set("spilled_runs", sorter.runs());
        let (offset, progress) = (self.header_bytes as u64, &|records| bar.inc(records));
        let counts = sorter.finish(&mut SortedWriter {
            file: &mut self.main,
            offset,
            indexer: &mut indexer,
            progress,
        })?;
        if let Some(libraries) = &self.libraries {
            log.set("duplicate_reads", counts.iter().map(Metrics::duplicate_reads).sum::<u64>());
            metrics.map_or(Ok(()), |file| file.finish(libraries.table(&counts).as_bytes()))?;
        }
        // An index must not be older than its file, so the file gets its last bytes first.
        self.main.write(END)?;
        self.lacks_end = false;
        log.measure("sort_ms", elapsed_ms(start));
        index.map_or(Ok(()), |file| file.finish(&indexer.finish()))
    }
}
