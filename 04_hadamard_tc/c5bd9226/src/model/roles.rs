//! What each tensor of a model does, by its name.

use common::{Result, invalid};

pub const EMBEDDING: &str = "model.embed_tokens.weight";
pub const HEAD: &str = "lm_head.weight";
pub const LAST_NORM: &str = "model.norm.weight";

/// A space of activations that is rotated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// The residual stream.
    Residual,
    /// The values of all attention heads.
    Values,
}

/// What must happen to a tensor. With no part set, it keeps its values.
#[derive(Clone, Debug, Default)]
pub struct Role {
    /// Its gains are folded into other tensors, so it becomes ones.
    pub is_norm: bool,
    /// The norm whose gains multiply each of its rows first.
    pub gains: Option<String>,
    /// The space that each row is in, and that each column is in.
    pub rows: Option<Space>,
    pub columns: Option<Space>,
    /// Whether it is the weight of a linear layer within a block.
    pub is_linear: bool,
}

impl Role {
    pub fn of(name: &str) -> Result<Self> {
        let along_rows = Self { rows: Some(Space::Residual), ..Self::default() };
        let role = match name {
            EMBEDDING => Some(along_rows),
            HEAD => Some(Self { gains: Some(LAST_NORM.into()), ..along_rows }),
            LAST_NORM => Some(Self { is_norm: true, ..Self::default() }),
            _ if name.ends_with("rotary_emb.inv_freq") => Some(Self::default()),
            _ => Self::in_block(name),
        };
        role.ok_or_else(|| {
            invalid!(
                "it is no part of the known architectures, so a rotation might change the model"
            )
        })
    }

    fn in_block(name: &str) -> Option<Self> {
        use Space::{Residual, Values};
        let parts: Vec<_> = name.strip_prefix("model.layers.")?.split('.').collect();
        let &[block, ref parents @ .., module, kind @ ("weight" | "bias")] = &parts[..] else {
            return None;
        };
        let (norm, input, output) = match (parents, module) {
            ([], "input_layernorm" | "post_attention_layernorm") => {
                return (kind == "weight").then(|| Self { is_norm: true, ..Self::default() });
            }
            (["self_attn"], "q_norm" | "k_norm") => return Some(Self::default()),
            (["self_attn"], "q_proj" | "k_proj") => (Some("input"), Some(Residual), None),
            (["self_attn"], "v_proj") => (Some("input"), Some(Residual), Some(Values)),
            (["self_attn"], "o_proj") => (None, Some(Values), Some(Residual)),
            (["mlp" | "block_sparse_moe", ..], "down_proj" | "w2") => (None, None, Some(Residual)),
            (
                ["mlp" | "block_sparse_moe", ..],
                "gate_proj" | "up_proj" | "w1" | "w3" | "gate" | "shared_expert_gate",
            ) => (Some("post_attention"), Some(Residual), None),
            _ => return None,
        };
        if kind == "bias" {
            return Some(Self { rows: output, ..Self::default() });
        }
        let gains = norm.map(|norm| format!("model.layers.{block}.{norm}_layernorm.weight"));
        Some(Self { is_norm: false, gains, rows: input, columns: output, is_linear: true })
    }
}
