//! Reading a flat file's layout from a schema's annotations.

mod info;
mod nodes;

use std::path::PathBuf;
use std::sync::Arc;

use waybill_config::{Config, Problem, ReceiveStep, SendStep};

use self::info::{Fault, Info};
use self::nodes::Builder;
use super::declarations::Declaration;
use super::files::{annotation, annotations, has_extension, line_of};
use super::{Root, Schemas};
use crate::encoding::{Encoding, UTF_8};
use crate::flat::layout::Layout;
use crate::xml::roots_named;

/// The files that `flat_file` steps name. They need not be in the top-level `schemas`.
pub(super) fn named_by_steps(config: &Config) -> Vec<PathBuf> {
    let (inbound, outbound) = (config.receive_ports.values(), config.send_ports.values());
    let locations =
        inbound.clone().flat_map(|port| port.locations.values()).map(|location| &location.pipeline);
    let responses = outbound.clone().filter_map(|port| Some(&port.two_way.as_ref()?.pipeline));
    let replies = inbound.filter_map(|port| Some(&port.two_way.as_ref()?.pipeline));
    let mut named = Vec::new();
    for step in locations.chain(responses).flatten() {
        if let ReceiveStep::FlatFile(step) = step {
            named.extend([&step.schema].into_iter().chain(&step.header).chain(&step.trailer));
        }
    }
    for step in outbound.map(|port| &port.pipeline).chain(replies).flatten() {
        if let SendStep::FlatFile(step) = step {
            named.extend(step.schema.iter().chain(&step.header).chain(&step.trailer));
        }
    }
    named
        .into_iter()
        .map(PathBuf::from)
        .filter(|path| has_extension(path, "xsd") && path.is_file())
        .collect()
}

impl Schemas {
    /// The layout of a schema file or message type. `encoding` replaces the schema's code page.
    pub(crate) fn layout(
        &self,
        entry: &str,
        encoding: Option<Encoding>,
    ) -> Result<Layout, Problem> {
        let trees = self.trees();
        let roots = roots_named(entry, self)?;
        // Where no `root_reference` picks one, the first that the file itself declares is the root.
        let place = |root: &&Arc<Root>| {
            (root.file != root.unit.path(), self.declaration(root, &trees).0.range().start)
        };
        let root = roots.iter().min_by_key(place).expect("an entry names at least one");
        self.layout_of(root, &trees, encoding)?.ok_or_else(|| {
            Problem::error(format!("`{entry}` is not a flat-file schema"))
                .help("its `schemaInfo` needs `standard=\"Flat File\"`")
        })
    }

    /// The layout of every loaded flat-file schema.
    pub(crate) fn layouts(&self, encoding: Option<Encoding>) -> Result<Vec<Layout>, Problem> {
        let (trees, mut layouts) = (self.trees(), Vec::new());
        for roots in self.roots.values() {
            let layout = self.layout_of(&roots[0], &trees, encoding)?;
            if let Some(files) = super::files_if_ambiguous(roots).filter(|_| layout.is_some()) {
                return Err(Problem::error(format!(
                    "one message type is declared in each of {files}"
                ))
                .help("name one in `schema`"));
            }
            layouts.extend(layout);
        }
        if layouts.is_empty() {
            return Err(
                Problem::error("no flat-file schema is loaded").help("name one in `schema`")
            );
        }
        Ok(layouts)
    }

    fn layout_of(
        &self,
        root: &Arc<Root>,
        trees: &[roxmltree::Document<'_>],
        encoding: Option<Encoding>,
    ) -> Result<Option<Layout>, Problem> {
        let (element, declarations) = self.declaration(root, trees);
        let schema = element.document().root_element();
        if !annotation(schema, "schemaInfo", "standard")
            .is_some_and(|name| name.eq_ignore_ascii_case("Flat File"))
        {
            return Ok(None);
        }
        let built = Info::of(&[schema], "schemaInfo").and_then(|info| {
            let mut builder = Builder::new(declarations, &info);
            let node = builder.root(element)?;
            let case =
                [("upper", str::to_uppercase as fn(&str) -> String), ("lower", str::to_lowercase)];
            Ok(Layout {
                schema: root.clone(),
                root: node,
                encoding: encoding.map_or_else(|| code_page(&info), Ok)?,
                counts_bytes: info.flag("count_positions_by_byte", false)?
                    || info.flag("count_positions_by_bytes", false)?,
                case: info.choice("case", &case)?,
                restricted: restricted(schema)?,
                looks_ahead: info
                    .choice("parser_optimization", &[("speed", false), ("complexity", true)])?
                    == Some(true),
                suppress_empty_nodes: info.flag("suppress_empty_nodes", false)?,
                generate_empty_nodes: info.flag("generate_empty_nodes", true)?,
                allow_early_termination: info.flag("allow_early_termination", false)?,
                stops: builder.stops,
            })
        });
        built.map(Some).map_err(|Fault { node, message }| {
            let index =
                trees.iter().position(|tree| std::ptr::eq(tree, node.document())).unwrap_or(0);
            let place = format!("{}, line {}", self.files[index].path.display(), line_of(node));
            Problem::error(format!("{place}: {message}"))
                .help("correct the schema; docs/flat-files.md lists what is supported")
        })
    }
}

fn code_page<'a>(info: &Info<'a>) -> Result<Encoding, Fault<'a>> {
    let label = match info.number("codepage")? {
        0 | 65001 => return Ok(UTF_8),
        1200 => "utf-16le".into(),
        1201 => "utf-16be".into(),
        932 => "shift_jis".into(),
        936 => "gbk".into(),
        949 => "euc-kr".into(),
        950 => "big5".into(),
        866 => "ibm866".into(),
        10000 => "macintosh".into(),
        20127 => "us-ascii".into(),
        20866 => "koi8-r".into(),
        51932 => "euc-jp".into(),
        54936 => "gb18030".into(),
        part @ 28591..=28606 => format!("iso-8859-{}", part - 28590),
        page => format!("windows-{page}"),
    };
    Encoding::for_label(&label).ok_or_else(|| info.unsupported("codepage"))
}

fn restricted(schema: Declaration<'_>) -> Result<Vec<std::ops::RangeInclusive<u32>>, Fault<'_>> {
    let range = |node: Declaration<'_>| {
        let bound = |name| {
            let text = node.attribute(name)?;
            match (text.strip_prefix("0x").or(text.strip_prefix("#x")), text.parse::<char>()) {
                (Some(digits), _) => u32::from_str_radix(digits, 16).ok(),
                (_, Ok(character)) => Some(character.into()),
                _ => text.parse().ok(),
            }
        };
        Some(bound("start")?..=bound("end")?)
    };
    let intervals = annotations(schema, "interval");
    intervals
        .map(|node| {
            range(node).ok_or_else(|| {
                Fault::new(node, "an interval's `start` and `end` are characters or codes")
            })
        })
        .collect()
}
