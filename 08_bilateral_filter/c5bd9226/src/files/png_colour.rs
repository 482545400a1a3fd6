//! The chunks by which a PNG says what its values mean, which the codec drops.

/// Gamma, primaries, sRGB, and HDR's code points, mastering display and light levels.
const KEPT: [&[u8]; 6] = [b"gAMA", b"cHRM", b"sRGB", b"cICP", b"mDCV", b"cLLI"];
/// The signature and the first chunk, whose size is fixed.
const HEADER_BYTES: usize = 8 + 25;

/// Those chunks of a PNG `file`, whole.
pub fn chunks_of(file: &[u8]) -> Vec<u8> {
    let (mut kept, mut rest) = (Vec::new(), file.get(HEADER_BYTES..).unwrap_or_default());
    while let Some(&len) = rest.first_chunk()
        && let Some((chunk, after)) = rest.split_at_checked(12 + u32::from_be_bytes(len) as usize)
        && &chunk[4..8] != b"IDAT"
    {
        if KEPT.contains(&&chunk[4..8]) {
            kept.extend_from_slice(chunk);
        }
        rest = after;
    }
    kept
}

/// Adds such `chunks` to a PNG `file`.
pub fn insert(mut file: Vec<u8>, chunks: &[u8]) -> Vec<u8> {
    file.splice(HEADER_BYTES..HEADER_BYTES, chunks.iter().copied());
    file
}
