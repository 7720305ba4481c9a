//! The attributes of one flat-file annotation. One that is not known is an error.

use crate::schema::declarations::Declaration;
use crate::schema::files::annotations;

/// By annotation. The second list of each says nothing about the layout, or only hints at how to parse it.
const KNOWN: [(&str, &str, &str); 4] = [
    (
        "schemaInfo",
        "standard root_reference codepage case count_positions_by_byte count_positions_by_bytes default_child_delimiter \
         child_delimiter_type default_repeating_delimiter repeating_delimiter_type default_escape_char escape_char_type \
         default_wrap_char wrap_char_type default_child_order default_pad_char pad_char_type parser_optimization \
         suppress_empty_nodes generate_empty_nodes allow_early_termination",
        "lookahead_depth early_terminate_optional_fields allow_message_breakup_of_infix_root compile_parse_tables \
         schema_type schema_name is_envelope document_type document_version version standards_version displayroot_reference \
         receipt is_receipt",
    ),
    (
        "recordInfo",
        "structure child_delimiter child_delimiter_type child_order repeating_delimiter repeating_delimiter_type escape_char \
         escape_char_type tag_name tag_offset preserve_delimiter_for_empty_data suppress_trailing_delimiters sequence_number",
        "notes rootTypeName body_xpath max_seq_number",
    ),
    (
        "fieldInfo",
        "justification pad_char pad_char_type pos_length pos_offset min_length_with_pad wrap_char wrap_char_type \
         datetime_format sequence_number",
        "notes rootTypeName",
    ),
    ("groupInfo", "sequence_number", "notes"),
];

pub(super) struct Fault<'a> {
    pub node: Declaration<'a>,
    pub message: String,
}

impl<'a> Fault<'a> {
    pub fn new(node: Declaration<'a>, message: impl Into<String>) -> Self {
        Fault { node, message: message.into() }
    }
}

pub(super) struct Info<'a> {
    owner: Declaration<'a>,
    /// The first that has an attribute decides it.
    nodes: Vec<Declaration<'a>>,
}

impl<'a> Info<'a> {
    /// The annotation `name` of a declaration, and of those that it refers to.
    pub fn of(owners: &[Declaration<'a>], name: &'static str) -> Result<Self, Fault<'a>> {
        let nodes: Vec<_> = owners.iter().flat_map(|owner| annotations(*owner, name)).collect();
        let known = KNOWN.iter().filter(|(annotation, ..)| *annotation == name);
        let known = known
            .flat_map(|(_, read, passed)| read.split_whitespace().chain(passed.split_whitespace()));
        for node in &nodes {
            if let Some(other) = node
                .attributes()
                .find(|attribute| !known.clone().any(|key| key == attribute.name()))
            {
                return Err(Fault::new(
                    *node,
                    format!("the annotation `{}` of `{name}` is not supported", other.name()),
                ));
            }
        }
        Ok(Info { owner: owners[0], nodes })
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.nodes.iter().find_map(|node| node.attribute(key)).filter(|text| !text.is_empty())
    }

    pub fn unsupported(&self, key: &str) -> Fault<'a> {
        let node = self.nodes.iter().find(|node| node.has_attribute(key)).unwrap_or(&self.owner);
        Fault::new(
            *node,
            format!("`{key}=\"{}\"` is not supported", self.text(key).unwrap_or_default()),
        )
    }

    /// `None` where it is absent, `default` or `none`.
    pub fn choice<T: Copy>(
        &self,
        key: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, Fault<'a>> {
        let Some(text) = self.text(key).filter(|text| !["default", "none"].contains(text)) else {
            return Ok(None);
        };
        let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        found.map(|(_, value)| Some(*value)).ok_or_else(|| self.unsupported(key))
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool, Fault<'a>> {
        Ok(self
            .choice(key, &[("true", true), ("yes", true), ("false", false), ("no", false)])?
            .unwrap_or(default))
    }

    /// Zero where it is absent.
    pub fn number(&self, key: &str) -> Result<usize, Fault<'a>> {
        let number = self.text(key).map_or(Some(0), |text| text.trim().parse().ok());
        number
            .filter(|number| *number < crate::records::MAX_RECORD)
            .ok_or_else(|| self.unsupported(key))
    }

    /// The characters that `key` and `key_type` give, or those of the `schema` where the type is `default`.
    /// If `inherits`, the schema's also apply where neither is written.
    pub fn characters(
        &self,
        key: &str,
        schema: &Info<'a>,
        inherits: bool,
    ) -> Result<Option<String>, Fault<'a>> {
        let type_key = format!("{key}_type");
        let (info, key) = match (self.text(&type_key), self.text(key)) {
            (Some("default"), _) => (schema, format!("default_{key}")),
            (None, None) if inherits => (schema, format!("default_{key}")),
            _ => (self, key.to_owned()),
        };
        let Some(text) = info.text(&key) else { return Ok(None) };
        let code = |word: &str| {
            char::from_u32(
                u32::from_str_radix(word.trim_start_matches("0x").trim_start_matches("0X"), 16)
                    .ok()?,
            )
        };
        match info.text(&type_key) {
            Some("none") => Ok(None),
            None | Some("char") => Ok(Some(text.into())),
            Some("hex") => text
                .split_whitespace()
                .map(code)
                .collect::<Option<String>>()
                .filter(|text| !text.is_empty())
                .map(Some)
                .ok_or_else(|| info.unsupported(&key)),
            Some(_) => Err(info.unsupported(&type_key)),
        }
    }

    pub fn character(&self, key: &str, schema: &Info<'a>) -> Result<Option<String>, Fault<'a>> {
        match self.characters(key, schema, true)? {
            Some(text) if text.chars().count() != 1 => {
                Err(Fault::new(self.owner, format!("`{key}` is one character")))
            }
            character => Ok(character),
        }
    }
}
