//! The module `bilateral_filter._native`. The package's Python file documents its function.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use common::gpu::{AsView, Gpu, Transfer, View, ViewMut, alloc};
use common::python::{Array, Dtype, Operators, Place, card, named, on_card, on_cpu};
use common::{Result, ensure, invalid};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::files::floats::array_layout;
use crate::gpu::{Kernel, RecipeOp, Scratch};
use crate::{Gaps, Layout, Radius, Recipe, Settings, Sigma, cpu};

type Object<'py> = Bound<'py, PyAny>;

/// The number of images in an array, and the layout of each.
fn batch_of(array: &Array) -> PyResult<(usize, Layout)> {
    let size = [Dtype::U8, Dtype::U16, Dtype::F32].iter().position(|&dtype| dtype == array.dtype());
    let size = 1 << size.ok_or_else(|| array.wrong_type("uint8, uint16 or float32"))?;
    let (images, shape) = match array.shape() {
        [images, rest @ ..] if rest.len() == 3 => (*images, rest),
        shape => (1, shape),
    };
    let hint = |cause| invalid!("{cause}; a batch is (images, height, width, channels)");
    Ok((images, array_layout(shape, size).map_err(hint)?))
}

/// The operator for a recipe. Its debug text tells recipes apart, floats and all.
fn operator(gpu: &Gpu, recipe: &Recipe, images: usize) -> Result<std::sync::Arc<RecipeOp>> {
    static OPERATORS: Operators<String> = Operators::new();
    let kernel = if gpu.runs_tuned() { Kernel::Tuned } else { Kernel::Portable };
    OPERATORS
        .get(gpu, format!("{images} {recipe:?}"), || RecipeOp::new(gpu, recipe, images, kernel))
}

/// To the card and back, through pinned buffers that are kept, since pinning is slow.
fn through_card(
    gpu: &Gpu,
    operator: &RecipeOp,
    images: &[u8],
    guides: &[u8],
    out: &mut [u8],
) -> Result<()> {
    static TRANSFERS: Mutex<BTreeMap<usize, Transfer>> = Mutex::new(BTreeMap::new());
    let (kept, ordinal) =
        (|| TRANSFERS.lock().unwrap_or_else(PoisonError::into_inner), gpu.context().ordinal());
    let known = kept().remove(&ordinal);
    let mut transfer =
        known.map_or_else(|| Transfer::new(gpu).map(Transfer::on_all_threads), Ok)?;
    let (images, guides, stream) =
        (transfer.upload(images)?, transfer.upload(guides)?, transfer.stream());
    let (mut result, mut spare) =
        (alloc::<u8>(stream, out.len())?, alloc(stream, operator.spare_bytes())?);
    operator.queue(
        stream,
        images.view(),
        guides.view(),
        result.view_mut(),
        Scratch { spare: spare.view_mut(), adaptive: None },
    )?;
    transfer.download_into(&result.as_view(), out)?;
    kept().insert(ordinal, transfer);
    Ok(())
}

#[pyfunction]
#[allow(clippy::too_many_arguments, reason = "the Python function names them")]
fn filter<'py>(
    src: &Object<'py>,
    d: i64,
    sigma_color: f64,
    sigma_space: f64,
    guide: Option<&Object<'py>>,
    border: &str,
    no_data: Option<f32>,
    transparent: bool,
    passes: i64,
    device: Option<&str>,
) -> PyResult<Object<'py>> {
    let (py, src, guide) = (
        src.py(),
        Array::of("src", src)?,
        guide.map(|guide| Array::of("guide", guide)).transpose()?,
    );
    guide.iter().try_for_each(|guide| guide.check_beside(&src))?;
    let ((images, layout), guides) = (batch_of(&src)?, guide.as_ref().map(batch_of).transpose()?);
    let recipe = (|| {
        ensure!(
            guides.is_none_or(|(count, _)| count == images),
            "each of the {images} images needs one guide"
        );
        let (sigma_spatial, keys) =
            (Sigma::new(sigma_space)?, guides.map_or(layout, |(_, layout)| layout));
        let settings = Settings {
            radius: Radius::of_diameter(d)?.map_or_else(|| Radius::automatic(sigma_spatial), Ok)?,
            sigma_spatial,
            sigma_color: Sigma::new(sigma_color / keys.scale())?,
            border: named("border", border)?,
            adaptive: false,
        };
        let gaps = Gaps { no_data: no_data.filter(|value| !value.is_nan()), transparent };
        let recipe = Recipe {
            guide: guides.map(|_| keys),
            gaps,
            passes: passes.max(0) as usize,
            ..Recipe::new(layout, &settings)
        };
        recipe.check().map(|()| recipe)
    })()?;

    let (place, mut out) = (src.place(py, device)?, src.new_like(py, src.shape(), src.dtype())?);
    let guides_on_host = || guide.as_ref().map_or(&[][..], Array::host);
    match place {
        _ if images == 0 => {}
        Place::Cpu => on_cpu(py, || {
            let guide_bytes = recipe.guide.map_or(0, Layout::bytes);
            let pairs = src
                .host()
                .par_chunks(layout.bytes())
                .zip(out.host_mut().par_chunks_mut(layout.bytes()));
            pairs.enumerate().try_for_each(|(index, (image, out))| {
                cpu::follow(
                    &recipe,
                    image,
                    &guides_on_host()[index * guide_bytes..][..guide_bytes],
                    &mut [],
                    out,
                )
            })
        })?,
        Place::FromHost { card: ordinal } => card(py, ordinal, |gpu| {
            through_card(
                gpu,
                &*operator(gpu, &recipe, images)?,
                src.host(),
                guides_on_host(),
                out.host_mut(),
            )
        })?,
        Place::Card { card, stream } => {
            let mut spare = (recipe.passes > 1)
                .then(|| src.new_like(py, src.shape(), src.dtype()))
                .transpose()?;
            on_card(py, card, stream, |gpu, stream| {
                let scratch = Scratch {
                    spare: spare.as_mut().map_or_else(ViewMut::empty, Array::view_mut),
                    adaptive: None,
                };
                let guides = guide.as_ref().map_or_else(View::empty, Array::view);
                operator(gpu, &recipe, images)?.queue(
                    stream,
                    src.view(),
                    guides,
                    out.view_mut(),
                    scratch,
                )
            })?;
        }
    }
    Ok(out.object(py).clone())
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::filter;

    /// The program, as the wheel's script runs it.
    #[pyfunction]
    fn main(py: Python) -> PyResult<u8> {
        // SAFETY: the script has imported nothing that starts a thread.
        unsafe { common::python::run_program::<crate::commands::Command>(py) }
    }
}
