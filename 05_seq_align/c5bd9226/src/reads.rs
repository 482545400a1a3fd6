//! A batch of reads, packed.

use bytemuck::{Pod, Zeroable};
use common::{Result, ensure, invalid};

use crate::bases::{Block, first_bits, no_base, set_bits, spelled};
use crate::seeds::mix;

/// The longest read: what the registers of a warp can align.
pub const MAX_READ_LENGTH: usize = 1024;
/// So that the positions of a batch fit 32 bits.
const MAX_BLOCKS: usize = 1 << 26;

/// Where a read lies among the bases of its batch.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Read {
    /// The position of its first base.
    pub start: u32,
    /// The number of its bases.
    pub length: u32,
}

/// Reads, each between two blocks of unknown bases. Mates follow each other.
#[derive(Clone, Debug)]
pub struct Reads {
    blocks: Vec<Block>,
    reads: Vec<Read>,
    /// A hash of each read's name, or 0.
    names: Vec<u64>,
}

impl Default for Reads {
    fn default() -> Self {
        Self { blocks: vec![Block::default(); 2], reads: Vec::new(), names: Vec::new() }
    }
}

impl Reads {
    /// Adds a read of bases and IUPAC codes, in either case.
    pub fn push(&mut self, letters: &[u8]) -> Result<()> {
        self.push_named(letters, b"")
    }

    /// The same with a `name` that helps to break its ties, so that equal reads spread over equal places.
    pub fn push_named(&mut self, letters: &[u8], name: &[u8]) -> Result<()> {
        let length = letters.len();
        ensure!(
            length <= MAX_READ_LENGTH,
            "its {length} bases are more than the limit of {MAX_READ_LENGTH}; \
             --skip-long lists such reads as not placed"
        );
        ensure!(self.blocks.len() < MAX_BLOCKS, "too many reads for one batch");
        let start = self.blocks.len();
        for offset in (0..length).step_by(32) {
            let block = Block::pack_from(letters, offset);
            let others = set_bits(!block.known & first_bits((length - offset) as u32));
            let mut others = others.map(|bit| letters[offset + bit as usize]);
            if let Some(letter) = others.find(|&letter| spelled(letter).is_none()) {
                self.blocks.truncate(start);
                return Err(invalid!("{}", no_base(letter)));
            }
            self.blocks.push(block);
        }
        self.blocks.push(Block::default());
        self.reads.push(Read { start: 32 * start as u32, length: length as u32 });
        let (words, rest) = name.as_chunks();
        let last = rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        self.names
            .push(words.iter().fold(last, |hash, &word| mix(hash) ^ u64::from_le_bytes(word)));
        Ok(())
    }

    /// Forgets the reads, and keeps their memory.
    pub fn clear(&mut self) {
        self.blocks.truncate(2);
        self.reads.clear();
        self.names.clear();
    }

    /// The reads in their order.
    pub fn all(&self) -> &[Read] {
        &self.reads
    }

    /// The bases of all of them.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The 32 bases from `offset` on, of a read or of its reverse complement.
    #[inline(always)]
    pub(crate) fn at(&self, read: Read, is_reverse: bool, offset: u32) -> Block {
        match is_reverse {
            false => Block::at(&self.blocks, (read.start + offset).into()),
            true => Block::at(&self.blocks, (read.start + read.length - 32 - offset).into())
                .reverse_complement(),
        }
    }

    /// What breaks a read's ties. It depends on nothing but the read's bases.
    pub(crate) fn salt(&self, read: Read) -> u64 {
        let head = self.blocks[read.start as usize / 32];
        mix(u64::from(head.high) << 32 | u64::from(head.low))
    }

    /// The same with its name, for the last choice among the candidates.
    pub(crate) fn salt_with_name(&self, number: usize) -> u64 {
        self.salt(self.reads[number]) ^ mix(self.names[number])
    }
}
