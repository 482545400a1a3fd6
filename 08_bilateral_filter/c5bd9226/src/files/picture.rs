//! PNG and JPEG.

use std::io::Cursor;

use common::{Error, Result, ensure, invalid};
use image::codecs::jpeg::{JpegDecoder, JpegEncoder};
use image::codecs::png::{PngDecoder, PngEncoder};
use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageError};

use super::Picture;
use crate::{Depth, Image, Layout};

const START_OF_IMAGE: u8 = 0xd8;
const END_OF_IMAGE: u8 = 0xd9;
/// The best that JPEG can do: one bit for a block of 8 x 8.
const JPEG_PIXELS_PER_BYTE: usize = 8 * 64;
/// The best that PNG can do: 1-bit pixels, which deflate shrinks 1032 times.
const PNG_PIXELS_PER_BYTE: usize = 8 * 1032;

/// Decodes a PNG or a JPEG. Palettes and depths under 8 bits are expanded.
pub fn decode(file: &[u8]) -> Result<Picture> {
    if file.starts_with(&[0xff, START_OF_IMAGE]) {
        ensure!(jpeg_is_whole(file), "cannot decode the image: the JPEG data is cut off");
        return decode_with(
            JpegDecoder::new(Cursor::new(file)).map_err(damaged)?,
            file.len() * JPEG_PIXELS_PER_BYTE,
        );
    }
    let decoder = PngDecoder::new(Cursor::new(file)).map_err(damaged)?;
    ensure!(!decoder.is_apng().map_err(damaged)?, "it is animated; use `stream` for video");
    decode_with(decoder, file.len() * PNG_PIXELS_PER_BYTE)
}

/// Whether a JPEG reaches its end marker. The decoder would paint a missing part grey.
fn jpeg_is_whole(mut rest: &[u8]) -> bool {
    loop {
        rest = match *rest {
            [0xff, END_OF_IMAGE, ..] => return true,
            // These segments are skipped by their length: a thumbnail has an end marker too.
            [0xff, 0xc0..=0xcf | 0xda..=0xfe, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default()
            }
            [_, ..] => &rest[1..],
            [] => return false,
        };
    }
}

fn decode_with(mut decoder: impl ImageDecoder, most_pixels: usize) -> Result<Picture> {
    let (width, height) = decoder.dimensions();
    let layout = layout_of(width, height, decoder.color_type())?;
    ensure!(
        layout.pixels() <= most_pixels,
        "cannot decode the image: the file is too short for {layout}"
    );
    // Lack of memory is an error here, where in the decoder it would abort.
    drop(Image::black(layout)?);
    // A CMYK JPEG comes out as RGB, which its profile does not describe.
    let space: &[u8] = if layout.colours() == 1 { b"GRAY" } else { b"RGB " };
    let profile = decoder.icc_profile().map_err(damaged)?;
    let profile = profile.filter(|profile| profile.get(16..20) == Some(space));
    // Cameras store pixels sideways with a note to turn them. The note is not written again.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);

    let mut decoded = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    decoded.apply_orientation(orientation);
    let layout = layout_of(decoded.width(), decoded.height(), decoded.color())?;
    Ok(Picture { image: Image::new(layout, decoded.into_bytes())?, profile })
}

fn layout_of(width: u32, height: u32, colour: ColorType) -> Result<Layout> {
    let is_8_bit = colour.bytes_per_pixel() == colour.channel_count();
    let depth = if is_8_bit { Depth::Eight } else { Depth::Sixteen };
    Layout::new(width as usize, height as usize, colour.channel_count().into(), depth)
}

fn damaged(error: ImageError) -> Error {
    invalid!("cannot decode the image: {error}")
}

/// The bytes of a PNG file.
pub fn encode_png(picture: &Picture) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    encode_with(PngEncoder::new(&mut file), picture)?;
    Ok(file)
}

/// The bytes of a JPEG file, at a `quality` from 1 to 100.
pub fn encode_jpeg(picture: &Picture, quality: u8) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    encode_with(JpegEncoder::new_with_quality(&mut file, quality), picture)?;
    Ok(file)
}

fn encode_with(mut encoder: impl ImageEncoder, picture: &Picture) -> Result<()> {
    use ColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
    let layout = picture.image.layout();
    let colour = match layout.depth() {
        Depth::Eight => [L8, La8, Rgb8, Rgba8],
        Depth::Sixteen => [L16, La16, Rgb16, Rgba16],
    }[layout.channels() - 1];
    let (width, height) = (layout.width() as u32, layout.height() as u32);
    let tagged = picture.profile.clone().map_or(Ok(()), |profile| encoder.set_icc_profile(profile));
    tagged
        .map_err(ImageError::Unsupported)
        .and_then(|()| encoder.write_image(picture.image.bytes(), width, height, colour.into()))
        .map_err(|error| invalid!("cannot encode the image: {error}"))
}
