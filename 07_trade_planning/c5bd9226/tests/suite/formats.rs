//! Each format: what it means, how it may be written, and what is refused.

use proptest::prelude::*;
use trade_planning::files::Format::{self, Csr, Csv, Dimacs, Mtx, Snap};
use trade_planning::files::{self, csr, dimacs, queries};
use trade_planning::{Network, Query, Solver};

use crate::fixtures::{network, tangle};
use crate::support::{Scratch, assert_contains, message, seeded};

fn read(format: Format, text: &str) -> Network {
    files::decode(text.as_bytes(), format)
        .unwrap_or_else(|error| panic!("{text:?}: {error}"))
        .network
}

/// The lanes, as the file would name them.
fn listed(network: &Network) -> String {
    let names = network.names();
    let lanes = network.lanes().iter().map(|lane| {
        format!("{}>{}:{}", names.of(lane.tail), names.of(lane.head), network.amount(lane.capacity))
    });
    lanes.collect::<Vec<_>>().join(" ")
}

const BANNER: &str = "%%MatrixMarket matrix coordinate";

#[test]
fn every_way_to_write_a_network_means_the_same() {
    for (format, text) in [
        (Dimacs, "p max 3 2\nn 1 s\nn 3 t\na 1 2 5\na 2 3 0.25\n"),
        (Dimacs, "\u{feff}c 注\r\n\r\nP MAX 3 2\r\n a\t1  2 5\r\nc\r\nA 2 3 2.5e-1\r\nn 3 t"),
        (Dimacs, "p max 3 2\ra 1 2 +5.0\ra 2 3 .25\r"),
        (Mtx, &format!("{BANNER} real general\n% note\n\n3 3 2\n1 2 5.000e+00\n2 3 0.2500\n")),
        (Snap, "# FromNodeId\tToNodeId\n1\t2\t5\n% konect\n2 3 0.25 # note\n"),
        (Csv, "1,2,5\n2,3,0.25"),
        (Csv, "1;2;5,000\n2;3;0,25"),
        (Csv, "source,target,capacity\n1,2,5\n2,3,\"0,25\""),
        (
            Csv,
            "\u{feff}\"source\",\"target\",\"capacity\"\r\n\"1\",\"2\",\"5\"\r\n2, 3, 0.25,\r\n,,\r\n",
        ),
        (Csv, "sep=;\nLanes;;\n\nCapacity (t);To;Note;From\n5;2;a, b;1\n# later\n0.25;3;;2\n"),
        (Csv, "a\tb\tlimit\n1\t2\t5\n2\t3\t0.25\n"),
        (Csv, "\tsource\ttarget\ttonnes\n\t1\t2\t5\n\t2\t3\t0.25\n"),
        (Csv, "# made by hand\nfrom to cap\n1  2  5\n2  3  0.25\n"),
    ] {
        assert_eq!(listed(&read(format, text)), "1>2:5 2>3:0.25", "{text:?}");
    }
}

#[test]
fn each_format_has_its_own_conventions() {
    for (format, text, lanes) in [
        (Mtx, &format!("{BANNER} pattern symmetric\n3 3 2\n2 1\n3 3\n")[..], "2>1:1 3>3:1 1>2:1"),
        (Snap, "18446744073709551615 7\n7 0", "18446744073709551615>7:1 7>0:1"),
        (Csv, "source,target\nA,B", "A>B:1"),
        (Csv, "A;B;1.500\nB;C;2.000,5\nC;D;inf", "A>B:1500 B>C:2000.5 C>D:inf"),
        (Csv, "A,B,\"1,500\"\nB,C,0.5", "A>B:1500 B>C:0.5"),
        (
            Csv,
            "source,target,capacity\n\"Paris, \"\"CDG\"\"\",北京,inf\n\"#1\",007,1e30",
            "Paris, \"CDG\">北京:inf #1>007:inf",
        ),
        (
            Dimacs,
            "p max 2 2\na 1 2 9223372036854775806\na 1 2 18446744073709551616",
            "1>2:9223372036854775806 1>2:inf",
        ),
    ] {
        assert_eq!(listed(&read(format, text)), lanes);
    }
    assert_eq!(
        read(Dimacs, "p max 3 0\nn 1 t\nn 3 s").terminals,
        Some(Query { source: 2, sink: 0 })
    );
    assert_eq!(listed(&read(Snap, "1 2 3").mirrored().unwrap()), "1>2:3 2>1:3");
}

#[test]
fn decimals_are_exact_or_said_to_be_rounded() {
    let network = read(Csv, "s,a,0.1\ns,a,0.2\na,t,0.3\ns,t,1e-12\nx,s,1e18");
    let mut solver = Solver::new(&network, Default::default()).unwrap();
    let flow = solver.solve(network.query("s", "t").unwrap()).unwrap().flow().unwrap();
    assert_eq!(network.amount(flow.value), "0.300000000001");
    assert_eq!(flow.source_side(), [false, true, false, false]);

    for (text, lanes, is_rounded) in [
        ("1 2 0.30000000000000004", "1>2:0.30000000000000004", false),
        ("1 2 0.30000000000000004\n1 2 1e9", "1>2:0.3 1>2:1000000000", true),
        ("1 2 0.6666666666666666666666666", "1>2:0.666666666666666667", true),
        ("1 2 1e-300", "1>2:0", true),
    ] {
        let loaded = files::decode(text.as_bytes(), Snap).unwrap();
        assert_eq!((&listed(&loaded.network)[..], loaded.is_rounded), (lanes, is_rounded));
    }
}

#[test]
fn bad_text_is_refused_with_its_line() {
    for (format, text, cause) in [
        (Dimacs, "c only", "there is no `p max"),
        (Dimacs, "c\na 1 2 3", "line 2: expected `p max NODES ARCS`"),
        (Dimacs, "p sp 2 1", "line 1: expected `p max"),
        (Dimacs, "p max 2 99999999999", "line 1: 2 nodes and 99999999999 arcs: the limit"),
        (Dimacs, "p max 1000000000 1\na 1 2 1", "line 1: 1000000000 nodes are too many for 1 arcs"),
        (
            Dimacs,
            "p max 1000000000 1000000000",
            "line 1: 1000000000 arcs are announced, but 0 follow",
        ),
        (Dimacs, "p max 2 1\r\n\r\na 1 3 1", "line 3: node 3 is not among 1 to 2"),
        (Dimacs, "p max 2 1\ra 0 1 1", "line 2: node 0 is not among"),
        (Dimacs, "p max 2 1\na 1 2 -1", "line 2: the capacity \"-1\" is negative"),
        (Dimacs, "p max 2 1\na 1 2 NaN", "line 2: the capacity \"NaN\" is not a number"),
        (Dimacs, "p max 2 1\na 1 2", "line 2: expected `a TAIL HEAD CAPACITY`"),
        (Dimacs, "p max 2 0\nn 1 s\nn 1 t", "line 3: the source and the sink are the same"),
        (Dimacs, "p max 3 0\nn 1 s\nn 2 s", "line 3: there can be one source"),
        (Dimacs, "p max 2 0\np max 2 0", "line 2: expected a line of kind"),
        (Mtx, "2 2 1\n1 2 1", "line 1: expected `%%MatrixMarket"),
        (Mtx, "%%MatrixMarket matrix array real general", "line 1: only the coordinate layout"),
        (Mtx, &format!("{BANNER} complex general"), "line 1: the field must be"),
        (Mtx, &format!("{BANNER} real skew-symmetric"), "line 1: the symmetry must be"),
        (Mtx, &format!("{BANNER} real general\n2 3 0"), "line 2: a network's matrix is square"),
        (
            Mtx,
            &format!("{BANNER} real general\n2 2 2\n1 2 1"),
            "line 2: 2 entries are announced, but 1",
        ),
        (Mtx, &format!("{BANNER} real general\n2 2 1\n1 2"), "line 3: expected `ROW COLUMN VALUE`"),
        (Snap, "# nothing", "there is no arc"),
        (Snap, "1 2 5\n2 3", "line 2: there are 2 columns here, but 3"),
        (Snap, "1 2 1 1217567877", "line 1: expected `FROM TO`"),
        (Snap, "A B", "line 1: the node \"A\" is not a number; for names, give --format csv"),
        (Csv, "source,target,capacity", "there is no arc"),
        (Csv, "source,target,cost,time\nA,B,1,2", "line 1: call the column of capacities"),
        (Csv, "A,B,1\nB,C,1,5", "line 2: there are 4 cells, not 3"),
        (
            Snap,
            "1 2 1,5",
            "line 1: the capacity \"1,5\" is not a number; write it with a decimal point",
        ),
        (Csv, "A;B;2\nB;C;1,500", "line 2: \"1,500\" may have a decimal comma or thousands"),
        (Csv, "A;B;0.5\nB;C;1,5", "line 2: the capacity: \"1,5\" has a decimal comma among points"),
        (Csv, "A,B,1\nB,C,", "line 2: the capacity: the value is missing"),
        (Csv, "A,B,1\n,C,2", "line 2: the source or the target is missing"),
        (Csv, "A,B,1\n\"B\nC\",D,2", "line 2: a quote is not closed"),
        (Csv, "A,B,1\n#N/A,C,2", "line 2: is this a comment or an arc?"),
        (Csv, "A,B,1\nB\u{1b},C,2", "line 2: a name has a control character"),
    ] {
        assert_contains(&message(files::decode(text.as_bytes(), format)), cause);
    }
}

#[test]
fn a_text_of_many_pieces_keeps_its_order_and_its_first_error() {
    let network = tangle(5000, 100_000, 1);
    let text = dimacs::encode(&network).replace('\n', "\r\n");
    assert!(text.len() > 1 << 20 && read(Dimacs, &text).lanes() == network.lanes());
    let mut lines: Vec<_> = text.lines().collect();
    (lines[60_000], lines[90_000]) = ("x", "y");
    assert_contains(&message(files::decode(lines.join("\r\n").as_bytes(), Dimacs)), "line 60001: ");
}

#[test]
fn csr_is_the_course_s_layout_and_is_checked() {
    let decode = |words: &[i32]| files::decode(bytemuck::cast_slice::<_, u8>(words), Csr);
    // Rows need not be sorted, nor free of duplicates.
    let good = [3, 3, 0, 3, 3, 3, 2, 1, 2, 7, 8, i32::MAX];
    let expected = network(3, [(0, 2, 7), (0, 1, 8), (0, 2, i32::MAX as u64)]);
    assert_eq!(decode(&good).unwrap().network, expected);
    assert_eq!(csr::encode(&expected).unwrap(), bytemuck::cast_slice::<_, u8>(&good));
    for (place, value, cause) in [
        (0, 0, "byte 0: a network needs a node"),
        (0, -1, "byte 0: 4294967295 nodes"),
        (1, 1_000_000_000, "which take 8000000024 bytes, but the file is cut short at 48"),
        (1, 2, "the file is longer"),
        (2, 1, "byte 8: row_ptr[0] is 1"),
        (4, 2, "byte 16: row_ptr[2] is 2, but it must rise from 0 to 3"),
        (3, 4, "byte 12: row_ptr[1] is 4"),
        (7, 3, "byte 28: col_indices[1] is 3, but nodes are 0 to 2"),
        (7, -1, "col_indices[1] is -1"),
        (9, -7, "byte 36: capacity[0] is -7"),
    ] {
        let mut words = good;
        words[place] = value;
        assert_contains(&message(decode(&words)), cause);
    }
    assert_contains(&message(decode(&[3, 1, 0, 0, 0, 0, 1, 1])), "row_ptr[3] is 0");
    assert_contains(&message(decode(&[3])), "no CSR header");
}

#[test]
fn a_table_of_queries_is_read_by_its_headings() {
    let network = read(Csv, "from,to\nA,B\nB,New York\nu,v");
    let queries = |text: &str| queries::read(&Scratch::new().write("q.csv", text), &network);
    let expected = [("A", "New York"), ("B", "A")].map(|(a, b)| network.query(a, b).unwrap());
    for text in [
        "Source,Target\nA,New York # far\nB,A",
        "sep=;\nTo plan;;\n\nTo;Note;From\nNew York;a, b;A\n;;\n# later\nA;;B\n",
        "origin,destination,remark\nA,\"New York\",soon\nB,A",
    ] {
        assert_eq!(queries(text).unwrap(), expected, "{text:?}");
    }
    assert_eq!(queries("u v\nA B").unwrap().len(), 2);
    assert_contains(&message(queries("to,from\nA")), "line 2: the source or the target is missing");
}

#[test]
fn a_query_is_read_as_it_is_written() {
    let network = read(Csv, "source,target\nNew York,\"a,\"\"b\"\"\"\nC#,\"#\"\n1,2");
    for (source, sink) in (0..6).flat_map(|source| (0..6).map(move |sink| (source, sink))) {
        let query = Query { source, sink };
        let parsed = queries::parse(&queries::format(&network, query), &network);
        assert_eq!(parsed.ok(), (source != sink).then_some(Some(query)));
    }
    for line in ["New York,C#", "New York\tC#  # note", " \"New York\"  C#\r\n", "New York; C#;"] {
        assert_eq!(
            queries::parse(line, &network).unwrap(),
            Some(network.query("New York", "C#").unwrap())
        );
    }
    for line in ["", "  # note", "Source,Target", ","] {
        assert_eq!(queries::parse(line, &network).unwrap(), None);
    }
    assert_contains(&message(queries::parse("New York C#", &network)), "quote a name with spaces");
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn no_text_causes_a_panic(
        start in prop::sample::select(&["", "p max 3 1\n", "%%MatrixMarket matrix coordinate real symmetric\n3 3 1\n", "source,target,capacity\n"][..]),
        words in prop::collection::vec(prop::sample::select(&["a ", "n ", "1 ", "2", "0", "e", "-", ".", "9999999999", " ", "\t", "\n", "\r", ",", ";", "\"", "#", "%", "é", "\u{a0}", "inf", "s"][..]), 0..14),
    ) {
        let text = start.to_owned() + &words.concat();
        for format in [Csr, Dimacs, Mtx, Snap, Csv] {
            if let Ok(loaded) = files::decode(text.as_bytes(), format) {
                Solver::new(&loaded.network, Default::default()).unwrap();
                let _ = queries::parse(&words.concat(), &loaded.network);
            }
        }
    }
}
