//! The program, run as a user would.

use std::process::Output;

use common::tensors::{Dtype, npy};
use particle_sim::engine::Backend;
use serde_json::json;

use crate::support::{Scratch, assert_contains, device_flags, expect_exit};

on_every_backend!(the_course_layout_and_log, the_samples_run_and_verify);

const PROGRAM: &str = "particle_sim";

/// `run` on the course's three files in `folder`.
fn run_in(folder: &str) -> String {
    format!(
        "run --particles {folder}/particles.txt --field {folder}/field.txt --params {folder}/params.txt"
    )
}

fn with_copy(from: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(from, "in");
    scratch
}

fn call(scratch: &Scratch, arguments: &str) -> Output {
    scratch.command(PROGRAM, arguments).output().unwrap()
}

/// Standard error of a run on the CPU that must succeed.
fn succeed(scratch: &Scratch, arguments: &str) -> String {
    expect_exit(&call(scratch, &format!("{} {arguments} --device cpu", run_in("in"))), 0)
}

fn floats(file: &[u8]) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(&file[8..])
}

fn the_course_layout_and_log(backend: Backend) {
    let scratch = with_copy("tests/data/uniform");
    let arguments =
        format!("{} -o t.bin --log log.json --verify {}", run_in("in"), device_flags(backend));
    assert!(!expect_exit(&call(&scratch, &arguments), 0).contains("warning"));
    let (found, expected) = (scratch.read("t.bin"), scratch.read("in/ref_traj.bin"));
    assert_eq!((found.len(), &found[..8]), (expected.len(), &expected[..8]));
    assert!(
        floats(&found).iter().zip(floats(&expected)).all(|(a, b)| (a - b).abs() <= 1.5 * 3.9e-5)
    );

    let log = scratch.json("log.json");
    let number = |key: &str| log[key].as_f64().unwrap();
    assert_eq!(
        (&log["trajectory_bytes"], &log["verify_mismatches"]),
        (&json!(found.len()), &json!(0))
    );
    let steps = number("simulation_time_s") * number("particle_steps_per_second");
    assert!((steps / (number("particles") * number("num_steps")) - 1.0).abs() < 1e-3);
}

fn the_samples_run_and_verify(backend: Backend) {
    // One start of the program for each kernel is enough.
    let samples = match backend.gpu {
        Some(_) => &["beams"][..],
        None => &["helices", "bottle", "belt", "beams", "beamline", "cloud"],
    };
    for sample in samples {
        let scratch = Scratch::new();
        let hint = expect_exit(&call(&scratch, &format!("gen {sample} --particles 12 -o in")), 0);
        let command = hint.strip_prefix("next: particle_sim ").unwrap();
        let flags = format!("--verify --scene s.json --hits h.csv {}", device_flags(backend));
        let stderr = expect_exit(&call(&scratch, &format!("{command} {flags}")), 0);
        assert!(!stderr.contains("warning"), "{sample}: {stderr}");
        assert_eq!(scratch.json("s.json")["charges"].as_str().unwrap().len(), 12);
        let hits = String::from_utf8(scratch.read("h.csv")).unwrap();
        assert!(!sample.starts_with("beam") || hits.contains(",cross,") && hits.contains(",stop,"));
    }
}

#[test]
fn the_course_sample_is_warned_about_and_substeps_mend_it() {
    let scratch = with_copy("samples/course");
    let warning = succeed(&scratch, "-o coarse.bin");
    for part in ["particle 0 has omega*dt = 17.6", "8.85 times", "dt = 5.7e-13", "--substeps auto"]
    {
        assert_contains(&warning, part);
    }
    assert_eq!(warning.matches("warning").count(), 1);

    let log = succeed(&scratch, "-o fine.bin --substeps auto");
    assert!(log.contains("substeps=176") && !log.contains("warning"), "{log}");
    let (fine, radius) = (scratch.read("fine.bin"), 5.6875e-6);
    assert_eq!((fine.len(), &fine[..8]), (8 + 12 * 2 * 101, &[2, 0, 0, 0, 101, 0, 0, 0][..]));
    for point in floats(&fine)[..303].chunks(3) {
        assert!((point[0].hypot(point[1] + radius) / radius - 1.0).abs() < 3e-3);
    }
}

#[test]
fn other_warnings() {
    let scratch = with_copy("tests/data/relativistic");
    assert_contains(&succeed(&scratch, "-o t.bin"), "add --relativistic");
    assert!(!succeed(&scratch, "-o t.bin --relativistic").contains("warning"));

    let scratch = with_copy("tests/data/mirror");
    assert_contains(&succeed(&scratch, "-o t.bin"), "2 of the particles went outside the grid");
    assert_contains(&succeed(&scratch, "-o t.bin --dt 1e-7 --num-steps 1"), "skips grid nodes");
    scratch.write("in/field.txt", "bend B=50 length=1 at=0,0,1");
    assert_contains(&succeed(&scratch, "-o t.bin"), "does not resolve the orbit");
    scratch.write("in/params.txt", "dt = 1e-12\nnum_steps = 1\nrecord_intervall = 1");
    assert_contains(&succeed(&scratch, "-o t.bin"), "the nearest known one is \"record_interval\"");
}

#[test]
fn numpy_files_hold_the_same_numbers() {
    let scratch = with_copy("tests/data/uniform");
    succeed(&scratch, "-o t.bin --velocities v.bin --num-steps 25 --record-interval 10");
    succeed(
        &scratch,
        "-o t.npy --velocities v.npy --num-steps 25 --record-interval 10 --dtype f64",
    );
    for name in ["t", "v"] {
        let array = npy::open(&scratch.path(&format!("{name}.npy"))).unwrap();
        assert_eq!((array.entry.dtype, &array.entry.shape[1..]), (Dtype::F64, &[3, 3][..]));
        let narrowed = array.read_as_f32(0..array.entry.elements()).unwrap();
        assert_eq!(narrowed, floats(&scratch.read(&format!("{name}.bin"))));
    }
}

#[test]
fn particles_from_numpy() {
    let scratch = with_copy("samples/course");
    let entry =
        common::tensors::Entry { name: String::new(), dtype: Dtype::F64, shape: vec![1, 8] };
    let row = [0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 0.0, 1.0f64];
    scratch.write("p.npy", [&npy::header(&entry).unwrap(), bytemuck::bytes_of(&row)].concat());
    let output =
        call(&scratch, "run --particles p.npy --field in/field.txt --dt 0.5 --num-steps 1 -o -");
    assert_eq!(floats(&output.stdout), [0.0, 0.0, 0.0, 0.5, 1.0, 1.5]);
}

#[test]
fn streaming_to_a_file_or_a_pipe_gives_the_same_bytes() {
    let scratch = with_copy("tests/data/mirror");
    let long = "--num-steps 100000 --record-interval 1 --outside stop";
    succeed(&scratch, &format!("{long} -o whole.bin"));
    succeed(&scratch, &format!("{long} -o tiled.bin --memory 1"));
    let piped = call(&scratch, &format!("{} {long} -o - --memory 1 --device cpu", run_in("in")));
    assert!(scratch.read("tiled.bin") == scratch.read("whole.bin"));
    assert!(piped.stdout == scratch.read("whole.bin"));
}

#[test]
fn a_large_file_that_cannot_be_finished_leaves_nothing() {
    let scratch = with_copy("tests/data/mirror");
    let run = format!("ulimit -f 2048; $0 {} --num-steps 400000 --record-interval 1", run_in("in"));
    let output =
        scratch.shell("particle_sim", &format!("{run} -o large.bin --memory 1 --device cpu"));
    assert_contains(&expect_exit(&output, 1), "large.bin: File too large");
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 1);
}

#[test]
fn the_table_of_hits_keeps_names_as_text() {
    let scratch = Scratch::new();
    scratch.write("p.txt", "0 0 0 0 0 2 0 1.602176634e-19");
    scratch.write("f.txt", "0 0 0");
    scratch.write("g.txt", "detector plane at=0,0,1 name='=A1, \"x\"'\naperture plane at=0,0,3");
    let arguments = "run --particles p.txt --field f.txt --geometry g.txt --dt 1 --num-steps 9";
    expect_exit(&call(&scratch, &format!("{arguments} -o /dev/null --hits h.csv")), 0);
    let expected = "particle,surface,event,t,x,y,z,vx,vy,vz,energy_ev\n\
                    0,\"'=A1, \"\"x\"\"\",cross,5e-1,0e0,0e0,1e0,0e0,0e0,2e0,2e0\n\
                    0,aperture2,stop,1.5e0,0e0,0e0,3e0,0e0,0e0,2e0,2e0\n";
    assert_eq!(String::from_utf8(scratch.read("h.csv")).unwrap(), expected);
}

#[test]
fn refusals_leave_no_file() {
    let scratch = with_copy("tests/data/mirror");
    let refuse = |flags: &str, cause| {
        scratch.expect_refusal(PROGRAM, &format!("{} {flags}", run_in("in")), cause)
    };
    refuse("-o in/field_grid.bin", "would overwrite");
    refuse("-o t.bin --hits t.bin", "would overwrite");
    refuse("-o t.bin --dtype f64", "write a .npy file");
    refuse("-o t.bin --scene nowhere/s.json", "nowhere/s.json");
    refuse("-o t.bin --dt 1 --substeps auto", "passes the limit");
    scratch.write("in/particles.txt", "0 0 0 0 0 0 1 1\n0 0 0 0 0 0 1 -1");
    refuse("-o t.bin", "in/particles.txt: line 2: the mass must be positive");
    expect_exit(&call(&scratch, &format!("{} -o t.bin --dt 0", run_in("in"))), 2);
}

#[test]
fn the_demo_runs() {
    let output = call(&Scratch::new(), "--device cpu");
    expect_exit(&output, 0);
    assert_contains(&String::from_utf8_lossy(&output.stdout), "circle of 5.6875e-6 m");
}
