use std::fmt::Write;

use hadamard_tc::files::TableFile;
use hadamard_tc::{Convention, Matrix, Settings, Signs};
use sha2::{Digest, Sha256};

use crate::fixtures::MODEL_WIDTHS;
use crate::support::{Scratch, assert_contains, message, outside_data};
use crate::tensors::load;

fn built_in() -> impl Iterator<Item = Matrix> {
    let of = |convention: Convention| (0..300).filter_map(move |order| convention.matrix(order));
    of(Convention::Dao).chain(of(Convention::Quarot))
}

#[test]
fn every_built_in_matrix_is_hadamard() {
    for matrix in built_in() {
        Matrix::new(matrix.name(), matrix.entries().to_vec()).unwrap();
    }
}

/// Stored weights depend on these.
#[test]
fn built_in_matrices_and_seeded_signs_never_change() {
    let hash = built_in().fold(Sha256::new(), |hash, matrix| {
        hash.chain_update(matrix.name()).chain_update(bytemuck::cast_slice(matrix.entries()))
    });
    assert_eq!(format!("{:x}", hash.finalize())[..16], *"36e1f5654fc65e86");
    let orders = MODEL_WIDTHS.map(|width| Convention::Dao.factor_of(width).unwrap().order());
    assert_eq!(orders, [28, 20, 172, 108, 28, 28]);
    assert_eq!(
        [20, 5120].map(|size| Convention::Quarot.factor_of(size).unwrap().order()),
        [20, 40]
    );

    // SplitMix64 from 0 begins e220.., 6e78.., 06c4.., f88b...
    let seeded = Settings { signs: Some(Signs::Seeded(0)), ..Settings::default() };
    assert_eq!(seeded.rotation(4).unwrap().signs_before().unwrap(), [-1, 1, 1, -1]);
}

#[test]
#[ignore = "needs LEARNING_CUDA_DATA"]
fn outside_tables_of_dao_and_quarot_are_the_built_in_ones() {
    let path = outside_data("04_hadamard_tc").join("matrices.safetensors");
    let tables = load(&path);
    assert_eq!(tables.len(), 15);
    for (name, table) in tables {
        let convention = if name.starts_with("dao") { Convention::Dao } else { Convention::Quarot };
        let matrix = convention.matrix(table.shape[0]).unwrap();
        assert!(matrix.entries() == table.values::<i8>(), "{name}");
        let file = TableFile::from(format!("{}:{name}", path.display()).as_str());
        assert!(file.read_matrix().unwrap().entries() == matrix.entries());
    }
}

fn text_file(scratch: &Scratch, content: impl AsRef<[u8]>) -> TableFile {
    TableFile::from(scratch.write("h.txt", content).to_str().unwrap())
}

#[test]
fn a_matrix_is_read_however_it_was_saved() {
    let (scratch, matrix) = (Scratch::new(), Convention::Dao.matrix(12).unwrap());
    for (plus, minus, between, line_end) in [
        ("+", "-", "", "\n"),
        ("+", "\u{2212}", " ", "\r"),
        ("1", "-1", ",", ",\r\n\r\n"),
        ("\"+1\"", "\"-1\"", ";", " # 注释\n"),
        ("1.000000000000000000e+00", "-1.000000000000000000e+00", "\t", "\n"),
    ] {
        let mut text = String::from("\u{feff}# order 12\n");
        for row in matrix.entries().chunks(12) {
            let marks: Vec<_> =
                row.iter().map(|&entry| if entry > 0 { plus } else { minus }).collect();
            write!(text, "{}{line_end}", marks.join(between)).unwrap();
        }
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.trim_end().as_bytes(), &utf16] {
            let read = text_file(&scratch, bytes).read_matrix().unwrap();
            assert_eq!((read.name(), read.entries()), ("h.txt", matrix.entries()));
        }
    }
}

#[test]
fn what_is_no_hadamard_matrix_is_refused() {
    let scratch = Scratch::new();
    for (text, cause) in [
        ("", "no entries"),
        ("++++\n+-+-\n++--\n+-+-", "rows 2 and 4 are not orthogonal"),
        ("++++\n+-+-\n++--", "[3, 4] is not square"),
        ("++++\r\n\r\n+-+", "line 3: 3 entries, but the first row has 4"),
        ("1 1\n1 0", "line 2: \"0\" is not 1, -1, + or -"),
        ("#DIV/0!,1", "line 1: \"#DIV/0!\""),
        ("0.5 0.5", "line 1: \"0.5\""),
        ("++\n+-", "it must have 4 to 256"),
    ] {
        let error = message(text_file(&scratch, text).read_matrix());
        assert_contains(&error, "h.txt: ");
        assert_contains(&error, cause);
    }
    assert_contains(&message(text_file(&scratch, "++\n+-").read_signs()), "one row or one column");
}
