//! The demo: simulated reads of both kinds, mapped and checked against their origins.

use std::time::Instant;

use common::cli::device_name;
use common::report::{Table, print, significant};
use common::timing::elapsed_ms;
use common::{Error, Result};

use super::DeviceFlags;
use crate::mapping::InsertSize;
use crate::samples::{Genome, Sequencer, Style};
use crate::{Index, Settings};

const GENOME: Genome = Genome { length: 5_000_000, contigs: 5, repeats: 0.02, seed: 0 };
const FRAGMENTS: usize = 50_000;

/// How the reads of one kind fared.
#[derive(Default)]
struct Score {
    reads: usize,
    /// At their origin, or unknown if they have none.
    right: usize,
    /// Elsewhere, with a MAPQ of 30 or more.
    surely_wrong: usize,
    ms: f64,
}

/// Runs the command.
pub fn execute(device: &DeviceFlags) -> Result<()> {
    let gpu = device.open_gpu()?;
    let backend = device.backend(gpu.as_ref());
    let reference = GENOME.generate()?;
    let (course, affine) = (Settings::course(&reference), Settings::affine(&reference));
    let illumina = Sequencer::new(&reference, Style::Illumina);
    let jobs = [
        ("the course's", course, Sequencer::new(&reference, Style::Course)),
        ("Illumina", affine, illumina),
        ("Illumina, paired", affine, Sequencer { is_paired: true, ..illumina }),
    ];
    let mut table = Table::new(["kind", "reads", "right", "wrong at MAPQ 30", "million reads/s"]);
    for (name, settings, sequencer) in jobs {
        let Score { reads, right, surely_wrong, ms } =
            score(&Index::new(&reference, settings, backend)?, sequencer)?;
        let right = format!("{:.2}%", 100.0 * right as f64 / reads as f64);
        table.row([&name, &reads, &right, &surely_wrong, &significant(reads as f64 / ms / 1e3, 3)]);
    }
    let device = gpu.as_ref().map_or("the CPU".into(), |gpu| device_name(Some(gpu)));
    print(format_args!(
        "{} bases, 2% of them repeats, with one worker on {device}\n{table}",
        GENOME.length
    ))
}

fn score(index: &Index, sequencer: Sequencer) -> Result<Score> {
    let (mut mapper, mut score, mut insert) = (index.mapper()?, Score::default(), None);
    sequencer.run(FRAGMENTS, |sample| {
        let reads = sample.reads()?;
        // The first batch also compiles the kernels, so it is mapped twice.
        if score.reads == 0 {
            if sequencer.is_paired {
                insert = InsertSize::estimate(mapper.fragment_lengths(&reads)?);
            }
            mapper.map(&reads, insert.as_ref())?;
        }
        let start = Instant::now();
        let mapped = mapper.map(&reads, insert.as_ref())?;
        score.ms += elapsed_ms(start);
        if mapped.first_misscored(index.reference(), &reads, index.settings().scoring).is_some() {
            return Err(Error::Mismatch("an alignment does not earn its score".into()));
        }
        for (outcome, origin) in mapped.outcomes.iter().zip(sample.origins) {
            let is_right = match (&outcome.placement, origin) {
                (Some(own), Some(origin)) => origin.is_near(own.contig, own.start),
                (own, origin) => own.is_none() && origin.is_none(),
            };
            score.reads += 1;
            score.right += usize::from(is_right);
            score.surely_wrong += usize::from(
                !is_right && outcome.placement.as_ref().is_some_and(|own| own.quality >= 30),
            );
        }
        Ok(())
    })?;
    Ok(score)
}
