//! A small application in BizTalk's manner: parcels in a shipment envelope, with schemas saved as UTF-16.

use crate::support::{Config, Project};

pub const PARCEL: &str = "urn:freight:parcel#Parcel";
pub const PARCELS: &str = r#"BTS.MessageType == "urn:freight:parcel#Parcel""#;
pub const STANDARD: &str = "pipeline: [xml]";
pub const RECOVERABLE: &str = "pipeline: [{ xml: { recoverable: true } }]";
pub const SCHEMAS: &str = "schemas: [schemas]";

pub fn project(config: Config) -> Project {
    Project::new(config.top(SCHEMAS))
        .with("schemas/Freight.xsd", utf16(include_str!("Freight.xsd")))
        .with("schemas/Parcel.xsd", utf16(include_str!("Parcel.xsd")))
        .with("schemas/Shipment.xsd", utf16(include_str!("Shipment.xsd")))
}

pub fn parcel(label: &str, weight: &str) -> String {
    let fields = format!("<Label>{label}</Label><Weight>{weight}</Weight><Town>Växjö</Town>");
    format!(r#"<p:Parcel xmlns:p="urn:freight:parcel">{fields}</p:Parcel>"#)
}

/// Each document has a line of its own.
pub fn shipment(documents: &[String]) -> String {
    let documents = documents.join("\r\n");
    let content = format!("<Carrier>Heron</Carrier><Parcels>\r\n{documents}\r\n</Parcels>");
    format!(r#"<s:Shipment xmlns:s="urn:freight:shipment">{content}</s:Shipment>"#)
}

/// With a byte order mark and a declaration.
pub fn utf16(xml: &str) -> Vec<u8> {
    let text = format!("\u{FEFF}<?xml version=\"1.0\" encoding=\"utf-16\"?>\r\n{xml}");
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}
