//! Servers that the benchmark starts, and stops again whatever happens.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

const START_LIMIT: Duration = Duration::from_secs(120);
const STOP_LIMIT: Duration = Duration::from_secs(30);
/// Linux reports CPU time in hundredths of a second on every architecture in use.
const TICK: Duration = Duration::from_millis(10);

pub fn free_ports<const N: usize>() -> Result<[u16; N]> {
    let mut ports = [0; N];
    // Holding each listener until the end keeps the ports distinct.
    let mut held = Vec::new();
    for port in &mut ports {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        *port = listener.local_addr()?.port();
        held.push(listener);
    }
    Ok(ports)
}

/// Runs a command to its end and returns what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed ({}) {complaint}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

pub struct Server {
    name: String,
    child: Child,
    log: PathBuf,
    stop: Signal,
    killed: bool,
}

impl Server {
    /// Starts `command` in `folder`, where its log goes too. Dropping the server sends it `stop`.
    pub fn start(command: &mut Command, folder: &Path, stop: Signal) -> Result<Self> {
        let program = Path::new(command.get_program());
        let name = program.file_name().unwrap_or_default().display().to_string();
        let log = folder.join(format!("{name}.log"));
        let file = File::create(&log)?;
        command.current_dir(folder).stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        // A group of its own lets its children be killed with it, and nothing else.
        let child = command.process_group(0).spawn();
        let child = child.with_context(|| format!("cannot start {name}"))?;
        Ok(Self { name, child, log, stop, killed: false })
    }

    /// Repeats `probe` until it succeeds, often enough to time a start to within 2%.
    pub async fn ready<T>(&mut self, mut probe: impl AsyncFnMut() -> Result<T>) -> Result<T> {
        let started = Instant::now();
        loop {
            let error = match tokio::time::timeout(START_LIMIT, probe()).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(error)) => error,
                Err(silence) => silence.into(),
            };
            ensure!(self.child.try_wait()?.is_none(), "{} ended as it started", self.name);
            if started.elapsed() > START_LIMIT {
                bail!("{} is not ready: {error:#}\n{}", self.name, self.last_words());
            }
            tokio::time::sleep(started.elapsed() / 50).await;
        }
    }

    /// `kill -9`.
    pub fn kill(&mut self) -> Result<()> {
        kill_process_group(Pid::from_child(&self.child), Signal::KILL)?;
        self.killed = true;
        self.child.wait()?;
        Ok(())
    }

    pub fn cpu_time(&self) -> Result<Duration> {
        let ticks = cpu_ticks(&self.proc_file("stat")?).context("no CPU time in /proc")?;
        Ok(TICK * ticks)
    }

    /// `VmHWM` or `VmRSS`, in MiB.
    pub fn memory(&self, field: &str) -> Result<f64> {
        mebibytes(&self.proc_file("status")?, field).with_context(|| format!("no {field} in /proc"))
    }

    fn proc_file(&self, name: &str) -> Result<String> {
        Ok(fs::read_to_string(format!("/proc/{}/{name}", self.child.id()))?)
    }

    fn last_words(&self) -> String {
        let log = fs::read(&self.log).unwrap_or_default();
        String::from_utf8_lossy(&log[log.len().saturating_sub(4096)..]).into_owned()
    }

    fn stop(&mut self) -> Result<()> {
        if let Some(status) = self.child.try_wait()? {
            ensure!(self.killed, "ended by itself ({status}):\n{}", self.last_words());
            return Ok(());
        }
        kill_process(Pid::from_child(&self.child), self.stop)?;
        let asked = Instant::now();
        while self.child.try_wait()?.is_none() {
            if asked.elapsed() > STOP_LIMIT {
                self.kill()?;
                bail!("did not stop within {STOP_LIMIT:?} and was killed");
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        let status = self.child.wait()?;
        let obeyed = status.success() || status.signal() == Some(self.stop.as_raw());
        ensure!(obeyed, "ended badly ({status}):\n{}", self.last_words());
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            eprintln!("{}: {error:#}", self.name);
        }
    }
}

/// `utime` plus `stime`, counted from the end of the program's name, which may hold anything.
fn cpu_ticks(stat: &str) -> Option<u32> {
    let fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.skip(11).take(2).map(|ticks| ticks.parse::<u32>().ok()).sum()
}

fn mebibytes(status: &str, field: &str) -> Option<f64> {
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    Some(value.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_time_is_user_plus_system_whatever_the_program_is_called() {
        let stat = "42 (a (b) c) S 1 42 42 0 -1 4194304 90 0 0 0 700 55 3 4 20 0 1 0";
        assert_eq!(cpu_ticks(stat), Some(755));
    }

    #[test]
    fn memory_is_read_by_its_field() {
        let status = "VmPeak:\t 999999 kB\nVmHWM:\t   51200 kB\nVmRSS:\t    1536 kB\n";
        assert_eq!(mebibytes(status, "VmHWM"), Some(50.0));
        assert_eq!(mebibytes(status, "VmRSS"), Some(1.5));
    }
}
