//! Random references, with repeats like those of real genomes.

use std::ops::Range;

use common::{Result, ensure};
use rand::Rng;
use rand::rngs::SmallRng;
use rayon::prelude::*;

use super::generator;
use crate::bases::{Block, first_bits};
use crate::reference::{Contig, Reference};

const BLOCKS_PER_TASK: usize = 1 << 14;
const LINE_BASES: u64 = 80;
const LINES_PER_TASK: u64 = 1 << 12;
const TASKS_AT_ONCE: usize = 64;

/// A reference to make.
#[derive(Clone, Copy, Debug)]
pub struct Genome {
    /// Its bases.
    pub length: u64,
    /// The contigs that share them.
    pub contigs: u64,
    /// About what part of it is overwritten by repeats.
    pub repeats: f64,
    /// The seed.
    pub seed: u64,
}

/// A kind of repeat.
struct Family {
    /// The bases of a copy, and the part of them that is changed.
    length: u64,
    divergence: Range<f64>,
    copies: u64,
    /// Whether the copies follow each other.
    is_tandem: bool,
}

impl Family {
    /// Short and old ones in many copies, long and young ones in few, duplications and satellites.
    fn draw(rng: &mut SmallRng) -> Self {
        let (lengths, divergence, copies, is_tandem) = match rng.random_range(0..40) {
            0 => (250..350, 0.02..0.15, 200..3000, false),
            1..3 => (1000..5000, 0.002..0.05, 5..60, false),
            3..12 => (1000..20_000, 0.0..0.01, 1..3, false),
            _ => (2..180, 0.0..0.03, 4..40, true),
        };
        Self {
            length: rng.random_range(lengths),
            divergence,
            copies: rng.random_range(copies),
            is_tandem,
        }
    }
}

impl Genome {
    /// Makes it.
    pub fn generate(self) -> Result<Reference> {
        let Self { length, contigs, .. } = self;
        ensure!((1..=length).contains(&contigs), "{contigs} contigs cannot share {length} bases");
        ensure!(contigs <= 1 << 24, "{contigs} contigs are more than the limit of 2^24");
        let length_of = |number: u64| length / contigs + u64::from(number < length % contigs);
        let mut reference = Reference::blank(
            (0..contigs).map(|number| (format!("contig{}", number + 1), length_of(number))),
        )?;
        for Contig { start, length, .. } in reference.contigs().to_vec() {
            let blocks =
                &mut reference.blocks[(start / 32) as usize..][..length.div_ceil(32) as usize];
            blocks.par_chunks_mut(BLOCKS_PER_TASK).enumerate().for_each(|(task, blocks)| {
                let (mut rng, first) =
                    (generator(self.seed, start + task as u64), task * BLOCKS_PER_TASK);
                for (number, block) in (first as u64..).zip(blocks) {
                    let known = first_bits((length - 32 * number).min(32) as u32);
                    *block = Block {
                        low: rng.random::<u32>() & known,
                        high: rng.random::<u32>() & known,
                        known,
                    };
                }
            });
        }
        self.plant_repeats(&mut reference);
        Ok(reference)
    }

    fn plant_repeats(self, reference: &mut Reference) {
        let (mut rng, mut left) =
            (generator(self.seed, 0), (self.repeats * self.length as f64) as u64);
        let shortest = self.length / self.contigs;
        while left > 0 {
            let family = Family::draw(&mut rng);
            let length = family.length.min(shortest.div_ceil(2));
            let copies = family.copies.min(left.div_ceil(length));
            let anywhere = |rng: &mut SmallRng, reference: &Reference, room: u64| {
                let contig = &reference.contigs()[rng.random_range(0..self.contigs as usize)];
                contig.start + rng.random_range(0..=contig.length - room)
            };
            let copies = if family.is_tandem { copies.min(shortest / length - 1) } else { copies };
            let source = anywhere(
                &mut rng,
                reference,
                length * if family.is_tandem { copies + 1 } else { 1 },
            );
            for copy in 1..=copies {
                let target = if family.is_tandem {
                    source + copy * length
                } else {
                    anywhere(&mut rng, reference, length)
                };
                let divergence = rng.random_range(family.divergence.clone());
                for offset in 0..length {
                    let change =
                        if rng.random_bool(divergence) { rng.random_range(1..4) } else { 0 };
                    let code = reference.code(source + offset) ^ change;
                    set_code(&mut reference.blocks, target + offset, code.into());
                }
            }
            left = left.saturating_sub(length * copies.max(1));
        }
    }
}

fn set_code(blocks: &mut [Block], position: u64, code: u32) {
    let (block, bit) = (&mut blocks[(position / 32) as usize], position % 32);
    block.low = block.low & !(1 << bit) | (code & 1) << bit;
    block.high = block.high & !(1 << bit) | (code >> 1) << bit;
}

/// Passes `reference` to `write` as FASTA, piece by piece.
pub fn write_fasta(
    reference: &Reference,
    mut write: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let lines_from = |&(contig, first): &(&Contig, u64)| {
        let mut text =
            if first == 0 { format!(">{}\n", contig.name).into_bytes() } else { Vec::new() };
        for start in
            (first..contig.length).step_by(LINE_BASES as usize).take(LINES_PER_TASK as usize)
        {
            let line = contig.cut(contig.start + start..contig.start + start + LINE_BASES);
            text.extend(line.map(|position| reference.letter(position)));
            text.push(b'\n');
        }
        text
    };
    let tasks = reference.contigs().iter().flat_map(|contig| {
        (0..contig.length)
            .step_by((LINES_PER_TASK * LINE_BASES) as usize)
            .map(move |first| (contig, first))
    });
    for tasks in tasks.collect::<Vec<_>>().chunks(TASKS_AT_ONCE) {
        let texts: Vec<_> = tasks.par_iter().map(lines_from).collect();
        texts.iter().try_for_each(|text| write(text))?;
    }
    Ok(())
}
