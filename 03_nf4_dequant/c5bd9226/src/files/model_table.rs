//! What transformers makes of each model type's tensors, from `data/models.txt`.

const TABLE: &str = include_str!("../../data/models.txt");
/// The layers that are `Conv1D` in a model that has any. That holds its weight as `[in, out]`.
const CONV1D_LAYERS: [&str; 4] = ["c_attn", "q_attn", "c_proj", "c_fc"];
/// Types that only join sub-models, and add no layer that needs a rule.
const JOINING_TYPES: [&str; 3] =
    ["encoder-decoder", "speech-encoder-decoder", "vision-encoder-decoder"];

/// The rules of a model and of its sub-models.
#[derive(Clone, Debug, Default)]
pub struct ModelRules {
    /// The endings of the names of modules that must stay dense, with `#` for a number.
    dense: Vec<&'static str>,
    has_conv1d: bool,
    /// Whether layers have other names once they are loaded.
    pub is_renamed: bool,
    /// The types that the table lacks.
    pub unknown: Vec<String>,
}

impl ModelRules {
    /// Adds the rules of `model_type`, and says whether it has any.
    pub(super) fn add(&mut self, model_type: &str) -> bool {
        let mut rows = TABLE.lines().map(|line| line.split(' '));
        let Some(words) =
            rows.find_map(|mut words| (words.next() == Some(model_type)).then_some(words))
        else {
            return JOINING_TYPES.contains(&model_type);
        };
        for word in words {
            match word {
                "+conv1d" => self.has_conv1d = true,
                "+renamed" => self.is_renamed = true,
                ending if !self.dense.contains(&ending) => self.dense.push(ending),
                _ => {}
            }
        }
        true
    }

    /// Whether transformers could not load `module` in 4 bits, or leaves it dense by itself.
    pub fn keeps_dense(&self, module: &str) -> bool {
        self.dense.iter().any(|ending| ends_with(module, ending))
    }

    /// Whether `module` is a `Conv1D`.
    pub fn is_conv1d(&self, module: &str) -> bool {
        self.has_conv1d && CONV1D_LAYERS.iter().any(|ending| ends_with(module, ending))
    }

    /// Regular expressions for the dense modules under any prefix, but for those among `quantized`.
    pub fn dense_patterns<'a>(&'a self, quantized: &'a [&str]) -> impl Iterator<Item = String> {
        let is_unused = |ending: &&&str| !quantized.iter().any(|module| ends_with(module, ending));
        let pattern =
            |ending: &&str| format!(r"(.*\.)?{}$", ending.replace('.', r"\.").replace('#', r"\d+"));
        self.dense.iter().filter(is_unused).map(pattern)
    }
}

fn ends_with(module: &str, ending: &str) -> bool {
    let mut parts = module.rsplit('.');
    let fits =
        |part: &str, wanted: &str| part == wanted || wanted == "#" && part.parse::<u32>().is_ok();
    ending.rsplit('.').all(|wanted| parts.next().is_some_and(|part| fits(part, wanted)))
}
