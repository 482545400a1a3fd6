//! The course's image file: width, height and channels as little-endian 32-bit integers, then the
//! interleaved 8-bit samples.

use std::path::Path;

use common::input::read_at;
use common::output::OutputFile;
use common::{Result, ensure, invalid};

use crate::{Depth, Image, Layout};

const HEADER_BYTES: usize = 12;

/// The layout of a file of `file_len` bytes that begins with `start`.
pub fn layout(start: &[u8], file_len: u64) -> Result<Layout> {
    let header = start.get(..HEADER_BYTES).ok_or_else(|| {
        invalid!("the header takes {HEADER_BYTES} bytes, but the file has {file_len}")
    })?;
    let fields: [i32; 3] = bytemuck::pod_read_unaligned(header);
    let [width, height, channels] = fields;
    ensure!(
        fields.iter().all(|&field| field >= 0),
        "the header gives a negative size: {width}x{height} with {channels} channels"
    );
    let layout = Layout::new(width as usize, height as usize, channels as usize, Depth::Eight)?;
    let expected = (HEADER_BYTES + layout.bytes()) as u64;
    ensure!(file_len == expected, "{layout} takes {expected} bytes, but the file has {file_len}");
    Ok(layout)
}

/// Reads the samples of a file that has `layout`.
pub fn read(path: &Path, layout: Layout) -> Result<Image> {
    Image::new(layout, read_at(path, HEADER_BYTES as u64, layout.bytes())?)
}

/// Writes an 8-bit image.
pub(super) fn write(image: &Image, output: &mut OutputFile) -> Result<()> {
    let layout = image.layout();
    let header = [layout.width(), layout.height(), layout.channels()].map(|field| field as u32);
    output.write(bytemuck::cast_slice(&header))?;
    output.write(image.bytes())
}
