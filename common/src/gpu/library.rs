//! Finding NVRTC's shared library wherever a toolkit, conda or pip has put it.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The toolkit has the first name, and the Python wheels only one of the others.
const NAMES: [&str; 4] = ["libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"];
/// Where the wheels for CUDA 13, and for 12 and 11, put it under `site-packages`.
const IN_WHEELS: [&str; 2] = ["nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"];

/// What to try to load, the likeliest and cheapest first. Bare names are for the system's loader,
/// which also knows a copy that the process has loaded already, as PyTorch does.
pub fn candidates() -> impl Iterator<Item = PathBuf> {
    let variable = |name: &str| env::var_os(name).map(PathBuf::from);
    let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(variable);
    let usual =
        ["/usr/local", "/opt"].into_iter().flat_map(|parent| entries(parent.as_ref(), "cuda"));
    let toolkits =
        named.chain(usual).flat_map(|root| ["lib64", "lib"].map(|folder| root.join(folder)));

    // That is where `install-nvrtc` puts it.
    let installed = dirs::data_dir().map(|data| data.join("learning-cuda/nvrtc"));
    let packages = installed.into_iter().chain(std::iter::once_with(python_path).flatten());
    let wheels = packages.flat_map(|folder| IN_WHEELS.map(|inner| folder.join(inner)));

    let files = toolkits.chain(wheels).flat_map(|folder| NAMES.map(|name| folder.join(name)));
    NAMES.map(PathBuf::from).into_iter().chain(files.filter(|file| file.exists()))
}

/// The libraries that NVRTC at `path` loads later by their bare names.
pub fn companions(path: &Path) -> Vec<PathBuf> {
    path.parent().map_or(Vec::new(), |folder| entries(folder, "libnvrtc-builtins.so."))
}

/// The folders in which the active Python looks for packages.
fn python_path() -> Vec<PathBuf> {
    let asked =
        Command::new("python3").args(["-c", "import sys; print(*sys.path, sep='\\n')"]).output();
    let listed =
        asked.map_or(String::new(), |output| String::from_utf8_lossy(&output.stdout).into());
    listed.lines().map(PathBuf::from).filter(|folder| folder.is_absolute()).collect()
}

/// What `folder` holds whose name starts with `prefix`, the highest version first.
fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let is_wanted = |path: &PathBuf| {
        path.file_name().and_then(OsStr::to_str).is_some_and(|name| name.starts_with(prefix))
    };
    let all = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut wanted: Vec<_> = all.filter(is_wanted).collect();
    wanted.sort_by(|a, b| b.cmp(a));
    wanted
}
