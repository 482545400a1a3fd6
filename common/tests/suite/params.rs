use common::Result;
use common::params::Params;

use crate::support::{Scratch, assert_contains, message};

fn read(content: impl AsRef<[u8]>) -> Result<Params> {
    Params::read(&Scratch::new().write("p.txt", content), &["size", "name"])
}

#[test]
fn files_as_people_save_them_read_alike() {
    let utf16 = "\u{feff}size = 64\r\nname = a b\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    let forms: [&[u8]; 7] = [
        b"size = 64\nname = a b\n",
        "\u{feff}# 输出类型\r\n\r\nSIZE=64\r\n\tName\t=\t\"a b\" # it's \"x\"".as_bytes(),
        b"size = '64'#c\rname = a b # \xca\xe4\xb3\xf6",
        b"size = 64\nsize = \"64\"\nname = a b",
        "size\u{a0}=\u{3000}64\nname = a b".as_bytes(),
        b"name = a b\n   \nsize = 064",
        &utf16.collect::<Vec<_>>(),
    ];
    for form in forms {
        let params = read(form).unwrap();
        assert_eq!(params.get("size", str::parse::<u32>).unwrap(), Some(64));
        assert_eq!(params.get("name", str::parse::<String>).unwrap().unwrap(), "a b");
        assert!(params.warnings().is_empty());
    }
    let quoted = read("name = \"a#b\"").unwrap();
    assert_eq!(quoted.get("name", str::parse::<String>).unwrap().unwrap(), "a#b");
    assert_eq!(quoted.get("size", str::parse::<u32>).unwrap(), None);
}

#[test]
fn an_unknown_key_is_a_warning_with_the_nearest_one() {
    let warning = read("\nsiez = 1").unwrap().warnings().concat();
    assert_contains(&warning, "line 2: ignoring unknown key \"siez\"");
    assert_contains(&warning, "nearest known one is \"size\"");
}

#[test]
fn faults_name_file_line_and_cause() {
    for (content, cause) in [
        ("\r\nsize: 64", "p.txt: line 2: expected `key = value`"),
        ("size 64 # a = b", "line 1: expected"),
        ("= 64", "line 1: expected"),
        ("size = 1\nsize = 2", "line 2: size has another value on line 1"),
        ("name = \"a", "line 1: the quote is not closed"),
        ("name = \"a\" b", "line 1: \"b\" follows"),
        (&"#".repeat(2 << 20), "larger than the limit"),
    ] {
        assert_contains(&message(read(content)), cause);
    }
    let wrong_value = read("\n\nsize = big").unwrap().get("size", str::parse::<u32>);
    assert_contains(&message(wrong_value), "p.txt: line 3: size = \"big\"");
}
