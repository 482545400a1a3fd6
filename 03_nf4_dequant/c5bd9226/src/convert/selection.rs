//! Which tensors to quantise. Loaders expect it of linear layers only, and a checkpoint does not say
//! which those are, so the choice goes by name, and then by the rules of the model's type.

use common::tensors::Entry;

use crate::files::model_table::ModelRules;

/// Modules that stay dense, beside those with `embed` in their name: other embeddings, output
/// layers, and the routers of mixtures of experts.
const DENSE_MODULES: [&str; 14] = [
    "wte",
    "wpe",
    "shared",
    "relative_attention_bias",
    "lm_head",
    "output_layer",
    "predictions",
    "vocab_projector",
    "proj_out",
    "score",
    "classifier",
    "qa_outputs",
    "gate",
    "router",
];

/// The user's changes to the default choice.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Selection {
    /// Keep dense the tensors whose name contains TEXT; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub skip: Vec<String>,
    /// Also quantise the float tensors whose name contains TEXT; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub include: Vec<String>,
}

/// Whether the tensor is a factor of a LoRA adapter, which peft loads only as it is.
fn is_adapter(name: &str) -> bool {
    name.split('.').any(|part| part.starts_with("lora_"))
}

impl Selection {
    /// Whether to quantise `entry`. By default that is every float matrix but embeddings, output
    /// layers and routers; `in_model` narrows it to those named as a layer's weight.
    pub fn picks(&self, entry: &Entry, in_model: bool) -> bool {
        self.picks_in(entry, in_model.then_some(&ModelRules::default()))
    }

    /// The same, within the rules of a model if there is one.
    pub fn picks_in(&self, entry: &Entry, model: Option<&ModelRules>) -> bool {
        let name = entry.name.as_str();
        let matches = |patterns: &[String]| patterns.iter().any(|pattern| name.contains(pattern));
        let is_linear = entry.shape.len() == 2
            && model.is_none_or(|rules| {
                name.strip_suffix(".weight").is_some_and(|module| !rules.keeps_dense(module))
            })
            && !is_adapter(name)
            && !name.split('.').any(|part| part.contains("embed") || DENSE_MODULES.contains(&part));
        let is_possible = entry.float_type().is_some() && entry.elements() > 0;
        is_possible && !matches(&self.skip) && (is_linear || matches(&self.include))
    }

    /// The patterns that occur in none of `names`, and so are probably mistyped.
    pub fn unmatched<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a String> {
        let patterns = self.skip.iter().chain(&self.include);
        patterns.filter(|pattern| !names.iter().any(|name| name.contains(*pattern)))
    }
}
