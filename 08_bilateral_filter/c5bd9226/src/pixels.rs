//! Images in host memory.

use std::fmt;

use common::{Result, ensure, zeroed_vec};

/// The size of a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// One byte.
    Eight,
    /// Two bytes, little-endian.
    Sixteen,
}

impl Depth {
    /// Bytes per sample.
    pub fn bytes(self) -> usize {
        if self == Self::Eight { 1 } else { 2 }
    }

    /// How many steps of a sample make one step of the 0-255 scale.
    pub fn scale(self) -> f64 {
        if self == Self::Eight { 1.0 } else { 257.0 }
    }
}

/// The shape of an image: rows of interleaved samples, with no padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    width: usize,
    height: usize,
    channels: usize,
    depth: Depth,
    is_float: bool,
}

impl Layout {
    /// The longest side.
    pub const MAX_SIDE: usize = 1 << 24;
    /// The most pixels.
    pub const MAX_PIXELS: usize = 1 << 31;

    /// A layout with 1 to 4 channels: grey, grey and alpha, colour, or colour and alpha.
    pub fn new(width: usize, height: usize, channels: usize, depth: Depth) -> Result<Self> {
        ensure!(width > 0 && height > 0, "an image of {width}x{height} pixels is empty");
        ensure!(
            width.max(height) <= Self::MAX_SIDE && width * height <= Self::MAX_PIXELS,
            "{width}x{height} is past the limit of {} pixels a side and {} in all",
            Self::MAX_SIDE,
            Self::MAX_PIXELS
        );
        ensure!((1..=4).contains(&channels), "{channels} channels; there must be 1 to 4");
        Ok(Self { width, height, channels, depth, is_float: false })
    }

    /// The same with samples of little-endian `f32`.
    pub fn floats(width: usize, height: usize, channels: usize) -> Result<Self> {
        Ok(Self { is_float: true, ..Self::new(width, height, channels, Depth::Sixteen)? })
    }

    /// Whether its samples are `f32`.
    pub fn is_float(self) -> bool {
        self.is_float
    }

    /// Bytes per sample.
    pub fn sample_bytes(self) -> usize {
        if self.is_float { size_of::<f32>() } else { self.depth.bytes() }
    }

    /// How many of a sample's own units make one of `sigma_color`. Floats have no other scale.
    pub fn scale(self) -> f64 {
        if self.is_float { 1.0 } else { self.depth.scale() }
    }

    /// Writes `level` into the bytes of a `sample`, rounded to nearest.
    pub fn encode(self, level: f64, sample: &mut [u8]) {
        let bits =
            if self.is_float { (level as f32).to_bits() } else { level.round_ties_even() as u32 };
        sample.copy_from_slice(&bits.to_le_bytes()[..self.sample_bytes()]);
    }

    /// Pixels per row.
    pub fn width(self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn height(self) -> usize {
        self.height
    }

    /// Samples per pixel.
    pub fn channels(self) -> usize {
        self.channels
    }

    /// The size of a sample, unless that [is a float](Self::is_float).
    pub fn depth(self) -> Depth {
        self.depth
    }

    /// The channels that are filtered: all but alpha.
    pub fn colours(self) -> usize {
        if self.channels < 3 { 1 } else { 3 }
    }

    /// The number of pixels.
    pub fn pixels(self) -> usize {
        self.width * self.height
    }

    /// The size of a pixel.
    pub fn pixel_bytes(self) -> usize {
        self.channels * self.sample_bytes()
    }

    /// The size of the whole image.
    pub fn bytes(self) -> usize {
        self.pixels() * self.pixel_bytes()
    }

    /// The layout of a map with one byte for each pixel.
    pub fn map(self) -> Self {
        Self { channels: 1, depth: Depth::Eight, is_float: false, ..self }
    }

    /// Refuses a buffer of another size.
    pub fn check_len(self, what: &str, len: usize) -> Result<()> {
        ensure!(len == self.bytes(), "{what} has {len} bytes, but {self} takes {}", self.bytes());
        Ok(())
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = ["grey", "grey and alpha", "RGB", "RGBA"][self.channels - 1];
        let float = if self.is_float { " float" } else { "" };
        write!(f, "{}x{} {}-bit{float} {kind}", self.width, self.height, 8 * self.sample_bytes())
    }
}

/// An image that owns its samples.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    layout: Layout,
    bytes: Vec<u8>,
}

impl Image {
    /// Checks that `bytes` fill `layout`.
    pub fn new(layout: Layout, bytes: Vec<u8>) -> Result<Self> {
        layout.check_len("the image", bytes.len())?;
        Ok(Self { layout, bytes })
    }

    /// An image of zeros.
    pub fn black(layout: Layout) -> Result<Self> {
        Self::new(layout, zeroed_vec(layout.bytes())?)
    }

    /// Its shape.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// Its samples.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Its samples, to change.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// Borrows it.
    pub fn view(&self) -> View<'_> {
        View { layout: self.layout, bytes: &self.bytes }
    }
}

/// An image in someone else's memory.
#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    layout: Layout,
    bytes: &'a [u8],
}

impl<'a> View<'a> {
    /// Checks that `bytes` fill `layout`.
    pub fn new(layout: Layout, bytes: &'a [u8]) -> Result<Self> {
        layout.check_len("the image", bytes.len())?;
        Ok(Self { layout, bytes })
    }

    /// Its shape.
    pub fn layout(self) -> Layout {
        self.layout
    }

    /// Its samples.
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// The sample at `index` in memory, of any type.
    #[inline]
    pub fn level(self, index: usize) -> f32 {
        if self.layout.is_float {
            bytemuck::pod_read_unaligned(&self.bytes[4 * index..][..4])
        } else {
            self.nth_sample(index).into()
        }
    }

    /// One sample of an integer image.
    #[inline]
    pub fn sample(self, x: usize, y: usize, channel: usize) -> u16 {
        self.nth_sample((y * self.layout.width + x) * self.layout.channels + channel)
    }

    /// That at `index` in memory.
    #[inline]
    pub fn nth_sample(self, index: usize) -> u16 {
        match self.layout.depth {
            Depth::Eight => self.bytes[index].into(),
            Depth::Sixteen => {
                u16::from_le_bytes([self.bytes[2 * index], self.bytes[2 * index + 1]])
            }
        }
    }
}
