//! PostgreSQL as a queue: batched inserts, and batches taken with `FOR UPDATE SKIP LOCKED`.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use rustix::process::Signal;
use tokio::sync::watch;
use tokio_postgres::{Config, NoTls};

use crate::bench::load::{Bodies, Client, Load, Run};
use crate::bench::options::Pattern;
use crate::bench::process::{Server, free_ports, output};
use crate::bench::{Bench, install};

const PATTERN: Pattern = Pattern { publishers: 4, consumers: 1, batch: 256 };
const TAKEN_AT_ONCE: i64 = 256;
const CREATE: &str = "CREATE TABLE queue (id bigserial PRIMARY KEY, body bytea NOT NULL)";
const INSERT: &str = "INSERT INTO queue (body) SELECT unnest($1::bytea[])";
const TAKE: &str = "DELETE FROM queue WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM queue ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED)) RETURNING body";
/// A lost acknowledgement only repeats a delivery, so it waits for no sync. The table looks empty
/// to the planner, which would otherwise scan all its dead rows.
const CONSUMER_SETTINGS: &str = "SET synchronous_commit = off; SET enable_seqscan = off;
    SET enable_bitmapscan = off; SET plan_cache_mode = force_generic_plan; SET jit = off";

pub async fn end_to_end(bench: &Bench, in_flight: u64) -> Result<f64> {
    let programs = install::postgresql()?;
    let folder = bench.folder()?;
    let (mut server, config) = start(&programs, folder.path())?;
    let control = server.ready(async || connect(&config).await).await?;
    control.batch_execute(CREATE).await?;

    let pattern = bench.options.pattern_or(PATTERN);
    let mut run = Run::new(Load::new(in_flight, Bodies::plain()));
    // Stands in for LISTEN and NOTIFY at no cost, which is in PostgreSQL's favour.
    let inserted = watch::Sender::new(());
    for _ in 0..pattern.consumers {
        let database = connect(&config).await?;
        run.spawn(|load| consume(database, inserted.subscribe(), load));
    }
    for _ in 0..pattern.publishers {
        let database = connect(&config).await?;
        run.spawn(|load| publish(database, pattern.batch, inserted.clone(), load));
    }
    let held = async || {
        let count: i64 = control.query_one("SELECT count(*) FROM queue", &[]).await?.get(0);
        Ok(count.try_into()?)
    };
    run.rate(bench, held).await
}

fn start(programs: &Path, folder: &Path) -> Result<(Server, Config)> {
    let mut initdb = Command::new(programs.join("initdb"));
    let mut postgres = Command::new(programs.join("postgres"));
    // PostgreSQL refuses to run as root.
    if rustix::process::geteuid().is_root() {
        let id = |which| -> Result<u32> {
            Ok(output(Command::new("id").args([which, "postgres"]))?.trim().parse()?)
        };
        let (user, group) = (id("-u")?, id("-g")?);
        std::os::unix::fs::chown(folder, Some(user), Some(group))?;
        initdb.uid(user).gid(group);
        postgres.uid(user).gid(group);
    }
    initdb.args(["--pgdata=data", "--username=bench", "--auth=trust", "--no-locale"]);
    output(initdb.current_dir(folder))?;
    let [port] = free_ports()?;
    postgres.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
    postgres.args(["--autovacuum_naptime=1s", "--autovacuum_vacuum_cost_delay=0"]);
    let mut config = Config::new();
    config.host("127.0.0.1").port(port).user("bench").dbname("postgres");
    // SIGTERM would wait for clients to leave.
    Ok((Server::start(&mut postgres, folder, Signal::INT)?, config))
}

async fn connect(config: &Config) -> Result<tokio_postgres::Client> {
    let (database, connection) = config.connect(NoTls).await?;
    tokio::spawn(connection);
    Ok(database)
}

async fn publish(
    database: tokio_postgres::Client,
    batch: u64,
    inserted: watch::Sender<()>,
    load: Arc<Load>,
) -> Client {
    let insert = database.prepare(INSERT).await?;
    loop {
        let sequences = load.claim(batch).await;
        let bodies: Vec<_> = sequences.clone().map(|sequence| load.bodies.make(sequence)).collect();
        database.execute(&insert, &[&bodies]).await?;
        inserted.send_replace(());
        load.confirm(sequences)?;
    }
}

/// Rows are taken in a transaction whose commit, after their delivery, acknowledges them.
async fn consume(
    database: tokio_postgres::Client,
    mut inserted: watch::Receiver<()>,
    load: Arc<Load>,
) -> Client {
    database.batch_execute(CONSUMER_SETTINGS).await?;
    let take = database.prepare(TAKE).await?;
    database.batch_execute("BEGIN").await?;
    loop {
        inserted.mark_unchanged();
        let rows = database.query(&take, &[&TAKEN_AT_ONCE]).await?;
        rows.iter().try_for_each(|row| load.deliver(row.get(0)))?;
        database.batch_execute("COMMIT AND CHAIN").await?;
        if rows.len() < TAKEN_AT_ONCE as usize {
            inserted.changed().await?;
        }
    }
}
