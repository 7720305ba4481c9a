use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use crate::cli::{DEFAULT_CONFIG, Options};
use crate::output::{self, Table, quoted, say};

const CONFIG: &str = include_str!("../../assets/init/waybill.yaml");
const SAMPLE: &str = include_str!("../../assets/init/order.json");

#[derive(Args)]
pub struct Init {
    /// The folder to write to [default: the current one]
    dir: Option<PathBuf>,
}

impl Init {
    pub fn run(self, options: &Options) -> Result<()> {
        let config = self.dir.unwrap_or_default().join(options.config());
        ensure!(
            config.symlink_metadata().is_err(),
            "{} already exists, and was left as it is. For a new one, name another folder: waybill init DIR",
            config.display()
        );
        let folder = config.parent().unwrap_or(Path::new(""));
        let name = config.file_name().map_or(DEFAULT_CONFIG.into(), |name| name.to_string_lossy());
        let schema = format!("{:#}\n", waybill_config::json_schema());
        let files = [
            (&*name, CONFIG, "the configuration"),
            ("order.json", SAMPLE, "a message to try"),
            ("waybill.schema.json", &schema, "lets an editor complete and check the configuration"),
            ("waybill.d.ts", waybill_script::TYPES, "does the same for scripts"),
        ];
        let (mut written, mut table) = (Vec::new(), Table::plain().indented());
        for (name, text, purpose) in files {
            let path = folder.join(name);
            let is_new = write_new(&path, text)?;
            let path = path.display().to_string();
            table.row([
                path.as_str(),
                if is_new { purpose } else { "was already there, and is unchanged" },
            ]);
            written.extend(is_new.then_some(path));
        }
        if options.json {
            return output::json(&json!({ "written": written }));
        }
        let inside = Options::for_config((*name).into());
        say(format_args!("Wrote:\n{table}\n\nNext:\n{}", next_steps(folder, &inside)))
    }
}

fn next_steps(folder: &Path, inside: &Options) -> Table {
    let mut steps = Table::plain().indented();
    if !matches!(folder.to_str(), Some("" | ".")) {
        steps.row([format!("cd {}", quoted(folder))]);
    }
    for (words, purpose) in [
        ("try order.json --port orders", "# see what would happen"),
        ("run", "# start the broker, and in another terminal:"),
        ("send orders order.json", "# it arrives in out/accepted"),
        ("status", ""),
    ] {
        steps.row([&inside.command(words), purpose]);
    }
    steps
}

/// Makes the file and its folder. Gives false, and changes nothing, where the file exists.
pub fn write_new(path: &Path, text: &str) -> Result<bool> {
    let context = || format!("cannot write {}", path.display());
    path.parent().map_or(Ok(()), fs::create_dir_all).with_context(context)?;
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        file => file.and_then(|mut file| file.write_all(text.as_bytes())).map(|()| true),
    }
    .with_context(context)
}

#[cfg(test)]
mod tests {
    use waybill_config::Mode;

    use super::*;
    use crate::StandardParts;

    #[test]
    fn the_starting_configuration_has_no_warnings() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("new/waybill.yaml");
        assert!(write_new(&file, CONFIG).unwrap());
        assert!(!write_new(&file, "a second text is not written").unwrap());
        let loaded = waybill_config::load(&file, Mode::Run).unwrap();
        assert!(loaded.warnings.is_empty(), "{}", loaded.warnings);
        assert_eq!(waybill_engine::check(&loaded.config, &StandardParts), []);
    }
}
