//! The parts of a Hugging Face `config.json` that a rotation reads or changes.

use common::float::FloatType;
use common::{Result, ensure, invalid};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::Code;

/// The types whose norms are plain RMS norms before each block.
const DENSE_TYPES: [&str; 5] = ["llama", "mistral", "ministral", "qwen2", "qwen3"];
const EXPERT_TYPES: [&str; 3] = ["mixtral", "qwen2_moe", "qwen3_moe"];
const TIED: &str = "tie_word_embeddings";
const QUANTIZATION: &str = "quantization_config";

/// A model's configuration, with every key kept in its order.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Config(Map<String, Value>);

impl Config {
    fn get(&self, key: &str) -> &Value {
        self.0.get(key).unwrap_or(&Value::Null)
    }

    /// Refuses a model that the rotation might change, or that could not be loaded if `quantizes`.
    pub(super) fn check(&self, quantizes: bool) -> Result<()> {
        let model_type = self.get("model_type").as_str().unwrap_or_default();
        let has_experts = EXPERT_TYPES.contains(&model_type);
        ensure!(
            has_experts || DENSE_TYPES.contains(&model_type),
            "the model type {model_type:?} cannot be rotated; these can: {}",
            [&DENSE_TYPES[..], &EXPERT_TYPES].concat().join(", ")
        );
        for class in self.get("architectures").as_array().into_iter().flatten() {
            ensure!(
                class.as_str().is_some_and(|name| name.ends_with("ForCausalLM")),
                "the architecture {class} cannot be rotated, since it has no language model's head to rotate back"
            );
        }
        ensure!(
            self.get("auto_map").is_null(),
            "the model has code of its own (auto_map), which a rotation might not suit"
        );
        ensure!(
            self.get(QUANTIZATION).is_null(),
            "the model is quantised already; rotate the dense one"
        );
        ensure!(
            !(has_experts && quantizes),
            "a {model_type} model can be rotated, but its experts are not quantised here"
        );
        Ok(())
    }

    fn size(&self, key: &str) -> Result<usize> {
        let size = self.get(key).as_u64().filter(|size| (1..=1 << 24).contains(size));
        size.map(|size| size as usize).ok_or_else(|| invalid!("config.json has no usable {key}"))
    }

    /// The width of the residual stream.
    pub(super) fn hidden_size(&self) -> Result<usize> {
        self.size("hidden_size")
    }

    /// The attention heads of the queries.
    pub(super) fn heads(&self) -> Result<usize> {
        self.size("num_attention_heads")
    }

    /// Whether the head shares the weights of the embedding.
    pub(super) fn is_tied(&self) -> bool {
        self.get(TIED) == true
    }

    pub(super) fn untie(&mut self) {
        self.0.insert(TIED.into(), false.into());
    }

    pub(super) fn set_dtype(&mut self, dtype: FloatType) {
        for key in ["dtype", "torch_dtype"] {
            self.0.entry(key).and_modify(|value| *value = dtype.torch_name().into());
        }
    }

    /// Describes the linear layers as compressed-tensors does. With no `group`, each row has a scale.
    pub(super) fn set_quantization(&mut self, code: Code, group: Option<usize>) {
        let (format, kind, bits) = match code {
            Code::Fp8 => ("float-quantized", "float", 8),
            Code::Int4 => ("pack-quantized", "int", 4),
        };
        let weights = json!({
            "type": kind,
            "num_bits": bits,
            "symmetric": true,
            "dynamic": false,
            "strategy": if group.is_some() { "group" } else { "channel" },
            "group_size": group,
        });
        let settings = json!({
            "quant_method": "compressed-tensors",
            "quantization_status": "compressed",
            "format": format,
            "config_groups": { "group_0": { "targets": ["Linear"], "format": format, "weights": weights } },
            "ignore": ["lm_head"],
        });
        self.0.insert(QUANTIZATION.into(), settings);
    }
}
