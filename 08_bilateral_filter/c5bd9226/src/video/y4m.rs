//! The headers of YUV4MPEG2: a line for the stream, and one before each frame.

use common::{Result, ensure, invalid};

use super::{Chroma, Yuv};

/// How a stream starts, and how each frame does.
pub const STREAM_MAGIC: &[u8] = b"YUV4MPEG2 ";
/// See [`STREAM_MAGIC`].
pub const FRAME_MAGIC: &[u8] = b"FRAME";

/// What a stream's header says.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// The kind of frame.
    pub yuv: Yuv,
    /// Whether a frame may be two fields from different times.
    pub is_interlaced: bool,
}

impl Header {
    /// Reads the first `line`. Fields that do not shape a frame are passed over.
    pub fn parse(line: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(line.strip_prefix(STREAM_MAGIC).unwrap_or_default());
        let field = |letter: char| -> Result<Option<&str>> {
            let mut found =
                text.split_ascii_whitespace().filter_map(|word| word.strip_prefix(letter));
            let first = found.next();
            ensure!(
                found.all(|other| Some(other) == first),
                "the y4m header has two fields {letter}"
            );
            Ok(first)
        };
        let side = |letter| {
            let text =
                field(letter)?.ok_or_else(|| invalid!("the y4m header has no field {letter}"))?;
            text.parse().map_err(|_| invalid!("the y4m header's {letter} is {text:?}, not a size"))
        };
        let name = field('C')?.unwrap_or("420");
        let (chroma, bits) = colour_space(name).ok_or_else(|| {
            invalid!(
                "the y4m colour space {name:?} is not 420, 422, 444, 411 or mono with 8 to 16 bits"
            )
        })?;
        let yuv = Yuv { size: [side('W')?, side('H')?], chroma, bits };
        yuv.luma()?;
        Ok(Self { yuv, is_interlaced: matches!(field('I')?, Some("t" | "b" | "m")) })
    }
}

fn colour_space(name: &str) -> Option<(Chroma, u32)> {
    let families = [
        ("420", Chroma::Planar([2, 2])),
        ("422", Chroma::Planar([2, 1])),
        ("411", Chroma::Planar([4, 1])),
        ("444alpha", Chroma::WithAlpha),
        ("444", Chroma::Planar([1, 1])),
        ("mono", Chroma::None),
    ];
    let (rest, chroma) =
        families.iter().find_map(|&(start, chroma)| Some((name.strip_prefix(start)?, chroma)))?;
    let bits = match rest {
        // These say where the chroma samples lie.
        "" | "jpeg" | "mpeg2" | "paldv" => 8,
        _ => rest.strip_prefix('p').unwrap_or(rest).parse().ok()?,
    };
    (8..=16).contains(&bits).then_some((chroma, bits))
}
