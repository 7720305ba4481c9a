//! `map`.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use waybill_config::Scripts;
use waybill_maps::{LoadError, MapSource, is_xml_map};

use crate::cli::{Options, Usage};
use crate::output::{json, note, say, stream};
use crate::parts::limits;

#[derive(Args)]
pub struct Map {
    /// An .xsl, .xslt or .btm file
    map: PathBuf,
    /// The XML document to map
    #[arg(required_unless_present_any = ["emit_xslt", "write_functions"])]
    file: Option<PathBuf>,
    /// Print the XSLT that the map is compiled to, and run nothing
    #[arg(long, conflicts_with = "write_functions")]
    emit_xslt: bool,
    /// Start the map's JavaScript file, with a signature for each function that it needs
    #[arg(long)]
    write_functions: bool,
    /// A further folder in which to seek the schemas of a .btm
    #[arg(long, value_name = "DIR")]
    schemas: Vec<PathBuf>,
}

impl Map {
    pub fn run(self, options: &Options) -> Result<()> {
        if !is_xml_map(&self.map) {
            let advice =
                "name an .xsl, .xslt or .btm file first; `waybill try` runs a .js map on its port";
            return Err(Usage(advice.into()).into());
        }
        let source = MapSource::read(&self.map, &self.schemas).map_err(with_help)?;
        if self.write_functions {
            return write_functions(&source, options);
        }
        let Some(file) = self.file.filter(|_| !self.emit_xslt) else {
            return print(source.xslt().as_bytes(), None, options);
        };
        let map = source.link(limits(&Scripts::default())).map_err(with_help)?;
        let unreadable = || format!("cannot read {}", file.display());
        let bytes = fs::read(&file).with_context(unreadable)?;
        let xml = waybill_xslt::decode(&bytes).with_context(unreadable)?;
        let mapped = map.apply(&xml).map_err(|failure| {
            let detail = failure.detail.iter().map(|detail| format!("\n{detail}"));
            anyhow!("{}: {}{}", file.display(), failure.description, detail.collect::<String>())
        })?;
        if mapped.bytes.is_empty() {
            note("warning: the map gave nothing");
        }
        print(&mapped.bytes, mapped.message_type, options)
    }
}

fn print(body: &[u8], message_type: Option<String>, options: &Options) -> Result<()> {
    if options.json {
        return json(&serde_json::json!({"type": message_type, "body": str::from_utf8(body)?}));
    }
    stream(body)
}

fn write_functions(source: &MapSource, options: &Options) -> Result<()> {
    let signatures = source.signatures().context("the map needs no functions")?;
    let path = source.functions_file();
    File::create_new(&path)
        .and_then(|mut file| file.write_all(signatures.as_bytes()))
        .with_context(|| format!("cannot create {}", path.display()))?;
    if options.json {
        return json(&serde_json::json!({"file": path}));
    }
    say(format_args!("Wrote {}. Fill in its functions.", path.display()))
}

fn with_help(error: LoadError) -> anyhow::Error {
    match error.help {
        Some(help) => anyhow!("{}\n\nhelp: {help}", error.message),
        None => anyhow!(error.message),
    }
}
