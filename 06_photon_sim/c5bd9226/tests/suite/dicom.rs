//! Real CT series against dcm2niix, and what real folders have wrong with them.

use std::fs;
use std::process::Command;

use approx::assert_relative_eq;
use glam::{DAffine3, DMat3, DVec3};
use photon_sim::engine::Backend;
use photon_sim::{Scene, files};

use crate::fixtures::{IMAGER, trace};
use crate::support::{Scratch, assert_contains, expect_exit, message, outside_data};

fn read(scratch: &Scratch, file: &str, more: &str) -> common::Result<Scene> {
    let text = format!("{IMAGER}[volume]\nfile = '{file}'\nhounsfield = true\n{more}");
    files::scene::parse(&text, &scratch.path("")).map(|loaded| loaded.scene)
}

fn tool(scratch: &Scratch, name: &str, arguments: &str) {
    let output =
        Command::new(name).args(arguments.split(' ')).current_dir(scratch.path("")).output();
    expect_exit(&output.unwrap(), 0);
}

fn with_series(name: &str) -> Scratch {
    let scratch = Scratch::new();
    copy_series(&scratch, name, "ct");
    scratch
}

fn copy_series(scratch: &Scratch, name: &str, to: &str) {
    fs::create_dir(scratch.path(to)).unwrap();
    for entry in outside_data("06_photon_sim").join("dicom").join(name).read_dir().unwrap() {
        let entry = entry.unwrap();
        fs::write(scratch.path(to).join(entry.file_name()), fs::read(entry.path()).unwrap())
            .unwrap();
    }
}

fn voxels(scene: &Scene) -> &[u8] {
    scene.volume.as_ref().unwrap().voxels().bytes()
}

#[test]
#[ignore = "needs outside data and dcm2niix"]
fn outside_series_are_what_dcm2niix_makes_of_them() {
    let placement = |scene: &Scene| scene.volume.as_ref().unwrap().grid().placement;
    let [axial, tilted] = ["axial", "tilted"].map(|name| {
        let scratch = with_series(name);
        tool(&scratch, "dcm2niix", "-i y -f converted -o . ct");
        let [ours, theirs] = ["ct", "converted.nii"].map(|file| read(&scratch, file, "").unwrap());
        assert!(voxels(&ours) == voxels(&theirs), "{name}");
        (scratch, placement(&ours), placement(&theirs))
    });
    assert!(axial.1.abs_diff_eq(axial.2, 1e-3));
    let [ours, theirs] = ["ct", "converted.nii"].map(|file| {
        trace(&read(&axial.0, file, "centre = [0, 0, 0]").unwrap(), 2, Backend::default())
    });
    assert_relative_eq!(&ours[..], &theirs[..], max_relative = 1e-3);

    // Of a tilted series, only dcm2niix's resampled file has true planes. Ours has the same
    // planes, and steps 2.5 mm along the table, as the slices' positions do.
    let (own, upright) = (tilted.1.matrix3, read(&tilted.0, "converted_Tilt_1.nii", "").unwrap());
    let steps = [own.x_axis, own.y_axis, own.z_axis.project_onto(own.x_axis.cross(own.y_axis))];
    let first_centre = |placement: DAffine3| placement.transform_point3(DVec3::splat(0.5));
    assert!(
        DMat3::from_cols(steps[0], steps[1], steps[2])
            .abs_diff_eq(placement(&upright).matrix3, 1e-3)
    );
    assert!(first_centre(tilted.1).abs_diff_eq(first_centre(tilted.2), 1e-3));
    assert!(own.z_axis.abs_diff_eq(DVec3::Z * 0.25, 1e-6));
}

#[test]
#[ignore = "needs outside data and DCMTK"]
fn outside_folders_are_read_or_their_fault_is_named() {
    let scratch = with_series("axial");
    let (clean, slice) = (read(&scratch, "ct", "").unwrap(), "ct/S2010_I100");
    scratch.write("ct/README.txt", "notes");
    scratch.write("slice", scratch.read(slice));
    for (name, flags) in
        [("dcmcrle", "-q"), ("dcmcjpeg", "+e1"), ("dcmconv", "+tb"), ("dcmconv", "+td")]
    {
        tool(&scratch, name, &format!("{flags} slice {slice}"));
        assert!(voxels(&read(&scratch, "ct", "").unwrap()) == voxels(&clean), "{name} {flags}");
    }
    let fault = || message(read(&scratch, "ct", ""));
    tool(&scratch, "dcmcjpls", &format!("slice {slice}"));
    assert_contains(&fault(), "compressed by JPEG-LS");
    scratch.write(slice, &scratch.read("slice")[..9000]);
    assert_contains(&fault(), "S2010_I100: damaged DICOM");
    fs::remove_file(scratch.path(slice)).unwrap();
    assert_contains(&fault(), "a slice is missing: \"S2010_I90\" and \"S2010_I110\"");
    scratch.write(slice, scratch.read("slice"));
    scratch.write("ct/copy", scratch.read("slice"));
    assert_contains(&fault(), "at the same place");
    tool(&scratch, "dcmodify", r"-nb -m ImagePositionPatient=0\0\0 ct/copy");
    assert_contains(&fault(), "uneven");
    tool(&scratch, "dcmodify", "-nb -m SeriesNumber=9 ct/copy");
    assert_contains(&fault(), "by `series`");
    assert!(voxels(&read(&scratch, "ct", "series = 201").unwrap()) == voxels(&clean));
}

#[test]
fn other_volumes_are_named() {
    let scratch = Scratch::new();
    let dicom = [&[0; 128][..], b"DICM"].concat();
    for (start, cause) in [
        (&dicom[..], "one DICOM file"),
        (b"NRRD0004", "NRRD; convert"),
        (b"ObjectType = Image", "MetaImage"),
    ] {
        scratch.write("volume", start);
        assert_contains(&message(read(&scratch, "volume", "")), cause);
    }
    assert_contains(&message(read(&scratch, ".", "")), "no DICOM slices");
}
