//! The genomes that reads are placed on.

use std::collections::HashSet;
use std::ops::Range;

use common::input::quoted;
use common::{Result, ensure};

use crate::bases::{Block, LETTERS, UNKNOWN};
use crate::memory::zeroed_table;
use crate::reads::MAX_READ_LENGTH;

/// The unknown bases around each contig. No read or chain of diagonals can reach across them.
const PADDING: u64 = MAX_READ_LENGTH as u64 + 128;
/// The longest contig that SAM allows.
const MAX_CONTIG_LENGTH: u64 = i32::MAX as u64;

/// One sequence of a reference.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contig {
    /// Its name, which no other has.
    pub name: String,
    /// The position of its first base among [`Reference::blocks`].
    pub start: u64,
    /// The number of its bases.
    pub length: u64,
}

impl Contig {
    /// The part of `positions` that is in this contig.
    pub(crate) fn cut(&self, positions: Range<u64>) -> Range<u64> {
        positions.start.max(self.start)..positions.end.min(self.start + self.length)
    }
}

/// Contigs, packed one after another at three bits a base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    contigs: Vec<Contig>,
    pub(crate) blocks: Vec<Block>,
    /// The IUPAC codes but N, by position.
    pub(crate) ambiguous: Vec<(u64, u8)>,
    /// The numbers of the ALT contigs, in order.
    alts: Vec<usize>,
}

impl Reference {
    /// Contigs of these names and lengths, whose bases are still unknown.
    pub(crate) fn blank(contigs: impl IntoIterator<Item = (String, u64)>) -> Result<Self> {
        let mut next = PADDING;
        let place = |(name, length): (String, u64)| {
            let start = next;
            next = (start + length + PADDING).next_multiple_of(32);
            Contig { name, start, length }
        };
        let contigs: Vec<_> = contigs.into_iter().map(place).collect();
        ensure!(!contigs.is_empty(), "it holds no bases");
        let mut names = HashSet::new();
        for Contig { name, length, .. } in &contigs {
            ensure!(names.insert(name), "two contigs are named {}", quoted(name));
            ensure!(
                *length <= MAX_CONTIG_LENGTH,
                "contig {} has {length} bases, more than the limit of {MAX_CONTIG_LENGTH}",
                quoted(name)
            );
        }
        Ok(Self {
            blocks: zeroed_table((next / 32) as usize)?,
            contigs,
            ambiguous: Vec::new(),
            alts: Vec::new(),
        })
    }

    /// The contigs in their order.
    pub fn contigs(&self) -> &[Contig] {
        &self.contigs
    }

    /// Makes the contigs with these `names` alternative forms of parts of the others, and counts them.
    pub fn mark_alts(&mut self, names: &HashSet<&str>) -> usize {
        self.alts = (0..self.contigs.len())
            .filter(|&own| names.contains(&*self.contigs[own].name))
            .collect();
        self.alts.len()
    }

    /// Whether a contig is such an ALT.
    pub fn is_alt(&self, contig: usize) -> bool {
        self.alts.binary_search(&contig).is_ok()
    }

    /// The first diagonal of the first ALT contig, or else a position past all.
    pub(crate) fn first_alt(&self) -> u64 {
        self.alts
            .first()
            .map_or(u64::MAX, |&first| self.contigs[first].start - MAX_READ_LENGTH as u64)
    }

    /// All bases, with unknown ones between the contigs.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The number of bases in the contigs.
    pub fn length(&self) -> u64 {
        self.contigs.iter().map(|contig| contig.length).sum()
    }

    /// The number of the contig that a read overlaps if it starts at `position`.
    pub(crate) fn contig_near(&self, position: u64) -> usize {
        let reach = position + MAX_READ_LENGTH as u64;
        self.contigs.partition_point(|contig| contig.start <= reach) - 1
    }

    /// The 32 bases from `position` on.
    #[inline(always)]
    pub(crate) fn at(&self, position: u64) -> Block {
        Block::at(&self.blocks, position)
    }

    /// Brings the bases before each of `ends` into the cache. With nothing between them, the misses
    /// overlap.
    pub(crate) fn fetch(&self, ends: impl Iterator<Item = u64>) {
        let word = |position: u64| self.blocks[(position / 32) as usize].known;
        std::hint::black_box(
            ends.fold(0, |all, end| all ^ word(end + 32) ^ word(end - 64) ^ word(end - 160)),
        );
    }

    /// The code of one base.
    #[inline(always)]
    pub(crate) fn code(&self, position: u64) -> u8 {
        self.blocks[(position / 32) as usize].code(position as u32 % 32)
    }

    /// The letter at `position`, in upper case.
    pub fn letter(&self, position: u64) -> u8 {
        match self.code(position) {
            UNKNOWN => (self.ambiguous.binary_search_by_key(&position, |&(at, _)| at))
                .map_or(b'N', |place| self.ambiguous[place].1),
            code => LETTERS[usize::from(code)],
        }
    }
}
