//! `run`: a network and its queries.

use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};
use std::time::Instant;

use common::cli::{JobFlags, present};
use common::input::{file_len, has_extension, quoted};
use common::output::OutputFile;
use common::table::{Reading, TextFlags};
use common::timing::elapsed_ms;
use common::work::Work;
use common::{Error, InFile, Result, ensure, invalid, report};

use super::session::{Session, Wishes};
use super::{DeviceFlags, Job};
use crate::files::plans::Plans;
use crate::files::queries::{self, Request};
use crate::files::{self, Format, nodes};
use crate::{Network, Planner, Solver};

/// The CPU path's time for a query, for each byte of the network's file; and the bytes of a query.
const QUERY_NS: f64 = 6.0;
const QUERY_BYTES: f64 = 12.0;
/// The longest line on standard input.
const MAX_LINE_BYTES: u64 = 1 << 16;

/// The flags of `run`.
#[derive(clap::Args, Debug)]
pub struct Args {
    /// The network; a name that ends in .gz is unzipped
    graph: PathBuf,
    /// Its format [default: by its name]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Let every arc run both ways
    #[arg(long)]
    undirected: bool,
    /// A table of `node` and any of `supply`, `demand` and `capacity`; with it no query is needed
    #[arg(long, value_name = "FILE")]
    nodes: Option<PathBuf>,
    /// Lines of `source target` or `set FROM TO CAPACITY`; with -, each line of standard input is answered as it comes
    #[arg(long, value_name = "FILE", conflicts_with = "source")]
    queries: Option<PathBuf>,
    /// The source of a single query [default: a DIMACS file's own]
    #[arg(long, value_name = "NODE", requires = "sink", allow_negative_numbers = true)]
    source: Option<String>,
    /// Its sink
    #[arg(
        long,
        value_name = "NODE",
        requires = "source",
        allow_negative_numbers = true,
        alias = "target"
    )]
    sink: Option<String>,
    /// The lines of `source target maxflow`
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The flow on each arc in use, as CSV; or on every arc as a DIMACS solution, if FILE ends in .sol
    #[arg(long, value_name = "FILE")]
    flows: Option<PathBuf>,
    /// The arcs of the minimum cut that is nearest to the source, as CSV
    #[arg(long, value_name = "FILE")]
    cut: Option<PathBuf>,
    /// The flow as routes from source to sink, as CSV
    #[arg(long, value_name = "FILE")]
    routes: Option<PathBuf>,
    /// Each node's side of that cut, as CSV
    #[arg(long, value_name = "FILE")]
    sides: Option<PathBuf>,
    /// How much of each demand is met, as CSV [default: the first few on standard error]
    #[arg(long, value_name = "FILE", requires = "nodes")]
    demands: Option<PathBuf>,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    job: JobFlags,
}

impl Args {
    fn streams(&self) -> bool {
        self.queries.as_deref() == Some(Path::new("-"))
    }

    /// The size of the job, if its inputs are regular files.
    fn work(&self) -> Option<Work> {
        let bytes = |path: &Path| file_len(path).ok().map(|len| len as f64);
        let queries = self
            .queries
            .as_deref()
            .map_or(Some(1.0), |path| Some((bytes(path)? / QUERY_BYTES).ceil()))?;
        let network =
            bytes(&self.graph)? * if has_extension(&self.graph, "gz") { 4.0 } else { 1.0 };
        // Arranging the arcs takes about as long as a query.
        Some(Work {
            core_ns: QUERY_NS * network * (1.0 + queries),
            bus_bytes: network,
            is_parallel: false,
        })
    }

    /// The network, and its queries unless they are streamed.
    fn load(&self, reading: &mut Reading) -> Result<(Network, Vec<Request>)> {
        let format = self.format.map_or_else(|| Format::of(&self.graph), Ok)?;
        if self.undirected && format == Format::Csv {
            // An arc that the table calls undirected must not be doubled twice.
            ["type", "directed"].into_iter().for_each(|column| reading.choose(column, ""));
        }
        let mut network = files::read_with(&self.graph, format, reading)?.network;
        if let Some([one, other]) = network.names().look_alikes().map(|names| names.map(quoted)) {
            report::warn(format_args!(
                "{}: {one} and {other} are two different nodes",
                self.graph.display()
            ));
        }
        if self.undirected {
            network = network.mirrored().in_file(&self.graph)?;
        }
        if let Some(path) = &self.nodes {
            network = nodes::read(path, network, reading)?;
        }
        let unasked = || {
            let roles =
                if self.nodes.is_some() { "supplies and demands in --nodes, or " } else { "" };
            invalid!("it names no terminals; give {roles}--source and --sink, or --queries")
        };
        let only =
            |query: Result<_>| query.in_file(&self.graph).map(|query| vec![Request::Solve(query)]);
        let queries = match (&self.queries, self.source.as_ref().zip(self.sink.as_ref())) {
            _ if self.streams() => Vec::new(),
            (Some(path), _) => queries::read_requests(path, &network, reading)?,
            (None, Some((source, sink))) => only(network.query(source, sink))?,
            (None, None) => only(network.terminals.ok_or_else(unasked))?,
        };
        reading.finish().map(|()| (network, queries))
    }
}

/// Runs the command.
pub fn execute(args: &Args, device: &DeviceFlags) -> Result<()> {
    let start = Instant::now();
    let device = device.for_work(args.work().unwrap_or(Work::UNKNOWN), &args.job);
    let inputs = present([Some(&args.graph), args.queries.as_ref(), args.nodes.as_ref()]);
    ensure!(
        !args.streams() || args.graph != Path::new("-"),
        "only one file can come from standard input"
    );
    let mut reading = Reading::new(&args.text);
    let outputs = present([
        Some(&args.output),
        args.flows.as_ref(),
        args.cut.as_ref(),
        args.routes.as_ref(),
        args.sides.as_ref(),
        args.demands.as_ref(),
    ]);
    let (mut job, (network, queries)) =
        Job::begin_while(start, [&inputs, &outputs], &args.job, &device, || {
            args.load(&mut reading)
        })?;
    let mut results = OutputFile::create(&args.output)?;
    let several =
        queries.iter().filter(|request| matches!(request, Request::Solve(_))).count() != 1;
    let plans = Plans::create(args.flows.as_deref(), args.cut.as_deref(), args.routes.as_deref())?
        .with_nodes(args.sides.as_deref(), args.demands.as_deref(), several)?;
    let preparing = Instant::now();
    let solver = job.or_on_cpu(|backend| Solver::new(&network, backend))?;
    let (prepare_ms, ready_ms, device_bytes) =
        (elapsed_ms(preparing), elapsed_ms(start), solver.device_bytes());

    let (backend, nodes, arcs) = (job.backend(), network.names().count(), network.own_lanes());
    let shows_demands = args.demands.is_none() && !several;
    let wishes =
        Wishes { path: &args.graph, backend, is_undirected: args.undirected, shows_demands };
    let mut session = Session::new(Planner::new(network, solver, backend), wishes, plans);
    let mut refused = 0;
    if args.streams() {
        refused = serve(&mut session, &reading, &mut results)?;
    } else {
        answer_all(&mut session, &queries, &mut results)?;
    }
    let times = session.finish()?;
    results.commit()?;

    let log = &mut job.log;
    reading.log_columns(log);
    log.set("nodes", nodes);
    log.set("arcs", arcs);
    device_bytes.inspect(|&bytes| log.set("device_bytes", bytes));
    log.set("queries", times.queries);
    log.measure("T_preprocess_ms", prepare_ms);
    if times.queries > 0 {
        log.measure("first_query_ms", times.first_ms);
        log.measure("TTFQ_ms", prepare_ms + times.first_ms);
        log.measure("start_to_first_answer_ms", ready_ms + times.first_ms);
        log.measure("T_total_ms", times.total_ms);
        log.measure("TPQ_ms", times.total_ms / times.queries as f64);
    }
    if let Some(cpu_ms) = times.cpu_ms {
        log.set("cpu_threads", 1);
        log.measure("cpu_time_ms", cpu_ms);
        log.measure("speedup_vs_cpu", cpu_ms / times.total_ms);
    }
    job.log_total_time();
    job.finish(|_| ())?;
    ensure!(refused == 0, "{refused} of the queries were refused");
    Ok(())
}

fn answer_all(session: &mut Session, queries: &[Request], results: &mut OutputFile) -> Result<()> {
    for request in queries {
        if let &Request::Set(from, to, _) = request {
            session.changed_by(from, to)?;
        }
    }
    let progress = report::progress_in_steps(queries.len());
    for &query in queries {
        let line = session.serve(query)?;
        progress.suspend(|| results.write(line.as_bytes()))?;
        progress.inc(1);
    }
    Ok(())
}

/// Answers each line of standard input, and returns how many it had to refuse.
fn serve(session: &mut Session, reading: &Reading, results: &mut OutputFile) -> Result<usize> {
    let (mut input, mut refused) = (io::stdin().lock(), 0);
    for number in 1u64.. {
        let mut line = Vec::new();
        if (&mut input).take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if line.len() as u64 > MAX_LINE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        let query = reading
            .text_from(&line[..], MAX_LINE_BYTES)
            .and_then(|line| queries::parse_request(&line, session.network()));
        match query.and_then(|query| query.map(|query| session.serve(query)).transpose()) {
            Ok(None) => {}
            Ok(Some(answer)) => results.write(answer.as_bytes())?,
            Err(Error::Invalid(cause)) => {
                report::note(format_args!("error: standard input: line {number}: {cause}"));
                refused += 1;
            }
            Err(other) => return Err(other),
        }
    }
    Ok(refused)
}
