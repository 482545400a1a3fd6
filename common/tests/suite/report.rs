use common::report::{Log, LogFile, Table};
use serde_json::json;

use crate::support::Scratch;

#[test]
fn a_log_is_lines_or_json_and_text_stays_text() {
    let mut log = Log::default();
    log.set("name", "a\nms=0");
    log.measure("ms", 0.123_456_789);
    let scratch = Scratch::new();
    for name in ["log.txt", "log.JSON"] {
        LogFile::create(&scratch.path(name)).unwrap().finish(&log).unwrap();
    }
    assert_eq!(scratch.read("log.txt"), b"name=a\\nms=0\nms=0.12346\n");
    assert_eq!(scratch.json("log.JSON"), json!({"name": "a\nms=0", "ms": 0.12346}));
}

#[test]
fn tables_align_and_escape() {
    let mut table = Table::new(["a", "b"]);
    table.row([&"x\ny", &12]);
    assert_eq!(table.to_string(), "a     b\nx\\ny  12");
}
