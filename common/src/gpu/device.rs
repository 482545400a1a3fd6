//! One card, its kernels and its memory.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{CudaContext, CudaFunction, CudaModule, CudaStream, DriverError};
use cudarc::nvrtc::Ptx;
use once_cell::sync::OnceCell;

use super::cache::Cache;
use super::nvrtc::Nvrtc;
use super::{Arch, Function, KernelSource, Pacer, Target};
use crate::{Error, Result};

/// Freed device memory that stays in the pool, so that streamed chunks reuse their buffers.
const POOL_BYTES: u64 = 1 << 30;
/// The same where another framework needs the card too. Mapping memory anew takes milliseconds.
const GUEST_POOL_BYTES: u64 = 1 << 28;

/// A module, or the place of one that is still to be compiled.
type ModuleCell = OnceCell<Arc<CudaModule>>;

/// A usable card with a compiler for it. Threads may share one.
#[derive(Debug)]
pub struct Gpu {
    context: Arc<CudaContext>,
    name: String,
    multiprocessors: usize,
    l2_bytes: usize,
    shared_bytes: usize,
    warp_size: u32,
    has_watchdog: bool,
    is_hopper: bool,
    setup_stream: OnceCell<Arc<CudaStream>>,
    nvrtc: Nvrtc,
    target: Target,
    cache: Cache,
    modules: Mutex<HashMap<KernelSource, Arc<ModuleCell>>>,
}

impl Gpu {
    /// Opens card `ordinal`, to run its own code or that of the older `arch`.
    ///
    /// cudarc's event tracking is off in this context, since a graph could not capture its waits.
    /// Operators, [`Launch`](super::Launch) and [`Transfer`](super::Transfer) keep each buffer in
    /// order by themselves. cudarc's own calls do not: give those the stream that made the buffer.
    pub fn open(ordinal: usize, arch: Option<Arch>) -> Result<Self> {
        let context = Self::untracked_context(ordinal)?;
        keep_freed_memory(&context, POOL_BYTES)?;
        Self::in_context(context, arch)
    }

    /// The same in another framework's process, where less freed memory is kept.
    pub fn open_as_guest(ordinal: usize) -> Result<Self> {
        let arch = std::env::var(Arch::ENV).ok().map(|name| name.parse()).transpose()?;
        let context = Self::untracked_context(ordinal)?;
        keep_freed_memory(&context, GUEST_POOL_BYTES)?;
        Self::in_context(context, arch)
    }

    fn untracked_context(ordinal: usize) -> Result<Arc<CudaContext>> {
        let cards = card_count()?;
        if ordinal >= cards {
            return Err(Error::NoGpu(format!("there is no GPU {ordinal}; {cards} found")));
        }
        let context = CudaContext::new(ordinal)?;
        // SAFETY: nothing is allocated yet, and `launch::in_order` does the ordering instead.
        unsafe { context.disable_event_tracking() };
        Ok(context)
    }

    /// Works in the context of another cudarc program, leaving its settings as they are.
    pub fn in_context(context: Arc<CudaContext>, arch: Option<Arch>) -> Result<Self> {
        let (major, minor) = context.compute_capability()?;
        let card = Arch((10 * major + minor) as u32);
        if card < Arch::OLDEST_PORTABLE {
            return Err(Error::NoGpu(format!(
                "the {} is sm_{}; the kernels need sm_70 (V100) or later",
                context.name()?,
                card.0
            )));
        }
        let (nvrtc, target) = Nvrtc::find(|nvrtc| {
            let target = Target::choose_portable(card, &nvrtc.architectures()?, arch)?;
            check_driver_loads(nvrtc, target).map(|()| (nvrtc, target))
        })?;
        let attribute = |name| context.attribute(name).map(|value| value as usize);
        Ok(Self {
            name: context.name()?,
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            l2_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            shared_bytes: attribute(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?
            .min(target.arch().max_shared_bytes()),
            warp_size: attribute(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)? as u32,
            has_watchdog: attribute(Attribute::CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0,
            is_hopper: target == Target::Cubin(Arch(90)) && nvrtc.version().0 >= 12,
            setup_stream: OnceCell::new(),
            context,
            nvrtc,
            target,
            cache: Cache::of_user(),
            modules: Mutex::default(),
        })
    }

    /// The card's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its context, in which another framework's stream can be wrapped.
    pub fn context(&self) -> &Arc<CudaContext> {
        &self.context
    }

    /// The compiler that was chosen for it.
    pub fn nvrtc(&self) -> Nvrtc {
        self.nvrtc
    }

    /// The lanes of a warp. Kernels know it as `WARP_SIZE`.
    pub fn warp_size(&self) -> u32 {
        self.warp_size
    }

    /// Whether it can run more than the portable kernels.
    pub fn runs_tuned(&self) -> bool {
        self.target.arch() >= Arch::OLDEST && self.warp_size == 32
    }

    /// Whether kernels may use `sm_90a`, which needs that card and NVRTC 12.
    pub fn is_hopper(&self) -> bool {
        self.is_hopper
    }

    /// Whether the driver stops long kernels, as it does where the card drives a display.
    pub fn has_watchdog(&self) -> bool {
        self.has_watchdog
    }

    /// Sizes launches of up to `most`. Under a watchdog the first is only `cautious`: what a card
    /// thirty times slower than an H100 does in a second at worst.
    pub fn pacer(&self, cautious: u64, most: u64) -> Pacer {
        Pacer::new(if self.has_watchdog { cautious } else { most }, most)
    }

    /// The memory that nobody has allocated.
    pub fn free_bytes(&self) -> Result<usize> {
        self.context.bind_to_thread()?;
        Ok(self.context.mem_get_info()?.0)
    }

    /// What kernels are compiled to.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The number of streaming multiprocessors.
    pub fn multiprocessors(&self) -> usize {
        self.multiprocessors
    }

    /// The size of the L2 cache.
    pub fn l2_bytes(&self) -> usize {
        self.l2_bytes
    }

    /// The most shared memory that a block can have, on this card and on the target's.
    pub fn shared_bytes(&self) -> usize {
        self.shared_bytes
    }

    /// How many copies of an input of `bytes` to take in turn so that each has left L2 before its
    /// next use. The cap leaves inputs under a sixty-fourth of L2 cached. On a full card there are
    /// fewer, to leave room for outputs many times as large.
    pub fn cold_copies(&self, bytes: usize) -> usize {
        let fitting = self.free_bytes().unwrap_or(0) / 12 / bytes.max(1);
        (8 * self.l2_bytes).div_ceil(bytes.max(1)).min(fitting).clamp(1, 64)
    }

    /// A stream that runs independently of all others.
    pub fn new_stream(&self) -> Result<Arc<CudaStream>> {
        Ok(self.context.new_stream()?)
    }

    /// The stream on which operators upload their tables while they are built.
    pub fn setup_stream(&self) -> Result<&Arc<CudaStream>> {
        self.setup_stream.get_or_try_init(|| self.new_stream())
    }

    /// The kernel `entry` of `source`, for a [`Launch`](super::Launch).
    pub fn load(&self, source: &KernelSource, entry: &str) -> Result<Function> {
        self.on_this_card(self.function(source, entry)?)
    }

    /// The same for a kernel that is launched with `shared_bytes` of dynamic shared memory.
    pub fn load_with_shared(
        &self,
        source: &KernelSource,
        entry: &str,
        shared_bytes: u32,
    ) -> Result<Function> {
        self.on_this_card(self.function_with_shared(source, entry, shared_bytes)?)
    }

    pub(super) fn on_this_card(&self, loaded: CudaFunction) -> Result<Function> {
        // An older driver cannot capture an early start in a graph.
        let can_start_early = self.is_hopper && driver_version()? >= (12, 3);
        Ok(Function { loaded, device: self.context.ordinal(), can_start_early })
    }

    /// cudarc's form of the kernel `entry` of `source`: already loaded, from the disk cache, or compiled now.
    pub fn function(&self, source: &KernelSource, entry: &str) -> Result<CudaFunction> {
        self.context.bind_to_thread()?;
        // Threads compile different sources side by side, and each source once.
        let cell = lock(&self.modules).entry(source.clone()).or_default().clone();
        let module = cell.get_or_try_init(|| -> Result<_> {
            let source = &source.clone().define("WARP_SIZE", self.warp_size);
            let compile = || Ok(self.nvrtc.compile(source, self.target)?.image);
            let image =
                self.cache.get_or_build(source, self.target, self.nvrtc.version(), compile)?;
            Ok(self.context.load_module(Ptx::from_binary(image))?)
        })?;
        Ok(module.load_function(entry)?)
    }

    /// The same for a kernel that is launched with `shared_bytes` of dynamic shared memory.
    pub fn function_with_shared(
        &self,
        source: &KernelSource,
        entry: &str,
        shared_bytes: u32,
    ) -> Result<CudaFunction> {
        let function = self.function(source, entry)?;
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // All who use the kernel share its limit, so that may only rise.
        let _one_at_a_time = lock(&self.modules);
        function.set_attribute(limit, function.get_attribute(limit)?.max(shared_bytes as i32))?;
        Ok(function)
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Refuses a machine without the driver's library, on which cudarc would panic. It starts nothing.
pub fn check_driver() -> Result<()> {
    // SAFETY: loading NVIDIA's library runs only its own initialisers.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::NoGpu(
            "no NVIDIA driver (libcuda.so.1) was found; install one for CUDA 11.8 or later".into(),
        ));
    }
    Ok(())
}

/// The number of cards, or an error that says what is missing.
pub fn card_count() -> Result<usize> {
    check_driver()?;
    // The code is shown bare because a stub driver cannot even describe its errors.
    let count = CudaContext::device_count().map_err(|DriverError(code)| {
        Error::NoGpu(format!(
            "the NVIDIA driver offers no GPU ({code:?}); check nvidia-smi and CUDA_VISIBLE_DEVICES"
        ))
    })?;
    Ok(count as usize)
}

/// The major and minor version of CUDA that the driver is for.
pub fn driver_version() -> Result<(i32, i32)> {
    card_count()?;
    let mut number = 0;
    // SAFETY: the driver has just been loaded, and the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&mut number) }.result()?;
    Ok((number / 1000, number % 1000 / 10))
}

/// A driver loads CUBINs of its own major version or older, and no PTX newer than itself.
fn check_driver_loads(nvrtc: Nvrtc, target: Target) -> Result<()> {
    let (driver, compiler) = (driver_version()?, nvrtc.version());
    let loads = match target {
        Target::Cubin(_) => compiler.0 <= driver.0,
        Target::Ptx(_) => compiler <= driver,
    };
    if loads {
        return Ok(());
    }
    Err(Error::NoGpu(format!(
        "the driver is for CUDA {}.{} and cannot load {target} code from NVRTC {}.{}; update the \
         driver, or run common/scripts/install-nvrtc for one that suits it",
        driver.0, driver.1, compiler.0, compiler.1
    )))
}

/// Lets the card's pool keep at least so many `bytes`.
fn keep_freed_memory(context: &CudaContext, bytes: u64) -> Result<()> {
    if !context.has_async_alloc() {
        return Ok(());
    }
    let (mut pool, mut threshold) = (std::ptr::null_mut(), 0u64);
    let attribute = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    // SAFETY: the device has pools, and this attribute takes a pointer to a u64.
    unsafe {
        sys::cuDeviceGetDefaultMemPool(&mut pool, context.cu_device()).result()?;
        sys::cuMemPoolGetAttribute(pool, attribute, (&raw mut threshold).cast()).result()?;
        threshold = threshold.max(bytes);
        sys::cuMemPoolSetAttribute(pool, attribute, (&raw mut threshold).cast()).result()?;
    }
    Ok(())
}
