//! The `xml` and `validate` steps.
//!
//! A document is read once: `reader` checks that it is well-formed, and hands each token to `validation` and to
//! `fields`. An envelope is cut into documents that stand alone, and each is then read in the same way.

mod assembler;
mod declaration;
mod demotion;
mod disassembler;
mod elements;
mod envelope;
mod fields;
mod flaw;
mod inspect;
mod matcher;
mod namespaces;
mod reader;
mod rules;
mod selection;
mod syntax;
mod validation;
mod validator;
mod xpath;

pub(crate) use assembler::{Assembler, filled};
pub(crate) use declaration::declared_encoding;
pub(crate) use disassembler::Disassembler;
pub(crate) use elements::{Elements, is_name, push_escaped};
pub(crate) use fields::Field;
pub(crate) use selection::{message_type, roots_named};
pub(crate) use validator::Validator;
pub(crate) use xpath::{NameTest, Target, XPath};
