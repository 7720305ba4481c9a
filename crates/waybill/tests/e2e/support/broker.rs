//! A running `waybill run`, and what operators ask of it.

use std::fmt::Display;
use std::fs::{self, File};
use std::ops::Deref;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use super::{Project, Value, eventually, text, until};

/// Derefs to its [`Project`], for files and commands. Dropping it kills the process.
pub struct Broker {
    project: Project,
    child: Child,
    /// `http://127.0.0.1:PORT`. Both addresses change at a restart.
    pub listen: String,
    pub admin: String,
    pub token: String,
}

impl Broker {
    /// Starts a broker that needs no file but its configuration.
    pub fn start(config: impl Display) -> Self {
        Project::new(config).start()
    }

    pub(super) fn launch(project: Project) -> Self {
        let child = spawn(&project);
        let (listen, admin, token) = Default::default();
        let mut broker = Broker { project, child, listen, admin, token };
        broker.await_ready();
        broker
    }

    fn await_ready(&mut self) {
        let node = eventually("the broker to be ready", || {
            assert_eq!(self.child.try_wait().unwrap(), None, "the broker did not start");
            let node: Value =
                serde_json::from_slice(&fs::read(self.path("data/broker.json")).ok()?).ok()?;
            (node["pid"] == self.child.id()).then_some(node)
        });
        let scheme = if node["tls"] == true { "https" } else { "http" };
        let url = |key| format!("{scheme}://{}", text(&node[key]));
        (self.listen, self.admin) = (url("listen"), url("admin"));
        self.token = self.read("data/token").trim().to_owned();
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Kills the process with `kill -9` if it still runs, and starts another on the same store.
    pub fn restart(&mut self) {
        self.kill();
        self.child = spawn(&self.project);
        self.await_ready();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for the process to end by itself, and returns its exit code.
    pub fn await_exit(&mut self) -> Option<i32> {
        eventually("the broker to exit", || self.child.try_wait().unwrap()).code()
    }

    /// Applies a new configuration, which must be accepted.
    #[track_caller]
    pub fn reload(&self, config: impl Display) {
        self.configure(config);
        self.ok(&["reload"]);
    }

    /// All that every run of this broker has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.path("broker.log")).unwrap_or_default()).into_owned()
    }

    /// `waybill list` with these selectors.
    #[track_caller]
    pub fn list(&self, selectors: &[&str]) -> Vec<Value> {
        serde_json::from_value(self.json(&[&["list"], selectors].concat())).unwrap()
    }

    /// `waybill show` of a listed item.
    #[track_caller]
    pub fn show(&self, item: &Value) -> Value {
        self.json(&["show", text(&item["id"])])
    }

    #[track_caller]
    pub fn resume(&self, item: &Value) {
        assert_eq!(self.json(&["resume", text(&item["id"])])["count"], 1);
    }

    /// The stored bytes of a listed item.
    #[track_caller]
    pub fn body(&self, item: &Value) -> Vec<u8> {
        let output = self.run(&["show", text(&item["id"]), "--body"]);
        assert_eq!(output.code, 0, "{}", output.stderr);
        output.stdout
    }

    /// What `waybill status` counts for a queue in a state.
    #[track_caller]
    pub fn count(&self, queue: &str, state: &str) -> u64 {
        let queues = &self.json(&["status"])["queues"];
        assert!(queues[queue].is_object(), "no {queue} in {queues}");
        queues[queue][state].as_u64().unwrap_or(0)
    }

    #[track_caller]
    pub fn await_count(&self, queue: &str, state: &str, count: u64) {
        until(&format!("{count} {state} on {queue}"), || self.count(queue, state) == count);
    }

    /// Waits until a queue has exactly one item in an open state, and returns it as listed.
    #[track_caller]
    pub fn await_item(&self, queue: &str, state: &str) -> Value {
        eventually(&format!("one {state} item on {queue}"), || {
            let mut items = self.list(&["--queue", queue, "--state", state]);
            items.pop().filter(|_| items.is_empty())
        })
    }
}

fn spawn(project: &Project) -> Child {
    let log = File::options().create(true).append(true).open(project.path("broker.log")).unwrap();
    let mut command = project.command(&["run", "-c"]);
    command.arg(project.path("waybill.yaml")).stdout(log.try_clone().unwrap()).stderr(log);
    command.spawn().unwrap()
}

impl Deref for Broker {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(30)..].join("\n");
            eprintln!("--- the end of the broker's log ---\n{tail}");
        }
    }
}
