//! `cargo xtask bench`: one load generator, Waybill and its peers, and ratios taken in one run.

mod http;
mod install;
mod load;
mod options;
mod process;
mod report;
mod rows;
mod systems;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;
use tempfile::TempDir;

pub use options::Options;
use options::{Row, System};
use report::Figure;

pub async fn run(options: Options) -> Result<()> {
    let waybill = match &options.binary {
        Some(binary) => std::path::absolute(binary)?,
        None if options.includes(System::Waybill) => install::waybill()?,
        None => PathBuf::new(),
    };
    let bench = Bench { options, waybill };
    let chosen = &bench.options.rows;
    for row in if chosen.is_empty() { Row::value_variants() } else { chosen } {
        println!("{}", rows::measure(&bench, *row).await?);
    }
    Ok(())
}

/// What every row needs.
struct Bench {
    options: Options,
    waybill: PathBuf,
}

impl Bench {
    /// A fresh folder on the disk under test, which is flushed so that no run pays for the last.
    fn folder(&self) -> Result<TempDir> {
        let data = std::path::absolute(&self.options.data)?;
        let folder = TempDir::with_prefix_in("waybill-bench-", data)?;
        self.flush_disk()?;
        Ok(folder)
    }

    fn flush_disk(&self) -> Result<()> {
        Ok(rustix::fs::syncfs(std::fs::File::open(&self.options.data)?)?)
    }

    /// Makes one run, unless `--only` leaves its system out.
    async fn run<T>(
        &self,
        system: System,
        run: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        if !self.options.includes(system) {
            return Ok(None);
        }
        run.await.map(Some).with_context(|| format!("the run of {system:?} failed"))
    }

    /// The median of each figure. A round runs every system once, so drift falls on all alike.
    async fn medians<const N: usize>(
        &self,
        work: &str,
        mut round: impl AsyncFnMut() -> Result<[Figure; N]>,
    ) -> Result<[Figure; N]> {
        let mut rounds = Vec::new();
        for number in 1..=self.options.runs.get() {
            let figures = round().await.with_context(|| work.to_owned())?;
            eprintln!("{work}, round {number}: {}", figures.map(report::number).join(" | "));
            rounds.push(figures);
        }
        let column = |index: usize| rounds.iter().filter_map(|round| round[index]).collect();
        Ok(std::array::from_fn(|index| report::median(column(index))))
    }
}
