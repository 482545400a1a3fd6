//! Supplies, demands, limits and changes from files, further formats, and exact small flows.

use trade_planning::engine::Backend;

use crate::fixtures::PROGRAM;
use crate::support::{Scratch, assert_contains, device_flags, expect_exit};

on_every_backend!(a_plan_has_the_user_s_names, large_capacities_round_nothing_away);

const LANES: &str =
    "from,to,capacity\nmine,hub,10\nfarm,hub,10\nhub,town,10\nhub,port,1.5\nfarm,fort,9\n";
const NODES: &str =
    "节点,需求,供给,容量\nmine,,8,\nfarm,,4,\nhub,,,6\ntown,5,,\nport,1,,\nfort,20,,\n";

/// The results and the notes of a run.
fn run(scratch: &Scratch, arguments: &str) -> (String, String) {
    let output = scratch.command(PROGRAM, &format!("run {arguments}")).output().unwrap();
    let notes = expect_exit(&output, 0);
    (String::from_utf8(output.stdout).unwrap(), notes)
}

fn with_plan() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("g.csv", LANES);
    scratch.write("n.csv", NODES);
    scratch
}

fn a_plan_has_the_user_s_names(backend: Backend) {
    let (scratch, plan) =
        (with_plan(), format!("g.csv --nodes n.csv --verify {}", device_flags(backend)));
    let text = |name| String::from_utf8(scratch.read(name)).unwrap();
    let (results, notes) = run(&scratch, &format!("{plan} --sides s --cut c --routes r --flows f"));
    assert_eq!(results, "supply demand 10\n");
    assert_contains(&notes, "2 of 3 demands are met in full");
    assert_eq!(
        text("s"),
        "node,side\nfarm,sink\nfort,sink\nhub,source\nmine,source\nport,sink\ntown,sink\n"
    );
    assert_eq!(
        text("c"),
        "source,target,lane,from,to,capacity\nsupply,demand,supply,farm,farm,4\nsupply,demand,capacity,hub,hub,6\n"
    );
    assert_contains(&text("r"), "supply,demand,5,mine > hub > town\n");
    assert_contains(&text("f"), "supply,demand,4,hub,port,1,1.5\n");
    assert_eq!(text("f").lines().count(), 5);
    run(&scratch, &format!("{plan} --demands d"));
    assert_eq!(text("d"), "node,demand,met,short\ntown,5,5,0\nport,1,1,0\nfort,20,4,16\n");

    let requests = "set farm fort 0.125\nsupply demand\nset hub hub 99\nset town demand 9\nsupply demand\nmine hub\nset hub hub 2\nmine hub\n";
    scratch.write("q", requests);
    assert_eq!(
        run(&scratch, &format!("{plan} --queries q --sides s")).0,
        "supply demand 6.125\nsupply demand 10.125\nmine hub 10\nmine hub 2\n"
    );
    assert!(text("s").starts_with("source,target,node,side\nsupply,demand,farm,source\n"));
}

fn large_capacities_round_nothing_away(backend: Backend) {
    let scratch = Scratch::new();
    scratch
        .write("g.csv", "s,a,1e14\na,b,0.00004\na,b,0.00004\na,b,0.00004\nb,t,0.0001\nt,z,2e15\n");
    scratch.write("q", "s t\ns a\nt z\na b\n");
    let (results, notes) =
        run(&scratch, &format!("g.csv --queries q --verify --flows f {}", device_flags(backend)));
    assert_eq!(results, "s t 0.0001\ns a 100000000000000\nt z 2000000000000000\na b 0.00012\n");
    assert_contains(&notes, "rounded to 3 decimals, which changes a flow by 2.3e-4 at most");
    assert_contains(
        &String::from_utf8(scratch.read("f")).unwrap(),
        "s,t,1,s,a,0.0001,100000000000000\n",
    );
}

#[test]
fn a_flow_that_is_rounded_away_is_not_verified() {
    let scratch = Scratch::new();
    scratch.write("g.csv", "s,t,1e-30\n");
    let output = scratch.command(PROGRAM, "run g.csv --source s --sink t --verify").output();
    assert_contains(&expect_exit(&output.unwrap(), 1), "and 1.00000000000e-30");
}

#[test]
fn a_change_is_to_both_ways_of_an_undirected_arc() {
    let scratch = with_plan();
    scratch.write("q", "hub mine\nset mine hub 3\nhub mine\n");
    assert_eq!(run(&scratch, "g.csv --undirected --queries q").0, "hub mine 10\nhub mine 3\n");
}

#[test]
fn bad_plans_are_refused() {
    let scratch = with_plan();
    for (flag, content, cause) in [
        ("--nodes", "node,supply\nmoon,1\n", "line 2: no lane touches a node \"moon\""),
        ("--nodes", "node,supply\nmine,1\nmine,2\n", "\"mine\" is listed twice"),
        ("--nodes", "node,demand\ntown,-1\n", "line 2: demand: "),
        ("--nodes", "mine,1,2\n", "the header needs"),
        ("--nodes", "node,supply\nmine,1\n", "give supplies and demands"),
        ("--queries", "mine hub\nset hub mine 1\n", "no arc from \"hub\" to \"mine\""),
        ("--queries", "set mine hub\nmine hub\n", "line 1: expected `set FROM TO CAPACITY`"),
        ("--queries", "set mine hub -2\nmine hub\n", "negative"),
    ] {
        scratch.write("bad", content);
        scratch.expect_refusal(PROGRAM, &format!("run g.csv {flag} bad -o out"), cause);
    }
}

#[test]
fn roads_and_matrices_are_read() {
    let scratch = Scratch::new();
    let tntp = "<NUMBER OF ZONES> 1\t\n<NUMBER OF NODES> 3\n<FIRST THRU NODE> 2\n<NUMBER OF LINKS> 2\n<END OF METADATA>\n\n~\tinit\tterm\tcapacity\t;\n\t1\t2\t9.5\t6\t;\n\t2\t3\t4.5;\n";
    for (name, content, flags, note) in [
        ("a_net.tntp", tntp, "--source 1 --sink 3", "pass through the zones"),
        ("a.gr", "c roads\np sp 3 2\na 1 2 9\na 2 3 4.5\n", "--source 1 --sink 3", "lengths"),
        ("a.csv", ",s,a,t\ns,0,9,\nt,7,0,0\na,0,0,4.5\n", "--source s --sink t", ""),
        ("a.csv", "from/to;s;t\ns;-;4,5\nt;1;-\n", "--source s --sink t --format matrix", ""),
        ("a.csv", "\"s\",\"t\"\n\"s\",0,4.5\n\"t\",1,0\n", "--source s --sink t", ""),
        ("a.csv", "s,t\n0,4.5\n1,0\n", "--source s --sink t --format matrix", ""),
        ("a.csv", ",0,1,2\n0,0,9,0\n1,0,0,4.5\n2,0,0,0\n", "--source 0 --sink 2", ""),
        ("a.csv", ",s,t,\ns,0,4.5,\nt,1,0,\n", "--source s --sink t --format matrix", ""),
        ("a.txt", "0 inf 0\n0 0 4.5\n0 0 0\n", "--source 0 --sink 2 --format matrix", ""),
    ] {
        scratch.write(name, content);
        let (results, notes) = run(&scratch, &format!("{name} {flags}"));
        assert!(results.ends_with(" 4.5\n"), "{content}: {results}");
        assert_contains(&notes, note);
    }
    for (content, flags, cause) in [
        ("0,1,2,3\n1,0,2,3\n1,2,0,3\n1,2,3,0\n", "", "give --format matrix"),
        (",5,3\n5,,2\n3,2,\n", "", "names or capacities"),
        ("0,1\n1,0,4\n2,2\n", "--format matrix", "line 2"),
        (",a,b\na,0,1\nc,1,0\n", "--format matrix", "line 3: no column is called \"c\""),
    ] {
        scratch.write("a.csv", content);
        scratch.expect_refusal(PROGRAM, &format!("run a.csv --source 0 --sink 1 {flags}"), cause);
    }
}
