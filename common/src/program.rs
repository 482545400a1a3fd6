//! How every program starts and ends.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Arg, ArgAction, Args, Command, FromArgMatches, Parser, ValueEnum};

use crate::cli::DeviceFlags;
use crate::output::ledger;
use crate::report::{Verbosity, tell};
use crate::{Error, Result, shutdown};

/// The card's queues of work. Each of the usual eight takes the driver time to make and to remove.
const QUEUES: &str = "CUDA_DEVICE_MAX_CONNECTIONS";
const FEW_QUEUES: &str = "2";

const BENCH: &str = "bench";
const NO_CPU: &str = "no-cpu";

/// The commands of a program. Its name, version and description come from their parser.
pub trait Program: Parser {
    /// Its kernels, from the simplest to the fastest.
    type Kernel: ValueEnum + Send + Sync + 'static;

    /// What it does with no command.
    fn demo(device: &DeviceFlags<Self::Kernel>) -> Result<()>;

    /// Carries out this command.
    fn execute(&self, device: &DeviceFlags<Self::Kernel>) -> Result<()>;

    /// The CPU threads that the command's own flags ask for. `--threads` overrides them.
    fn threads(&self) -> Option<u16> {
        None
    }

    /// Whether the command keeps the card busy from many streams, which is worth a slower start.
    fn needs_many_queues(&self) -> bool {
        false
    }
}

/// Runs the command line, prints the error if there is one, and gives the exit code.
///
/// # Safety
///
/// It sets an environment variable, so no other thread may be running.
pub unsafe fn main<P: Program>() -> ExitCode {
    // SAFETY: the caller's promise is the same.
    unsafe { main_with::<P>(env::args_os().collect()) }
}

/// [`main`] with that command line, and the same safety rule.
pub(crate) unsafe fn main_with<P: Program>(arguments: Vec<OsString>) -> ExitCode {
    let (command, mut device) = parse::<P>(arguments).unwrap_or_else(|usage| usage.exit());
    device.threads = device.threads.or(command.as_ref().and_then(P::threads));
    if !command.as_ref().is_some_and(P::needs_many_queues) && env::var_os(QUEUES).is_none() {
        // SAFETY: the caller has no other thread, and none has been started here.
        unsafe { env::set_var(QUEUES, FEW_QUEUES) };
    }
    let run = || command.map_or_else(|| P::demo(&device), |command| command.execute(&device));
    ledger::lock().open();
    let outcome =
        shutdown::watch_signals().and_then(|()| device.start_threads()).and_then(|()| run());
    let outcome = outcome.and_then(|()| ledger::lock().publish());
    let unwritten: Vec<_> =
        ledger::lock().abandon().iter().map(|path| path.display().to_string()).collect();
    match outcome {
        Err(error) if !error.is_closed_pipe() => {
            tell(Verbosity::Errors, format_args!("error: {error}{}", advice(&error)))
        }
        Err(_) if !unwritten.is_empty() => tell(
            Verbosity::Errors,
            format_args!(
                "error: the output's reader left before the job was done, so these were not written: {}",
                unwritten.join(", ")
            ),
        ),
        _ => return ExitCode::SUCCESS,
    }
    ExitCode::FAILURE
}

/// The way out of a failure of the card.
fn advice(error: &Error) -> &'static str {
    if error.is_out_of_device_memory() {
        "; try --device cpu"
    } else if error.is_timeout() {
        "; the driver stops long kernels on a card that drives a display. Try another --gpu, or --device cpu, or on Windows a longer TdrDelay"
    } else {
        ""
    }
}

fn parse<P: Program>(
    arguments: Vec<OsString>,
) -> Result<(Option<P>, DeviceFlags<P::Kernel>), clap::Error> {
    let own = P::command().subcommand_required(false).arg_required_else_help(false);
    let about = own.get_about().cloned().unwrap_or_default();
    let parser = DeviceFlags::<P::Kernel>::augment_args(own).about(about);
    let no_cpu = Arg::new(NO_CPU)
        .long(NO_CPU)
        .action(ArgAction::SetTrue)
        .help("With a GPU, leave out the CPU's rows");
    let parser = parser.mut_subcommands(|command| {
        if command.get_name() == BENCH { command.arg(&no_cpu) } else { command }
    });
    let matches = in_any_case(parser).try_get_matches_from(arguments)?;
    let command = matches.subcommand().map(|_| P::from_arg_matches(&matches)).transpose()?;
    let mut device = DeviceFlags::from_arg_matches(&matches)?;
    device.skips_cpu_rows =
        matches.subcommand_matches(BENCH).is_some_and(|bench| bench.get_flag(NO_CPU));
    Ok((command, device))
}

/// Lets every named value, such as `FP16` or `GPU`, be in either case.
fn in_any_case(parser: Command) -> Command {
    let relaxed = parser.mut_args(|flag| {
        let takes_values = flag.get_action().takes_values();
        flag.ignore_case(takes_values)
    });
    relaxed.mut_subcommands(in_any_case)
}
