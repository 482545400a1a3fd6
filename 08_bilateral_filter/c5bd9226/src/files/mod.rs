//! Image files and the params file.

mod document;
pub(crate) mod floats;
pub mod params;
pub mod picture;
mod png_colour;
pub mod raw;

use std::path::Path;

use common::input::{file_len, read_at};
use common::output::OutputFile;
use common::{InFile, Result, ensure, invalid};
pub use document::{Document, FileKind};

use crate::{Image, Layout};

/// The content of an image file.
#[derive(Clone, Debug)]
pub struct Picture {
    /// The pixels, upright.
    pub image: Image,
    /// The ICC profile that says what their values mean.
    pub profile: Option<Vec<u8>>,
}

impl From<Image> for Picture {
    fn from(image: Image) -> Self {
        Self { image, profile: None }
    }
}

/// Reads an image of integers, whatever the file is called. [`Document::read`] also takes floats.
pub fn read(path: &Path) -> Result<Picture> {
    let picture = Document::read(path)?.picture;
    let layout = picture.image.layout();
    ensure!(!layout.is_float(), "{} is {layout}, and not of integers", path.display());
    Ok(picture)
}

/// The pixels of an image, by its header or roughly by its size.
pub(crate) fn pixel_count(path: &Path) -> Option<usize> {
    let len = file_len(path).ok()?;
    let raw = raw::layout(&read_at(path, 0, len.min(32) as usize).ok()?, len).ok();
    raw.map(|layout| layout.pixels()).or_else(|| {
        if matches!(FileKind::named_by(path), Some(FileKind::Npy | FileKind::Pfm)) {
            return Some(len as usize / size_of::<f32>());
        }
        let (width, height) = image::ImageReader::open(path)
            .ok()?
            .with_guessed_format()
            .ok()?
            .into_dimensions()
            .ok()?;
        Some(width as usize * height as usize)
    })
}

/// The kinds of file that the course names. [`FileKind`] has them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// The course's layout
    #[value(alias = "bin")]
    Raw,
    /// Lossless, and holds every kind of image
    Png,
    /// Lossy
    #[value(alias = "jpeg")]
    Jpg,
}

impl Format {
    /// The JPEG quality, unless another is asked for.
    pub const DEFAULT_QUALITY: u8 = 95;

    /// The format that the extension of `path` names, if it names one.
    pub fn named_by(path: &Path) -> Option<Self> {
        clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok()
    }

    /// The format for an output: by its extension, and raw if it has none, as a pipe does.
    pub fn of_output(path: &Path) -> Result<Self> {
        let format = Self::named_by(path).or(path.extension().is_none().then_some(Self::Raw));
        format
            .ok_or_else(|| invalid!("the name must end in .raw, .bin, .png, .jpg or .jpeg"))
            .in_file(path)
    }

    /// Refuses an image that this format would lose a part of.
    pub fn check_holds(self, layout: Layout) -> Result<()> {
        FileKind::from(self).check_holds(layout)
    }

    /// Writes `picture`, but leaves the commit to the caller. Only JPEG has a `quality`.
    pub fn write(self, picture: &Picture, quality: u8, output: &mut OutputFile) -> Result<()> {
        FileKind::from(self).write_parts(picture, &[], quality, output)
    }
}
