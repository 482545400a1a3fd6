//! A quantised tensor in borrowed device memory.

use common::gpu::{Launch, StructLayout, View, ViewMut};
use common::{Result, ensure, layout};

use crate::Format;
use crate::tensor::check_parts;

/// A quantised tensor in borrowed buffers, whose lengths fit each other.
#[derive(Debug)]
pub struct Parts<Bytes, Floats> {
    format: Format,
    len: usize,
    pub(super) packed: Bytes,
    pub(super) absmax: Floats,
    /// The 8-bit scales, their table and their offset.
    pub(super) nested: Option<(Bytes, Floats, Floats)>,
}

/// A quantised tensor to read, wherever its buffers come from.
pub type TensorView<'a> = Parts<View<'a, u8>, View<'a, f32>>;
/// The same to write.
pub type TensorViewMut<'a> = Parts<ViewMut<'a, u8>, ViewMut<'a, f32>>;

/// `Scales` in `format.cuh`.
#[repr(C)]
pub(super) struct Scales {
    absmax: u64,
    codes: u64,
    table: u64,
    offset: u64,
}

pub(super) const SCALES: StructLayout =
    layout!(Scales as "Scales" { absmax, codes, table, offset });

impl<Bytes, Floats> Parts<Bytes, Floats> {
    /// How the tensor is quantised.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number of weights.
    pub fn weights(&self) -> usize {
        self.len
    }

    /// Refuses a kernel that was compiled for another format.
    pub(super) fn check_format(&self, compiled: Format) -> Result<()> {
        let format = self.format;
        ensure!(
            format == compiled,
            "the tensor has {format:?}, but the kernel is for {compiled:?}"
        );
        Ok(())
    }
}

impl<'a> TensorView<'a> {
    /// Checks and joins the parts of `len` weights, as bitsandbytes lays them out. `nested` is the
    /// 8-bit scales, their table and their offset.
    pub fn new(
        format: Format,
        len: usize,
        packed: View<'a, u8>,
        absmax: View<'a, f32>,
        nested: Option<(View<'a, u8>, View<'a, f32>, View<'a, f32>)>,
    ) -> Result<Self> {
        check_parts(
            format,
            len,
            packed.len(),
            absmax.len(),
            nested.as_ref().map(|(codes, ..)| codes.len()),
        )?;
        packed.check_aligned("the codes", 16)?;
        absmax.check_aligned("the scales", 16)?;
        if let Some((codes, table, offset)) = &nested {
            codes.check_aligned("the 8-bit scales", 16)?;
            ensure!(table.len() == 256, "the scale table has {} entries, not 256", table.len());
            ensure!(offset.len() == 1, "the offset has {} values, not 1", offset.len());
        }
        Ok(Self { format, len, packed, absmax, nested })
    }

    /// A launch whose first two arguments are the codes and the scales.
    pub(super) fn into_launch(self) -> Launch<'a> {
        let mut launch = Launch::new();
        let (packed, scales) = self.lend(&mut launch);
        launch.input(packed).value(&scales);
        launch
    }

    /// The codes, and the scales as an argument of `launch`.
    pub(super) fn lend(self, launch: &mut Launch<'a>) -> (View<'a, u8>, Scales) {
        let [codes, table, offset] = self.nested.map_or([0; 3], |(codes, table, offset)| {
            [launch.reads(codes), launch.reads(table), launch.reads(offset)]
        });
        (self.packed, Scales { absmax: launch.reads(self.absmax), codes, table, offset })
    }
}

impl<'a> TensorViewMut<'a> {
    /// As [`TensorView::new`].
    pub fn new(
        format: Format,
        len: usize,
        packed: ViewMut<'a, u8>,
        absmax: ViewMut<'a, f32>,
        nested: Option<(ViewMut<'a, u8>, ViewMut<'a, f32>, ViewMut<'a, f32>)>,
    ) -> Result<Self> {
        let second_level = nested
            .as_ref()
            .map(|(codes, table, offset)| (codes.view(), table.view(), offset.view()));
        TensorView::new(format, len, packed.view(), absmax.view(), second_level)?;
        Ok(Self { format, len, packed, absmax, nested })
    }
}
