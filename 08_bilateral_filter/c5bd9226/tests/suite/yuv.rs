use std::fs::{File, read_to_string};
use std::process::{Command, Output};

use bilateral_filter::engine::{Backend, Engine};
use bilateral_filter::{Depth, Image, Layout, samples};

use crate::fixtures::{PROGRAM, settings};
use crate::support::{Scratch, assert_contains, device_flags, expect_exit};

fn stream(flags: &str, input: &[u8]) -> Output {
    let scratch = Scratch::new();
    let input = File::open(scratch.write("frames", input)).unwrap();
    scratch.command(PROGRAM, &format!("stream {flags}")).stdin(input).output().unwrap()
}

fn plane([width, height]: [usize; 2], bits: u32, seed: u64) -> Image {
    let layout =
        Layout::new(width, height, 1, if bits > 8 { Depth::Sixteen } else { Depth::Eight })
            .unwrap();
    let mut image = samples::noisy(layout, 12.0, seed).unwrap();
    for sample in image.bytes_mut().as_chunks_mut().0.iter_mut().filter(|_| bits > 8) {
        *sample = (u16::from_le_bytes(*sample) >> (16 - bits)).to_le_bytes();
    }
    image
}

fn still(backend: Backend, image: &Image, radius: usize, spatial: f64, colour: f64) -> Vec<u8> {
    Engine::new(backend)
        .unwrap()
        .filter(image, &settings(radius, spatial, colour))
        .unwrap()
        .image
        .bytes()
        .into()
}

fn each_plane_is_filtered_as_a_still_and_headers_pass(backend: Backend) {
    for (space, bits, chroma, radius, spatial, chosen) in [
        ("420mpeg2", 8, Some([18, 11]), 3, 1.5, "y,u,v"),
        ("420p10", 10, Some([18, 11]), 3, 1.5, "y"),
        ("422", 8, Some([18, 21]), 4, 3.0 / 2f64.sqrt(), "v"),
        ("444p16", 16, Some([35, 21]), 5, 3.0, "u,y"),
        ("mono12", 12, None, 0, 0.0, "y"),
    ] {
        let mut input =
            format!("YUV4MPEG2 W35 H21 F30000:1001 Ip A1:1 C{space} XCOLORRANGE=FULL\n")
                .into_bytes();
        let (mut expected, colour) = (
            input.clone(),
            30.0 * f64::from((1 << bits) - 1) / if bits > 8 { 65535.0 } else { 255.0 },
        );
        for (frame, line) in ["FRAME\n", "FRAME Xnote=1\n"].into_iter().cycle().take(6).enumerate()
        {
            [&mut input, &mut expected].into_iter().for_each(|bytes| bytes.extend(line.bytes()));
            let others = chroma
                .into_iter()
                .flat_map(|size| ['u', 'v'].map(|name| (name, size, radius, spatial)));
            for (name, size, radius, spatial) in [('y', [35, 21], 5, 3.0)].into_iter().chain(others)
            {
                let image = plane(size, bits, 3 * frame as u64 + name as u64);
                input.extend(image.bytes());
                expected.extend(if chosen.contains(name) {
                    still(backend, &image, radius, spatial, colour)
                } else {
                    image.bytes().into()
                });
            }
        }
        let verify = if backend.gpu.is_some() { "--verify" } else { "" };
        let output =
            stream(&format!("--planes {chosen} {verify} {}", device_flags(backend)), &input);
        expect_exit(&output, 0);
        assert!(output.stdout == expected, "{space}");
    }
}

fn nv12_gives_the_samples_of_yuv420p(backend: Backend) {
    let planar = [plane([35, 21], 8, 0), plane([18, 11], 8, 1), plane([18, 11], 8, 2)]
        .each_ref()
        .map(Image::bytes)
        .concat();
    let interleaved = |frame: &[u8]| {
        let (luma, (u, v)) = (&frame[..35 * 21], frame[35 * 21..].split_at(18 * 11));
        Vec::from_iter(luma.iter().chain(u.iter().zip(v).flat_map(|(u, v)| [u, v])).copied())
    };
    let run = |format: &str, input: &[u8]| {
        stream(
            &format!("--size 35x21 --pix-fmt {format} --passes 2 {}", device_flags(backend)),
            input,
        )
        .stdout
    };
    let expected = run("yuv420p", &planar);
    assert!(expected != planar && run("nv12", &interleaved(&planar)) == interleaved(&expected));
}

on_every_backend!(
    each_plane_is_filtered_as_a_still_and_headers_pass,
    nv12_gives_the_samples_of_yuv420p
);

#[test]
fn large_frames_of_a_file_are_read_in_pieces_up_to_a_cut() {
    let frame = |seed| [b"FRAME\n", plane([1500, 1500], 8, seed).bytes()].concat();
    let whole = [b"YUV4MPEG2 W1500 H1500 Cmono\n".into(), frame(0), frame(1)].concat();
    let output = stream(
        "--radius 1 --sigma-color 0 --device cpu",
        &[&whole, &frame(2)[..1_200_006]].concat(),
    );
    assert_contains(
        &expect_exit(&output, 1),
        "frame 3 is cut off after 1200000 of the 2250000 bytes",
    );
    assert!(output.stdout == whole);
}

#[test]
fn bad_y4m_is_named() {
    let long = format!("YUV4MPEG2 W2 H2 X{}\n", "x".repeat(5000));
    for (flags, input, cause) in [
        ("", "", "no frame"),
        ("", "YUV4MPEG2 W2 H2\n", "no frame"),
        ("", "\0\0\0 ftypisom and so on", "not y4m"),
        ("", "YUV4MPEG2 W2 H2", "header is cut off"),
        ("", &long, "longer than"),
        ("", "YUV4MPEG2 W2\n", "no field H"),
        ("", "YUV4MPEG2 W2 H2 W4\n", "two fields W"),
        ("", "YUV4MPEG2 W-2 H2\n", "not a size"),
        ("", "YUV4MPEG2 W0 H2\n", "empty"),
        ("", "YUV4MPEG2 W999999 H999999\n", "past the limit"),
        ("", "YUV4MPEG2 W2 H2 C420p32\n", "\"420p32\" is not"),
        ("", "YUV4MPEG2 W2 H2\nFRAME\n", "frame 1 is cut off after 0 of the 6"),
        ("", "YUV4MPEG2 W2 H2\nFRAME\n123456FRA", "header is cut off"),
        ("", "YUV4MPEG2 W2 H2\nFRAME\n1234567FRAME\n", "frame 2 does not start with FRAME"),
        ("--planes u", "YUV4MPEG2 W2 H2 Cmono\n", "none of the chosen"),
        ("--size 2x2", "YUV4MPEG2 W2 H2\nFRAME\n123456", "leave out --size"),
        ("--size 2x2 --planes y", "", "packed"),
        ("--size 2x2 --pix-fmt nv12 --planes u", "", "both or neither"),
    ] {
        assert_contains(
            &expect_exit(&stream(&format!("{flags} --device cpu"), input.as_bytes()), 1),
            cause,
        );
    }
}

/// Runs the README's own lines, on clips that are untagged, tagged, of 10 bits, and turned.
#[test]
#[ignore = "needs ffmpeg"]
fn ffmpeg_round_trip_keeps_every_sample_and_tag() {
    let readme = read_to_string("README.md").unwrap();
    let block = readme
        .split("```")
        .find(|block| block.contains("yuv4mpegpipe"))
        .unwrap()
        .split_once('\n')
        .unwrap()
        .1;
    let program = Scratch::new().command(PROGRAM, "").get_program().to_str().unwrap().to_owned();
    let lines = block
        .replace("cargo run --release --", &program)
        .replace("--sigma-color 20", "--sigma-color 0 --device cpu");
    for (encoding, turn) in [
        ("-pix_fmt yuv420p", 0),
        (
            "-pix_fmt yuv420p -colorspace bt709 -color_primaries bt709 -color_trc bt709 -color_range tv",
            90,
        ),
        (
            "-pix_fmt yuv422p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc smpte2084 -color_range pc",
            0,
        ),
    ] {
        let scratch = Scratch::new();
        let shell = |script: &str| {
            let output = Command::new("bash")
                .args(["-eo", "pipefail", "-c", script])
                .current_dir(scratch.path(""))
                .output()
                .unwrap();
            expect_exit(&output, 0);
            output.stdout
        };
        shell(&format!(
            "ffmpeg -v error -f lavfi -i testsrc2=s=96x64:d=0.2 -f lavfi -i sine=d=0.2 {encoding} plain.mp4"
        ));
        // ffmpeg 6 changed how a turn is set.
        shell(&format!(
            "ffmpeg -v quiet -display_rotation {turn} -i plain.mp4 -c copy in.mp4 || ffmpeg -v error -i plain.mp4 -c copy -metadata:s:v rotate={turn} in.mp4"
        ));
        shell(&lines);
        let [before, after] = ["in", "out"].map(|name| {
            let tags = shell(&format!("ffprobe -v error -show_entries stream=codec_name,pix_fmt,color_space,color_primaries,color_transfer -of default=nw=1 {name}.mp4"));
            (String::from_utf8(tags).unwrap(), shell(&format!("ffmpeg -v error -i {name}.mp4 -f yuv4mpegpipe -strict -1 -")))
        });
        assert_eq!(before.0, after.0);
        assert!(before.1.starts_with(if turn == 0 { b"YUV4MPEG2 W96" } else { b"YUV4MPEG2 W64" }));
        assert!(before.1 == after.1, "{encoding}");
    }
}
