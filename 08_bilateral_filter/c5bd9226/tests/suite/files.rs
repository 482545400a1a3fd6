use std::fs;

use bilateral_filter::files::picture::{decode, encode_jpeg, encode_png};
use bilateral_filter::files::{self, Picture};
use bilateral_filter::{Depth, Layout};

use crate::fixtures::*;
use crate::support::{Scratch, assert_contains, message};

fn raw_file(header: [i32; 3], samples: usize) -> Vec<u8> {
    [bytemuck::cast_slice(&header), &vec![7; samples][..]].concat()
}

fn refusal(bytes: &[u8]) -> String {
    let scratch = Scratch::new();
    let text = message(files::read(&scratch.write("bad", bytes)));
    assert_contains(&text, "bad: ");
    text
}

#[test]
fn files_as_other_software_saves_them() {
    let patch = read("tests/data/patch.raw");
    assert_eq!(read("tests/data/patch.png"), patch);
    for (name, loss) in
        [("phone.jpg", 1.0), ("progressive.jpg", 1.0), ("cmyk.jpg", 1.0), ("palette.png", 5.0)]
    {
        assert!(
            deviation(&read(format!("tests/data/saved/{name}")), &patch).mean() < loss,
            "{name}"
        );
    }
    let deep: Vec<u8> = patch.bytes().iter().flat_map(|&sample| [1, sample]).collect();
    assert_eq!(read("tests/data/saved/deep.png").bytes(), deep);
    assert_contains(&refusal(&fs::read("tests/data/saved/animated.png").unwrap()), "animated");
}

#[test]
fn png_holds_every_kind_of_pixel() {
    let scratch = Scratch::new();
    for (channels, depth) in all_pixels() {
        let image = static_noise(Layout::new(13, 7, channels, depth).unwrap(), 0);
        let file = encode_png(&image.clone().into()).unwrap();
        assert_eq!(read(scratch.write("misnamed.raw", file)), image);
    }
}

#[test]
fn a_colour_profile_survives() {
    let scratch = Scratch::new();
    scratch.copy("tests/data/saved/phone.jpg", "phone.JPG");
    let profile = |name| files::read(&scratch.path(name)).unwrap().profile.unwrap();
    for output in ["out.png", "out.JPEG"] {
        run(&scratch, &format!("run phone.JPG -o {output} --device cpu"), 0);
        assert_eq!(profile(output), profile("phone.JPG"));
        assert_eq!(read(scratch.path(output)).layout().width(), 45);
    }
}

#[test]
fn a_raw_width_that_looks_like_a_magic_number_is_still_raw() {
    let scratch = Scratch::new();
    for width in [0xffd8ff, i32::from_le_bytes(*b"BM\0\0"), i32::from_le_bytes(*b"P6\0\0")] {
        let image = read(scratch.write("wide", raw_file([width, 1, 1], width as usize)));
        assert_eq!(image.layout().width(), width as usize);
    }
}

#[test]
fn bad_raw_headers_are_named() {
    for (header, samples, cause) in [
        ([4, 4, 3], 47, "takes 60 bytes, but the file has 59"),
        ([4, 4, 3], 49, "takes 60 bytes, but the file has 61"),
        ([0, 4, 3], 0, "empty"),
        ([4, -4, 3], 48, "negative"),
        ([4, 4, 0], 0, "0 channels"),
        ([4, 4, 5], 80, "5 channels"),
        ([i32::MAX, i32::MAX, 3], 8, "past the limit"),
        ([65536, 65536, 1], 0, "past the limit"),
        ([40000, 40000, 3], 8, "but the file has 20"),
    ] {
        assert_contains(&refusal(&raw_file(header, samples)), cause);
    }
    assert_contains(&refusal(b""), "the file has 0");
    assert_contains(&refusal(b"GIF89a and then something"), "Gif");
}

#[test]
fn a_cut_off_picture_is_refused() {
    let picture = Picture::from(photo(90, 70, 3, Depth::Eight));
    let progressive = fs::read("tests/data/saved/progressive.jpg").unwrap();
    for file in [encode_png(&picture).unwrap(), encode_jpeg(&picture, 90).unwrap(), progressive] {
        for tenths in 1..10 {
            assert_contains(&refusal(&file[..file.len() * tenths / 10]), "cannot decode");
        }
    }
}

#[test]
fn a_thumbnail_does_not_hide_a_cut_and_a_trailer_does_no_harm() {
    let jpeg = |side| encode_jpeg(&photo(side, side, 3, Depth::Eight).into(), 90).unwrap();
    let (main, thumbnail) = (jpeg(64), jpeg(8));
    let length = (thumbnail.len() as u16 + 2).to_be_bytes();
    let file = [&main[..2], &[0xff, 0xe5], &length, &thumbnail, &main[2..]].concat();
    assert_contains(&refusal(&file[..file.len() - 200]), "cut off");
    let with_trailer = [&file[..], b"a motion photo's video"].concat();
    assert_eq!(decode(&with_trailer).unwrap().image, decode(&main).unwrap().image);
}

#[test]
fn a_huge_jpeg_is_refused_by_its_header() {
    let mut file = encode_jpeg(&photo(8, 8, 3, Depth::Eight).into(), 90).unwrap();
    let frame = file.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    file[frame + 5..frame + 9].fill(0xff);
    assert_contains(&refusal(&file), "past the limit");
    file[frame + 5..frame + 9].fill(0x80);
    assert_contains(&refusal(&file), "too short for 32896x32896");
}
