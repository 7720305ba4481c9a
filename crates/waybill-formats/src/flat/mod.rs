//! The `flat_file` steps. A schema's annotations become a `layout`, which `parser` and `writer` follow.

mod assembler;
mod disassembler;
mod documents;
mod fields;
pub(crate) mod layout;
mod parser;
mod strays;
mod writer;
mod xml;

pub(crate) use assembler::Assembler;
pub(crate) use disassembler::Disassembler;

const HEADER_DOCUMENT: &str = "XMLNORM.FlatFileHeaderDocument";
