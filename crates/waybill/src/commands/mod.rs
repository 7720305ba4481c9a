//! The commands, one file to a command or a close family.

mod act;
mod audit;
mod call;
mod cases;
mod check;
mod choice;
mod console;
mod demo;
mod events;
mod find;
mod flat;
mod incidents;
mod init;
mod jobs;
mod list;
mod rehearse;
mod repair;
mod resubmit;
mod run;
mod selection;
mod send;
mod show;
mod status;
mod switch;
mod trial;
mod why;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::Options;

#[derive(Subcommand)]
pub enum Command {
    /// Show good, bad and poison messages going through a bundled example
    Demo(demo::Demo),
    /// Write a working, commented configuration
    Init(init::Init),
    /// Load the configuration, its schemas and its scripts, and report their faults
    Check,
    /// Show what would happen to a message, with no broker and no effects
    Try(trial::Try),
    /// Turn a flat file into XML
    Parse(flat::Parse),
    /// Turn XML into a flat file
    Assemble(flat::Files),
    /// Run your own test cases against the configuration, with no broker
    Test(cases::Test),
    /// Run the broker
    Run(run::Run),
    /// Print a link that signs in to the console, once
    Console,
    /// Apply a changed configuration
    Reload,
    /// Drain and stop the broker
    Shutdown,
    /// Submit files to a receive port
    Send(send::Send),
    /// Record a call on a queued component
    Call(call::Call),
    /// Count the items on every port and queue
    Status,
    /// Group parked failures by their cause
    Incidents,
    /// List open items
    List(list::List),
    /// Show an item with its context and history, or print its body
    Show(show::Show),
    /// Tell what became of a message, open or closed, for each subscriber
    Find(find::Find),
    /// Explain a failure: the place in the body, or the subscriptions that nearly matched
    Why(why::Explain),
    /// Try a candidate configuration on the parked messages, with no effects
    Rehearse(rehearse::Rehearse),
    /// Check that everything accepted is accounted for, or list what operators did
    Audit(audit::Audit),
    /// Change parked items, keeping the originals; they stay parked
    Repair(repair::Repair),
    /// Send kept bodies through their receive locations again, as new messages
    Resubmit(resubmit::Resubmit),
    /// Give suspended or dead items fresh retries, from where they stopped
    Resume(act::Resume),
    /// Move an application's items to another queue
    Move(act::Move),
    /// Close open items without delivering them
    Terminate(act::Terminate),
    /// List the bulk actions under way, or cancel one
    Jobs(jobs::Jobs),
    /// Start a port, location or application
    Start(switch::Switch),
    /// Stop a port, location or application; a stopped subscriber holds its messages
    Stop(switch::Switch),
    /// Make a send port subscribe again; it stays stopped
    Enlist(switch::Switch),
    /// End a send port's subscription
    Unenlist(switch::Switch),
    /// Print events as JSON Lines
    Events(events::Events),
    /// Print the JSON Schema of the configuration
    Schema,
    /// Print a script that completes commands and options in a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self, options: &Options) -> Result<()> {
        match self {
            Command::Demo(demo) => demo.run(options),
            Command::Init(init) => init.run(options),
            Command::Check => check::check(options),
            Command::Try(trial) => trial.run(options),
            Command::Parse(parse) => parse.run(),
            Command::Assemble(files) => files.assemble(),
            Command::Run(run) => run.run(options),
            Command::Console => console::run(options),
            Command::Reload => run::reload(options),
            Command::Shutdown => run::shutdown(options),
            Command::Send(send) => send.run(options),
            Command::Call(call) => call.run(options),
            Command::Status => status::run(options),
            Command::Incidents => incidents::run(options),
            Command::List(list) => list.run(options),
            Command::Show(show) => show.run(options),
            Command::Find(find) => find.run(options),
            Command::Test(test) => test.run(options),
            Command::Rehearse(rehearse) => rehearse.run(options),
            Command::Audit(audit) => audit.run(options),
            Command::Why(why) => why.run(options),
            Command::Repair(repair) => repair.run(options),
            Command::Resubmit(resubmit) => resubmit.run(options),
            Command::Resume(resume) => resume.run(options),
            Command::Move(mover) => mover.run(options),
            Command::Terminate(terminate) => terminate.run(options),
            Command::Jobs(jobs) => jobs.run(options),
            Command::Start(switch) => switch.run("start", options),
            Command::Stop(switch) => switch.run("stop", options),
            Command::Enlist(switch) => switch.run("enlist", options),
            Command::Unenlist(switch) => switch.run("unenlist", options),
            Command::Events(events) => events.run(options),
            Command::Schema => check::schema(),
            Command::Completions { shell } => crate::cli::completions(shell),
        }
    }
}
