//! Helpers for the tests of every crate, which include this file by `#[path]`.
//!
//! Tests also run from the folder that `gpu-pack` builds, so every path is found at run time:
//! fixtures relative to the crate's folder, and programs relative to the test binary.
#![allow(dead_code, unused_macros, reason = "each crate uses some of the helpers")]

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

use clap::ValueEnum;
use common::gpu::nvrtc::Nvrtc;
use common::gpu::{Arch, Gpu, KernelSource, Target};
use common::job::Backend;
use proptest::test_runner::{Config, RngSeed};
use rayon::prelude::*;

/// Runs one test body on the CPU, and on the GPU with every kernel.
macro_rules! on_every_backend {
    ($($body:ident),+ $(,)?) => {$(
        mod $body {
            #[test]
            fn cpu() {
                super::$body(Default::default());
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn gpu_kernels() {
                crate::support::gpu_backends().into_iter().for_each(super::$body);
            }
        }
    )+};
}

/// The architectures for which every kernel must compile. The last is the H100's.
pub const ARCHITECTURES: [Arch; 5] = [Arch(75), Arch(80), Arch(89), Arch(120), Arch(90)];

/// The first card, running the code that `$LEARNING_CUDA_ARCH` names. Panics if there is none.
pub fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| {
        let arch = env::var(Arch::ENV).ok().map(|name| name.parse().unwrap());
        Gpu::open(0, arch).unwrap()
    });
    &GPU
}

/// Whether that card is the one of `common/scripts/emulate`.
pub fn is_emulated() -> bool {
    gpu().name().starts_with("Emulator")
}

/// That card with each of a topic's kernels that it runs.
pub fn gpu_backends<K: ValueEnum>() -> Vec<Backend<'static, K>> {
    let backend = |kernel: &K| Backend { gpu: Some(gpu()), kernel: kernel.clone(), verify: false };
    let runs =
        |backend: &Backend<K>| backend.name() == "portable" || gpu().runs_tuned() && !is_emulated();
    K::value_variants().iter().map(backend).filter(runs).collect()
}

/// The flags that make a program use `backend`.
pub fn device_flags<K: ValueEnum>(backend: Backend<K>) -> String {
    backend
        .gpu
        .map_or("--device cpu".into(), |_| format!("--device gpu --kernel {}", backend.name()))
}

/// The settings of a property test that tries the same `cases` every time.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A topic's folder of reference answers under `$LEARNING_CUDA_DATA`. Panics if it is missing.
pub fn outside_data(topic: &str) -> PathBuf {
    let root = env::var_os("LEARNING_CUDA_DATA").expect("set LEARNING_CUDA_DATA");
    let folder = Path::new(&root).join(topic);
    assert!(folder.is_dir(), "{} is missing", folder.display());
    folder
}

/// The compiler for sm_120 spills a few words by choice, to fit one more block.
const SM_120_SPILL_BYTES: u32 = 32;

/// Compiles each variant for its architecture; warnings and local memory fail.
pub fn assert_compile_cleanly(variants: &[(KernelSource, Arch)]) {
    let nvrtc = Nvrtc::load().unwrap();
    let faults = variants.par_iter().filter_map(|(source, arch)| {
        let compiled = nvrtc.compile(source, Target::Cubin(*arch));
        let log = compiled.unwrap_or_else(|error| panic!("{source} for {arch:?}: {error}")).log;
        let frames: Vec<_> = log.lines().filter(|line| line.contains("stack frame")).collect();
        let spare = if *arch == Arch(120) { SM_120_SPILL_BYTES } else { 0 };
        let in_registers = frames.iter().all(|line| {
            line.split_whitespace()
                .find_map(|word| word.parse().ok())
                .is_some_and(|n: u32| n <= spare)
        });
        let is_clean = !frames.is_empty()
            && in_registers
            && !log.contains("warning")
            && !log.contains("Performance Loss");
        (!is_clean).then(|| format!("{source} for {arch:?}:\n{log}"))
    });
    let faults: String = faults.collect();
    assert!(faults.is_empty(), "{faults}");
}

/// Compiles each source as strict C++11 for a GPU with 64 lanes, with `$CLANG` or clang-19.
pub fn assert_portable(sources: impl IntoIterator<Item = KernelSource>) {
    const FLAGS: &str = "-x hip -std=c++11 --offload-arch=gfx90a --cuda-device-only -nogpuinc \
        -nogpulib --no-gpu-bundle-output -O2 -c -o kernel.o -include wave64.h -DWARP_SIZE=64 \
        -Werror=c++14-extensions -Werror=c++17-extensions -Werror=c++20-extensions";
    let sources: HashSet<_> = sources.into_iter().collect();
    assert!(!sources.is_empty());
    let faults = sources.par_iter().filter_map(|source| {
        let scratch = Scratch::new();
        scratch.write("wave64.h", include_str!("wave64.h"));
        scratch.write("intrinsics.h", include_str!("intrinsics.h"));
        for file in source.files().filter(|file| file.name != "ptx.cuh") {
            scratch.write(file.name, file.text);
        }
        let mut clang = Command::new(env::var_os("CLANG").unwrap_or("clang-19".into()));
        clang.current_dir(&scratch.0).args(FLAGS.split_whitespace()).args(source.defines());
        let output = clang.arg(source.files().next().unwrap().name).output().expect("no clang");
        let log = String::from_utf8_lossy(&output.stderr);
        (!output.status.success()).then(|| format!("{source}:\n{log}"))
    });
    let faults: String = faults.collect();
    assert!(faults.is_empty(), "{faults}");
}

/// The message of an error that must have happened.
#[track_caller]
pub fn message<T>(result: common::Result<T>) -> String {
    result.err().expect("this should have failed").to_string()
}

/// Asserts that `text` contains `part`.
#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// A scratch folder in which to run a program as a user would.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// Copies in a file, or a folder of files.
    pub fn copy(&self, from: impl AsRef<Path>, name: &str) {
        let from = from.as_ref();
        if from.is_file() {
            self.write(name, fs::read(from).unwrap());
            return;
        }
        fs::create_dir(self.path(name)).unwrap();
        for file in names_in(from) {
            self.copy(from.join(&file), &format!("{name}/{file}"));
        }
    }

    /// What the folder holds, hidden files included.
    pub fn names(&self) -> Vec<String> {
        names_in(self.0.path())
    }

    /// The workspace's `program`, to be run in this folder with the words of `arguments`.
    pub fn command(&self, program: impl AsRef<OsStr>, arguments: &str) -> Command {
        let binaries = env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
        let mut command = Command::new(binaries.join(program.as_ref()));
        command.current_dir(&self.0).args(arguments.split_whitespace());
        command
    }

    /// The outcome of a shell `script` in this folder, in which `$0` is the workspace's `program`.
    pub fn shell(&self, program: &str, script: &str) -> Output {
        let program = self.command(program, "").get_program().to_owned();
        Command::new("sh").current_dir(&self.0).args(["-c", script]).arg(program).output().unwrap()
    }

    /// The standard output of `program`, which must succeed on `backend`.
    #[track_caller]
    pub fn output_of<K: ValueEnum>(
        &self,
        program: &str,
        arguments: &str,
        backend: Backend<K>,
    ) -> String {
        let arguments = format!("{arguments} {}", device_flags(backend));
        let output = self.command(program, &arguments).output().unwrap();
        expect_exit(&output, 0);
        String::from_utf8(output.stdout).unwrap()
    }

    /// The outcome of `program` on a card that `emulate` makes with those `options`.
    pub fn emulated(&self, options: &str, program: &str, arguments: &str) -> Output {
        let here = env::current_dir().unwrap();
        let mut scripts = here.ancestors().map(|root| root.join("common/scripts/emulate"));
        let mut emulate = Command::new(scripts.find(|script| script.exists()).unwrap());
        emulate.current_dir(&self.0).args(options.split_whitespace());
        emulate.arg(self.command(program, "").get_program());
        emulate.args(arguments.split_whitespace()).output().unwrap()
    }

    /// Expects of a job that writes `output`, on a V100 with too few `mib`, that `--device gpu`
    /// refuses it, and that `auto` says so and gives the CPU's bytes. With room it stays on the card.
    #[track_caller]
    pub fn expect_fall_back(&self, program: &str, arguments: &str, output: &str, mib: usize) {
        let job = format!("{arguments} -o {output} --log log.json");
        let on_card = |mib: usize, device: &str| {
            let card = format!("--capability 70 --memory {mib}");
            self.emulated(&card, program, &format!("{job} --device {device}"))
        };
        assert_contains(&expect_exit(&on_card(mib, "gpu"), 1), "are free; try --device cpu");
        assert!(!self.path(output).exists());

        let notes = expect_exit(&on_card(mib, "auto"), 0);
        let says_why = |line: &str| line.starts_with("using the CPU") && line.ends_with("are free");
        assert!(notes.lines().any(says_why), "{notes}");
        assert_eq!(self.json("log.json")["kernel"], "cpu");
        let fallen_back = self.read(output);
        expect_exit(&self.command(program, &format!("{job} --device cpu")).output().unwrap(), 0);
        assert!(self.read(output) == fallen_back);

        expect_exit(&on_card(1024, "auto"), 0);
        assert_eq!(self.json("log.json")["kernel"], "portable");
    }

    /// Expects of `program` exit code 1, one message that contains `cause`, and no new file.
    #[track_caller]
    pub fn expect_refusal(&self, program: &str, arguments: &str, cause: &str) {
        let before = self.names();
        let output = self.command(program, &format!("{arguments} --device cpu")).output().unwrap();
        let stderr = expect_exit(&output, 1);
        assert_contains(&stderr, cause);
        assert_eq!(stderr.lines().count(), 1, "{stderr}");
        assert_eq!(self.names(), before);
    }
}

/// The sorted names in a folder.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Asserts the exit code and returns standard error.
#[track_caller]
pub fn expect_exit(output: &Output, code: i32) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(code), "{stderr}");
    stderr
}
