//! The parts of a Hugging Face `config.json` that depend on quantisation.

use common::float::FloatType;
use common::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::bitsandbytes::torch_name;
use super::model_table::ModelRules;
use crate::Format;

const QUANTIZATION: &str = "quantization_config";
/// Output layers that are tied to the embeddings, and so may be missing from the file.
const TIED_HEADS: [&str; 4] = ["lm_head", "cls.predictions.decoder", "vocab_projector", "proj_out"];

/// A model's configuration, with every key kept in its order.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Config(Map<String, Value>);

impl Config {
    /// Its name in a model folder.
    pub const FILE_NAME: &str = common::checkpoint::CONFIG_NAME;

    /// Refuses a model that is quantised by other means than 4-bit bitsandbytes.
    pub fn check_method(&self) -> Result<()> {
        let settings = self.0.get(QUANTIZATION).unwrap_or(&Value::Null);
        let method = &settings["quant_method"];
        ensure!(
            method.is_null() || method == "bitsandbytes",
            "the model is quantised with {method}; only 4-bit bitsandbytes is supported"
        );
        ensure!(
            settings["load_in_8bit"] != true,
            "load_in_8bit marks an 8-bit (LLM.int8) checkpoint; only 4-bit ones are supported"
        );
        Ok(())
    }

    /// Whether the dense form of this weight is the transpose of its quantised form. Every
    /// quantised layer is `[out, in]`, even one that replaces a `Conv1D`.
    pub fn is_transposed(&self, name: &str) -> bool {
        name.strip_suffix(".weight").is_some_and(|module| self.rules().is_conv1d(module))
    }

    /// The rules of its model type and of those of its sub-models. A known model's own row covers
    /// those of its parts that have none.
    pub fn rules(&self) -> ModelRules {
        fn add(rules: &mut ModelRules, config: &Map<String, Value>, is_covered: bool) {
            let model_type = config.get("model_type").and_then(Value::as_str).unwrap_or_default();
            let is_known = rules.add(model_type);
            if !is_known && !is_covered {
                rules.unknown.push(model_type.into());
            }
            let parts = config
                .values()
                .filter_map(Value::as_object)
                .filter(|part| part.get("model_type").is_some_and(Value::is_string));
            for part in parts {
                let is_own_part = part["model_type"]
                    .as_str()
                    .is_some_and(|own| own.is_empty() || own.starts_with(model_type));
                add(rules, part, is_own_part);
            }
        }
        let mut rules = ModelRules::default();
        add(&mut rules, &self.0, false);
        rules
    }

    /// The configuration of the decoded model, with `dtype` as its type if one was chosen.
    pub fn dense(mut self, dtype: Option<FloatType>) -> Self {
        self.0.shift_remove(QUANTIZATION);
        self.0.shift_remove("_pre_quantization_dtype");
        for key in ["dtype", "torch_dtype"] {
            if let Some((value, dtype)) = self.0.get_mut(key).zip(dtype) {
                *value = torch_name(dtype).into();
            }
        }
        self
    }

    /// The configuration of the quantised model, in which the modules `kept` stay dense.
    /// `is_stored` tells whether the checkpoint has a tensor of some name.
    pub fn quantized(
        mut self,
        format: Format,
        compute: FloatType,
        kept: &[&str],
        is_stored: impl Fn(&str) -> bool,
    ) -> Self {
        let absent_heads = TIED_HEADS.iter().filter(|head| !is_stored(&format!("{head}.weight")));
        let settings = json!({
            "quant_method": "bitsandbytes",
            "load_in_4bit": true,
            "load_in_8bit": false,
            "bnb_4bit_quant_type": format.quant_type(),
            "bnb_4bit_use_double_quant": format.nested(),
            "bnb_4bit_quant_storage": "uint8",
            "bnb_4bit_compute_dtype": torch_name(compute),
            // Despite its name, this list governs 4-bit models too.
            "llm_int8_skip_modules": kept.iter().chain(absent_heads).collect::<Vec<_>>(),
        });
        self.0.insert(QUANTIZATION.into(), settings);
        self
    }
}
