use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use common::output::{OutputFile, OutputFolder, check_distinct};

use crate::support::{Scratch, assert_contains, message, names_in};

#[test]
fn a_file_appears_only_on_commit() {
    let scratch = Scratch::new();
    let path = scratch.write("out", "old");
    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    OutputFile::create(&path).unwrap().write(b"abandoned").unwrap();
    assert_eq!((scratch.read("out"), scratch.names()), (b"old".into(), vec!["out".into()]));

    OutputFile::create(&path).unwrap().finish(b"new").unwrap();
    assert_eq!((scratch.read("out"), scratch.names()), (b"new".into(), vec!["out".into()]));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn links_and_devices_are_written_through() {
    let scratch = Scratch::new();
    symlink(scratch.write("target", "old"), scratch.path("link")).unwrap();
    OutputFile::create(&scratch.path("link")).unwrap().finish(b"new").unwrap();
    assert!(scratch.path("link").is_symlink());
    assert_eq!(scratch.read("target"), b"new");

    OutputFile::create(Path::new("/dev/null")).unwrap().finish(b"gone").unwrap();
    let full = OutputFile::create(Path::new("/dev/full")).unwrap();
    assert_contains(&message(full.finish(b"x")), "/dev/full: No space");
    assert_contains(&message(OutputFile::create(&scratch.path("no/out"))), "no/out: No such");
}

#[test]
fn room_is_set_aside_without_being_part_of_the_file() {
    let scratch = Scratch::new();
    let file = OutputFile::create(&scratch.path("out")).unwrap();
    file.reserve(0).and(file.reserve(1 << 20)).unwrap();
    file.finish(b"short").unwrap();
    assert_eq!(scratch.read("out"), b"short");
    OutputFile::create(Path::new("/dev/null")).unwrap().reserve(i64::MAX as u64).unwrap();
}

#[test]
fn a_folder_replaces_only_its_like() {
    let scratch = Scratch::new();
    let path = scratch.path("out");
    let write = |content: &str| {
        let folder = OutputFolder::create(&path, &["a"])?;
        fs::write(folder.path().join("a"), content)?;
        common::Result::Ok(folder)
    };
    write("first").unwrap().commit().unwrap();
    drop(write("abandoned"));
    assert_eq!(scratch.read("out/a"), b"first");
    write("second").unwrap().commit().unwrap();
    assert_eq!((scratch.read("out/a"), scratch.names()), (b"second".into(), vec!["out".into()]));

    let under_way = write("third").unwrap();
    scratch.write("out/notes", "mine");
    assert_contains(&message(under_way.commit()), "holds \"notes\"");
    assert_contains(&message(write("fourth")), "holds \"notes\"");
    assert_eq!(names_in(&path), ["a", "notes"]);
}

#[test]
fn outputs_may_not_replace_inputs_or_each_other() {
    let scratch = Scratch::new();
    let (input, new, null) = (scratch.write("in", ""), scratch.path("new"), Path::new("/dev/null"));
    symlink(&input, scratch.path("link")).unwrap();
    check_distinct(&[&input], &[&new, null, null]).unwrap();
    assert_contains(&message(check_distinct(&[&input], &[&scratch.path("link")])), "overwrite");
    assert_contains(&message(check_distinct(&[], &[&new, &scratch.path("./new")])), "overwrite");
    assert_contains(&message(check_distinct(&[&scratch.path("")], &[&input])), "overwrite");
}

#[test]
fn a_file_can_be_written_out_of_order_but_a_device_cannot() {
    let scratch = Scratch::new();
    let mut file = OutputFile::create(&scratch.path("out")).unwrap();
    for (offset, bytes) in [(2, b"cd"), (0, b"ab")] {
        file.seek(offset).and_then(|()| file.write(bytes)).unwrap();
    }
    file.commit().unwrap();
    assert_eq!(scratch.read("out"), b"abcd");
    let mut device = OutputFile::create(Path::new("/dev/null")).unwrap();
    assert_contains(&message(device.seek(0)), "in order");
}
