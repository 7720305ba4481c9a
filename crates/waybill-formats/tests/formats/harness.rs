//! Runs a step as the engine does in a recoverable interchange, on schemas in a temporary folder.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::rc::Rc;
use std::sync::Arc;

use proptest::test_runner::{Config as Cases, RngSeed};
use serde_json::{Value, json};
use tempfile::TempDir;
use waybill_config::{Config, Problem, ReceiveStep};
use waybill_core::{
    Blob, Body, BodyWriter, Catalog, Definition, Document, Failure, Name, Output, Passage, Scope,
    Step,
};
use waybill_formats::Schemas;

pub fn seeded(cases: u32) -> Cases {
    Cases { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Cases::default() }
}

/// A schema whose default namespace is its target, with `xs` and BizTalk's `b` declared.
pub fn schema(namespace: &str, content: &str) -> String {
    let target = match namespace {
        "" => String::new(),
        _ => format!(r#"xmlns="{namespace}" targetNamespace="{namespace}""#),
    };
    format!(
        r#"<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:b="http://schemas.microsoft.com/BizTalk/2003" {target}>
{content}</xs:schema>"#
    )
}

pub fn appinfo(content: &str) -> String {
    format!("<xs:annotation><xs:appinfo>{content}</xs:appinfo></xs:annotation>")
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

const PROPERTY_IMPORT: &str =
    r#"<b:imports><b:namespace prefix="p" uri="urn:shop" location=".\shop.XSD"/></b:imports>"#;

pub fn shop_properties() -> String {
    let sensitive = appinfo(r#"<b:fieldInfo isSensitive="yes"/>"#);
    let content = format!(
        r#"{}<xs:element name="Id" type="xs:string"/><xs:element name="Batch" type="xs:string"/>
        <xs:element name="Depot" type="xs:string"/><xs:element name="Currency" type="xs:string"/>
        <xs:element name="Total" type="Money"/><xs:element name="Due" type="xs:dateTime"/>
        <xs:element name="Card" type="xs:string">{sensitive}</xs:element>
        <xs:simpleType name="Money"><xs:restriction base="xs:decimal"/></xs:simpleType>"#,
        appinfo(r#"<b:schemaInfo schema_type="property"/>"#)
    );
    schema("urn:shop", &content)
}

pub const TOTAL_XPATH: &str = "/*[local-name()='Order' and namespace-uri()='urn:order']\
    /*[local-name()='Total' and namespace-uri()='']";

pub fn order_schema(more_properties: &str) -> String {
    let properties = appinfo(&format!(
        r#"<b:properties>
        <b:property name="p:Id" xpath="/*[local-name()='Order']/*[local-name()='Id']"/>
        <b:property name="p:Total" xpath="{TOTAL_XPATH}"/>
        <b:property distinguished="true" xpath="{TOTAL_XPATH}"/>
        <b:property name="p:Currency" xpath="/Order/Currency"/>
        <b:property name="p:Due" xpath="/Order/@due"/>{more_properties}</b:properties>"#
    ));
    let content = format!(
        r#"{}<xs:element name="Order" type="OrderType">{properties}</xs:element>
        <xs:complexType name="OrderType"><xs:sequence>
          <xs:element name="Id"><xs:simpleType><xs:restriction base="xs:string">
            <xs:pattern value="^[A-Z]\d+$"/></xs:restriction></xs:simpleType></xs:element>
          <xs:element name="Total" type="xs:decimal" minOccurs="0" nillable="true"/>
          <xs:element name="Currency" type="xs:string" default="EUR" minOccurs="0"/>
          <xs:element name="Note" type="xs:string" minOccurs="0" maxOccurs="unbounded"/>
        </xs:sequence><xs:attribute name="due" type="xs:dateTime"/></xs:complexType>"#,
        appinfo(PROPERTY_IMPORT)
    );
    schema("urn:order", &content)
}

/// `<name><Items>documents</Items><Tag/></name>`, with `Tag` promoted to the property `name`.
pub fn envelope_schema(name: &str) -> String {
    let root = appinfo(&format!(
        r#"<b:recordInfo body_xpath="/*[local-name()='{name}']/*[local-name()='Items']"/>
        <b:properties><b:property name="p:{name}" xpath="/{name}/Tag"/></b:properties>"#
    ));
    let content = format!(
        r#"{}<xs:element name="{name}">{root}<xs:complexType><xs:sequence>
          <xs:element name="Items"><xs:complexType><xs:sequence><xs:any maxOccurs="unbounded"/>
          </xs:sequence></xs:complexType></xs:element>
          <xs:element name="Tag" type="xs:string"/></xs:sequence></xs:complexType></xs:element>"#,
        appinfo(&format!(r#"<b:schemaInfo is_envelope="yes"/>{PROPERTY_IMPORT}"#))
    );
    schema("", &content)
}

pub fn order(content: &str) -> String {
    format!(r#"<o:Order xmlns:o="urn:order">{content}</o:Order>"#)
}

pub struct Project {
    pub folder: TempDir,
    pub config: Config,
}

impl Project {
    pub fn empty() -> Project {
        let folder = TempDir::new().unwrap();
        let config = Config { schemas: vec![folder.path().into()], ..Config::default() };
        Project { folder, config }
    }

    /// Orders, in the envelopes `Batch` and `Depot`, saved as BizTalk saves them.
    pub fn shop() -> Project {
        let saved =
            |text: String| utf16(&format!(r#"<?xml version="1.0" encoding="utf-16"?>{text}"#));
        Project::empty()
            .with("Shop.xsd", saved(shop_properties()))
            .with("Order.xsd", saved(order_schema("")))
            .with("Batch.xsd", saved(envelope_schema("Batch")))
            .with("Depot.xsd", saved(envelope_schema("Depot")))
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Project {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub fn load(&self) -> Schemas {
        Schemas::load(&self.config).unwrap_or_else(|problems| panic!("{problems:#?}"))
    }

    pub fn problem(&self) -> Problem {
        let mut problems = Schemas::load(&self.config).err().unwrap();
        assert_eq!(problems.len(), 1, "{problems:#?}");
        problems.remove(0)
    }

    pub fn try_step(&self, settings: Value) -> Result<Pipeline, Problem> {
        let schemas = Arc::new(self.load());
        let mut catalog = Catalog::default();
        for (name, kind, sensitive) in schemas.properties() {
            catalog.define(name, Definition { kind, sensitive });
        }
        let settings: ReceiveStep = serde_json::from_value(settings).unwrap();
        waybill_formats::step(&settings, &schemas, &Arc::new(catalog)).map(Pipeline)
    }

    pub fn step(&self, settings: Value) -> Pipeline {
        self.try_step(settings).unwrap()
    }

    pub fn send_step(&self, settings: Value) -> Pipeline {
        let settings = serde_json::from_value(settings).unwrap();
        Pipeline(waybill_formats::send_step(&settings, &Arc::new(self.load())).unwrap())
    }

    pub fn xml(&self) -> Pipeline {
        self.step(json!({"xml": {}}))
    }
}

/// A step that needs no schemas.
pub fn step(settings: Value) -> Pipeline {
    Project::empty().step(settings)
}

pub fn any_xml() -> Pipeline {
    step(json!({"xml": {"allow_unrecognized": true}}))
}

pub struct Pipeline(pub Arc<dyn Step>);

impl Pipeline {
    pub fn run(&self, body: impl AsRef<[u8]>) -> Outcome {
        self.run_body(body.as_ref().to_vec().into())
    }

    pub fn run_body(&self, body: Body) -> Outcome {
        self.run_document(Document { body, ..Document::default() })
    }

    pub fn run_document(&self, input: Document) -> Outcome {
        let mut outcome = Outcome::default();
        outcome.failure = self.0.run(input, &mut outcome).err();
        outcome
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub emitted: Vec<Document>,
    pub rejected: Vec<(Document, Failure)>,
    /// Of the whole interchange.
    pub failure: Option<Failure>,
}

impl Outcome {
    pub fn only(mut self) -> Document {
        assert!(self.emitted.len() == 1 && self.rejected.is_empty(), "{self:#?}");
        assert_eq!(self.failure, None);
        self.emitted.remove(0)
    }

    pub fn rejection(mut self) -> Failure {
        assert!(self.emitted.is_empty() && self.rejected.len() == 1, "{self:#?}");
        self.rejected.remove(0).1
    }

    pub fn failed(self) -> Failure {
        self.failure.clone().unwrap_or_else(|| panic!("{self:#?}"))
    }

    pub fn texts(&self) -> Vec<String> {
        self.emitted.iter().map(text).collect()
    }

    pub fn values(&self, name: &str) -> Vec<Option<String>> {
        self.emitted.iter().map(|document| promoted(document, name)).collect()
    }
}

/// Bodies are loaded, so that outcomes can be compared.
fn loaded(document: Document) -> Document {
    Document { body: document.body.load(u64::MAX).unwrap().into(), ..document }
}

impl Output for Outcome {
    fn emit(&mut self, document: Document) -> Result<(), Failure> {
        self.emitted.push(loaded(document));
        Ok(())
    }

    fn reject(&mut self, document: Document, failure: Failure) -> Result<(), Failure> {
        self.rejected.push((loaded(document), failure));
        Ok(())
    }

    fn suspend(&mut self, _: Document, _: Failure) -> Result<(), Failure> {
        unreachable!("only scripts suspend")
    }

    fn consume(&mut self, _: Document) -> Result<(), Failure> {
        unreachable!("only scripts consume")
    }

    fn passage(&mut self) -> &mut Passage {
        unreachable!("a format does not ask who sent the message")
    }

    fn scope(&mut self) -> Rc<RefCell<dyn Scope>> {
        unreachable!("a format has no effects")
    }

    fn body_writer(&self) -> BodyWriter {
        BodyWriter::default()
    }

    fn io_failure(&mut self, error: io::Error) -> Failure {
        Failure::permanent("io", waybill_core::Stage::Adapter, error.to_string())
    }
}

pub fn text(document: &Document) -> String {
    String::from_utf8(document.body.load(u64::MAX).unwrap().into()).unwrap()
}

pub fn promoted(document: &Document, name: &str) -> Option<String> {
    document.context.promoted(&Name::new(name)).map(ToString::to_string)
}

struct Chunked {
    bytes: bytes::Bytes,
    chunk: usize,
    damaged: bool,
}

/// A blob that is read `chunk` bytes at a time.
pub fn blob(bytes: impl Into<bytes::Bytes>, chunk: usize) -> Body {
    Body::Blob(Arc::new(Chunked { bytes: bytes.into(), chunk, damaged: false }))
}

/// A blob that fails where it should end.
pub fn damaged_blob(bytes: &'static str) -> Body {
    Body::Blob(Arc::new(Chunked { bytes: bytes.into(), chunk: 8, damaged: true }))
}

struct Damage;

impl Read for Damage {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::ErrorKind::InvalidData.into())
    }
}

impl Blob for Chunked {
    fn id(&self) -> u128 {
        1
    }

    fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    fn checksum(&self) -> u128 {
        0
    }

    fn open(&self) -> io::Result<Box<dyn BufRead + Send>> {
        let bytes = Cursor::new(self.bytes.clone());
        Ok(match self.damaged {
            true => Box::new(BufReader::with_capacity(self.chunk, bytes.chain(Damage))),
            false => Box::new(BufReader::with_capacity(self.chunk, bytes)),
        })
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
