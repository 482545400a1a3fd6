//! Launching element-wise formulas.

use std::sync::Arc;

use bytemuck::Zeroable;
use cudarc::driver::{
    CudaFunction, CudaStream, CudaView, CudaViewMut, DevicePtr, DeviceRepr, PushKernelArg,
};

use super::{Kernel, THREADS, Tiling};
use crate::gpu::{Gpu, KernelSource, grid};
use crate::primitives::{Formula, Map, Number, Operand};
use crate::{Result, kernel_file};

/// `Arguments` of `elementwise.cu`.
#[repr(C)]
struct Arguments<C> {
    arrays: [u64; 3],
    scalars: [C; 3],
    factor: C,
}

// SAFETY: it is plain data, laid out as the kernel declares it.
unsafe impl<C: DeviceRepr> DeviceRepr for Arguments<C> {}

/// Evaluates one [`Map`], to the same bits as the CPU does, NaN's payload aside.
#[derive(Debug)]
pub struct Mapper<T: Number> {
    stream: Arc<CudaStream>,
    function: CudaFunction,
    map: Map<T>,
    tile: usize,
}

impl<T: Number> Mapper<T> {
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

    /// Compiles or loads the kernel, for launches on `stream`.
    pub fn new(gpu: &Gpu, stream: &Arc<CudaStream>, map: &Map<T>, kernel: Kernel) -> Result<Self> {
        let function = gpu.function(&Self::source(map, kernel), "map")?;
        Ok(Self {
            stream: stream.clone(),
            function,
            map: map.clone(),
            tile: Self::tiling(kernel).tile(),
        })
    }

    /// Queues the evaluation. `arrays` are those of the operands that are no scalars, in order.
    pub fn launch(&self, arrays: &[CudaView<T>], out: &mut CudaViewMut<T>) -> Result<()> {
        let Self { stream, map, .. } = self;
        let count = out.len();
        map.check_lens(&Vec::from_iter(arrays.iter().map(CudaView::len)), count)?;
        let (addresses, _guards): (Vec<_>, Vec<_>) =
            arrays.iter().map(|array| array.device_ptr(stream)).unzip();
        let zero = Zeroable::zeroed();
        let factor = if let Formula::Addcmul { factor } = map.formula { factor } else { zero };
        let mut arguments = Arguments { arrays: [0; 3], scalars: [zero; 3], factor };
        let mut addresses = addresses.into_iter();
        for (n, operand) in map.operands.iter().enumerate() {
            match operand {
                Operand::Scalar(value) => arguments.scalars[n] = *value,
                Operand::Array(_) => arguments.arrays[n] = addresses.next().unwrap_or(0),
            }
        }
        let mut launch = stream.launch_builder(&self.function);
        launch.arg(&arguments).arg(&count).arg(out);
        // SAFETY: the arguments match `map`, and each buffer has the length of the shape that its
        // offsets were compiled for.
        unsafe { launch.launch(grid(count, self.tile, THREADS as u32)?) }?;
        Ok(())
    }
}
