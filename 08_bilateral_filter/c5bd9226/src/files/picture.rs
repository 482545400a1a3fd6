//! The files that the image crate decodes and encodes.

use std::io::Cursor;

use common::{Error, Result, ensure, invalid};
use image::codecs::bmp::BmpDecoder;
use image::codecs::jpeg::{JpegDecoder, JpegEncoder};
use image::codecs::png::{PngDecoder, PngEncoder};
use image::codecs::pnm::PnmDecoder;
use image::codecs::tiff::TiffDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageError, ImageFormat};

use super::{Picture, floats};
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

/// Decodes any file that is read.
pub(super) fn decode_as(format: ImageFormat, file: &[u8]) -> Result<Picture> {
    let reader = Cursor::new(file);
    match format {
        ImageFormat::Tiff => match floats::decode_grey_tiff(file)? {
            Some(image) => Ok(image.into()),
            None => decode_with(TiffDecoder::new(reader).map_err(damaged)?, usize::MAX),
        },
        ImageFormat::WebP => {
            let decoder = WebPDecoder::new(reader).map_err(damaged)?;
            ensure!(!decoder.has_animation(), "it is animated; use `stream` for video");
            // The decoder would fill in a missing part.
            let stated = 8 + bytemuck::pod_read_unaligned::<u32>(&file[4..8]) as usize;
            ensure!(file.len() >= stated, "cannot decode the image: the WebP data is cut off");
            decode_with(decoder, usize::MAX)
        }
        ImageFormat::Bmp => {
            let decoder = BmpDecoder::new(reader).map_err(damaged)?;
            // BMP has no grey but by a palette. As RGB, its differences would count three times.
            let is_grey = decoder
                .get_palette()
                .is_some_and(|palette| palette.iter().all(|[r, g, b]| r == g && g == b));
            let picture = decode_with(decoder, usize::MAX)?;
            let layout = picture.image.layout();
            if !is_grey || layout.channels() != 3 {
                return Ok(picture);
            }
            Ok(Image::new(
                layout.map(),
                picture.image.bytes().iter().step_by(3).copied().collect(),
            )?
            .into())
        }
        ImageFormat::Pnm => {
            let decoder = PnmDecoder::new(reader).map_err(damaged)?;
            let white = decoder.header().maximal_sample();
            ensure!(
                [1, 255, 65535].contains(&white),
                "its largest value is {white}, and its samples would be stretched; save it with 255 or 65535"
            );
            decode_with(decoder, file.len() * 8)
        }
        _ => decode(file),
    }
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
    let (width, height, channels) = (width as usize, height as usize, colour.channel_count());
    match colour.bytes_per_pixel() / channels {
        1 => Layout::new(width, height, channels.into(), Depth::Eight),
        2 => Layout::new(width, height, channels.into(), Depth::Sixteen),
        _ => Layout::floats(width, height, channels.into()),
    }
}

fn damaged(error: ImageError) -> Error {
    invalid!("cannot decode the image: {error}")
}

/// The bytes of a PNG file.
pub fn encode_png(picture: &Picture) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    encode_with(PngEncoder::new(&mut file), &picture.image, picture.profile.as_deref())?;
    Ok(file)
}

/// The bytes of a PGM or PPM file, which the image crate does not write with 16 bits.
pub(super) fn encode_pnm(image: &Image) -> Vec<u8> {
    let (layout, mut samples) = (image.layout(), image.bytes().to_vec());
    samples.chunks_mut(layout.sample_bytes()).for_each(<[u8]>::reverse);
    let (kind, white) = (if layout.channels() == 1 { 5 } else { 6 }, 255.0 * layout.scale());
    [format!("P{kind}\n{} {}\n{white}\n", layout.width(), layout.height()).into_bytes(), samples]
        .concat()
}

/// The bytes of a JPEG file, at a `quality` from 1 to 100.
pub fn encode_jpeg(picture: &Picture, quality: u8) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    encode_with(
        JpegEncoder::new_with_quality(&mut file, quality),
        &picture.image,
        picture.profile.as_deref(),
    )?;
    Ok(file)
}

pub(super) fn encode_with(
    mut encoder: impl ImageEncoder,
    image: &Image,
    profile: Option<&[u8]>,
) -> Result<()> {
    use ColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgb32F, Rgba8, Rgba16, Rgba32F};
    let layout = image.layout();
    let colour = match (layout.sample_bytes(), layout.channels()) {
        (1, channels) => [L8, La8, Rgb8, Rgba8][channels - 1],
        (2, channels) => [L16, La16, Rgb16, Rgba16][channels - 1],
        (_, 3) => Rgb32F,
        (_, 4) => Rgba32F,
        _ => return Err(invalid!("cannot encode {layout} in this kind of file")),
    };
    let (width, height) = (layout.width() as u32, layout.height() as u32);
    let tagged = profile.map_or(Ok(()), |profile| encoder.set_icc_profile(profile.into()));
    tagged
        .map_err(ImageError::Unsupported)
        .and_then(|()| encoder.write_image(image.bytes(), width, height, colour.into()))
        .map_err(|error| invalid!("cannot encode the image: {error}"))
}
