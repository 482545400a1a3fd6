//! What transform is wanted, before the width of the rows is known.

use common::{Error, Result, ensure, invalid};

use crate::{Convention, Matrix, Rotation, Signs};

/// Where H_K comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Factor {
    /// The classical matrix that the size calls for; none for a power of two.
    Classical(Convention),
    /// This one.
    Given(Matrix),
}

impl Default for Factor {
    fn default() -> Self {
        Self::Classical(Convention::default())
    }
}

impl Factor {
    /// The built-in matrix of that `order`, whatever the size would call for.
    pub fn of_order(convention: Convention, order: usize) -> Result<Self> {
        convention.matrix(order).map(Self::Given).ok_or_else(|| {
            let known = (1..=Matrix::MAX_ORDER).filter(|&k| convention.matrix(k).is_some());
            invalid!("order takes one of {:?}, not {order}", known.collect::<Vec<_>>())
        })
    }

    /// H_K for a transform of `size` values, if there can be one.
    fn for_size(&self, size: usize) -> Option<Matrix> {
        if size > Rotation::MAX_SIZE {
            return None;
        }
        match self {
            Self::Classical(convention) => convention.factor_of(size),
            Self::Given(matrix) => {
                let run = size / matrix.order();
                (run.is_power_of_two() && run * matrix.order() == size).then(|| matrix.clone())
            }
        }
    }

    fn suits(&self, size: usize) -> bool {
        self.for_size(size).is_some()
    }
}

/// The choices that define a transform. The default is the orthonormal one of whole rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// The dense factor.
    pub factor: Factor,
    /// Transform each run of this many values on its own, instead of the row.
    pub block: Option<usize>,
    /// What the forward transform multiplies by, instead of 1 / sqrt(size).
    pub scale: Option<f64>,
    /// What multiplies a row before the forward transform.
    pub signs: Option<Signs>,
    /// Undo what the other settings describe.
    pub inverse: bool,
}

impl Settings {
    /// The transform of rows of `width` values. An error says what would work instead.
    pub fn rotation(&self, width: usize) -> Result<Rotation> {
        ensure!(width > 0, "the last axis is empty");
        ensure!(
            width <= Rotation::MAX_WIDTH,
            "rows of {width} values are past the limit of {}",
            Rotation::MAX_WIDTH
        );
        let size = self.block.unwrap_or(width);
        let matrix = self.factor.for_size(size).filter(|_| width.is_multiple_of(size));
        let matrix = matrix.ok_or_else(|| self.unsupported(width, size))?;
        Ok(Rotation {
            width,
            run: size / matrix.order(),
            matrix: if self.inverse { matrix.transposed() } else { matrix },
            scale: self.applied_scale(size)?,
            signs: self.signs.as_ref().map(|signs| signs.for_row(width, size)).transpose()?,
            inverse: self.inverse,
        })
    }

    /// The width to which zeros must pad a row that does not suit these settings: whole blocks, or
    /// else K times a power of two, where K is 1 unless a matrix is given.
    pub fn padded_width(&self, width: usize) -> usize {
        let padded = match (self.block, &self.factor) {
            (Some(block), _) => width.checked_next_multiple_of(block),
            _ if width == 0 || self.factor.suits(width) => None,
            (None, Factor::Classical(_)) => width.checked_next_power_of_two(),
            (None, Factor::Given(matrix)) => {
                (width.div_ceil(matrix.order()).next_power_of_two()).checked_mul(matrix.order())
            }
        };
        padded.unwrap_or(width)
    }

    fn applied_scale(&self, size: usize) -> Result<f32> {
        let Some(forward) = self.scale else { return Ok((size as f64).sqrt().recip() as f32) };
        let scale = if self.inverse { (forward * size as f64).recip() } else { forward } as f32;
        ensure!(
            scale.is_normal() || forward == 0.0 && !self.inverse,
            "the scale {forward:e} {}",
            if self.inverse { "cannot be undone in fp32" } else { "is outside fp32's range" }
        );
        Ok(scale)
    }

    fn unsupported(&self, width: usize, size: usize) -> Error {
        let cause = match &self.factor {
            _ if !width.is_multiple_of(size) => {
                format!("blocks of {size} do not fill a row of {width}")
            }
            _ if size > Rotation::MAX_SIZE => {
                format!("a transform of {size} values is past the limit of {}", Rotation::MAX_SIZE)
            }
            Factor::Given(matrix) => {
                let (order, name) = (matrix.order(), matrix.name());
                format!("{size} is not {order} times a power of two, as {name} needs")
            }
            Factor::Classical(_) => format!("no built-in Hadamard matrix has order {size}"),
        };
        let ways = [
            self.by_blocks(width, size),
            self.by_padding(width),
            self.by_matrix(size),
            self.by_another_size(size),
        ];
        invalid!("{cause}. Ways out: {}", Vec::from_iter(ways.into_iter().flatten()).join("; "))
    }

    /// The largest block that fills a row of `width` values and has a matrix, which may be the row.
    pub fn largest_block(&self, width: usize) -> Option<usize> {
        self.sizes_below(width + 1).find(|&block| width.is_multiple_of(block))
    }

    /// The supported sizes below `size`, nearest first, down to 2.
    fn sizes_below(&self, size: usize) -> impl Iterator<Item = usize> {
        (2..size.min(Rotation::MAX_SIZE + 1)).rev().filter(|&size| self.factor.suits(size))
    }

    fn by_blocks(&self, width: usize, size: usize) -> Option<String> {
        match self.sizes_below(size).find(|&block| width.is_multiple_of(block)) {
            Some(block) => Some(format!("--block {block} rotates a row in parts")),
            None => (self.sizes_below(size.min(129)).next()).map(|block| {
                format!("--block {block} --pad fills the last part of a row with zeros")
            }),
        }
    }

    fn by_padding(&self, width: usize) -> Option<String> {
        let padded = self.padded_width(width);
        (self.factor.suits(self.block.unwrap_or(padded)))
            .then(|| format!("--pad widens a row to {padded} with zeros"))
    }

    fn by_matrix(&self, size: usize) -> Option<String> {
        let order = size.checked_shr(size.trailing_zeros().checked_sub(2)?)?;
        (order <= Matrix::MAX_ORDER && size <= Rotation::MAX_SIZE && !self.factor.suits(size))
            .then(|| format!("--matrix FILE takes a matrix of order {order}"))
    }

    fn by_another_size(&self, size: usize) -> Option<String> {
        let above = (size..=Rotation::MAX_SIZE).find(|&size| self.factor.suits(size));
        let nearest = self.sizes_below(size).take(1).chain(above).map(|size| size.to_string());
        (above != Some(size))
            .then(|| format!("the nearest size is {}", Vec::from_iter(nearest).join(" or ")))
    }
}
