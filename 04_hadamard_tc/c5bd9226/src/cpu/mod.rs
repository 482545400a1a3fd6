//! The CPU path: a few rows at a time on each thread, in f32 and rounded once, like the kernels.

mod encode;
mod stages;
mod workspace;

use common::Result;
use common::float::Float;
use rayon::prelude::*;

use crate::rotation::check_len;
use crate::{Quantization, Rotation, Scheme};
use workspace::Workspace;

/// Values per task: whole rows, and few enough to stay in the first-level cache if rows are short.
fn task_len(rotation: &Rotation) -> usize {
    4096usize.next_multiple_of(rotation.width())
}

/// Transforms the rows of `input` into `out`.
pub fn rotate<T: Float>(rotation: &Rotation, input: &[T], out: &mut [T]) -> Result<()> {
    rotation.check_rows(input.len())?;
    check_len("values", out.len(), input.len())?;
    let tasks = input.par_chunks(task_len(rotation)).zip(out.par_chunks_mut(task_len(rotation)));
    tasks.for_each_init(Workspace::default, |workspace, (input, out)| {
        workspace.transform(rotation, input);
        workspace.round_into(out);
    });
    Ok(())
}

/// Transforms `rows` where they are.
pub fn rotate_in_place<T: Float>(rotation: &Rotation, rows: &mut [T]) -> Result<()> {
    rotation.check_rows(rows.len())?;
    rows.par_chunks_mut(task_len(rotation)).for_each_init(Workspace::default, |workspace, rows| {
        workspace.transform(rotation, rows);
        workspace.round_into(rows);
    });
    Ok(())
}

/// Transforms the rows of `input`, rounds them to `T`, and quantises that.
pub fn quantize<T: Float>(
    rotation: &Rotation,
    quantization: Quantization,
    input: &[T],
    codes: &mut [u8],
    scales: &mut [f32],
) -> Result<()> {
    encode(rotation, quantization.into(), input, codes, scales)
}

/// The same for any format, with its scales as bytes or as `f32`.
pub fn encode<T: Float, S: bytemuck::Pod>(
    rotation: &Rotation,
    scheme: Scheme,
    input: &[T],
    codes: &mut [u8],
    scales: &mut [S],
) -> Result<()> {
    rotation.check_rows(input.len())?;
    scheme.check(rotation)?;
    scheme.check_outputs::<S>(input.len(), codes.len(), scales.len())?;
    let (task_codes, task_scales) = scheme.output_bytes(task_len(rotation));
    let scales: &mut [u8] = bytemuck::cast_slice_mut(scales);
    let outputs = codes.par_chunks_mut(task_codes).zip(scales.par_chunks_mut(task_scales));
    input.par_chunks(task_len(rotation)).zip(outputs).for_each_init(
        || (Workspace::default(), Vec::new()),
        |(workspace, rounded), (input, (codes, scales))| {
            rounded.resize(input.len(), T::zeroed());
            workspace.transform(rotation, input);
            workspace.round_into(rounded);
            encode::groups(scheme, workspace.widen(rounded), codes, scales);
        },
    );
    Ok(())
}
