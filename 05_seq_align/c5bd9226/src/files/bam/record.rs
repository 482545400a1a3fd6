//! Reading the fields of an encoded record.

use crate::files::sam::flags::{REVERSE, UNMAPPED};

/// The fields before the name, with the record's length.
const FIXED_BYTES: usize = 36;
const FLAGS_AT: usize = 18;

/// One whole record, from its length on.
#[derive(Clone, Copy, Debug)]
pub struct BamRecord<'a>(&'a [u8]);

/// The records that `bytes` is made of, which this program has encoded, with the offset of each.
pub fn records(bytes: &[u8]) -> impl Iterator<Item = (usize, BamRecord<'_>)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let record = (next < bytes.len()).then(|| BamRecord::at(&bytes[next..]))?;
        let start = next;
        next += record.0.len();
        Some((start, record))
    })
}

impl<'a> BamRecord<'a> {
    /// The one that `bytes` starts with, which this program has encoded.
    #[inline]
    pub fn at(bytes: &'a [u8]) -> Self {
        Self(&bytes[..4 + Self(bytes).word(0) as usize])
    }

    /// The one that `bytes` is, if its parts fit in it.
    pub(super) fn checked(bytes: &'a [u8]) -> Option<Self> {
        Some(Self(bytes)).filter(|record| {
            bytes.len() >= FIXED_BYTES && bytes[12] > 0 && record.tags_at() <= bytes.len()
        })
    }

    /// All of it.
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    fn word(self, at: usize) -> u32 {
        u32::from_le_bytes(*self.0[at..].first_chunk().expect("the fixed fields are there"))
    }

    /// The number of its contig, or all ones.
    pub fn contig(self) -> u32 {
        self.word(4)
    }

    /// The offset of its first aligned base, or all ones.
    pub fn start(self) -> u32 {
        self.word(8)
    }

    /// Whether it has any of `flags`.
    pub fn has(self, flags: u16) -> bool {
        (self.word(16) >> 16) as u16 & flags != 0
    }

    /// Sets `flags` in the record that `bytes` starts with.
    pub fn raise(bytes: &mut [u8], flags: u16) {
        bytes[FLAGS_AT..]
            .iter_mut()
            .zip(flags.to_le_bytes())
            .for_each(|(byte, more)| *byte |= more);
    }

    pub(super) fn name(self) -> &'a [u8] {
        &self.0[FIXED_BYTES..self.cigar_at() - 1]
    }

    fn cigar_at(self) -> usize {
        FIXED_BYTES + usize::from(self.0[12])
    }

    fn bases_at(self) -> usize {
        self.cigar_at() + 4 * usize::from(self.word(16) as u16)
    }

    fn qualities_at(self) -> usize {
        self.bases_at() + (self.word(20) as usize).div_ceil(2)
    }

    fn tags_at(self) -> usize {
        self.qualities_at() + self.word(20) as usize
    }

    /// The letter and the length of each run of its CIGAR.
    fn runs(self) -> impl DoubleEndedIterator<Item = (u8, u32)> {
        let words = self.0[self.cigar_at()..self.bases_at()]
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word));
        words.map(|word| (b"MIDNSHP=X???????"[word as usize % 16], word >> 4))
    }

    /// The offset after its last aligned base. An unmapped read beside its mate takes one base.
    pub fn end(self) -> u32 {
        let spanned = self.runs().filter(|run| matches!(run.0, b'M' | b'D')).map(|run| run.1).sum();
        self.start().wrapping_add(if self.has(UNMAPPED) { 1 } else { spanned })
    }

    /// Where the read's first base would lie if it were not clipped.
    pub fn five_prime_end(self) -> i64 {
        let clipped = |run: Option<(u8, u32)>| {
            run.filter(|run| matches!(run.0, b'S' | b'H')).map_or(0, |run| run.1.into())
        };
        match self.has(REVERSE) {
            true => i64::from(self.end()) - 1 + clipped(self.runs().next_back()),
            false => i64::from(self.start()) - clipped(self.runs().next()),
        }
    }

    /// Two bases to a byte.
    pub(super) fn packed_bases(self) -> &'a [u8] {
        &self.0[self.bases_at()..self.qualities_at()]
    }

    /// One for each base, from 0; or all ones.
    pub fn qualities(self) -> &'a [u8] {
        &self.0[self.qualities_at()..self.tags_at()]
    }

    /// The name and the value of each tag that is text, as far as the tags are sound.
    pub fn text_tags(self) -> impl Iterator<Item = ([u8; 2], &'a [u8])> {
        let width = |kind: u8| {
            b"AcCsSiIf"
                .iter()
                .position(|&own| own == kind)
                .map(|place| [1, 1, 1, 2, 2, 4, 4, 4][place])
        };
        let mut rest = &self.0[self.tags_at()..];
        let tags = std::iter::from_fn(move || {
            let (&[first, second, kind], value) = rest.split_first_chunk()?;
            let bytes = match kind {
                b'Z' | b'H' => memchr::memchr(0, value)? + 1,
                b'B' => {
                    5 + width(*value.first()?)?
                        * u32::from_le_bytes(*value[1..].first_chunk()?) as usize
                }
                _ => width(kind)?,
            };
            rest = value.get(bytes..)?;
            Some((kind == b'Z').then(|| ([first, second], &value[..bytes - 1])))
        });
        tags.flatten()
    }
}
