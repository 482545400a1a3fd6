//! NVRTC, the run-time compiler. It needs neither a driver nor a GPU.
//!
//! cudarc's own wrapper knows few of the library's names, takes no in-memory headers and yields only
//! PTX, which a driver older than the compiler rejects.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::{Mutex, PoisonError};

use libloading::Library;

use super::{Arch, KernelSource, Target, library};
use crate::{Error, Result};

const HOW_TO_INSTALL: &str = "run common/scripts/install-nvrtc, or install the CUDA toolkit";
const OLDEST: (i32, i32) = (11, 8);

type Handle = *mut c_void;
type Texts = *const *const c_char;
/// The pair of functions that give a product's size and copy it out.
type Product = (
    unsafe extern "C" fn(Handle, *mut usize) -> c_int,
    unsafe extern "C" fn(Handle, *mut u8) -> c_int,
);

/// The functions of one copy of the library, which is never unloaded.
#[derive(Debug)]
struct Api {
    path: PathBuf,
    version: (i32, i32),
    architectures: Vec<Arch>,
    create: unsafe extern "C" fn(
        *mut Handle,
        *const c_char,
        *const c_char,
        c_int,
        Texts,
        Texts,
    ) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Texts) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    log: Product,
    cubin: Product,
    ptx: Product,
}

impl Api {
    /// The library at `path`, if there is one that has all the functions. Each is opened once.
    fn at(path: PathBuf) -> Option<&'static Self> {
        static OPENED: Mutex<BTreeMap<PathBuf, &'static Api>> = Mutex::new(BTreeMap::new());
        let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        if !opened.contains_key(&path) {
            // SAFETY: a library of this name is NVRTC.
            opened.insert(path.clone(), Box::leak(Box::new(unsafe { Self::open(&path) }?)));
        }
        opened.get(&path).copied()
    }

    /// # Safety
    /// The library at `path`, if there is one, is NVRTC.
    unsafe fn open(path: &Path) -> Option<Self> {
        // SAFETY: loading it runs only its own initialisers. The types are those of nvrtc.h, and each
        // pointer is to as many live integers as the function writes.
        unsafe {
            let nvrtc: &Library = Box::leak(Box::new(Library::new(path).ok()?));
            library::companions(path)
                .iter()
                .for_each(|other| std::mem::forget(Library::new(other)));
            let product = |name: &str| -> Option<Product> {
                Some((
                    *nvrtc.get(format!("nvrtcGet{name}Size")).ok()?,
                    *nvrtc.get(format!("nvrtcGet{name}")).ok()?,
                ))
            };
            let (mut version, mut count) = ((0, 0), 0);
            nvrtc.get::<unsafe extern "C" fn(*mut c_int, *mut c_int)>("nvrtcVersion").ok()?(
                &mut version.0,
                &mut version.1,
            );
            nvrtc.get::<unsafe extern "C" fn(*mut c_int)>("nvrtcGetNumSupportedArchs").ok()?(
                &mut count,
            );
            let mut numbers = vec![0; count as usize];
            nvrtc.get::<unsafe extern "C" fn(*mut u32)>("nvrtcGetSupportedArchs").ok()?(
                numbers.as_mut_ptr(),
            );
            Some(Self {
                path: path.into(),
                version,
                architectures: numbers.into_iter().map(Arch).collect(),
                create: *nvrtc.get("nvrtcCreateProgram").ok()?,
                compile: *nvrtc.get("nvrtcCompileProgram").ok()?,
                destroy: *nvrtc.get("nvrtcDestroyProgram").ok()?,
                log: product("ProgramLog")?,
                cubin: product("CUBIN")?,
                ptx: product("PTX")?,
            })
        }
    }
}

/// A copy of the library that is loaded.
#[derive(Clone, Copy, Debug)]
pub struct Nvrtc(&'static Api);

/// The product of a compilation.
#[derive(Debug)]
pub struct Compiled {
    /// A CUBIN, or PTX with its closing NUL. The driver loads either.
    pub image: Vec<u8>,
    /// Warnings and, for a CUBIN, each kernel's registers and spills.
    pub log: String,
}

impl Nvrtc {
    /// Loads the first copy that is found, or says how to get one.
    pub fn load() -> Result<Self> {
        Self::find(Ok)
    }

    /// What `accept` makes of the first copy that it accepts. If there is none, the error is about
    /// the first that was found.
    pub(super) fn find<T>(accept: impl Fn(Self) -> Result<T>) -> Result<T> {
        let mut first_refusal = None;
        for nvrtc in library::candidates().filter_map(Api::at).map(Self) {
            let (major, minor) = nvrtc.version();
            let too_old = || {
                Err(Error::NoGpu(format!(
                    "NVRTC {major}.{minor} is older than 11.8; {HOW_TO_INSTALL}"
                )))
            };
            match if nvrtc.version() < OLDEST { too_old() } else { accept(nvrtc) } {
                Ok(accepted) => return Ok(accepted),
                Err(refusal) => first_refusal = first_refusal.or(Some(refusal)),
            }
        }
        Err(first_refusal
            .unwrap_or_else(|| Error::NoGpu(format!("NVRTC was not found; {HOW_TO_INSTALL}"))))
    }

    /// The major and minor version.
    pub fn version(self) -> (i32, i32) {
        self.0.version
    }

    /// The file, or its bare name if the system's loader found it.
    pub fn path(self) -> &'static Path {
        &self.0.path
    }

    /// The architectures that this version compiles for.
    pub fn architectures(self) -> Result<Vec<Arch>> {
        Ok(self.0.architectures.clone())
    }

    /// Compiles one variant.
    pub fn compile(self, source: &KernelSource, target: Target) -> Result<Compiled> {
        let program = Program::new(self.0, source)?;
        let options = c_strings(source.options(target));
        // SAFETY: the program is live, and there are that many options.
        let status = unsafe {
            (self.0.compile)(program.handle, options.len() as c_int, pointers(&options).as_ptr())
        };
        let log = program.fetch(self.0.log)?;
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into();
        if status != 0 {
            return Err(Error::Compile { file: source.file.name, log });
        }
        let image =
            program.fetch(if let Target::Cubin(_) = target { self.0.cubin } else { self.0.ptx })?;
        Ok(Compiled { image, log })
    }
}

fn check(status: c_int) -> Result<()> {
    if status == 0 {
        Ok(())
    } else {
        Err(Error::NoGpu(format!("NVRTC failed with code {status}; {HOW_TO_INSTALL}")))
    }
}

fn c_strings(texts: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Vec<CString> {
    texts.into_iter().map(|text| CString::new(text).expect("kernel files hold no NUL")).collect()
}

fn pointers(texts: &[CString]) -> Vec<*const c_char> {
    texts.iter().map(|text| text.as_ptr()).collect()
}

struct Program {
    api: &'static Api,
    handle: Handle,
}

impl Program {
    fn new(api: &'static Api, source: &KernelSource) -> Result<Self> {
        let main = c_strings([&source.checked_text(), source.file.name]);
        let names = c_strings(source.headers.iter().map(|file| file.name));
        let texts = c_strings(source.headers.iter().map(|file| file.text));
        let (mut handle, count) = (ptr::null_mut(), names.len() as c_int);
        let (names, texts) = (pointers(&names), pointers(&texts));
        // SAFETY: every string outlives the call, and both header lists have the stated length.
        check(unsafe {
            (api.create)(
                &mut handle,
                main[0].as_ptr(),
                main[1].as_ptr(),
                count,
                texts.as_ptr(),
                names.as_ptr(),
            )
        })?;
        Ok(Self { api, handle })
    }

    fn fetch(&self, (size_of, copy): Product) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is live, and the pointer is to a live integer.
        check(unsafe { size_of(self.handle, &mut size) })?;
        let mut bytes = vec![0; size];
        // SAFETY: `bytes` has the size that NVRTC just gave for this product.
        check(unsafe { copy(self.handle, bytes.as_mut_ptr()) }).map(|()| bytes)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program was created by `new` and is destroyed only here.
        unsafe { (self.api.destroy)(&mut self.handle) };
    }
}
