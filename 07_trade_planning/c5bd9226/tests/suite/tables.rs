//! Tables as planners save them: the right flow, with a warning for every guess, or a refusal.

use crate::support::{Scratch, assert_contains, expect_exit};

/// The flow and the messages for `table`, between the two nodes that `arguments` starts with.
fn flow(table: impl AsRef<[u8]>, arguments: &str, code: i32) -> (String, String) {
    let scratch = Scratch::new();
    scratch.write("lanes.csv", table);
    let (source, rest) = arguments.split_once(' ').unwrap();
    let arguments = format!("run lanes.csv --device cpu --source {source} --sink {rest}");
    let output = scratch.command("trade_planning", &arguments).output().unwrap();
    let value =
        String::from_utf8_lossy(&output.stdout).split_whitespace().last().map(str::to_owned);
    (value.unwrap_or_default(), expect_exit(&output, code))
}

const GBK: &[u8] = b"source,target,capacity\nS,\xbb\xf0\xd0\xc7,10\nS,\xbd\xf0\xd0\xc7,1\n\xbb\xf0\xd0\xc7,T,1\n\xbd\xf0\xd0\xc7,T,10\n";
const GEPHI: &str =
    "Source,Target,Type,Id,Label,Weight\ns,a,Undirected,0,,5\nt,a,Undirected,1,,4\n";

#[test]
fn understood_tables_draw_no_warning() {
    for (table, arguments, value) in [
        ("capacity,from_node,to_node\n3,1,2\n2,2,3\n1,1,3\n", "1 3", "3"),
        ("容量,起点,终点\n5,1,2\n1,2,3\n3,1,3\n", "1 3", "4"),
        ("to_node,from_node,capacity\na,s,5\nt,a,4\n", "s t", "4"),
        (GEPHI, "s t", "4"),
        (GEPHI, "s t --undirected", "4"),
        ("from,to,directed,capacity\na,s,FALSE,5\nt,a,TRUE,9\na,t,TRUE,4\n", "s t", "4"),
        ("终点,起点,容量\nB,A,5\nA,B,1\n", "A B", "5"),
        ("终点，起点，容量（吨）\nB，A，５\nA，B，１\n", "A B", "5"),
        ("A,B,∞\nB,C,7\n", "A C", "7"),
        ("A,B，5\nB,C，3\nA,C，1\nC,D，2\n", "A B", "5"),
        ("北京，朝阳,B,5\nB,C,3\n", "北京，朝阳 C", "3"),
        ("\u{feff}A,B,5\n\u{feff}B,C,3\n", "A C", "3"),
        ("link_id,from_node_id,to_node_id,capacity\n1,s,a,5\n2,a,t,4\n", "s t", "4"),
        ("from,to,capacity,note\ns,a,5,\"one\ntwo\"\na,t,4,\n", "s t", "4"),
        ("from,to,capacity,note\ns,a,5,12\" pipe\na,t,4,8\" pipe\n", "s t", "4"),
        ("Trade in 2026\nfrom,to,weight,capacity\ns,t,1,9 # by sea\n", "s t", "9"),
        ("# to from capacity\nt s 6\n", "s t", "6"),
        ("source,A\nA,sink\n", "source sink", "1"),
        ("from,to,cost,tons\ns,t,40,3\n", "s t --columns capacity=tons", "3"),
        ("from,to,cost\ns,t,40\n", "s t --columns capacity=", "1"),
        ("7,t,s,0\n", "s t --columns capacity=1,source=3", "7"),
    ] {
        let (actual, messages) = flow(table, arguments, 0);
        assert_eq!((&*actual, messages.contains("warning")), (value, false), "{table}{messages}");
    }
    assert_eq!(flow(GBK, "S T --encoding gbk", 0).0, "2");
    assert_eq!(flow(b"from,to,cap,note\ns,t,2,\xbb\xf0\n", "s t", 0).0, "2");
    let logged = r#"network_columns=source: "Source", target: "Target", capacity: "Weight""#;
    assert_contains(&flow(GEPHI, "s t", 0).1, logged);
}

#[test]
fn a_guess_is_named() {
    for (table, arguments, value, warning) in [
        (
            "source,target,weight,capacity_tons\ns,a,2,500\na,t,3,400\n",
            "s t",
            "400",
            r#"taking "capacity_tons", not "weight""#,
        ),
        (
            "origin,destination,value (USD),max capacity (t)\ns,a,90000,500\na,t,70000,400\n",
            "s t",
            "400",
            r#"taking "max capacity (t)""#,
        ),
        ("id,source,target\n101,s,a\n102,a,t\n", "s t", "1", "taking no column for capacity"),
        ("from,to,cost\ns,a,40\na,t,70\n", "s t", "40", r#"taking "cost" for capacity"#),
        ("甲,乙,丙\ns,t,2\n", "s t", "2", r#""甲" for source, "乙" for target, "丙" for capacity"#),
        ("A,B,5\nB\u{200b},C,3\n", "A C", "0", r#""B" and "B\u{200b}" are two different nodes"#),
        (
            "source,target,capacity\n1,2.0,5\n2,3.0,4\n1,3,1\n",
            "1 3",
            "1",
            r#""2" and "2.0" are two"#,
        ),
    ] {
        let (actual, messages) = flow(table, arguments, 0);
        assert_eq!(actual, value, "{table}");
        assert_contains(&messages, warning);
    }
}

#[test]
fn a_refusal_names_the_cause_and_the_way_out() {
    for (table, arguments, cause) in [
        (GBK, "S T", "line 2: \"\u{fffd}"),
        (GBK, "S T", "--encoding gbk"),
        (b"\xc6\xf0\xb5\xe3,\xd6\xd5\xb5\xe3,\xc8\xdd\xc1\xbf\ns,t,1", "s t", "--encoding gbk"),
        (b"A,B,unlimited\nA,C,2\nC,B,2\n", "A B", "line 1: the capacity: \"unlimited\""),
        (b"A,B,5t\nC,D,2\n", "C D", "line 1: the capacity: \"5t\""),
        ("A,B,∞\nA,C,2\nC,B,2\n".as_bytes(), "A B", "query A B"),
        (
            b"3 2\n1,2,5\n2,3,4\n",
            "1 3",
            "line 1: \"3 2\" has fewer cells than the next row; if it is a count",
        ),
        (b"s,a,5\na,#REF!,2\n", "s a", "line 2: \"#REF!\" is a spreadsheet's error"),
        (b"from,to,cap,note\ns,a,5,\"open\na,t,4,\"x\"\n", "s t", "line 2: a quote is not closed"),
        (b"from,to,cap,cap\ns,t,1,2\n", "s t", "\"capacity\" twice"),
        (b"from,to,cap\ns,t,1\n", "s t --columns capacity=tons", "no column is called \"tons\""),
        (b"from,to,cap\ns,t,1\n", "s t --columns cost=cap", "\"cost\" is none of source, target"),
        (
            b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 1\n",
            "1 2 --format snap",
            "--format mtx",
        ),
        (b"c hi\np max 2 1\na 1 2 1\n", "1 2", "--format dimacs"),
        (b"PK\x03\x04\x14\0", "1 2", ".xlsx workbook"),
    ] {
        assert_contains(&flow(table, arguments, 1).1, cause);
    }
}

#[test]
fn queries_take_their_own_columns_and_the_encoding() {
    let scratch = Scratch::new();
    scratch.write("lanes.csv", GBK);
    scratch.write("q.csv", b"ask,buyer,seller\n1,T,\xbb\xf0\xd0\xc7\n");
    let arguments = "run lanes.csv --queries q.csv --encoding gbk --columns queries.source=seller,queries.target=buyer";
    let output = scratch.command("trade_planning", arguments).output().unwrap();
    assert_contains(&expect_exit(&output, 0), r#"query_columns=source: "seller""#);
    assert_eq!(output.stdout, "火星 T 1\n".as_bytes());
}
