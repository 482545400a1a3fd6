//! What a result's metadata says about how it was made.

use std::collections::HashMap;

use common::Result;
use common::cli::value_name;
use common::tensors::safetensors::Annotations;
use serde::{Deserialize, Serialize};

use crate::{Quantization, Rotation, Scheme, Settings, Signs};

/// One transform of one tensor. The key `hadamard.NAME` holds a JSON list of them, oldest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The name of H_K.
    pub matrix: String,
    /// K.
    pub order: usize,
    /// Values per transform.
    pub size: usize,
    /// What the sums were multiplied by.
    pub scale: f32,
    /// Whether it undid a transform.
    pub inverse: bool,
    /// Where the signs came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signs: Option<String>,
    /// The width before zeros were added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub padded_from: Option<usize>,
    /// The code that followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quant: Option<String>,
    /// Its values per scale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<usize>,
    /// Its clip.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clip: Option<f32>,
}

impl Record {
    /// Describes `rotation`, which `settings` gave for rows that were `width` wide.
    pub fn new(
        settings: &Settings,
        rotation: &Rotation,
        quantization: Option<Quantization>,
        width: usize,
    ) -> Self {
        Self::with_scheme(settings, rotation, quantization.map(Scheme::from), width)
    }

    /// The latest record of `tensor`, if it has one.
    pub fn last(annotations: &Annotations, tensor: &str) -> Option<Self> {
        let text = annotations.as_ref()?.get(&format!("hadamard.{tensor}"))?;
        Self::deserialize(serde_json::from_str::<Vec<serde_json::Value>>(text).ok()?.last()?).ok()
    }

    /// [`new`](Self::new) for any format.
    pub fn with_scheme(
        settings: &Settings,
        rotation: &Rotation,
        scheme: Option<Scheme>,
        width: usize,
    ) -> Self {
        Self {
            matrix: rotation.matrix().name().into(),
            order: rotation.matrix().order(),
            size: rotation.size(),
            scale: rotation.scale(),
            inverse: rotation.is_inverse(),
            signs: settings.signs.as_ref().map(Signs::name),
            padded_from: Some(width).filter(|&width| width != rotation.width()),
            quant: scheme.map(|scheme| value_name(&scheme.format)),
            group: scheme.map(|scheme| scheme.group),
            clip: scheme.map(|scheme| scheme.clip),
        }
    }

    /// The matrix, size and signs, in words.
    pub fn summary(&self) -> String {
        let signs = self.signs.as_ref().map_or("no signs".into(), |name| format!("signs {name:?}"));
        format!("matrix {:?}, size {} and {signs}", self.matrix, self.size)
    }

    /// Appends this to the records of `tensor`. Returns the transform that it sets out to undo, if
    /// that had another matrix, size or signs.
    pub fn append_to(
        &self,
        annotations: &mut HashMap<String, String>,
        tensor: &str,
    ) -> Result<Option<Self>> {
        let text = annotations.entry(format!("hadamard.{tensor}")).or_insert_with(|| "[]".into());
        // As plain values, so that what other programs or releases wrote there is kept.
        let mut records: Vec<serde_json::Value> =
            serde_json::from_str(text).unwrap_or_else(|_| vec![text.as_str().into()]);
        let last = records.last().and_then(|last| Self::deserialize(last).ok());
        records.push(serde_json::from_str(&serde_json::to_string(self)?)?);
        *text = serde_json::to_string(&records)?;
        Ok(last.filter(|last| self.inverse && !last.inverse && last.summary() != self.summary()))
    }
}
