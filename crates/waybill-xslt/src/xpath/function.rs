//! The built-in functions by name.

use std::ops::RangeInclusive;

use crate::name::{EXSL, MSXSL, Name};

/// XPath's own functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Core {
    Last,
    Position,
    Count,
    Id,
    LocalName,
    NamespaceUri,
    Name,
    String,
    Concat,
    StartsWith,
    Contains,
    SubstringBefore,
    SubstringAfter,
    Substring,
    StringLength,
    NormalizeSpace,
    Translate,
    Boolean,
    Not,
    True,
    False,
    Lang,
    Number,
    Sum,
    Floor,
    Ceiling,
    Round,
}

/// The functions that XSLT adds, and the built-in extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Xslt {
    Document,
    Key,
    FormatNumber,
    Current,
    UnparsedEntityUri,
    GenerateId,
    SystemProperty,
    ElementAvailable,
    FunctionAvailable,
    NodeSet,
    ObjectType,
}

#[derive(Clone, Copy)]
pub(crate) enum Function {
    Core(Core),
    Xslt(Xslt),
}

impl Function {
    /// The function, and the numbers of arguments that it takes.
    pub fn named(name: &Name) -> Option<(Self, RangeInclusive<usize>)> {
        let (function, arity) = match (name.namespace(), name.local()) {
            (MSXSL | EXSL, "node-set") => (Xslt::NodeSet, 1..=1),
            (EXSL, "object-type") => (Xslt::ObjectType, 1..=1),
            ("", "document") => (Xslt::Document, 1..=2),
            ("", "key") => (Xslt::Key, 2..=2),
            ("", "format-number") => (Xslt::FormatNumber, 2..=3),
            ("", "current") => (Xslt::Current, 0..=0),
            ("", "unparsed-entity-uri") => (Xslt::UnparsedEntityUri, 1..=1),
            ("", "generate-id") => (Xslt::GenerateId, 0..=1),
            ("", "system-property") => (Xslt::SystemProperty, 1..=1),
            ("", "element-available") => (Xslt::ElementAvailable, 1..=1),
            ("", "function-available") => (Xslt::FunctionAvailable, 1..=1),
            ("", local) => {
                return Core::named(local).map(|(function, arity)| (Self::Core(function), arity));
            }
            _ => return None,
        };
        Some((Self::Xslt(function), arity))
    }
}

impl Core {
    fn named(name: &str) -> Option<(Self, RangeInclusive<usize>)> {
        Some(match name {
            "last" => (Self::Last, 0..=0),
            "position" => (Self::Position, 0..=0),
            "count" => (Self::Count, 1..=1),
            "id" => (Self::Id, 1..=1),
            "local-name" => (Self::LocalName, 0..=1),
            "namespace-uri" => (Self::NamespaceUri, 0..=1),
            "name" => (Self::Name, 0..=1),
            "string" => (Self::String, 0..=1),
            "concat" => (Self::Concat, 2..=usize::MAX),
            "starts-with" => (Self::StartsWith, 2..=2),
            "contains" => (Self::Contains, 2..=2),
            "substring-before" => (Self::SubstringBefore, 2..=2),
            "substring-after" => (Self::SubstringAfter, 2..=2),
            "substring" => (Self::Substring, 2..=3),
            "string-length" => (Self::StringLength, 0..=1),
            "normalize-space" => (Self::NormalizeSpace, 0..=1),
            "translate" => (Self::Translate, 3..=3),
            "boolean" => (Self::Boolean, 1..=1),
            "not" => (Self::Not, 1..=1),
            "true" => (Self::True, 0..=0),
            "false" => (Self::False, 0..=0),
            "lang" => (Self::Lang, 1..=1),
            "number" => (Self::Number, 0..=1),
            "sum" => (Self::Sum, 1..=1),
            "floor" => (Self::Floor, 1..=1),
            "ceiling" => (Self::Ceiling, 1..=1),
            "round" => (Self::Round, 1..=1),
            _ => return None,
        })
    }

    pub(super) fn gives_number(self) -> bool {
        use Core::*;
        matches!(
            self,
            Last | Position | Count | StringLength | Number | Sum | Floor | Ceiling | Round
        )
    }
}
