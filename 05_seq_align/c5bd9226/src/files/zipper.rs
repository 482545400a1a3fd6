//! Writing BGZF, the gzip in short members that BAM is made of.

use libdeflater::{CompressionLvl, Compressor};

/// What a member holds, so that it fits 64 KiB even if nothing is saved.
pub const MEMBER_BYTES: usize = 0xff00;
/// The empty member that shows a file to be whole.
pub const END: &[u8; 28] =
    b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0";
/// A header is the same in all members, up to its last two bytes.
const HEADER_BYTES: usize = 18;

/// One thread's compressor.
pub struct Zipper {
    compressor: Compressor,
    deflated: Vec<u8>,
}

impl Default for Zipper {
    /// libdeflate's quickest level, whose BAM is 13% larger than that of samtools. Level 2 saves 2%
    /// and takes a third longer.
    fn default() -> Self {
        Self {
            compressor: Compressor::new(CompressionLvl::new(1).expect("a level")),
            deflated: Vec::new(),
        }
    }
}

impl Zipper {
    /// `bytes` as a bare deflate stream.
    pub fn deflate(&mut self, bytes: &[u8]) -> &[u8] {
        let most = self.compressor.deflate_compress_bound(bytes.len());
        self.deflated.resize(most.max(self.deflated.len()), 0);
        let count =
            self.compressor.deflate_compress(bytes, &mut self.deflated).expect("the bound holds");
        &self.deflated[..count]
    }

    /// Appends `bytes` to `zipped` as members, and gives the offset there of each and of the end.
    pub fn zip(&mut self, bytes: &[u8], zipped: &mut Vec<u8>) -> Vec<usize> {
        let mut offsets = vec![zipped.len()];
        for part in bytes.chunks(MEMBER_BYTES) {
            let (deflated, trailer) = (
                self.deflate(part),
                [libdeflater::crc32(part), part.len() as u32].map(u32::to_le_bytes),
            );
            let last = HEADER_BYTES + deflated.len() + size_of_val(&trailer) - 1;
            for piece in [
                &END[..HEADER_BYTES - 2],
                &(last as u16).to_le_bytes(),
                deflated,
                trailer.as_flattened(),
            ] {
                zipped.extend_from_slice(piece);
            }
            offsets.push(zipped.len());
        }
        offsets
    }

    /// `bytes` as members.
    pub fn zipped(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut zipped = Vec::new();
        self.zip(bytes, &mut zipped);
        zipped
    }
}
