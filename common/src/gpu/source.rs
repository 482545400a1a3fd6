//! What to compile, and for which architecture.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::StructLayout;
use crate::{Error, Result, ensure, invalid};

/// A CUDA C++ file embedded in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelFile {
    /// The name by which it is included and reported.
    pub name: &'static str,
    /// Its content.
    pub text: &'static str,
}

/// Embeds `kernels/NAME` of the calling crate as a [`KernelFile`].
#[macro_export]
macro_rules! kernel_file {
    ($name:literal) => {
        $crate::gpu::KernelFile {
            name: $name,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name)),
        }
    };
}

/// A kernel file with its headers and compile-time constants: one variant to compile.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct KernelSource {
    pub(super) file: KernelFile,
    pub(super) headers: Vec<KernelFile>,
    flags: Vec<String>,
    layouts: Vec<StructLayout>,
    is_for_one_arch: bool,
}

impl KernelSource {
    /// `file`, which may include `prelude.cuh`, `collectives.cuh` and `ptx.cuh`.
    pub fn new(file: KernelFile) -> Self {
        let headers = vec![
            kernel_file!("prelude.cuh"),
            kernel_file!("collectives.cuh"),
            kernel_file!("ptx.cuh"),
        ];
        Self { file, headers, flags: Vec::new(), layouts: Vec::new(), is_for_one_arch: false }
    }

    /// Makes one more header available.
    pub fn header(mut self, header: KernelFile) -> Self {
        self.headers.push(header);
        self
    }

    /// Defines a macro.
    pub fn define(mut self, name: &str, value: impl Display) -> Self {
        self.flags.push(format!("-D{name}={value}"));
        self
    }

    /// Makes it fail to compile unless its struct has this [`layout!`](crate::layout).
    pub fn shares(mut self, layout: StructLayout) -> Self {
        self.layouts.push(layout);
        self
    }

    /// The file's text, and then the assertions of those layouts.
    pub(super) fn checked_text(&self) -> String {
        let mut text = format!("{}\n", self.file.text);
        self.layouts.iter().for_each(|layout| layout.assert_in(&mut text));
        text
    }

    /// Fuses a multiplication and an addition only where the code says `fma`, as Rust does.
    pub fn without_contraction(mut self) -> Self {
        self.flags.push("-fmad=false".into());
        self
    }

    /// Allows the instructions that only the target's own architecture has, as `sm_90a` does.
    pub fn for_one_arch(self) -> Self {
        Self { is_for_one_arch: true, ..self }
    }

    /// The file and then its headers, for another compiler.
    pub fn files(&self) -> impl Iterator<Item = &KernelFile> {
        [&self.file].into_iter().chain(&self.headers)
    }

    /// Its macros, each as `-DNAME=VALUE`.
    pub fn defines(&self) -> impl Iterator<Item = &str> {
        self.flags.iter().map(String::as_str).filter(|flag| flag.starts_with("-D"))
    }

    /// NVRTC's options for this variant.
    pub(super) fn options(&self, target: Target) -> Vec<String> {
        let suffix = if self.is_for_one_arch { "a" } else { "" };
        let fixed =
            [format!("-arch={target}{suffix}"), "-std=c++17".into(), "--ptxas-options=-v".into()];
        fixed.into_iter().chain(self.flags.iter().cloned()).collect()
    }
}

impl Display for KernelSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.file.name, self.flags.join(" "))
    }
}

/// A compute capability, as ten times the major number plus the minor one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arch(pub u32);

impl Arch {
    /// The oldest architecture that all kernels support.
    pub const OLDEST: Self = Self(75);
    /// The oldest that the portable ones do: the V100's.
    pub const OLDEST_PORTABLE: Self = Self(70);
    /// The environment variable that stands in for `--arch`.
    pub const ENV: &str = "LEARNING_CUDA_ARCH";

    /// The most shared memory that a block can have. Some cards after sm_90 have less.
    pub fn max_shared_bytes(self) -> usize {
        match self.0 {
            ..80 => 64 << 10,
            86 | 89 => 99 << 10,
            80..90 => 163 << 10,
            90.. => 227 << 10,
        }
    }
}

impl FromStr for Arch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = text.trim_start_matches("compute_").trim_start_matches("sm_");
        let arch = Self(number.parse().map_err(|_| invalid!("expected a name like compute_75"))?);
        ensure!(arch >= Self::OLDEST, "the oldest supported is compute_{}", Self::OLDEST.0);
        Ok(arch)
    }
}

/// What NVRTC is to produce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Machine code for exactly this architecture.
    Cubin(Arch),
    /// PTX, which the driver translates for any card at least this new.
    Ptx(Arch),
}

impl Target {
    /// The target for `card`, given what NVRTC `supports` and what the user `wants`.
    pub fn choose(card: Arch, supports: &[Arch], wants: Option<Arch>) -> Result<Self> {
        let usable =
            || supports.iter().copied().filter(|arch| (Arch::OLDEST..=card).contains(arch));
        let newest = usable().max().ok_or_else(|| {
            Error::NoGpu(format!(
                "the card is sm_{}; the kernels need sm_{} or later",
                card.0,
                Arch::OLDEST.0
            ))
        })?;
        let arch = wants.unwrap_or(newest);
        ensure!(
            usable().any(|known| known == arch),
            "cannot run compute_{} here; --arch takes {}",
            arch.0,
            usable().map(|arch| Self::Ptx(arch).to_string()).collect::<Vec<_>>().join(", ")
        );
        Ok(if arch == card { Self::Cubin(arch) } else { Self::Ptx(arch) })
    }

    /// The same where the portable kernels will do, which a V100 runs too.
    pub fn choose_portable(card: Arch, supports: &[Arch], wants: Option<Arch>) -> Result<Self> {
        if !(Arch::OLDEST_PORTABLE..Arch::OLDEST).contains(&card) || wants.is_some() {
            return Self::choose(card, supports, wants);
        }
        let too_new = || {
            Error::NoGpu(format!(
                "an sm_{} card needs NVRTC 12; run common/scripts/install-nvrtc",
                card.0
            ))
        };
        supports.contains(&card).then_some(Self::Cubin(card)).ok_or_else(too_new)
    }

    /// The architecture whose instructions the code may use.
    pub fn arch(self) -> Arch {
        let (Self::Cubin(arch) | Self::Ptx(arch)) = self;
        arch
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cubin(arch) => write!(f, "sm_{}", arch.0),
            Self::Ptx(arch) => write!(f, "compute_{}", arch.0),
        }
    }
}
