//! A bundled example, run by a real broker in a temporary folder.

mod scenes;
mod stage;
mod traffic;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use serde_json::json;

use super::console;
use super::init::write_new;
use crate::broker::process::{self, Purpose};
use crate::cli::{DEFAULT_CONFIG, Options};
use crate::client::Client;
use crate::output::{self, quoted, say};
use crate::{Broker, Presence};
use stage::Stage;

const FILES: [(&str, &str); 9] = [
    (DEFAULT_CONFIG, include_str!("../../../assets/demo/waybill.yaml")),
    ("account.js", include_str!("../../../assets/demo/account.js")),
    ("account-failed.js", include_str!("../../../assets/demo/account-failed.js")),
    ("archive.js", include_str!("../../../assets/demo/archive.js")),
    ("schemas/parcel.xsd", include_str!("../../../assets/demo/schemas/parcel.xsd")),
    ("schemas/shipment.xsd", include_str!("../../../assets/demo/schemas/shipment.xsd")),
    ("samples/order.json", include_str!("../../../assets/demo/samples/order.json")),
    ("samples/order-nz.json", include_str!("../../../assets/demo/samples/order-nz.json")),
    ("samples/shipment.xml", include_str!("../../../assets/demo/samples/shipment.xml")),
];

#[derive(Args)]
pub struct Demo {
    /// Exit afterwards, in place of staying up to be tried
    #[arg(long)]
    once: bool,
}

impl Demo {
    pub fn run(self, options: &Options) -> Result<()> {
        let folder = tempfile::Builder::new().prefix("waybill-demo-").tempdir();
        let folder = folder.context("cannot make a temporary folder")?;
        for (name, text) in FILES {
            write_new(&folder.path().join(name), text)?;
        }
        let broker = process::start(&folder.path().join(DEFAULT_CONFIG), Purpose::Demo)?;
        self.play(broker, folder.path(), options)
    }

    fn play(&self, broker: Broker, folder: &Path, options: &Options) -> Result<()> {
        let (presence, control, engine) =
            (broker.presence(), broker.control(), broker.engine().clone());
        // The narrator has a thread of its own, so that Ctrl-C stops the broker at any point.
        thread::scope(|scope| {
            let narrator = scope.spawn(move || {
                let told = self.narrate(folder, presence, options);
                ensure!(told.is_ok() || !engine.is_closing(), "the demo was interrupted");
                if self.once || told.is_err() {
                    control.shutdown();
                }
                let stage = told?;
                if !self.once {
                    traffic::flow(&stage, &engine);
                }
                Ok(())
            });
            broker.wait()?;
            narrator.join().map_err(|_| anyhow!("the demo failed"))?
        })
    }

    fn narrate<'a>(
        &self,
        folder: &'a Path,
        presence: Presence,
        options: &Options,
    ) -> Result<Stage<'a>> {
        let config = folder.join(DEFAULT_CONFIG);
        let mut stage = Stage {
            client: Client::of_data_folder(&folder.join("data"))?,
            listen: presence.url(presence.listen),
            folder,
            aloud: !options.json,
            paced: io::stdout().is_terminal(),
            scenes: Vec::new(),
        };
        if stage.aloud {
            say(format_args!("Waybill is running an example in {}", folder.display()))?;
        }
        scenes::play(&mut stage)?;
        let link = console::link(&stage.client)?;
        if options.json {
            let scenes = &stage.scenes;
            output::json(
                &json!({ "config": config, "broker": presence, "console": link, "scenes": scenes }),
            )?;
        } else if self.once {
            say(
                "\nEvery message is accounted for. Start a project of your own with `waybill init`.",
            )?;
        } else {
            invite(folder, presence, &link, &Options::for_config(config))?;
        }
        Ok(stage)
    }
}

fn invite(folder: &Path, presence: Presence, link: &str, aimed: &Options) -> Result<()> {
    // Someone who came by `cargo run` has no `waybill` on the path.
    let program = quoted(std::env::args_os().next().unwrap_or_else(|| "waybill".into()));
    say("\nThe broker runs on, with a little traffic. Watch it in the console:\n")?;
    say(format_args!("  {link}\n\nOr, in another terminal, try:\n"))?;
    for words in [
        "status",
        "list",
        "call Bank.Account deposit 7 100",
        "resume --state dead",
        "events --follow",
        "console",
    ] {
        say(format_args!("  {}", aimed.command(words).replacen("waybill", &program, 1)))?;
    }
    let sample = quoted(folder.join("samples/order.json"));
    say(format_args!("  curl --data-binary @{sample} {}/orders", presence.url(presence.listen)))?;
    say("\nCtrl-C stops it and removes the folder.")
}
