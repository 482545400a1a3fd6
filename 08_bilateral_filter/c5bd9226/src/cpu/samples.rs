//! Moving one colour of a row between interleaved samples and floats.

use bytemuck::Pod;
use common::vectorised;

use super::sums::ROUNDER;
use crate::Layout;

/// A type of sample, as bytes, since an image need not be aligned.
trait Sample: Pod {
    fn level(self) -> f32;
    fn nearest(centre: f32, shift: f32) -> Self;
}

macro_rules! integer_sample {
    ($integer:ty) => {
        impl Sample for [u8; size_of::<$integer>()] {
            #[inline(always)]
            fn level(self) -> f32 {
                <$integer>::from_le_bytes(self).into()
            }

            #[inline(always)]
            fn nearest(centre: f32, shift: f32) -> Self {
                ((centre + ROUNDER + shift).to_bits() as $integer).to_le_bytes()
            }
        }
    };
}
integer_sample!(u8);
integer_sample!(u16);

impl Sample for [u8; 4] {
    #[inline(always)]
    fn level(self) -> f32 {
        f32::from_le_bytes(self)
    }

    #[inline(always)]
    fn nearest(centre: f32, shift: f32) -> Self {
        (centre + shift).to_le_bytes()
    }
}

/// Calls `$function::<Sample, CHANNELS>` for a layout. With those constant, its loop is vectorised.
macro_rules! for_pixel {
    ($layout:expr, $function:ident $arguments:tt) => {
        vectorised(
            #[inline(always)]
            || match $layout.sample_bytes() {
                1 => for_pixel!($layout, [u8; 1], $function $arguments),
                2 => for_pixel!($layout, [u8; 2], $function $arguments),
                _ => for_pixel!($layout, [u8; 4], $function $arguments),
            },
        )
    };
    ($layout:expr, $sample:ty, $function:ident $arguments:tt) => {
        match $layout.channels() {
            1 => $function::<$sample, 1> $arguments,
            2 => $function::<$sample, 2> $arguments,
            3 => $function::<$sample, 3> $arguments,
            _ => $function::<$sample, 4> $arguments,
        }
    };
}

/// Fills `levels` with one `channel` of as many `pixels`.
pub fn load(layout: Layout, pixels: &[u8], channel: usize, levels: &mut [f32]) {
    #[inline(always)]
    fn each<S: Sample, const CHANNELS: usize>(pixels: &[u8], channel: usize, levels: &mut [f32]) {
        let pixels = bytemuck::cast_slice::<u8, S>(pixels).as_chunks::<CHANNELS>().0;
        for (level, pixel) in levels.iter_mut().zip(pixels) {
            *level = pixel[channel % CHANNELS].level();
        }
    }
    for_pixel!(layout, each(pixels, channel, levels));
}

/// Sets the colours of `pixels`, from `first` on, to their `centres` plus their `shifts`.
pub fn store<const COLOURS: usize, const COLS: usize>(
    layout: Layout,
    pixels: &mut [u8],
    first: usize,
    centres: [&[f32; COLS]; COLOURS],
    shifts: &[[f32; COLS]; COLOURS],
) {
    #[inline(always)]
    fn each<S: Sample, const CHANNELS: usize>(
        pixels: &mut [u8],
        first: usize,
        centres: &[&[f32]],
        shifts: &[&[f32]],
    ) {
        let pixels = bytemuck::cast_slice_mut::<u8, S>(pixels).as_chunks_mut::<CHANNELS>().0;
        let (len, first) = (pixels.len(), if CHANNELS == 2 { first % 2 } else { 0 });
        if centres.len() != if CHANNELS < 3 { 1 } else { 3 } {
            unreachable!("the colours are those of the layout");
        }
        let rows: [_; 3] = std::array::from_fn(|c| {
            (&centres[c % centres.len()][..len], &shifts[c % centres.len()][..len])
        });
        for (x, pixel) in pixels.iter_mut().enumerate() {
            for (c, (centres, shifts)) in rows.iter().enumerate().take(centres.len()) {
                pixel[first + c] = S::nearest(centres[x], shifts[x]);
            }
        }
    }
    let (centres, shifts) = (centres.map(|row| &row[..]), shifts.each_ref().map(|row| &row[..]));
    for_pixel!(layout, each(pixels, first, &centres, &shifts));
}
