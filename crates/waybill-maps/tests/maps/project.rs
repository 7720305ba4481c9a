//! A folder with two schemas, and maps written briefly.

use std::fs;
use std::time::Duration;

use tempfile::TempDir;
use waybill_maps::{LoadError, MapSource, XmlMap};
use waybill_script::Limits;

pub const ORDER: &str = r#"<o:Order xmlns:o="urn:order"> <Id>7</Id>
    <Line><Sku>a</Sku><Price>0.1</Price></Line> <Fee>5</Fee> <Line><Sku>b</Sku><Price>0.2</Price></Line> </o:Order>"#;

pub struct Project(TempDir);

impl Project {
    pub fn new() -> Self {
        Project(tempfile::tempdir().unwrap())
            .with("Schemas/Order.xsd", include_str!("fixtures/Order.xsd"))
            .with("Schemas/Invoice.xsd", include_str!("fixtures/Invoice.xsd"))
    }

    pub fn with(self, name: &str, text: &str) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    /// Saves `maps/map.btm` in UTF-16, as Visual Studio does.
    pub fn with_map(self, text: &str) -> Self {
        let project = self.with("maps/map.btm", "");
        let bytes: Vec<_> =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs::write(project.0.path().join("maps/map.btm"), bytes).unwrap();
        project
    }

    pub fn source(&self, name: &str) -> Result<MapSource, LoadError> {
        MapSource::read(&self.0.path().join(name), &[])
    }

    pub fn load(&self, name: &str) -> Result<XmlMap, LoadError> {
        self.source(name)?.link(Limits { timeout: Duration::from_secs(60), memory: 64 << 20 })
    }

    pub fn run(&self, name: &str, xml: &str) -> String {
        String::from_utf8(self.load(name).unwrap().apply(xml).unwrap().bytes).unwrap()
    }

    /// What the map puts inside the invoice.
    pub fn invoice(&self, order: &str) -> String {
        let whole = self.run("maps/map.btm", order);
        whole.split_once('>').unwrap().1.trim_end_matches("</ns0:Invoice>").into()
    }
}

/// Each functoid, numbered from 1, is its FID, its inputs and any further XML. Each link is an input and a target path.
/// An input is a source path, `#N` for a functoid or `=TEXT` for a constant.
pub fn btm(functoids: &[(u32, &[&str], &str)], links: &[(&str, &str)]) -> String {
    let path = |root: &str, path: &str| -> String {
        let steps = ["&lt;Schema&gt;", root].into_iter().chain(path.split('/'));
        steps.map(|step| format!("/*[local-name()='{step}']")).collect()
    };
    let mut all = Vec::new();
    let mut link = |from: &str, to: String| {
        let from = from.strip_prefix('#').map_or_else(|| path("Order", from), String::from);
        all.push(format!(r#"<Link LinkID="{}" LinkFrom="{from}" LinkTo="{to}"/>"#, all.len() + 1));
        all.len()
    };
    let mut grid = String::new();
    for (id, (fid, inputs, more)) in (1..).zip(functoids) {
        grid += &format!(r#"<Functoid FunctoidID="{id}" Functoid-FID="{fid}"><Input-Parameters>"#);
        for (index, input) in inputs.iter().enumerate() {
            let (kind, value) = match input.strip_prefix('=') {
                Some(text) => ("constant", text.to_owned()),
                None => ("link", link(input, id.to_string()).to_string()),
            };
            grid += &format!(r#"<Parameter Type="{kind}" Value="{value}" Guid="g{index}"/>"#);
        }
        grid += &format!("</Input-Parameters>{more}</Functoid>");
    }
    for (from, to) in links {
        link(from, path("Invoice", to));
    }
    format!(
        r#"<mapsource PreserveSequenceOrder="No"><SrcTree><Reference Location="..\SCHEMAS\order.xsd"/></SrcTree>
        <TrgTree><Reference Location="Shop.Schemas.Invoice"/></TrgTree>
        <Pages><Page Name="Main"><Links>{}</Links><Functoids>{grid}</Functoids></Page></Pages></mapsource>"#,
        all.concat()
    )
}

pub fn script(language: &str, source: &str) -> String {
    format!(
        r#"<ScripterCode><Script Language="{language}"><![CDATA[{source}]]></Script></ScripterCode>"#
    )
}
