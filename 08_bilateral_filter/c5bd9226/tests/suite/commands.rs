use std::fs;

use approx::assert_relative_eq;
use bilateral_filter::engine::Backend;
use bilateral_filter::{Settings, definition};

use crate::fixtures::*;
use crate::support::{Scratch, assert_contains, device_flags, expect_exit, names_in};

fn the_sample_filters_and_logs_as_the_course_asks(backend: Backend) {
    let scratch = Scratch::new();
    scratch.copy("samples", "s");
    let job = "run s/astronaut.raw --params s/params.txt -o out.raw --log log.json --verify";
    let flags = device_flags(backend);
    run(&scratch, &format!("{job} --reference s/opencv.raw --baseline-ms 8 {flags}"), 0);
    assert_eq!(scratch.read("out.raw")[..12], scratch.read("s/opencv.raw")[..12]);
    assert_close(&read(scratch.path("out.raw")), &read("samples/opencv.raw"), flags);

    let log = scratch.json("log.json");
    let number = |key: &str| log[key].as_f64().unwrap();
    let ms = number("kernel_time_ms");
    assert_relative_eq!(number("mpixels_per_s"), 203.0 * 157.0 / ms / 1e3, max_relative = 1e-3);
    assert_relative_eq!(number("speedup_vs_opencv"), 8.0 / ms, max_relative = 1e-3);
    let with_copies = 8.0 / number("time_with_copies_ms");
    assert_relative_eq!(number("speedup_vs_opencv_with_copies"), with_copies, max_relative = 1e-3);
    assert!(number("mae") <= 1e-3 && number("max_error") <= 1.0);
}

fn a_folder_keeps_names_and_kinds(backend: Backend) {
    let scratch = Scratch::new();
    scratch.copy("tests/data/saved", "in");
    fs::remove_file(scratch.path("in/animated.png")).unwrap();
    scratch.copy("tests/data/camera.raw", "in/grey one.RAW");
    scratch.write("in/._phone.jpg", "a resource fork");
    scratch.write("in/notes.txt", "text");
    let stderr = run(&scratch, &format!("run in -o out --verify {}", device_flags(backend)), 0);
    assert_contains(&stderr, "skipping \"notes.txt\"");
    assert_contains(&stderr, "images=6");
    let names =
        ["cmyk.jpg", "deep.png", "grey one.RAW", "palette.png", "phone.jpg", "progressive.jpg"];
    assert_eq!(names_in(&scratch.path("out")), names);
    for name in &names[1..4] {
        let exact =
            definition::filter(&read(scratch.path("in").join(name)), &Settings::default(), None);
        assert_close(&read(scratch.path("out").join(name)), &exact, name);
    }
}

fn the_radius_map_is_saved(backend: Backend) {
    let scratch = with_patch();
    let job = "run in.raw -o out.png --adaptive --sigma-color 200 --radius-map map.png";
    run(&scratch, &format!("{job} {}", device_flags(backend)), 0);
    let map = read(scratch.path("map.png"));
    assert!(map.bytes().contains(&5) && map.bytes().iter().any(|&radius| radius < 5));
    let exact = definition::filter(
        &read(scratch.path("in.raw")),
        &settings(5, 3.0, 200.0),
        Some(map.bytes()),
    );
    assert_close(&read(scratch.path("out.png")), &exact, "adaptive");
}

on_every_backend!(
    the_sample_filters_and_logs_as_the_course_asks,
    a_folder_keeps_names_and_kinds,
    the_radius_map_is_saved,
);

#[test]
fn a_bad_folder_leaves_nothing() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("in")).unwrap();
    let refusal = |flags: &str| run(&scratch, &format!("run in --device cpu {flags}"), 1);
    assert_contains(&refusal("-o out"), "has no .raw");
    scratch.copy("tests/data/patch.png", "in/a.png");
    scratch.copy("tests/data/patch.raw", "in/a.raw");
    assert_contains(&refusal("-o out --format png"), "both be written as \"a.png\"");
    assert_contains(&refusal("-o in"), "would overwrite");
    scratch.write("in/b.jpg", "not an image at all");
    assert_contains(&refusal("-o out"), "b.jpg: neither PNG nor JPEG");
    assert_eq!(scratch.names(), ["in"]);
}

#[test]
fn flags_override_a_params_file_as_people_save_it() {
    let scratch = with_patch();
    let text = "\u{feff}Radius=9.0\r\n\r\nSIGMA_SPATIAL\t= 3 # 空间\r\nsigma_color = \"60\"\r\n\
                border = Wrap\r\nuse_adaptive_radius = True\r\nsigma_colour = 1";
    scratch.write("p.txt", text);
    let job = "run in.raw -o out.raw --params p.txt --device cpu";
    let stderr = run(&scratch, job, 0);
    for part in ["radius=9\n", "use_adaptive_radius=true", "nearest known one is \"sigma_color\""] {
        assert_contains(&stderr, part);
    }
    assert_contains(&run(&scratch, &format!("{job} --radius auto"), 0), "radius=4\n");
    run(&scratch, &format!("{job} --radius 5 --adaptive=false"), 0);
    assert_close(&read(scratch.path("out.raw")), &read("tests/data/patch.r5_s3_c60_wrap.raw"), job);
}

#[test]
fn a_params_file_may_have_opencv_s_names() {
    let (scratch, job) = (with_patch(), "run in.raw -o out.raw --params p.txt --device cpu");
    scratch.write("p.txt", "d = 9\nsigmaColor = 75\nsigmaSpace = 75");
    assert!(!run(&scratch, job, 0).contains("warning"));
    run(
        &scratch,
        "run in.raw -o same.raw --radius 4 --sigma-color 75 --sigma-spatial 75 --device cpu",
        0,
    );
    assert_eq!(scratch.read("out.raw"), scratch.read("same.raw"));
    scratch.write("p.txt", "d = 9\nradius = 3");
    assert_contains(&run(&scratch, job, 1), "line 1: d = \"9\": radius is set too");
}

#[test]
fn bad_settings_are_named_and_the_old_output_survives() {
    let scratch = with_patch();
    scratch.write("out.raw", "old");
    for (key, value, cause) in [
        ("radius", "0", "from 1 to 128, or auto"),
        ("radius", "-1", "from 1 to 128, or auto"),
        ("radius", "129", "from 1 to 128"),
        ("radius", "2.5", "whole number"),
        ("sigma_spatial", "-3", "not negative"),
        ("sigma_spatial", "inf", "finite"),
        ("sigma_color", "NaN", "finite"),
        ("sigma_color", "30,500", "decimal mark or thousands"),
        ("border", "mirror", "replicate"),
    ] {
        let flag = key.replace('_', "-");
        assert_contains(
            &run(&scratch, &format!("run in.raw -o out.raw --{flag} {value}"), 2),
            cause,
        );
        scratch.write("p.txt", format!("\n{key} = {value}"));
        let stderr = run(&scratch, "run in.raw -o out.raw --params p.txt", 1);
        assert_contains(&stderr, &format!("p.txt: line 2: {key}"));
        assert_contains(&stderr, cause);
    }
    assert_eq!(scratch.read("out.raw"), b"old");
}

#[test]
fn outputs_that_would_lose_something_are_refused() {
    let scratch = with_patch();
    run(&scratch, "gen -o deep.png --size 9x9 --pix-fmt gray16le", 0);
    run(&scratch, "gen -o alpha.png --size 9x9 --pix-fmt rgba", 0);
    for (arguments, cause) in [
        ("deep.png -o out.raw", "raw cannot hold 9x9 16-bit grey"),
        ("deep.png -o out.jpg", "write a PNG"),
        ("alpha.png -o out.jpg", "RGBA"),
        ("in.raw -o out.gif", "must end in"),
        ("in.raw -o in.raw", "would overwrite"),
        ("in.raw -o out.raw --radius-map map.png", "needs --adaptive"),
        ("in.raw -o out.raw --adaptive --radius-map map.jpg", "change the radii"),
        ("in.raw -o out.raw --reference alpha.png", "the reference is 9x9"),
    ] {
        assert_contains(&run(&scratch, &format!("run {arguments} --device cpu"), 1), cause);
    }
    assert_eq!(scratch.names(), ["alpha.png", "deep.png", "in.raw"]);
}

#[test]
fn the_demo_draws_its_picture() {
    let scratch = Scratch::new();
    let mut command = scratch.command(PROGRAM, "--device cpu");
    let output = command.env("TMPDIR", scratch.path("")).output().unwrap();
    expect_exit(&output, 0);
    assert_contains(&String::from_utf8_lossy(&output.stdout), " dB");
    assert_eq!(read(scratch.path("bilateral_filter_demo.png")).layout().width(), 3 * 2 * 203);
}

#[test]
fn bench_writes_its_rows() {
    let scratch = Scratch::new();
    run(&scratch, "bench --case rgb_r3 --device cpu --json b.json", 0);
    let row = &scratch.json("b.json")["rows"][0];
    assert!(row["case"] == "rgb_r3" && row["kernel"] == "cpu" && row["ms"].as_f64().unwrap() > 0.0);
}
