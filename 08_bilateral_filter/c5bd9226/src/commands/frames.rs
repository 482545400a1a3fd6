//! Describing a frame on the command line, in ffmpeg's terms.

use common::{Result, invalid};

use crate::{Depth, Layout};

/// A kind of pixel. The order of the colours makes no difference to the filter.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum PixelFormat {
    /// 8-bit colour; also bgr24
    #[value(alias = "bgr24")]
    Rgb24,
    /// 8-bit colour, then alpha or padding; also bgra, rgb0 and bgr0
    #[value(aliases = ["bgra", "rgb0", "bgr0"])]
    Rgba,
    /// 8-bit grey
    #[value(aliases = ["grey", "gray8"])]
    Gray,
    /// 8-bit grey and alpha
    Ya8,
    /// 16-bit colour; also bgr48le
    #[value(alias = "bgr48le")]
    Rgb48le,
    /// 16-bit colour and alpha; also bgra64le
    #[value(alias = "bgra64le")]
    Rgba64le,
    /// 16-bit grey
    Gray16le,
    /// 16-bit grey and alpha
    Ya16le,
}

impl PixelFormat {
    /// The layout of a frame of such pixels.
    pub fn layout(self, [width, height]: [usize; 2]) -> Result<Layout> {
        let (channels, depth) = match self {
            Self::Gray => (1, Depth::Eight),
            Self::Ya8 => (2, Depth::Eight),
            Self::Rgb24 => (3, Depth::Eight),
            Self::Rgba => (4, Depth::Eight),
            Self::Gray16le => (1, Depth::Sixteen),
            Self::Ya16le => (2, Depth::Sixteen),
            Self::Rgb48le => (3, Depth::Sixteen),
            Self::Rgba64le => (4, Depth::Sixteen),
        };
        Layout::new(width, height, channels, depth)
    }
}

/// Parses `WIDTHxHEIGHT`.
pub fn size(text: &str) -> Result<[usize; 2]> {
    let sides = text.split_once(['x', 'X']);
    let size = sides.and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
    let size = size.ok_or_else(|| invalid!("expected a size such as 1920x1080"))?;
    PixelFormat::Gray.layout(size).map(|_| size)
}
