//! Describing a frame on the command line, in ffmpeg's terms.

use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use common::{Result, invalid};

use crate::video::{Chroma, Yuv};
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
    /// Grey floats
    Grayf32le,
}

/// A kind of raw frame that has planes.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum PlanarFormat {
    #[value(alias = "i420")]
    Yuv420p,
    Yuv422p,
    Yuv444p,
    Yuv420p10le,
    Nv12,
}

impl PlanarFormat {
    pub fn yuv(self, size: [usize; 2]) -> Yuv {
        let (chroma, bits) = match self {
            Self::Yuv420p => (Chroma::Planar([2, 2]), 8),
            Self::Yuv422p => (Chroma::Planar([2, 1]), 8),
            Self::Yuv444p => (Chroma::Planar([1, 1]), 8),
            Self::Yuv420p10le => (Chroma::Planar([2, 2]), 10),
            Self::Nv12 => (Chroma::Interleaved, 8),
        };
        Yuv { size, chroma, bits }
    }
}

/// Any kind of raw frame.
#[derive(Clone, Copy, Debug)]
pub enum FrameFormat {
    Packed(PixelFormat),
    Planar(PlanarFormat),
}

impl ValueEnum for FrameFormat {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<FrameFormat>> = LazyLock::new(|| {
            let packed = PixelFormat::value_variants().iter().copied().map(FrameFormat::Packed);
            packed
                .chain(PlanarFormat::value_variants().iter().copied().map(FrameFormat::Planar))
                .collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Packed(format) => format.to_possible_value(),
            Self::Planar(format) => format.to_possible_value(),
        }
    }
}

impl PixelFormat {
    /// The layout of a frame of such pixels.
    pub fn layout(self, [width, height]: [usize; 2]) -> Result<Layout> {
        let (channels, depth) = match self {
            Self::Grayf32le => return Layout::floats(width, height, 1),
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
