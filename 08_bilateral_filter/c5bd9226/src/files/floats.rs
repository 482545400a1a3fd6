//! The files that hold floats: NumPy's, PFM and TIFF.

use std::io::Cursor;
use std::path::Path;

use common::tensors::{Dtype, Entry, npy};
use common::{Error, Result, ensure, invalid};
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::encoder::{TiffEncoder, colortype};
use tiff::tags::Tag;

use crate::{Depth, Image, Layout};

/// The layout of an array of `[height, width]` or `[height, width, channels]`, with samples of so many bytes.
pub(crate) fn array_layout(shape: &[usize], sample_bytes: usize) -> Result<Layout> {
    let (height, width, channels) = match *shape {
        [height, width] => (height, width, 1),
        [height, width, channels @ (1 | 3 | 4)] => (height, width, channels),
        _ => {
            return Err(invalid!(
                "the shape {shape:?} is not (height, width) or (height, width, 1, 3 or 4)"
            ));
        }
    };
    match sample_bytes {
        1 => Layout::new(width, height, channels, Depth::Eight),
        2 => Layout::new(width, height, channels, Depth::Sixteen),
        _ => Layout::floats(width, height, channels),
    }
}

/// Reads an array, and says whether it was rounded from f64.
pub fn read_npy(path: &Path) -> Result<(Image, bool)> {
    let array = npy::open(path)?;
    let Entry { dtype, shape, .. } = &array.entry;
    let (layout, bytes) = match dtype {
        Dtype::U8 | Dtype::U16 | Dtype::F32 => {
            (array_layout(shape, dtype.bitsize() / 8)?, array.read_all()?)
        }
        Dtype::F16 | Dtype::F64 => (
            array_layout(shape, 4)?,
            bytemuck::pod_collect_to_vec(&array.read_as_f32(0..array.entry.elements())?),
        ),
        other => return Err(invalid!("its type {other} is not uint8, uint16 or a float")),
    };
    Ok((Image::new(layout, bytes)?, *dtype == Dtype::F64))
}

/// The bytes of an array. A grey image has two axes.
pub fn encode_npy(image: &Image) -> Result<Vec<u8>> {
    let layout = image.layout();
    let shape = [layout.height(), layout.width(), layout.channels()];
    let shape = shape[..2 + usize::from(layout.channels() > 1)].into();
    let dtype = [Dtype::U8, Dtype::U16, Dtype::F32][layout.sample_bytes() / 2];
    Ok([&npy::header(&Entry { name: String::new(), dtype, shape })?[..], image.bytes()].concat())
}

/// Whether a file that begins with `start` is PFM.
pub fn is_pfm(start: &[u8]) -> bool {
    matches!(start, [b'P', b'F' | b'f', blank, ..] if blank.is_ascii_whitespace())
}

/// Decodes PFM: a type, a width, a height, a number whose sign is the byte order, and rows from the bottom up.
pub fn decode_pfm(file: &[u8]) -> Result<Image> {
    let mut words = file.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).skip(1);
    let mut next = || words.next().and_then(|word| str::from_utf8(word).ok());
    let fields = (|| Some((next()?.parse().ok()?, next()?.parse().ok()?, next()?)))();
    let (width, height, last) =
        fields.ok_or_else(|| invalid!("the PFM header has no width, height and scale"))?;
    let scale = last.parse().ok().filter(|scale: &f32| scale.abs() == 1.0);
    let scale = scale.ok_or_else(|| {
        invalid!("the PFM scale is {last:?}; programs differ on any but 1 and -1")
    })?;
    let layout = Layout::floats(width, height, if file[1] == b'F' { 3 } else { 1 })?;
    let rest = &file[last.as_ptr().addr() + last.len() - file.as_ptr().addr()..];
    let blank = if rest.starts_with(b"\r\n") && rest.len() == layout.bytes() + 2 { 2 } else { 1 };
    let data = rest.get(blank..).unwrap_or_default();
    layout.check_len("the PFM data", data.len())?;
    let mut bytes = upside_down(layout, data);
    if scale > 0.0 {
        bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    }
    Image::new(layout, bytes)
}

/// The bytes of a PFM file.
pub fn encode_pfm(image: &Image) -> Vec<u8> {
    let layout = image.layout();
    let header = format!(
        "P{}\n{} {}\n-1.0\n",
        if layout.channels() == 1 { 'f' } else { 'F' },
        layout.width(),
        layout.height()
    );
    [header.into_bytes(), upside_down(layout, image.bytes())].concat()
}

fn upside_down(layout: Layout, bytes: &[u8]) -> Vec<u8> {
    Vec::from_iter(bytes.rchunks(layout.bytes() / layout.height())).concat()
}

fn damaged(error: tiff::TiffError) -> Error {
    invalid!("cannot decode the image: {error}")
}

/// Decodes a TIFF of grey floats, which the image crate does not know, and gives `None` for any other.
/// Refuses one of several pages.
pub fn decode_grey_tiff(file: &[u8]) -> Result<Option<Image>> {
    let mut decoder =
        Decoder::new(Cursor::new(file)).map_err(damaged)?.with_limits(Limits::unlimited());
    let (width, height) = decoder.dimensions().map_err(damaged)?;
    let mut image = None;
    if decoder.colortype().map_err(damaged)? == tiff::ColorType::Gray(32) {
        let layout = Layout::floats(width as usize, height as usize, 1)?;
        // Lack of memory is an error here, where in the decoder it would abort.
        drop(Image::black(layout)?);
        let DecodingResult::F32(values) = decoder.read_image().map_err(damaged)? else {
            return Err(invalid!("its samples are 32-bit integers; save them as floats"));
        };
        image = Some(Image::new(layout, bytemuck::pod_collect_to_vec(&values))?);
    }
    if decoder.more_images() {
        decoder.next_image().map_err(damaged)?;
        // Bit 0 marks a smaller copy, such as a thumbnail.
        let is_copy = decoder.get_tag_u32(Tag::NewSubfileType).is_ok_and(|kind| kind & 1 == 1);
        ensure!(is_copy, "it has several pages; save each as a file of its own");
    }
    Ok(image)
}

/// The bytes of such a TIFF.
pub fn encode_grey_tiff(image: &Image) -> Result<Vec<u8>> {
    let (layout, mut file) = (image.layout(), Cursor::new(Vec::new()));
    let values: Vec<f32> = bytemuck::pod_collect_to_vec(image.bytes());
    TiffEncoder::new(&mut file)
        .and_then(|mut encoder| {
            encoder.write_image::<colortype::Gray32Float>(
                layout.width() as u32,
                layout.height() as u32,
                &values,
            )
        })
        .map_err(|error| invalid!("cannot encode the image: {error}"))?;
    Ok(file.into_inner())
}
