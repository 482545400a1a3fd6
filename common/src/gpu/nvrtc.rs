//! NVRTC, the run-time compiler. It needs neither a driver nor a GPU.
//!
//! cudarc's own wrapper takes no in-memory headers and yields only PTX, which a driver older than
//! the compiler rejects.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;

use super::{Arch, KernelSource, Target};
use crate::{Error, Result};

const HOW_TO_INSTALL: &str = "install the CUDA toolkit, or run common/scripts/install-nvrtc, and \
                              put the folder with libnvrtc.so on LD_LIBRARY_PATH";

/// Proof that the library is loaded.
#[derive(Clone, Copy, Debug)]
pub struct Nvrtc {
    version: (i32, i32),
}

/// The product of a compilation.
#[derive(Debug)]
pub struct Compiled {
    /// A CUBIN, or PTX with its closing NUL. The driver loads either.
    pub image: Vec<u8>,
    /// Warnings and, for a CUBIN, each kernel's registers and spills.
    pub log: String,
}

impl Nvrtc {
    /// Loads the library, or says how to get it.
    pub fn load() -> Result<Self> {
        // SAFETY: loading NVIDIA's library runs only its own initialisers.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::NoGpu(format!("NVRTC was not found; {HOW_TO_INSTALL}")));
        }
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the library is present, and both pointers are to live integers.
        unsafe { sys::nvrtcVersion(&mut major, &mut minor) }.result().map_err(unusable)?;
        if (major, minor) < (11, 8) {
            let reason = format!("NVRTC {major}.{minor} is older than 11.8; {HOW_TO_INSTALL}");
            return Err(Error::NoGpu(reason));
        }
        Ok(Self { version: (major, minor) })
    }

    /// The major and minor version.
    pub fn version(self) -> (i32, i32) {
        self.version
    }

    /// The architectures that this version compiles for.
    pub fn architectures(self) -> Result<Vec<Arch>> {
        let mut count = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { sys::nvrtcGetNumSupportedArchs(&mut count) }.result().map_err(unusable)?;
        let mut numbers = vec![0; count as usize];
        // SAFETY: `numbers` has the length that NVRTC just gave.
        unsafe { sys::nvrtcGetSupportedArchs(numbers.as_mut_ptr()) }.result().map_err(unusable)?;
        Ok(numbers.into_iter().map(|number| Arch(number as u32)).collect())
    }

    /// Compiles one variant.
    pub fn compile(self, source: &KernelSource, target: Target) -> Result<Compiled> {
        let program = Program::new(source).map_err(unusable)?;
        // SAFETY: `program` is live until it is dropped.
        let outcome = unsafe { result::compile_program(program.0, &source.options(target)) };
        let log = program.fetch(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)?;
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into();
        if outcome.is_err() {
            return Err(Error::Compile { file: source.file.name, log });
        }
        let image = match target {
            Target::Cubin(_) => program.fetch(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)?,
            Target::Ptx(_) => program.fetch(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX)?,
        };
        Ok(Compiled { image, log })
    }
}

fn unusable(error: NvrtcError) -> Error {
    Error::NoGpu(format!("NVRTC failed with {:?}; {HOW_TO_INSTALL}", error.0))
}

struct Program(sys::nvrtcProgram);

impl Program {
    fn new(source: &KernelSource) -> Result<Self, NvrtcError> {
        let c_string = |text: &str| CString::new(text).expect("kernel files hold no NUL");
        let pointers = |texts: &[CString]| texts.iter().map(|t| t.as_ptr()).collect::<Vec<_>>();
        let (names, texts): (Vec<_>, Vec<_>) =
            source.headers.iter().map(|file| (c_string(file.name), c_string(file.text))).unzip();
        let mut program = ptr::null_mut();
        // SAFETY: every string outlives the call, and both header lists have the stated length.
        unsafe {
            sys::nvrtcCreateProgram(
                &mut program,
                c_string(source.file.text).as_ptr(),
                c_string(source.file.name).as_ptr(),
                names.len() as i32,
                pointers(&texts).as_ptr(),
                pointers(&names).as_ptr(),
            )
        }
        .result()?;
        Ok(Self(program))
    }

    /// Copies out one product, given its matching pair of NVRTC functions.
    fn fetch(
        &self,
        size_of: unsafe fn(sys::nvrtcProgram, *mut usize) -> sys::nvrtcResult,
        copy: unsafe fn(sys::nvrtcProgram, *mut c_char) -> sys::nvrtcResult,
    ) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live, and the pointer is to a live integer.
        unsafe { size_of(self.0, &mut size) }.result().map_err(unusable)?;
        let mut bytes = vec![0u8; size];
        // SAFETY: `bytes` has the size that NVRTC just gave for this product.
        unsafe { copy(self.0, bytes.as_mut_ptr().cast()) }.result().map_err(unusable)?;
        Ok(bytes)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program was created by `new` and is destroyed only here.
        let _ = unsafe { result::destroy_program(self.0) };
    }
}
