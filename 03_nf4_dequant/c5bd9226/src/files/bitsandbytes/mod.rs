//! How bitsandbytes spreads one 4-bit weight `W` over several tensors.
//!
//! `W` holds the codes; `W.absmax`, `W.nested_absmax` and `W.nested_quant_map` the scales;
//! `W.quant_map` the code values; and `W.quant_state.bitsandbytes__nf4` (or `__fp4`) a JSON
//! description, whose presence marks `W` as quantised.

mod contents;
mod description;

pub use contents::{Contents, Weight};
pub use description::{Description, torch_name};

const STATE: &str = ".quant_state.bitsandbytes__";
const ABSMAX: &str = ".absmax";
const QUANT_MAP: &str = ".quant_map";
const NESTED_ABSMAX: &str = ".nested_absmax";
const NESTED_QUANT_MAP: &str = ".nested_quant_map";
