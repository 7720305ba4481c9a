//! The stylesheet around the target tree.

use super::grid::{Grid, Kind};
use super::loops::Loops;
use super::prefixes::Prefixes;
use super::target::Compiler;
use super::tree::ROOT;
use super::unfold::Unfolding;
use super::writer::Writer;
use super::{Result, Xml, is_yes};

pub(super) fn write(
    map: Xml,
    grid: &Grid,
    source: &Unfolding,
    target: &Unfolding,
) -> Result<String> {
    let is_on = |setting| map.attribute(setting).is_some_and(is_yes);
    let scripts = grid.functoids.iter().filter_map(|functoid| match &functoid.kind {
        Kind::Script(script) => Some(script),
        _ => None,
    });
    let inline: Vec<_> = scripts.clone().filter_map(|script| script.xslt()).collect();
    let mut compiler = Compiler {
        grid,
        source: &source.tree,
        target: &target.tree,
        loops: Loops::new(grid, &source.tree, &target.tree, is_on("TreatElementsAsRecords"))?,
        prefixes: Prefixes::new(&inline, source, target)?,
        out: Writer::default(),
        keeps_order: is_on("PreserveSequenceOrder"),
        rows: Vec::new(),
    };
    let root = compiler.absolute(ROOT);
    let omit = if map.attribute("OmitXmlDeclaration").is_none_or(is_yes) { "yes" } else { "no" };
    let method = map.attribute("method").unwrap_or("xml");
    let out = &mut compiler.out;
    out.empty(
        "xsl:output",
        &[("method", method), ("omit-xml-declaration", omit), ("indent", "no")],
    );
    out.open("xsl:template", &[("match", "/")]);
    if is_on("CopyPIs") {
        out.empty("xsl:copy-of", &[("select", "processing-instruction()")]);
    }
    out.empty("xsl:apply-templates", &[("select", &root)]);
    out.close_to(0);
    out.open("xsl:template", &[("match", &root)]);
    compiler.node(ROOT)?;
    compiler.out.close_to(0);

    // A functoid that is copied about the grid brings the same declarations each time.
    let mut declared = Vec::new();
    for script in scripts {
        let Some(declaration) = script.declaration() else { continue };
        let identity = match script {
            super::scripting::Script::Template { name: Some(name), .. } => name.clone(),
            _ => declaration.clone(),
        };
        if !declared.contains(&identity) {
            compiler.out.line(&declaration);
            declared.push(identity);
        }
    }
    let (prefixes, body) = (compiler.prefixes.declarations(), compiler.out.text);
    Ok(format!("<xsl:stylesheet version=\"1.0\"{prefixes}>\n{body}</xsl:stylesheet>\n"))
}
