//! A batch of particles in the frame of a uniform magnetic field.

use common::vectorised;

use super::lanes::{LANES, Vectors};
use crate::gyration::Rotation;
use crate::real::Real;
use crate::state::State;

/// The steps that a lane takes in registers.
const BURST: usize = 4;

#[repr(C)]
struct Batch<R> {
    offsets: Vectors<R>,
    strides: Vectors<R>,
    tangents: [R; LANES],
    sines: [R; LANES],
}

impl<R: Real> Batch<R> {
    #[inline(always)]
    fn step<const STEPS: usize>(&mut self, len: usize) {
        for lane in 0..len.min(LANES) {
            let rotation = Rotation { tangent: self.tangents[lane], sine: self.sines[lane] };
            let (mut offset, mut stride) = (self.offsets.get(lane), self.strides.get(lane));
            for _ in 0..STEPS {
                stride = rotation.turn(stride);
                offset = offset + stride;
            }
            self.offsets.set(lane, offset);
            self.strides.set(lane, stride);
        }
    }
}

/// Takes `steps` steps with at most [`LANES`] `states`.
pub fn advance<R: Real>(steps: u32, states: &mut [State<R>]) {
    let (vectors, scalars) = (Vectors::default(), [R::zero(); LANES]);
    let mut batch = Batch { offsets: vectors, strides: vectors, tangents: scalars, sines: scalars };
    vectorised(
        #[inline(always)]
        || {
            for (lane, state) in states.iter().enumerate() {
                let rotation = Rotation::new(state.kick);
                batch.offsets.set(lane, state.offset);
                batch.strides.set(lane, state.u);
                (batch.tangents[lane], batch.sines[lane]) = (rotation.tangent, rotation.sine);
            }
            for _ in 0..steps as usize / BURST {
                batch.step::<BURST>(states.len());
            }
            for _ in 0..steps as usize % BURST {
                batch.step::<1>(states.len());
            }
            for (lane, state) in states.iter_mut().enumerate() {
                (state.offset, state.u) = (batch.offsets.get(lane), batch.strides.get(lane));
            }
        },
    )
}
