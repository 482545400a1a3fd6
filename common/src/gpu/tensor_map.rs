//! Describing a matrix to Hopper's copy engine.

use std::sync::LazyLock;

use cudarc::driver::sys;

use super::{Launch, View};
use crate::{Result, ensure, invalid};

/// `CUtensorMap`.
#[repr(C, align(64))]
struct TensorMap([u64; 16]);

/// `cuTensorMapEncodeTiled`, which is newer than the bindings that run on every driver.
type Encode = unsafe extern "C" fn(
    map: *mut TensorMap,
    dtype: u32,
    rank: u32,
    address: u64,
    sides: *const [u64; 2],
    pitch: *const u64,
    box_sides: *const [u32; 2],
    steps: *const [u32; 2],
    interleave: u32,
    swizzle: u32,
    l2_promotion: u32,
    fill: u32,
) -> sys::CUresult;

const L2_128_BYTES: u32 = 2;

impl<'a> Launch<'a> {
    /// Appends the tensor map of `matrix`, whose rows have `cols` values of one or two bytes. The
    /// kernel copies boxes of `[cols, rows]`, 64 or 128 bytes wide, and gets them swizzled by that width.
    pub fn tensor_map<T>(
        &mut self,
        matrix: View<'a, T>,
        cols: usize,
        box_sides: [u32; 2],
    ) -> Result<&mut Self> {
        // SAFETY: a view of device memory exists, so the driver is loaded, and this is the function's type.
        static ENCODE: LazyLock<Option<Encode>> = LazyLock::new(|| unsafe {
            sys::culib().get(b"cuTensorMapEncodeTiled").ok().map(|symbol| *symbol)
        });
        const { assert!(size_of::<T>() <= 2) };
        ensure!(cols > 0 && matrix.len() >= cols, "a tensor map needs a row at least");
        let encode = ENCODE.ok_or_else(|| invalid!("tensor maps need a driver for CUDA 12"))?;
        let (sides, pitch) =
            ([cols as u64, (matrix.len() / cols) as u64], (cols * size_of::<T>()) as u64);
        // The driver numbers u8 and u16 from 0, and the swizzles of 64 and 128 bytes from 2.
        let (dtype, swizzle) =
            (size_of::<T>() as u32 - 1, 1 + box_sides[0] * size_of::<T>() as u32 / 64);
        let (mut map, address) = (TensorMap([0; 16]), self.reads(matrix));
        // SAFETY: every pointer is to a live value of its type, and the driver checks the numbers.
        unsafe {
            encode(
                &mut map,
                dtype,
                2,
                address,
                &sides,
                &pitch,
                &box_sides,
                &[1, 1],
                0,
                swizzle,
                L2_128_BYTES,
                0,
            )
        }
        .result()?;
        Ok(self.value(&map))
    }
}
