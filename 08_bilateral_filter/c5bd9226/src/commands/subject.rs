//! Reading an image with its guide.

use std::path::Path;

use common::report::{note, warn};
use common::{InFile, Result};

use super::flags::Request;
use crate::files::{Document, FileKind};
use crate::{FLOAT_LIMIT, Image, Recipe, View};

/// An image with its guide, and how to filter them.
pub struct Subject {
    pub document: Document,
    pub recipe: Recipe,
    guide: Option<Image>,
}

impl Subject {
    /// Reads them, checks that they can become a file of that `kind`, and says what will be lost.
    pub fn read(
        path: &Path,
        guide: Option<&Path>,
        request: &Request,
        (output, kind): (&Path, FileKind),
    ) -> Result<Self> {
        let document = Document::read(path)?;
        let (layout, name) = (document.image().layout(), path.display());
        kind.check_holds(layout).in_file(output)?;
        let guide = guide.map(Document::read).transpose()?.map(|guide| guide.picture.image);
        let recipe = request.recipe(layout, guide.as_ref().map(Image::layout)).in_file(path)?;
        if document.is_rounded {
            note(format_args!("{name}: its float64 samples are rounded to float32"));
        }
        if kind.drops_colour_of(&document) {
            note(format_args!(
                "{name}: what it says about its colour space has no place in the output"
            ));
        }
        let (keys, sigma) =
            (guide.as_ref().unwrap_or(document.image()), recipe.settings.sigma_color.get());
        if let Some(span) = float_span(keys).filter(|&span| span > 0.0 && sigma > 3.0 * span) {
            warn(format_args!(
                "{name}: sigma_color is {sigma} in the floats' own units, but they span only {span:.3}; no edge will be kept"
            ));
        }
        Ok(Self { document, recipe, guide })
    }

    pub fn guide(&self) -> Option<View<'_>> {
        self.guide.as_ref().map(Image::view)
    }
}

/// From the least to the largest sample, if they are floats.
fn float_span(image: &Image) -> Option<f64> {
    let levels = image.layout().is_float().then(|| image.bytes().as_chunks().0.iter())?;
    let usable =
        levels.map(|&bytes| f32::from_le_bytes(bytes)).filter(|level| level.abs() < FLOAT_LIMIT);
    let (least, most) = usable.fold((FLOAT_LIMIT, -FLOAT_LIMIT), |(least, most), level| {
        (least.min(level), most.max(level))
    });
    Some((most - least).into())
}
