//! The weighted sums of a row of a tile, in explicit vectors of the widest kind that the CPU has.

use pulp::{Arch, Simd, WithSimd};

use super::tile::{COLS, Tile};
use crate::{Falloff, Radius};

/// One value for each column of a tile.
pub type Row = [f32; COLS];

/// Adding this rounds a small float to an integer, which is then the low bits of the sum.
pub const ROUNDER: f32 = (3 << 22) as f32;
/// The exponent of a weight that changes nothing. Smaller weights would be subnormal, and slow.
const NEGLIGIBLE: f32 = 100.0;
/// The passes of four taps that are summed apart from the rest.
const PART_PASSES: usize = 64;

/// Summing differences from the centre, and a large disc in parts, keeps f32 exact enough for 16-bit
/// samples.
#[repr(align(64))]
pub struct Sums<const COLOURS: usize> {
    /// The weights.
    pub total: Row,
    /// The weighted differences from the centre.
    pub shifts: [Row; COLOURS],
}

impl<const COLOURS: usize> Sums<COLOURS> {
    const ZERO: Self = Self { total: [0.0; COLS], shifts: [[0.0; COLS]; COLOURS] };

    /// Adds these sums to `other`, and starts again from zero.
    #[inline(always)]
    fn move_into(&mut self, other: &mut Self) {
        let add = |from: &[f32], to: &mut [f32]| to.iter_mut().zip(from).for_each(|(a, b)| *a += b);
        add(&self.total, &mut other.total);
        add(self.shifts.as_flattened(), other.shifts.as_flattened_mut());
        *self = Self::ZERO;
    }
}

/// The discs around the first `cols` pixels of row `y` of a tile. If that has more `PLANES` than
/// `COLOURS`, the others are a guide's. With `GAPS`, the least weights are truly 0.
pub struct Discs<'a, const COLOURS: usize, const PLANES: usize, const GAPS: bool> {
    /// The pixels, with a margin of `radius`.
    pub tile: &'a Tile<'a>,
    /// The row.
    pub y: isize,
    /// The pixels of it that lie in the image.
    pub cols: usize,
    /// The largest radius.
    pub radius: Radius,
    /// Each pixel's own radius, squared.
    pub limits: &'a Row,
    /// The weights.
    pub falloff: Falloff,
}

impl<const COLOURS: usize, const PLANES: usize, const GAPS: bool> Discs<'_, COLOURS, PLANES, GAPS> {
    /// The first of the planes that the weights come from.
    const FIRST_KEY: usize = COLOURS % PLANES;

    /// Adds them up, and divides the shifts by the total.
    pub fn mean_shifts(self) -> Sums<COLOURS> {
        Arch::new().dispatch(self)
    }

    #[inline(always)]
    fn rows_at(&self, dx: isize, dy: isize) -> [&Row; PLANES] {
        let mut rows = [self.limits; PLANES];
        for (colour, row) in rows.iter_mut().enumerate() {
            *row = self.tile.run(colour, dx, self.y + dy);
        }
        rows
    }

    /// Adds the four turns of one offset, which share their distance and one trip of the sums through
    /// memory. It has no closures, because one that is not inlined loses the vector instructions.
    #[inline(always)]
    fn add_turns<S: Simd>(&self, simd: S, dx: isize, dy: isize, sums: &mut Sums<COLOURS>) {
        let centres = self.rows_at(0, 0);
        let turns = [
            self.rows_at(dx, dy),
            self.rows_at(-dy, dx),
            self.rows_at(-dx, -dy),
            self.rows_at(dy, -dx),
        ];
        let distance2 = (dx * dx + dy * dy) as f32;
        let (zero, colour_falloff) = (simd.splat_f32s(0.0), simd.splat_f32s(self.falloff.colour));
        for group in 0..self.cols.min(COLS).div_ceil(S::F32_LANES) {
            let spatial = simd.select_f32s(
                simd.less_than_f32s(load::<S>(self.limits, group), simd.splat_f32s(distance2)),
                simd.splat_f32s(NEGLIGIBLE),
                simd.splat_f32s(self.falloff.spatial * distance2),
            );
            let (mut total, mut shifts) = (load::<S>(&sums.total, group), [zero; COLOURS]);
            for (shift, row) in shifts.iter_mut().zip(&sums.shifts) {
                *shift = load::<S>(row, group);
            }
            for neighbours in &turns {
                let mut differences = [zero; PLANES];
                for (c, difference) in differences.iter_mut().enumerate() {
                    *difference = simd
                        .sub_f32s(load::<S>(neighbours[c], group), load::<S>(centres[c], group));
                }
                // The sign of a lone key goes when it is squared.
                let first = differences[Self::FIRST_KEY];
                let mut distance =
                    if Self::FIRST_KEY + 1 == PLANES { first } else { magnitude(simd, first) };
                for &difference in &differences[Self::FIRST_KEY + 1..] {
                    distance = simd.add_f32s(distance, magnitude(simd, difference));
                }
                let scaled = simd.mul_f32s(distance, colour_falloff);
                let exponent = simd.mul_add_e_f32s(scaled, scaled, spatial);
                let mut weight = half_to_the(simd, exponent);
                if GAPS {
                    weight = simd.select_f32s(
                        simd.less_than_f32s(exponent, simd.splat_f32s(NEGLIGIBLE)),
                        weight,
                        zero,
                    );
                }
                total = simd.add_f32s(total, weight);
                for (shift, difference) in shifts.iter_mut().zip(differences) {
                    *shift = simd.mul_add_e_f32s(weight, difference, *shift);
                }
            }
            store::<S>(&mut sums.total, group, total);
            for (row, shift) in sums.shifts.iter_mut().zip(shifts) {
                store::<S>(row, group, shift);
            }
        }
    }
}

impl<const COLOURS: usize, const PLANES: usize, const GAPS: bool> WithSimd
    for Discs<'_, COLOURS, PLANES, GAPS>
{
    type Output = Sums<COLOURS>;

    /// A disc is its centre and four turns of one quadrant.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Sums<COLOURS> {
        let (mut part, mut earlier, mut passes) = (Sums::ZERO, None, 0);
        for dy in 0..self.radius.get() as isize {
            for dx in 1..=self.radius.reach(dy) as isize {
                self.add_turns(simd, dx, dy, &mut part);
                passes += 1;
                if passes % PART_PASSES == 0 {
                    part.move_into(earlier.get_or_insert(Sums::ZERO));
                }
            }
        }
        if let Some(earlier) = &mut earlier {
            earlier.move_into(&mut part);
        }
        for x in 0..COLS {
            // The centre weighs 1.
            let total = 1.0 + part.total[x];
            for row in &mut part.shifts {
                row[x] /= total;
            }
        }
        part
    }
}

#[inline(always)]
fn load<S: Simd>(row: &Row, group: usize) -> S::f32s {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&row[group * S::F32_LANES..][..S::F32_LANES]))
}

#[inline(always)]
fn store<S: Simd>(row: &mut Row, group: usize, values: S::f32s) {
    row[group * S::F32_LANES..][..S::F32_LANES].copy_from_slice(bytemuck::cast_slice(&[values]));
}

/// `Simd::abs_f32s`, which is not inlined outside a release build.
#[inline(always)]
fn magnitude<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    simd.and_f32s(x, simd.splat_f32s(f32::from_bits(u32::MAX >> 1)))
}

/// 2^-x for x >= 0, within 2e-7 of its size, until x is [`NEGLIGIBLE`].
#[inline(always)]
fn half_to_the<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    /// The minimax polynomial for 2^f on [-1/2, 1/2], highest power first.
    #[allow(clippy::approx_constant, reason = "the fit is better than with ln 2 itself")]
    const POLYNOMIAL: [f32; 6] =
        [1.3264727e-3, 9.671513e-3, 5.5507336e-2, 0.24022242, 0.693147, 1.0];
    let (x, rounder) = (simd.min_f32s(x, simd.splat_f32s(NEGLIGIBLE)), simd.splat_f32s(ROUNDER));
    let rounded = simd.sub_f32s(rounder, x);
    let fraction = simd.sub_f32s(simd.sub_f32s(rounder, rounded), x);
    let mut power = simd.splat_f32s(POLYNOMIAL[0]);
    for &coefficient in &POLYNOMIAL[1..] {
        power = simd.mul_add_e_f32s(power, fraction, simd.splat_f32s(coefficient));
    }
    let exponent =
        simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(rounded), simd.splat_u32s(23));
    simd.transmute_f32s_u32s(simd.add_u32s(simd.transmute_u32s_f32s(power), exponent))
}
