//! Checks the map compiler against folders of BizTalk projects.

mod instance;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use walkdir::WalkDir;
use waybill_maps::{MapSource, XmlMap};
use waybill_script::Limits;

use self::instance::Generator;

const LIMITS: Limits = Limits { timeout: Duration::from_secs(10), memory: 64 << 20 };

#[derive(Args)]
pub struct Options {
    /// Folders with .btm files, the .btm.cs files that BizTalk compiled from them, or a golden.tsv
    #[arg(required = true)]
    folders: Vec<PathBuf>,
    /// How many documents to generate for each map
    #[arg(long, default_value_t = 20)]
    instances: u64,
}

pub fn run(options: &Options) -> Result<()> {
    let mut tally: BTreeMap<String, usize> = BTreeMap::new();
    let mut note = |path: &Path, outcome: &str, detail: Option<String>| {
        *tally.entry(outcome.into()).or_default() += 1;
        if let Some(detail) = detail {
            println!("{outcome}: {}\n    {detail}", path.display());
        }
    };
    for entry in options.folders.iter().flat_map(|folder| WalkDir::new(folder).sort_by_file_name())
    {
        let path = entry?.into_path();
        if path.ends_with("golden.tsv") {
            for row in fs::read_to_string(&path)?.lines() {
                let [_, "map", map, input, expected, confidence, ..] =
                    row.split('\t').collect::<Vec<_>>()[..]
                else {
                    continue;
                };
                let [map, input, expected] =
                    [map, input, expected].map(|file| path.with_file_name(file));
                match golden(&map, &input, &expected) {
                    Ok(()) => {
                        note(&map, &format!("golden, {confidence} confidence: matches"), None)
                    }
                    Err(why) => note(
                        &map,
                        &format!("golden, {confidence} confidence: differs"),
                        Some(why.to_string()),
                    ),
                }
            }
        }
        if path.extension().is_none_or(|ending| !ending.eq_ignore_ascii_case("btm")) {
            continue;
        }
        let ours = MapSource::read(&path, &[]);
        match &ours {
            Ok(source) if source.signatures().is_some() => {
                note(&path, "compile: needs JavaScript", None)
            }
            Ok(_) => note(&path, "compile: ready to run", None),
            Err(error) if error.message.contains("cannot find") => {
                note(&path, "compile: a file is absent", Some(error.message.clone()))
            }
            Err(error) if error.message.contains("database") => {
                note(&path, "compile: database functoid", None)
            }
            Err(error) => note(&path, "compile: fails", Some(error.message.clone())),
        }
        let compiled = path.with_added_extension("cs");
        if !compiled.exists() {
            continue;
        }
        let theirs = biztalk_stylesheet(&compiled);
        match (ours, theirs) {
            (_, Err(why)) => {
                note(&path, "compare: BizTalk's XSLT does not load", Some(why.to_string()))
            }
            (Err(error), _) if error.message.contains("cannot find") => {
                note(&path, "compare: a file is absent", None)
            }
            (ours, Ok(theirs)) => {
                let has_script = theirs.signatures().is_some()
                    || ours.as_ref().is_ok_and(|ours| ours.signatures().is_some());
                let group =
                    if has_script { "compare, scripts stubbed" } else { "compare, no script" };
                match ours
                    .map_err(Into::into)
                    .and_then(|ours| agree(&path, &ours, &theirs, options.instances))
                {
                    Ok(()) => note(&path, &format!("{group}: agrees"), None),
                    Err(why) => note(&path, &format!("{group}: differs"), Some(why.to_string())),
                }
            }
        }
    }
    tally.iter().for_each(|(outcome, count)| println!("{count:5}  {outcome}"));
    Ok(())
}

fn read(path: &Path) -> Result<String> {
    Ok(waybill_xslt::decode(&fs::read(path)?)?.into_owned())
}

fn biztalk_stylesheet(compiled: &Path) -> Result<MapSource> {
    let code = read(compiled)?;
    let (_, rest) = code.split_once("_strMap = @\"").context("it holds no stylesheet")?;
    let text = rest.replace("\"\"", "\0");
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("biztalk.xsl");
    fs::write(&file, text.split('"').next().unwrap_or("").replace('\0', "\""))?;
    Ok(MapSource::read(&file, &[])?)
}

/// Links a copy of the map, in which each function that it lacks is `body`.
fn with_stubs(source: &MapSource, body: &str) -> Result<XmlMap> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("map.xsl");
    // The mark of BizTalk's stylesheets, which a map's custom XSLT may lack.
    fs::write(
        &file,
        format!("{}<!-- http://schemas.microsoft.com/BizTalk/2003/var -->", source.xslt()),
    )?;
    let copy = MapSource::read(&file, &[])?;
    if let Some(signatures) = copy.signatures() {
        let heads = signatures.lines().filter(|line| line.starts_with("export function"));
        fs::write(
            copy.functions_file(),
            heads.map(|head| format!("{head} {body} }}\n")).collect::<String>(),
        )?;
    }
    Ok(copy.link(LIMITS)?)
}

fn agree(path: &Path, ours: &MapSource, theirs: &MapSource, instances: u64) -> Result<()> {
    let echo = "const all = [...arguments].join('|'); return all.length % 3 ? all : 'true';";
    let (ours, theirs) = (with_stubs(ours, echo)?, with_stubs(theirs, echo)?);
    let (tree, text) = (waybill_maps::source_tree(path).map_err(|why| anyhow!(why))?, read(path)?);
    let document = roxmltree::Document::parse(&text)?;
    let constants = document.descendants().filter(|node| {
        node.attribute("Type").is_some_and(|kind| kind.eq_ignore_ascii_case("constant"))
    });
    let constants: Vec<_> =
        constants.filter_map(|node| node.attribute("Value").map(String::from)).collect();
    let mut compared = 0;
    for seed in 0..instances {
        let xml = Generator { tree: &tree, constants: &constants }.instance(seed);
        // A document may be nonsense to the map, such as one whose text becomes a name.
        if ours.apply(&xml).is_err() && theirs.apply(&xml).is_err() {
            continue;
        }
        compared += 1;
        let compare = || same(&apply(&ours, &xml)?, &apply(&theirs, &xml)?);
        // The clock may tick between the two runs.
        compare().or_else(|_| compare())?;
    }
    ensure!(compared > 0, "both stylesheets fail on every document");
    Ok(())
}

fn golden(map: &Path, input: &Path, expected: &Path) -> Result<()> {
    let map = with_stubs(&MapSource::read(map, &[])?, "return 'FAKE_GUID';")?;
    same(&apply(&map, &read(input)?)?, &read(expected)?)
}

fn apply(map: &XmlMap, xml: &str) -> Result<String> {
    Ok(String::from_utf8(
        map.apply(xml).map_err(|failure| anyhow!("{}", failure.description))?.bytes,
    )?)
}

fn same(ours: &str, theirs: &str) -> Result<()> {
    let (ours, theirs) = (outline(ours), outline(theirs));
    let at = ours.iter().zip(&theirs).take_while(|(one, other)| one == other).count();
    ensure!(
        ours == theirs,
        "Waybill has {:?} where BizTalk has {:?}",
        ours.get(at),
        theirs.get(at)
    );
    Ok(())
}

/// One line for each element and text, free of prefixes, indentation and the order of attributes.
fn outline(xml: &str) -> Vec<String> {
    let Ok(document) = roxmltree::Document::parse(xml) else { return vec![xml.into()] };
    let line = |node: roxmltree::Node| {
        if !node.is_element() {
            let is_indentation = |text: &&str| node.has_siblings() && text.trim().is_empty();
            return node.text().filter(|text| !is_indentation(text)).map(String::from);
        }
        let mut attributes: Vec<_> =
            node.attributes().map(|each| (each.namespace(), each.name(), each.value())).collect();
        attributes.sort_unstable();
        Some(format!("{} {:?} {attributes:?}", node.ancestors().count(), node.tag_name()))
    };
    document.descendants().filter_map(line).collect()
}
