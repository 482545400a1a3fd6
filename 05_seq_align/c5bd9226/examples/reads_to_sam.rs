//! Maps a file of reads on the card and prints SAM: `reads_to_sam [REFERENCE READS]`.

use std::io::Write;
use std::path::PathBuf;

use common::Result;
use common::gpu::Gpu;
use seq_align::engine::Backend;
use seq_align::files::fasta;
use seq_align::files::sam::Sam;
use seq_align::files::source::Inputs;
use seq_align::files::tables::Similarity;
use seq_align::gpu::Kernel;
use seq_align::pipeline::{Encoding, Feed, Format, Layout, Options, Output, Pipeline};
use seq_align::{Index, Settings};

const BATCH_BYTES: usize = 2 << 20;
const THREADS: usize = 4;

fn main() -> Result<()> {
    let file = |position, sample: &str| {
        let sample = || [env!("CARGO_MANIFEST_DIR"), "samples", sample].iter().collect();
        std::env::args_os().nth(position).map_or_else(sample, PathBuf::from)
    };
    let (reference, _warnings) = fasta::read(&file(1, "reference.fasta"))?;
    let inputs = &Inputs::Single(file(2, "reads.fastq"));

    let gpu = Gpu::open(0, None)?;
    let kernel = if gpu.runs_tuned() { Kernel::default() } else { Kernel::Portable };
    let backend = Backend { gpu: Some(&gpu), kernel, verify: false };
    let index = &Index::new(&reference, Settings::affine(&reference), backend)?;
    let options = &Options {
        inputs,
        layout: Layout::Regular,
        format: Format::Sam { group: None, style: &Default::default(), encoding: Encoding::Text },
        similarity: Similarity { identity: 0.9, coverage: 0.9 },
        writes_extended: false,
        skips_long: false,
        verify: false,
    };

    let pipeline = Pipeline { options, index, second: None, insert: None };
    print!("{}", Sam { reference: &reference, group: None, is_paired: false }.header());
    let print = |batch: &mut Output| Ok(std::io::stdout().write_all(&batch.main)?);
    let totals = pipeline.run(Feed::open(options, BATCH_BYTES)?, THREADS, |_| (), print)?;
    eprintln!("{} reads", totals.reads);
    Ok(())
}
