//! Other people's cards: finding a compiler, choosing a device, and pacing launches.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use common::gpu::{Arch, Pacer, Target};
use common::work::Work;

use crate::support::{Scratch, assert_contains, expect_exit, message, names_in};

const PROGRAM: &str = "primitives";

#[test]
fn launches_shrink_at_once_and_grow_with_care() {
    let mut pacer = Pacer::new(100, 10_000);
    let mut after = |size, ms| {
        pacer.record(size, ms);
        pacer.size()
    };
    assert_eq!(after(100, 1000.0), 20);
    assert_eq!(after(20, 0.0), 320);
    assert_eq!(after(320, 100.0), 640);
    assert_eq!(after(3, 1.0), 640);
    assert_eq!(after(640, 0.001), 10_000);
    assert_eq!(after(1, 5000.0), 1);
}

#[test]
fn auto_weighs_the_cpu_s_time_against_starting_a_gpu() {
    let second = Work::parallel(1e9, 0.0);
    assert!(second.favours_cpu(16) && !second.favours_cpu(1));
    assert!(!Work { is_parallel: false, ..second }.favours_cpu(16));
    assert!(Work::parallel(1e9, 1e11).favours_cpu(1));
    assert!(!Work::UNKNOWN.favours_cpu(1024));
}

#[test]
fn a_v100_needs_a_compiler_that_still_knows_it() {
    let choose = |supports: &[Arch]| Target::choose_portable(Arch(70), supports, None);
    assert_eq!(choose(&[Arch(70), Arch(75)]).unwrap(), Target::Cubin(Arch(70)));
    assert_contains(&message(choose(&[Arch(75)])), "needs NVRTC 12");
}

#[test]
fn the_installer_picks_a_wheel_by_the_driver_and_the_card() {
    for (cuda, capability, wheel) in [
        ("13.0", "9.0", "nvidia-cuda-nvrtc==13"),
        ("13.0", "7.0", "nvidia-cuda-nvrtc-cu12"),
        ("12.4", "8.9", "nvidia-cuda-nvrtc-cu12"),
        ("11.8", "8.6", "nvidia-cuda-nvrtc-cu11"),
    ] {
        let scratch = Scratch::new();
        let card = format!("[ $# = 0 ] && echo '| CUDA Version: {cuda} |' || echo {capability}");
        for (name, script) in [("nvidia-smi", &*card), ("python3", "echo $*; touch libnvrtc.so.1")]
        {
            let path = scratch.write(name, format!("#!/bin/sh\n{script}\n"));
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let mut install = Command::new("bash");
        install.arg(fs::canonicalize("scripts/install-nvrtc").unwrap()).arg(".");
        let path = format!("{}:/usr/bin:/bin", scratch.path("").display());
        let output = install.current_dir(scratch.path("")).env("PATH", path).output().unwrap();
        assert_contains(&expect_exit(&output, 0), wheel);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_is_found_in_conda_in_python_and_where_it_was_installed() {
    let folders = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let is_nvrtc = |name: &String| name.starts_with("libnvrtc.so.");
    let library = std::env::split_paths(&folders)
        .filter(|folder| folder.is_dir())
        .find_map(|folder| Some(folder.join(names_in(&folder).into_iter().find(is_nvrtc)?)))
        .expect("put NVRTC's folder on LD_LIBRARY_PATH");
    for (variable, folder) in [
        ("CONDA_PREFIX", "lib"),
        ("PYTHONPATH", "nvidia/cu13/lib"),
        ("PYTHONPATH", "nvidia/cuda_nvrtc/lib"),
        ("XDG_DATA_HOME", "learning-cuda/nvrtc/nvidia/cu13/lib"),
    ] {
        let scratch = Scratch::new();
        let link = scratch.path(folder).join(library.file_name().unwrap());
        fs::create_dir_all(scratch.path(folder)).unwrap();
        symlink(&library, &link).unwrap();
        let mut info = scratch.command(PROGRAM, "info --device cpu");
        info.env("XDG_DATA_HOME", scratch.path("none")).env(variable, scratch.path(""));
        let output = info.env_remove("LD_LIBRARY_PATH").output().unwrap();
        assert_contains(&String::from_utf8_lossy(&output.stdout), &link.display().to_string());
    }
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_old_cards_run_the_portable_kernels_or_are_told_so() {
    let scratch = Scratch::new();
    scratch.write("numbers.txt", "1 2 3");
    let sum = |card, flags| scratch.emulated(card, PROGRAM, &format!("sum numbers.txt {flags}"));
    assert_contains(&expect_exit(&sum("--capability 70", "--verify"), 0), "portable");
    assert_contains(&expect_exit(&sum("--capability 70", "--kernel tuned"), 1), "runs only");
    assert_contains(&expect_exit(&sum("--capability 61", "--device gpu"), 1), "need sm_70");
    assert_contains(&expect_exit(&sum("--capability 61", "--verify"), 0), "using the CPU: the");
    assert_contains(&expect_exit(&sum("--capability 70", ""), 0), "using the CPU: it is done");
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_small_card_hands_a_scan_to_the_cpu() {
    let scratch = Scratch::new();
    scratch.write("numbers.txt", "7\n".repeat(300_000));
    scratch.expect_fall_back(PROGRAM, "scan numbers.txt", "sums.npy", 1);
}
