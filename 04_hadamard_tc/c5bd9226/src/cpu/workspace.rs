//! The transform of a few rows on one thread.

use bytemuck::{Pod, Zeroable};
use common::float::Float;
use common::vectorised;
use pulp::{Arch, Scalar, Simd, WithSimd};

use super::stages;
use crate::Rotation;

/// A cache line, which is whole vectors of any width.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f32; 16]);

/// A thread's rows, in f32.
#[derive(Debug, Default)]
pub struct Workspace {
    lines: Vec<Line>,
}

impl Workspace {
    /// Replaces the values with `rows`.
    pub fn widen<T: Float>(&mut self, rows: &[T]) -> &mut [f32] {
        self.lines.resize(rows.len().div_ceil(16), Line::zeroed());
        let values = &mut bytemuck::cast_slice_mut(&mut self.lines)[..rows.len()];
        vectorised(
            #[inline(always)]
            || T::widen(rows, values),
        );
        values
    }

    /// Replaces the values with the transform of `rows`.
    pub fn transform<T: Float>(&mut self, rotation: &Rotation, rows: &[T]) {
        self.widen(rows);
        let values = bytemuck::cast_slice_mut(&mut self.lines);
        Arch::new().dispatch(Transform { rotation, values });
    }

    /// Rounds the values.
    pub fn round_into<T: Float>(&self, out: &mut [T]) {
        vectorised(
            #[inline(always)]
            || T::narrow(&bytemuck::cast_slice(&self.lines)[..out.len()], out),
        );
    }
}

/// Whole rows, then up to a line of values that no row depends on.
struct Transform<'a> {
    rotation: &'a Rotation,
    values: &'a mut [f32],
}

impl WithSimd for Transform<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { rotation, values } = self;
        let (matrix, run) = (rotation.matrix(), rotation.run());
        flip(values, rotation.signs_before());
        let vectors = S::as_mut_simd_f32s(values).0;
        stages::within_vectors(simd, vectors, run);
        stages::between_vectors(simd, vectors, run / S::F32_LANES);
        if matrix.order() > 1 && run >= S::F32_LANES {
            stages::mix(simd, matrix, vectors, run / S::F32_LANES);
        } else if matrix.order() > 1 {
            stages::mix(Scalar::new(), matrix, values, run);
        }
        let scale = rotation.scale();
        values.iter_mut().for_each(|value| *value *= scale);
        flip(values, rotation.signs_after());
    }
}

#[inline(always)]
fn flip(rows: &mut [f32], signs: Option<&[i8]>) {
    let Some(signs) = signs else { return };
    for row in rows.chunks_mut(signs.len()) {
        for (value, &sign) in row.iter_mut().zip(signs) {
            *value *= f32::from(sign);
        }
    }
}
