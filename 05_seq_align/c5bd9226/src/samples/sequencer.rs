//! Simulated reads, with the places that they came from.

use std::io::Write;
use std::ops::Range;

use common::pipeline::{overlap, spans};
use common::{Result, ensure};
use rand::Rng;
use rand::rngs::SmallRng;
use rand_distr::StandardNormal;

use super::generator;
use crate::bases::{LETTERS, UNKNOWN};
use crate::reads::{MAX_READ_LENGTH, Reads};
use crate::reference::Reference;

const FRAGMENTS_PER_TASK: usize = 1 << 13;

/// A kind of reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Style {
    /// 100 bases of the forward strand with 5% edits; one read in ten is random
    Course,
    /// 150 bases of either strand with 1.07% substitutions and 0.03% indels
    Illumina,
}

impl Style {
    /// The usual length of its reads.
    pub fn length(self) -> u32 {
        if self == Self::Course { 100 } else { 150 }
    }

    /// The chances that a base is edited, that an edit is a gap, and that a gap grows.
    fn chances(self) -> [f64; 3] {
        if self == Self::Course { [0.05, 2.0 / 3.0, 0.0] } else { [0.011, 0.03 / 1.1, 0.3] }
    }
}

/// Where a read was drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The number of the contig.
    pub contig: usize,
    /// The offset there of its leftmost base.
    pub start: u32,
}

/// Some simulated reads.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    /// The FASTQ of the reads, and that of their mates.
    pub texts: [Vec<u8>; 2],
    /// The origin of each read and then of its mate. A random read has none.
    pub origins: Vec<Option<Origin>>,
}

/// How reads are drawn.
#[derive(Clone, Copy, Debug)]
pub struct Sequencer<'a> {
    /// From what.
    pub reference: &'a Reference,
    /// Of what kind.
    pub style: Style,
    /// The bases of each.
    pub length: u32,
    /// Whether each has a mate, from a fragment of 3 lengths, give or take a tenth.
    pub is_paired: bool,
    /// The seed.
    pub seed: u64,
}

impl<'a> Sequencer<'a> {
    /// Single reads of the style's usual length.
    pub fn new(reference: &'a Reference, style: Style) -> Self {
        Self { reference, style, length: style.length(), is_paired: false, seed: 0 }
    }

    /// Passes `count` reads or pairs to `take`, part by part. They are named read1, read2 and so on.
    pub fn run(&self, count: usize, take: impl FnMut(Sample) -> Result<()>) -> Result<()> {
        ensure!(
            (1..=MAX_READ_LENGTH).contains(&(self.length as usize)),
            "a read must have 1 to {MAX_READ_LENGTH} bases"
        );
        ensure!(count as u64 <= 1 << 36, "{count} reads are more than the limit of 2^36");
        // Room for the longest fragment, and for deletions.
        let room = u64::from(self.length) * if self.is_paired { 5 } else { 1 }
            + u64::from(self.length) / 4;
        let ends = self.reference.contigs().iter().scan(0, |total, contig| {
            *total += (contig.length + 1).saturating_sub(room);
            Some(*total)
        });
        let ends: Vec<u64> = ends.collect();
        ensure!(ends.last() > Some(&0), "no contig has the {room} bases that these reads need");
        let tasks: Vec<_> = spans(count, FRAGMENTS_PER_TASK).collect();
        let draw = |_: &mut (), numbers: &Range<usize>| Ok(self.draw(numbers.clone(), &ends));
        overlap(&mut vec![(); rayon::current_num_threads()], &tasks, draw, take)
    }

    /// `ends` counts the places where a fragment may start, up to the end of each contig.
    fn draw(&self, numbers: Range<usize>, ends: &[u64]) -> Sample {
        let (mut rng, mut sample) =
            (generator(self.seed, !(numbers.start as u64)), Sample::default());
        let mut codes = Vec::new();
        for number in numbers {
            let place = rng.random_range(0..ends[ends.len() - 1]);
            let contig = ends.partition_point(|&end| end <= place);
            let start = (place - contig.checked_sub(1).map_or(0, |before| ends[before])) as u32;
            let is_random = self.style == Style::Course && rng.random_bool(0.1);
            let is_flipped = self.style != Style::Course && rng.random();
            let lengths = (2.0 + 0.3 * rng.sample::<f64, _>(StandardNormal)).clamp(0.0, 4.0);
            let between = (lengths * f64::from(self.length)) as u32;
            for side in 0..=usize::from(self.is_paired) {
                let is_reverse = is_flipped != (side == 1);
                let start = if self.is_paired && is_reverse { start + between } else { start };
                let origin = (!is_random).then_some(Origin { contig, start });
                self.read(&mut rng, origin, &mut codes);
                if is_reverse {
                    codes.reverse();
                    codes.iter_mut().filter(|code| **code != UNKNOWN).for_each(|code| *code ^= 2);
                }
                let text = &mut sample.texts[side];
                writeln!(text, "@read{}", number + 1).expect("a vector takes all bytes");
                text.extend(codes.iter().map(|&code| LETTERS[usize::from(code)]));
                text.extend_from_slice(b"\n+\n");
                text.resize(text.len() + codes.len(), b'5');
                text.push(b'\n');
                sample.origins.push(origin);
            }
        }
        sample
    }

    /// The codes of one read, along the forward strand.
    fn read(&self, rng: &mut SmallRng, origin: Option<Origin>, codes: &mut Vec<u8>) {
        let ([edits, gaps, grows], length) = (self.style.chances(), self.length as usize);
        codes.clear();
        let Some(Origin { contig, start }) = origin else {
            return codes.resize_with(length, || rng.random_range(0..4));
        };
        let mut position = self.reference.contigs()[contig].start + u64::from(start);
        while codes.len() < length {
            let unedited = ((1.0 - rng.random::<f64>()).ln() / (1.0 - edits).ln()) as usize;
            let end = position + unedited.min(length - codes.len()) as u64;
            codes.extend((position..end).map(|position| self.reference.code(position)));
            position = end;
            let gap = 1 + (0..).take_while(|_| rng.random_bool(grows)).count();
            match (rng.random_bool(gaps), rng.random()) {
                (true, true) => codes.extend((0..gap).map(|_| rng.random_range(0..4u8))),
                (true, false) => position += gap as u64,
                (false, _) => {
                    codes.push((self.reference.code(position) + rng.random_range(1..4)) % 4);
                    position += 1;
                }
            }
        }
        codes.truncate(length);
    }
}

impl Origin {
    /// Whether a read from here was placed right, given that clips and gaps shift its start.
    pub fn is_near(self, contig: usize, start: u32) -> bool {
        self.contig == contig && self.start.abs_diff(start) <= 20
    }
}

impl Sample {
    /// The reads, packed, each followed by its mate.
    pub fn reads(&self) -> Result<Reads> {
        let [mut firsts, mut seconds] =
            self.texts.each_ref().map(|text| text.split(|&byte| byte == b'\n').skip(1).step_by(4));
        let mut reads = Reads::default();
        for first in &mut firsts {
            [first]
                .into_iter()
                .chain(seconds.next())
                .try_for_each(|letters| reads.push(letters))?;
        }
        Ok(reads)
    }
}
