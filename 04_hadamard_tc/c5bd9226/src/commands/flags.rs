//! The flags that describe a transform and its quantisation.

use std::num::NonZeroUsize;
use std::path::Path;

use common::parse::finite;
use common::{Result, invalid};

use crate::convert::Encoding;
use crate::files::TableFile;
use crate::{Convention, Factor, Format, Settings, Signs};

/// The flags of the transform.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Transform", about = None)]
pub struct TransformFlags {
    /// Multiply by this instead of 1/sqrt(n)
    #[arg(long, value_name = "X", allow_hyphen_values = true, value_parser = finite)]
    scale: Option<f64>,
    /// Undo the transform that the other flags describe
    #[arg(long)]
    inverse: bool,
    /// Flip signs first, as in FILE: text, .npy, or FILE.safetensors[:TENSOR]
    #[arg(long, value_name = "FILE")]
    signs: Option<TableFile>,
    /// Flip random signs first
    #[arg(long, visible_alias = "seed", value_name = "N", conflicts_with = "signs")]
    sign_seed: Option<u64>,
    /// Transform each run of B values on its own
    #[arg(long, value_name = "B")]
    block: Option<NonZeroUsize>,
    /// Widen rows of an unsupported size with zeros
    #[arg(long)]
    pub pad: bool,
    /// Whose matrices of order 12, 20 and 28 to use
    #[arg(long, value_enum, value_name = "NAME", default_value = "dao")]
    convention: Convention,
    /// Use the built-in matrix of this order, such as 40 where 20 would do
    #[arg(long, value_name = "K")]
    order: Option<usize>,
    /// Use the matrix in FILE: text, .npy, or FILE.safetensors[:TENSOR]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["order", "convention"])]
    matrix: Option<TableFile>,
}

impl TransformFlags {
    /// The files that they name.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.matrix.iter().chain(&self.signs).map(|file| file.path.as_path())
    }

    /// Reads those files.
    pub fn settings(&self) -> Result<Settings> {
        let factor = match (&self.matrix, self.order) {
            (Some(file), _) => Factor::Given(file.read_matrix()?),
            (_, Some(order)) => {
                Factor::of_order(self.convention, order).map_err(|cause| invalid!("--{cause}"))?
            }
            _ => Factor::Classical(self.convention),
        };
        let given = self.signs.as_ref().map(TableFile::read_signs).transpose()?;
        Ok(Settings {
            factor,
            block: self.block.map(usize::from),
            scale: self.scale,
            signs: given.or(self.sign_seed.map(Signs::Seeded)),
            inverse: self.inverse,
        })
    }
}

/// The flags of the quantisation.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Quantisation", about = None)]
pub struct QuantFlags {
    /// Write codes as NAME and their scales as NAME_scale
    #[arg(long, value_enum, value_name = "CODE")]
    quant: Option<Format>,
    /// Values per scale [default: a row, or the fixed size of an FP4 format]
    #[arg(long, value_name = "G", requires = "quant")]
    pub group: Option<NonZeroUsize>,
    /// For INT4, the part of the largest magnitude that maps to 7 [default: 1]
    #[arg(long, value_name = "X", requires = "quant")]
    pub clip: Option<f32>,
    /// For NVFP4, the scale of each tensor [default: its largest magnitude / (448 x 6)]
    #[arg(long, value_name = "X", requires = "quant")]
    global_scale: Option<f32>,
}

impl QuantFlags {
    /// The format that they ask for.
    pub fn encoding(&self) -> Option<Encoding> {
        self.quant.map(|format| Encoding { format, global_scale: self.global_scale })
    }
}
