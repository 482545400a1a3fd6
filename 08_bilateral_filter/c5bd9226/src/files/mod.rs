//! Image files and the params file.

pub mod params;
pub mod picture;
pub mod raw;

use std::fs;
use std::path::Path;

use common::input::{file_len, read_at};
use common::output::OutputFile;
use common::{InFile, Result, ensure, invalid};
use image::ImageFormat;

use crate::{Depth, Image, Layout};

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

/// Reads a PNG, a JPEG or the course's layout, whatever the file is called.
pub fn read(path: &Path) -> Result<Picture> {
    let len = file_len(path)?;
    let start: Vec<u8> = read_at(path, 0, len.min(32) as usize)?;
    let raw = raw::layout(&start, len);
    // A raw width can look like a magic number, so a length that fits the header decides.
    let picture = match (raw, image::guess_format(&start)) {
        (Ok(layout), _) => raw::read(path, layout).map(Picture::from),
        (_, Ok(ImageFormat::Png | ImageFormat::Jpeg)) => {
            fs::read(path).map_err(Into::into).and_then(|file| picture::decode(&file))
        }
        (Err(cause), guess) => {
            let hint =
                guess.map(|other| format!(" (it starts like {other:?})")).unwrap_or_default();
            Err(invalid!("neither PNG nor JPEG{hint}, and as a raw image: {cause}"))
        }
    };
    picture.in_file(path)
}

/// The pixels of an image, by its header alone.
pub(crate) fn pixel_count(path: &Path) -> Option<usize> {
    let len = file_len(path).ok()?;
    let raw = raw::layout(&read_at(path, 0, len.min(32) as usize).ok()?, len).ok();
    raw.map(|layout| layout.pixels()).or_else(|| {
        let (width, height) = image::ImageReader::open(path)
            .ok()?
            .with_guessed_format()
            .ok()?
            .into_dimensions()
            .ok()?;
        Some(width as usize * height as usize)
    })
}

/// A kind of file to write.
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
        let is_8_bit = layout.depth() == Depth::Eight;
        let holds = match self {
            Self::Raw => is_8_bit,
            Self::Png => true,
            Self::Jpg => {
                is_8_bit
                    && layout.channels() == layout.colours()
                    && layout.width().max(layout.height()) <= u16::MAX.into()
            }
        };
        ensure!(holds, "{} cannot hold {layout}; write a PNG", common::cli::value_name(&self));
        Ok(())
    }

    /// Writes `picture`, but leaves the commit to the caller. Only JPEG has a `quality`.
    pub fn write(self, picture: &Picture, quality: u8, output: &mut OutputFile) -> Result<()> {
        self.check_holds(picture.image.layout())?;
        match self {
            Self::Raw => raw::write(&picture.image, output),
            Self::Png => output.write(&picture::encode_png(picture)?),
            Self::Jpg => output.write(&picture::encode_jpeg(picture, quality)?),
        }
    }
}
