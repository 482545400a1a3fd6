//! Checking a request against a model's headers.

use std::cmp::Reverse;
use std::collections::HashMap;

use common::checkpoint::{ADAPTER_PREFIX, name_of};
use common::float::FloatType;
use common::tensors::{Dtype, Entry, Stored, dtype_of};
use common::{Result, ensure, invalid};

use super::roles::{EMBEDDING, HEAD, LAST_NORM, Role, Space};
use super::{Config, Model, ModelRequest};
use crate::{Code, Factor, Quantization, Rotation, Settings, Signs};

/// What happens to one tensor. It is computed in f32, and rounded once.
#[derive(Debug)]
pub(super) struct Change<'a> {
    pub source: &'a Stored,
    /// It has another name than its source if it is a head that was tied.
    pub name: &'a str,
    pub is_norm: bool,
    pub gains: Option<&'a Stored>,
    /// The rotation of each row, and then of each column.
    pub rows: Option<Rotation>,
    pub columns: Option<Rotation>,
    pub dtype: FloatType,
    /// With a rotation that leaves its rows as they are.
    pub quantization: Option<(Quantization, Rotation)>,
}

impl Change<'_> {
    /// Its tensors in the output, under the names of compressed-tensors if it is quantised.
    fn entries(&self) -> Vec<Entry> {
        let entry = |ending: &str, dtype, shape: &[usize]| Entry {
            name: format!("{}{ending}", self.name),
            dtype,
            shape: shape.into(),
        };
        let shape = &self.source.entry.shape;
        let Some((Quantization { code, group, .. }, _)) = self.quantization else {
            return vec![entry("", dtype_of(self.dtype), shape)];
        };
        let scales = entry("_scale", Dtype::F32, &[shape[0], shape[1] / group]);
        match code {
            Code::Fp8 => vec![entry("", Dtype::F8_E4M3, shape), scales],
            Code::Int4 => vec![
                entry("_packed", Dtype::I32, &[shape[0], shape[1] / 8]),
                scales,
                entry("_shape", Dtype::I64, &[2]),
            ],
        }
    }
}

/// The rotation of a model whose headers have been checked.
#[derive(Debug)]
pub struct ModelRotation<'a> {
    pub(super) model: &'a Model,
    pub(super) config: Config,
    /// The tensors of each output shard, and what fills them, in the same order.
    pub(super) layout: Vec<Vec<Entry>>,
    pub(super) changes: Vec<Change<'a>>,
    residual: Rotation,
    notes: Vec<String>,
}

struct Planner<'a> {
    request: ModelRequest,
    tensors: HashMap<&'a str, &'a Stored>,
    hidden_size: usize,
    residual: Settings,
    values: Settings,
}

impl<'a> ModelRotation<'a> {
    /// Checks all that can be checked without reading the large tensors.
    pub fn new(model: &'a Model, mut request: ModelRequest) -> Result<Self> {
        let config = model
            .config()
            .ok_or_else(|| invalid!("a model's folder with its config.json is needed"))?;
        let (mut config, mut notes) = (config.clone(), Vec::new());
        config.check(request.code.is_some())?;
        let mut companions = model.folder.iter().flat_map(|folder| &folder.companions);
        ensure!(
            !companions.any(|file| name_of(file).starts_with(ADAPTER_PREFIX)),
            "the folder has an adapter, which would not fit the rotated model; merge it first"
        );
        if request.code == Some(Code::Int4) {
            request.group = request.group.or_else(|| usual_group(model));
        }
        let planner = Planner::new(model, &config, request, &mut notes)?;
        let mut twin = planner.twin(&mut config, &mut notes)?;

        let (mut layout, mut changes) = (Vec::new(), Vec::new());
        for shard in &model.shards {
            let mut of_shard = Vec::new();
            for tensor in &shard.tensors {
                let own = tensor.entry.name.as_str();
                for name in
                    twin.take_if(|_| [EMBEDDING, HEAD].contains(&own)).into_iter().chain([own])
                {
                    of_shard.push(tensor.blame(planner.change(name, tensor))?);
                }
            }
            // Wide elements come first, so that readers can map each tensor where it lies.
            of_shard.sort_by_cached_key(|change| {
                Reverse(change.entries().iter().map(|entry| entry.dtype.bitsize()).max())
            });
            layout.push(of_shard.iter().flat_map(Change::entries).collect());
            changes.extend(of_shard);
        }
        request.dtype.into_iter().for_each(|dtype| config.set_dtype(dtype));
        request.code.into_iter().for_each(|code| config.set_quantization(code, request.group));
        let residual = planner.residual.rotation(planner.hidden_size)?;
        Ok(Self { model, config, layout, changes, residual, notes })
    }

    /// The rotation of the residual stream.
    pub fn residual(&self) -> &Rotation {
        &self.residual
    }

    /// What its user should know.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The tensors of the output.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.layout.iter().flatten()
    }
}

/// The largest usual group that fills the rows of every linear layer.
fn usual_group(model: &Model) -> Option<usize> {
    let widths = || model.tensors().filter_map(|tensor| tensor.entry.shape.get(1));
    [128, 64, 32].into_iter().find(|&group| widths().all(|width| width.is_multiple_of(group)))
}

impl<'a> Planner<'a> {
    fn new(
        model: &'a Model,
        config: &Config,
        request: ModelRequest,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let (tensors, hidden_size) = (model.by_name(), config.hidden_size()?);
        let plain =
            Settings { factor: Factor::Classical(request.convention), ..Settings::default() };
        let mut block_of = |what: &str, width: usize| {
            let block = plain.largest_block(width).ok_or_else(|| {
                invalid!("{what} has the odd width {width}, which no Hadamard matrix fits")
            })?;
            if block < width {
                notes.push(format!("no Hadamard matrix has order {width}, so {what} is rotated in blocks of {block}"));
            }
            Result::<_>::Ok(block)
        };
        // Families differ in the default of `head_dim`, so the shapes are asked instead.
        let first = "model.layers.0.self_attn.o_proj.weight";
        let width = tensors.get(first).and_then(|tensor| tensor.entry.shape.get(1));
        let (&width, heads) =
            (width.ok_or_else(|| invalid!("the model has no {first}"))?, config.heads()?);
        ensure!(
            width.is_multiple_of(heads),
            "{heads} heads do not fill the {width} columns of {first}"
        );
        let values = Settings { block: Some(block_of("a head", width / heads)?), ..plain.clone() };
        let block =
            request.block.map_or_else(|| block_of("the residual stream", hidden_size), Ok)?;
        let residual =
            Settings { block: Some(block), signs: Some(Signs::Seeded(request.sign_seed)), ..plain };
        residual.rotation(hidden_size)?;
        Ok(Self { request, tensors, hidden_size, residual, values })
    }

    fn find(&self, name: &str) -> Result<&'a Stored> {
        self.tensors.get(name).copied().ok_or_else(|| invalid!("the model has no {name}"))
    }

    /// Unties the head if the last norm has gains to fold into it. Gives the one of the head and the
    /// embedding that must then be made from the other.
    fn twin(&self, config: &mut Config, notes: &mut Vec<String>) -> Result<Option<&'static str>> {
        if !config.is_tied() {
            return self.find(HEAD).and(self.find(EMBEDDING)).map(|_| None);
        }
        self.find(EMBEDDING).or_else(|cause| self.find(HEAD).or(Err(cause)))?;
        let norm = self.find(LAST_NORM)?;
        if norm.read_as_f32(0..norm.entry.elements())?.iter().all(|&gain| gain == 1.0) {
            return Ok(None);
        }
        config.untie();
        notes.push(
            "the head takes in the last norm's gains, so it is no longer tied to the embedding"
                .into(),
        );
        Ok([EMBEDDING, HEAD].into_iter().find(|name| !self.tensors.contains_key(name)))
    }

    fn rotation(&self, space: Space, width: usize) -> Result<Rotation> {
        if space == Space::Values {
            return self.values.rotation(width);
        }
        ensure!(
            width == self.hidden_size,
            "an axis has {width} values, but hidden_size is {}",
            self.hidden_size
        );
        self.residual.rotation(width)
    }

    fn change(&self, name: &'a str, source: &'a Stored) -> Result<Change<'a>> {
        let (role, Entry { shape, dtype, .. }) = (Role::of(name)?, &source.entry);
        let own_type = source
            .entry
            .float_type()
            .ok_or_else(|| invalid!("the type {dtype} is not bf16, fp16 or fp32"))?;
        let rank = if role.is_linear || [EMBEDDING, HEAD].contains(&name) { 2 } else { 1 };
        ensure!(shape.len() == rank && !shape.contains(&0), "the shape {shape:?} does not suit it");
        let width = shape[rank - 1];
        let gains = role.gains.map(|norm| self.find(&norm)).transpose()?;
        ensure!(
            gains.is_none_or(|norm| norm.entry.shape == [width]),
            "its norm does not have {width} gains"
        );
        let quantization = self.request.code.filter(|_| role.is_linear).map(|code| {
            let (group, clip) =
                (self.request.group.unwrap_or(width), self.request.clip.unwrap_or(1.0));
            let (quantization, identity) = (
                Quantization { code, group, clip },
                Settings { block: Some(1), ..Settings::default() }.rotation(width)?,
            );
            ensure!(
                code != Code::Int4 || width.is_multiple_of(8),
                "rows of {width} do not pack into words of 8 codes"
            );
            quantization.check(&identity).map(|()| (quantization, identity))
        });
        Ok(Change {
            source,
            name,
            is_norm: role.is_norm,
            gains,
            rows: role.rows.map(|space| self.rotation(space, width)).transpose()?,
            columns: role.columns.map(|space| self.rotation(space, shape[0])).transpose()?,
            dtype: self.request.dtype.unwrap_or(own_type),
            quantization: quantization.transpose()?,
        })
    }
}
