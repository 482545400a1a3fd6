use common::tensors::{Dtype, Entry, npy};

use crate::support::{Scratch, assert_contains, message};

/// A version 1 file, written without the crate under test.
fn file(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let text = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), data].concat()
}

#[test]
fn every_storage_order_gives_the_same_values() {
    let scratch = Scratch::new();
    let rows: Vec<i16> = (0..12).collect();
    let columns = [0i16, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11];
    for (fortran, values) in [("False", &rows[..]), ("True", &columns)] {
        for (descr, bytes) in
            [("'<i2'", i16::to_le_bytes as fn(_) -> _), ("'>i2'", i16::to_be_bytes)]
        {
            let data: Vec<u8> = values.iter().copied().flat_map(bytes).collect();
            let path = scratch.write("a.npy", file(descr, fortran, "(2, 3, 2)", &data));
            let tensor = npy::open(&path).unwrap();
            assert_eq!(
                tensor.entry,
                Entry { name: "a".into(), dtype: Dtype::I16, shape: vec![2, 3, 2] }
            );
            assert_eq!(tensor.read_all::<i16>().unwrap(), rows, "{descr} {fortran}");
            assert_eq!(tensor.read_as_f32(3..5).unwrap(), [3.0, 4.0]);
        }
    }
}

#[test]
fn written_headers_are_read_back() {
    let scratch = Scratch::new();
    for (dtype, shape) in [(Dtype::F16, vec![3]), (Dtype::U8, vec![0, 4]), (Dtype::F64, vec![])] {
        let entry = Entry { name: "a".into(), dtype, shape };
        let bytes = [npy::header(&entry).unwrap(), vec![0; entry.bytes()]].concat();
        assert_eq!(npy::open(&scratch.write("a.npy", bytes)).unwrap().entry, entry);
    }
    let bf16 = Entry { name: "a".into(), dtype: Dtype::BF16, shape: vec![1] };
    assert_contains(&message(npy::header(&bf16)), "has no BF16");
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let scratch = Scratch::new();
    for (bytes, cause) in [
        (Vec::new(), "not a .npy file"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(), "not a .npy file"),
        (file("'<f4'", "False", "(3,)", &[0; 8]), "but it has"),
        (file("'<f4'", "False", "(1,)", &[0; 8]), "but it has"),
        (file("'<f4'", "False", "(-1,)", &[]), "not a .npy file"),
        (file("'<f4'", "True", "(4294967296, 4294967296)", &[]), "too large"),
        (file("'<f4'", "False", "(0, 4294967296, 4294967296)", &[]), "too large"),
        (file("'<c8'", "False", "(1,)", &[0; 8]), "'<c8'"),
        (file("'<V2'", "False", "(1,)", &[0; 2]), "bfloat16"),
        (file("'|O'", "False", "(1,)", &[0; 8]), "'|O'"),
        (file("[('a', '<f4')]", "False", "(1,)", &[0; 4]), "element type"),
    ] {
        let error = message(npy::open(&scratch.write("a.npy", bytes)));
        assert_contains(&error, "a.npy: ");
        assert_contains(&error, cause);
    }
}
