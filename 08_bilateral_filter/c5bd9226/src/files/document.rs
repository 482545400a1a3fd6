//! Image files of every kind.

use std::fs;
use std::path::Path;

use common::cli::value_name;
use common::input::{file_len, read_at};
use common::output::OutputFile;
use common::{InFile, Result, ensure, invalid};
use image::ImageFormat;

use super::{Format, Picture, floats, picture, png_colour, raw};
use crate::{Image, Layout};

/// A [`Picture`] of any type of sample, with all else that is kept of its file.
#[derive(Clone, Debug)]
pub struct Document {
    /// The pixels and their profile.
    pub picture: Picture,
    /// A PNG's other chunks about colour.
    pub colour_chunks: Vec<u8>,
    /// Whether its samples were rounded from f64.
    pub is_rounded: bool,
}

impl From<Image> for Document {
    fn from(image: Image) -> Self {
        Picture::from(image).into()
    }
}

impl From<Picture> for Document {
    fn from(picture: Picture) -> Self {
        Self { picture, colour_chunks: Vec::new(), is_rounded: false }
    }
}

impl Document {
    /// Reads a file by its content, whatever it is called.
    pub fn read(path: &Path) -> Result<Self> {
        use ImageFormat::{Bmp, Jpeg, Png, Pnm, Tiff, WebP};
        let len = file_len(path)?;
        let start: Vec<u8> = read_at(path, 0, len.min(32) as usize)?;
        // A raw width can look like a magic number, so a length that fits the header decides.
        let read = || match (raw::layout(&start, len), image::guess_format(&start)) {
            (Ok(layout), _) => raw::read(path, layout).map(Self::from),
            _ if start.starts_with(b"\x93NUMPY") => floats::read_npy(path)
                .map(|(image, is_rounded)| Self { is_rounded, ..image.into() }),
            _ if floats::is_pfm(&start) => floats::decode_pfm(&fs::read(path)?).map(Self::from),
            (_, Ok(format @ (Png | Jpeg | Tiff | WebP | Bmp | Pnm))) => {
                let file = fs::read(path)?;
                let colour_chunks =
                    if format == Png { png_colour::chunks_of(&file) } else { Vec::new() };
                Ok(Self { colour_chunks, ..picture::decode_as(format, &file)?.into() })
            }
            (Err(cause), guess) => {
                let hint =
                    guess.map(|other| format!(" (it starts like {other:?})")).unwrap_or_default();
                Err(invalid!(
                    "neither PNG nor JPEG, TIFF, WebP, BMP, PNM, PFM or .npy{hint}, and as a raw image: {cause}"
                ))
            }
        };
        read().in_file(path)
    }

    /// Its pixels.
    pub fn image(&self) -> &Image {
        &self.picture.image
    }

    /// The same with other pixels.
    pub fn with_image(&self, image: Image) -> Self {
        Self {
            picture: Picture { image, profile: self.picture.profile.clone() },
            colour_chunks: self.colour_chunks.clone(),
            is_rounded: self.is_rounded,
        }
    }
}

/// Every kind of file to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum FileKind {
    /// The course's layout; 8 bits
    #[value(alias = "bin")]
    Raw,
    /// 8 or 16 bits
    Png,
    /// Lossy; 8 bits without alpha
    #[value(alias = "jpeg")]
    Jpg,
    /// 8 or 16 bits, or floats
    #[value(alias = "tif")]
    Tiff,
    /// Lossless; 8-bit colour
    Webp,
    /// 8 bits
    Bmp,
    /// PGM or PPM; 8 or 16 bits without alpha
    #[value(aliases = ["pgm", "ppm"])]
    Pnm,
    /// Floats without alpha
    Pfm,
    /// NumPy's; 8 or 16 bits, or floats
    Npy,
}

impl From<Format> for FileKind {
    fn from(format: Format) -> Self {
        match format {
            Format::Raw => Self::Raw,
            Format::Png => Self::Png,
            Format::Jpg => Self::Jpg,
        }
    }
}

impl FileKind {
    /// Their usual endings, for messages.
    pub const ENDINGS: &str = ".raw, .png, .jpg, .tif, .webp, .bmp, .pgm, .ppm, .pfm or .npy";

    /// The kind that the extension of `path` names, if it names one.
    pub fn named_by(path: &Path) -> Option<Self> {
        clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok()
    }

    /// The kind of an output: by its extension, and raw if it has none, as a pipe does.
    pub fn of_output(path: &Path) -> Result<Self> {
        let kind = Self::named_by(path).or(path.extension().is_none().then_some(Self::Raw));
        kind.ok_or_else(|| invalid!("the name must end in {}", Self::ENDINGS)).in_file(path)
    }

    /// Refuses an image that this kind would lose a part of.
    pub fn check_holds(self, layout: Layout) -> Result<()> {
        let (is_8_bit, is_float) = (layout.sample_bytes() == 1, layout.is_float());
        let (is_opaque, side) =
            (layout.channels() == layout.colours(), layout.width().max(layout.height()));
        let holds = match self {
            Self::Raw | Self::Bmp => is_8_bit && (self == Self::Raw || layout.channels() != 2),
            Self::Png => !is_float,
            Self::Jpg => is_8_bit && is_opaque && side <= u16::MAX.into(),
            Self::Tiff | Self::Npy => layout.channels() != 2,
            Self::Webp => is_8_bit && side < 1 << 14,
            Self::Pnm => !is_float && is_opaque,
            Self::Pfm => is_float && is_opaque,
        };
        let other = if is_float { "a TIFF" } else { "a PNG" };
        ensure!(holds, "{} cannot hold {layout}; write {other}", value_name(&self));
        Ok(())
    }

    /// Whether it drops something that `document` says about its colours.
    pub fn drops_colour_of(self, document: &Document) -> bool {
        self != Self::Png && !document.colour_chunks.is_empty()
            || !self.has_profile() && document.picture.profile.is_some()
    }

    fn has_profile(self) -> bool {
        matches!(self, Self::Png | Self::Jpg | Self::Tiff | Self::Webp)
    }

    /// Writes `document`, but leaves the commit to the caller. Only JPEG has a `quality`.
    pub fn write(self, document: &Document, quality: u8, output: &mut OutputFile) -> Result<()> {
        self.write_parts(&document.picture, &document.colour_chunks, quality, output)
    }

    pub(super) fn write_parts(
        self,
        picture: &Picture,
        colour_chunks: &[u8],
        quality: u8,
        output: &mut OutputFile,
    ) -> Result<()> {
        use image::codecs::{bmp::BmpEncoder, tiff::TiffEncoder, webp::WebPEncoder};
        let (image, layout, mut file) = (&picture.image, picture.image.layout(), Vec::new());
        self.check_holds(layout)?;
        let profile = picture.profile.as_deref().filter(|_| self.has_profile());
        match self {
            Self::Raw => return raw::write(image, output),
            Self::Png => file = png_colour::insert(picture::encode_png(picture)?, colour_chunks),
            Self::Jpg => file = picture::encode_jpeg(picture, quality)?,
            Self::Pfm => file = floats::encode_pfm(image),
            Self::Npy => file = floats::encode_npy(image)?,
            Self::Tiff if layout.is_float() && layout.channels() == 1 => {
                file = floats::encode_grey_tiff(image)?
            }
            Self::Tiff => picture::encode_with(
                TiffEncoder::new(std::io::Cursor::new(&mut file)),
                image,
                profile,
            )?,
            Self::Webp => {
                picture::encode_with(WebPEncoder::new_lossless(&mut file), image, profile)?
            }
            Self::Bmp => picture::encode_with(BmpEncoder::new(&mut file), image, profile)?,
            Self::Pnm => file = picture::encode_pnm(image),
        }
        output.write(&file)
    }
}
