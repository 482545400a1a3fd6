//! The index of a sorted file: BAI, or CSI where a contig is too long for that.

use std::collections::BTreeMap;
use std::ops::Range;

use super::BamRecord;
use crate::files::sam::flags::UNMAPPED;
use crate::files::zipper::{END, Zipper};
use crate::reference::Reference;

/// The smallest bins, and the windows, have 2^14 bases. Each level above has bins eight times as wide.
const WINDOW_BITS: u32 = 14;
const BAI_LEVELS: u32 = 5;

/// The number of the first bin that is so many levels below the top.
fn first_bin(level: u32) -> u32 {
    ((1 << (3 * level)) - 1) / 7
}

fn bin_within(levels: u32, Range { start, end }: Range<u32>) -> u32 {
    let shift = |level| WINDOW_BITS + 3 * (levels - level);
    let [first, last] = [start, end.wrapping_sub(1)].map(u64::from);
    let level =
        (0..=levels).rfind(|&level| first >> shift(level) == last >> shift(level)).unwrap_or(0);
    first_bin(level) + (first >> shift(level)) as u32
}

/// The smallest bin of a BAI that holds these `bases`, as a record states it.
pub fn bin_of(bases: Range<u32>) -> u16 {
    bin_within(BAI_LEVELS, bases) as u16
}

/// What the index must know of a record.
#[derive(Clone, Debug)]
pub struct Extent {
    contig: u32,
    bases: Range<u32>,
    is_mapped: bool,
    /// Its virtual offsets: that of a BGZF member, times 2^16, plus that of a byte within it.
    pub bytes: Range<u64>,
}

impl Extent {
    /// That of `record`, at these `bytes`.
    pub fn of(record: BamRecord, bytes: Range<u64>) -> Self {
        Self {
            contig: record.contig(),
            bases: record.start()..record.end(),
            is_mapped: !record.has(UNMAPPED),
            bytes,
        }
    }
}

#[derive(Default)]
struct Contig {
    bins: BTreeMap<u32, Vec<Range<u64>>>,
    /// For each window, the offset of a record that none which overlaps it comes before.
    windows: Vec<u64>,
    bytes: Option<Range<u64>>,
    /// The mapped records, and the unmapped ones.
    counts: [u64; 2],
}

/// An index that is being built.
pub struct Indexer {
    levels: u32,
    contigs: Vec<Contig>,
    /// The contig, the bin and the bytes of the latest records, which most records only extend.
    open: Option<(usize, u32, Range<u64>)>,
    unplaced: u64,
}

impl Indexer {
    /// An empty one.
    pub fn new(reference: &Reference) -> Self {
        let is_long = reference
            .contigs()
            .iter()
            .any(|contig| contig.length > 1 << (WINDOW_BITS + 3 * BAI_LEVELS));
        let contigs = reference.contigs().iter().map(|_| Contig::default()).collect();
        Self { levels: BAI_LEVELS + u32::from(is_long), contigs, open: None, unplaced: 0 }
    }

    /// Whether it will be a CSI, and not a BAI.
    pub fn is_csi(&self) -> bool {
        self.levels > BAI_LEVELS
    }

    /// Takes in the file's next record.
    pub fn add(&mut self, Extent { contig: number, bases, is_mapped, bytes }: Extent) {
        let Some(contig) = self.contigs.get_mut(number as usize) else { return self.unplaced += 1 };
        contig.counts[usize::from(!is_mapped)] += 1;
        contig.bytes.get_or_insert(bytes.clone()).end = bytes.end;
        let windows = ((bases.end - 1) >> WINDOW_BITS) as usize + 1;
        contig.windows.resize(windows.max(contig.windows.len()), bytes.start);
        let own = (number as usize, bin_within(self.levels, bases));
        match &mut self.open {
            Some((contig, bin, open)) if (*contig, *bin) == own => open.end = bytes.end,
            _ => {
                self.close();
                self.open = Some((own.0, own.1, bytes));
            }
        }
    }

    fn close(&mut self) {
        let Some((contig, bin, bytes)) = self.open.take() else { return };
        let chunks = self.contigs[contig].bins.entry(bin).or_default();
        match chunks.last_mut() {
            // A reader unzips whole members anyway.
            Some(last) if last.end >> 16 == bytes.start >> 16 => last.end = bytes.end,
            _ => chunks.push(bytes),
        }
    }

    /// The file's content.
    pub fn finish(mut self) -> Vec<u8> {
        self.close();
        let (is_csi, levels) = (self.is_csi(), self.levels);
        let count = |out: &mut Vec<u8>, value: usize| out.extend((value as u32).to_le_bytes());
        let mut out = Vec::from(if is_csi { b"CSI\x01" } else { b"BAI\x01" });
        if is_csi {
            out.extend([WINDOW_BITS, levels, 0].map(u32::to_le_bytes).as_flattened());
        }
        count(&mut out, self.contigs.len());
        for Contig { mut bins, windows, bytes, counts } in self.contigs {
            // A bin past the last holds the totals.
            bins.extend(
                bytes.map(|bytes| (first_bin(levels + 1) + 1, vec![bytes, counts[0]..counts[1]])),
            );
            count(&mut out, bins.len());
            for (bin, chunks) in bins {
                out.extend(bin.to_le_bytes());
                if is_csi {
                    let level = (0..=levels).rfind(|&level| first_bin(level) <= bin).unwrap_or(0);
                    let window = (bin - first_bin(level)) << (3 * (levels - level));
                    out.extend(windows.get(window as usize).unwrap_or(&0).to_le_bytes());
                }
                count(&mut out, chunks.len());
                out.extend(
                    chunks
                        .into_iter()
                        .flat_map(|chunk| [chunk.start, chunk.end])
                        .flat_map(u64::to_le_bytes),
                );
            }
            if !is_csi {
                count(&mut out, windows.len());
                out.extend(windows.into_iter().flat_map(u64::to_le_bytes));
            }
        }
        out.extend(self.unplaced.to_le_bytes());
        if is_csi { [&Zipper::default().zipped(&out)[..], END].concat() } else { out }
    }
}
