//! Launching element-wise formulas.

use bytemuck::Zeroable;
use cudarc::driver::CudaStream;

use super::{Kernel, THREADS, Tiling};
use crate::gpu::{Function, Gpu, KernelSource, Launch, View, ViewMut, grid};
use crate::primitives::{Formula, Map, Number, Operand};
use crate::{Result, kernel_file, layout};

/// `Arguments` of `elementwise.cu`.
#[repr(C)]
struct Arguments<C> {
    arrays: [u64; 3],
    scalars: [C; 3],
    factor: C,
}

/// Evaluates one [`Map`], to the same bits as the CPU does, NaN's payload aside.
#[derive(Debug)]
pub struct MapOp<T: Number> {
    function: Function,
    map: Map<T>,
    tile: usize,
}

impl<T: Number> MapOp<T> {
    fn tiling(kernel: Kernel) -> Tiling {
        Tiling { pack: if kernel == Kernel::Vector { 16 / size_of::<T>() } else { 1 }, steps: 1 }
    }

    /// Its code, which has the broadcasting built in.
    pub fn source(map: &Map<T>, kernel: Kernel) -> KernelSource {
        let tiling = Self::tiling(kernel);
        let formula = match map.formula {
            Formula::Addcmul { .. } => "addcmul",
            Formula::Clip => "clip",
            Formula::Lerp => "lerp",
        };
        let source = (tiling.source::<T>(kernel_file!("elementwise.cu"), kernel))
            .define("Compute", <T::Compute>::DEVICE_NAME)
            .shares(layout!(Arguments<T::Compute> as "Arguments" { arrays, scalars, factor }))
            .define("FORMULA", formula);
        map.operands.iter().enumerate().fold(source, |source, (n, operand)| {
            let (access, offset) = match operand {
                Operand::Scalar(_) => ("SCALAR", "(i*0)".into()),
                Operand::Array(placement) => {
                    let access = match placement.runs() {
                        (_, Some(run)) if !run.is_multiple_of(tiling.pack) => "SCATTERED",
                        (true, _) => "ADJACENT",
                        (false, _) => "REPEATED",
                    };
                    (access, placement.expression())
                }
            };
            source.define(&format!("ACCESS_{n}"), access).define(&format!("OFFSET_{n}"), offset)
        })
    }

    /// Compiles or loads the kernel.
    pub fn new(gpu: &Gpu, map: &Map<T>, kernel: Kernel) -> Result<Self> {
        let function = gpu.load(&Self::source(map, kernel), "map")?;
        Ok(Self { function, map: map.clone(), tile: Self::tiling(kernel).tile() })
    }

    /// Queues the evaluation. `arrays` are those of the operands that are no scalars, in order.
    pub fn queue(&self, stream: &CudaStream, arrays: &[View<T>], out: ViewMut<T>) -> Result<()> {
        let (map, count, zero) = (&self.map, out.len(), Zeroable::zeroed());
        map.check_lens(&Vec::from_iter(arrays.iter().map(View::len)), count)?;
        let factor = if let Formula::Addcmul { factor } = map.formula { factor } else { zero };
        let mut arguments = Arguments { arrays: [0; 3], scalars: [zero; 3], factor };
        let (mut launch, mut arrays) = (Launch::new(), arrays.iter());
        for (n, operand) in map.operands.iter().enumerate() {
            match operand {
                Operand::Scalar(value) => arguments.scalars[n] = *value,
                Operand::Array(_) => {
                    arguments.arrays[n] =
                        arrays.next().map_or(0, |array| launch.reads(array.view()))
                }
            }
        }
        launch.value(&arguments).value(&count).output(out);
        // SAFETY: the arguments match `map`, and each buffer has the length of the shape that its
        // offsets were compiled for.
        unsafe { launch.queue(stream, &self.function, grid(count, self.tile, THREADS as u32)?) }
    }
}
