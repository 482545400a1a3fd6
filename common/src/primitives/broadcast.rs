//! Broadcasting: shapes are aligned on the right, and an axis of length 1 stretches.

use crate::tensors::element_count;
use crate::{Result, ensure};

/// The shape that all of `shapes` stretch to.
pub fn common_shape(shapes: &[&[usize]]) -> Result<Vec<usize>> {
    let mut common = vec![1; shapes.iter().map(|shape| shape.len()).max().unwrap_or(0)];
    for shape in shapes {
        for (common, &len) in common.iter_mut().rev().zip(shape.iter().rev()) {
            ensure!(
                len == 1 || *common == 1 || len == *common,
                "the shapes {shapes:?} do not broadcast"
            );
            *common = if len == 1 { *common } else { len };
        }
    }
    element_count(&common).map(|_| common)
}

/// Adjacent axes of the output that an operand has too, taken as one.
#[derive(Clone, Copy, Debug)]
struct Axis {
    /// Elements of the output for each step along it.
    inner: usize,
    len: usize,
    /// Elements of the operand for each step.
    stride: usize,
}

/// Where an operand keeps its value for each element of the output.
#[derive(Clone, Debug)]
pub struct Placement {
    /// Innermost first.
    axes: Vec<Axis>,
    /// The operand's number of elements.
    pub len: usize,
    output_len: usize,
}

impl Placement {
    /// For an operand of `shape`, which stretches to `output`.
    pub fn new(shape: &[usize], output: &[usize]) -> Self {
        let (mut axes, mut inner, mut stride) = (Vec::<Axis>::new(), 1, 1);
        for (&len, &stretched) in shape.iter().rev().zip(output.iter().rev()) {
            match axes.last_mut() {
                _ if len <= 1 || inner == 0 => {}
                Some(last) if last.inner * last.len == inner => last.len *= len,
                _ => axes.push(Axis { inner, len, stride }),
            }
            (inner, stride) = (inner * stretched, stride * len);
        }
        Self { axes, len: stride, output_len: output.iter().product() }
    }

    /// The place of the value for element `index`.
    pub fn offset(&self, index: usize) -> usize {
        self.axes.iter().map(|axis| index / axis.inner % axis.len * axis.stride).sum()
    }

    /// The same as an expression in `i`, for a kernel. It leaves out the outermost length, so that
    /// outputs which differ only in that share their code.
    pub fn expression(&self) -> String {
        let terms = self.axes.iter().map(|&Axis { inner, len, stride }| {
            let wraps =
                if inner * len < self.output_len { format!("%{len}ull") } else { String::new() };
            format!("+i/{inner}ull{wraps}*{stride}ull")
        });
        format!("(i*0{})", terms.collect::<String>())
    }

    /// Whether values are adjacent, or else repeated, and for how many elements at a time; `None` if
    /// that is so for the whole output.
    pub fn runs(&self) -> (bool, Option<usize>) {
        let (are_adjacent, len) = match self.axes.first() {
            None => (false, self.output_len),
            Some(axis) if axis.inner == 1 => (true, axis.len),
            Some(axis) => (false, axis.inner),
        };
        (are_adjacent, Some(len).filter(|&len| len < self.output_len))
    }
}
