//! A compiled stylesheet.

use std::sync::Arc;

use foldhash::HashMap;
use smol_str::SmolStr;

use crate::error::Place;
use crate::folder::Folder;
use crate::format::DecimalFormat;
use crate::host::{Call, Script};
use crate::name::{self, Binding, Name};
use crate::output::Style;
use crate::tree::Test;
use crate::xpath::{Expr, Pattern, Site};

#[derive(Default)]
pub(crate) struct Program {
    pub folder: Folder,
    /// The text of each module by its path, for `document('')`.
    pub modules: HashMap<String, String>,
    pub start: Place,
    pub templates: Vec<Template>,
    /// The first is the default mode.
    pub modes: Vec<Mode>,
    pub globals: Vec<Global>,
    pub attribute_sets: Vec<Body>,
    pub keys: HashMap<Name, Vec<Key>>,
    /// The default format has the empty name.
    pub decimal_formats: HashMap<Name, DecimalFormat>,
    /// The strongest first.
    pub space_rules: Vec<SpaceRule>,
    pub style: Style,
    pub scripts: Vec<Script>,
    pub calls: Vec<Call>,
    /// The host's number for each of the calls.
    pub links: Vec<Option<usize>>,
}

#[derive(Default)]
pub(crate) struct Template {
    pub parameters: Vec<Variable>,
    pub body: Body,
    pub precedence: usize,
    /// The lowest precedence among the modules that its own imports.
    pub lowest_import: usize,
}

#[derive(Default)]
pub(crate) struct Mode {
    /// The strongest first.
    pub rules: Vec<Rule>,
    /// The rules that could match a name, by its hash.
    pub by_name: HashMap<u32, Vec<usize>>,
    /// The rules for all other nodes.
    pub general: Vec<usize>,
}

pub(crate) struct Rule {
    pub pattern: Pattern,
    pub priority: f64,
    pub template: usize,
    pub place: Place,
}

pub(crate) struct Global {
    pub variable: Variable,
    pub is_parameter: bool,
    /// Then it is evaluated at the start, used or not, because the host may keep state.
    pub calls_host: bool,
}

pub(crate) struct Variable {
    pub name: Name,
    pub value: Definition,
    pub place: Place,
}

pub(crate) enum Definition {
    Select(Expr),
    Content(Body),
}

pub(crate) struct Key {
    pub patterns: Vec<Pattern>,
    pub value: Expr,
}

pub(crate) struct SpaceRule {
    pub test: Test,
    pub strips: bool,
    pub precedence: usize,
    pub priority: f64,
}

pub(crate) type Body = Vec<Instruction>;

pub(crate) struct Instruction {
    pub action: Action,
    pub place: Place,
}

/// An attribute value template is compiled to an expression.
pub(crate) enum Action {
    Text {
        text: SmolStr,
        raw: bool,
    },
    ValueOf {
        select: Expr,
        raw: bool,
    },
    Element {
        name: NodeName,
        namespaces: Vec<Binding>,
        body: Body,
    },
    Attribute {
        name: NodeName,
        value: Definition,
    },
    AttributeSet(usize),
    Comment(Body),
    ProcessingInstruction {
        target: Expr,
        body: Body,
    },
    Copy {
        attribute_sets: Body,
        body: Body,
    },
    CopyOf(Expr),
    Variable(Definition),
    /// The first branch whose test is absent or true.
    Choose(Vec<Branch>),
    ForEach {
        select: Expr,
        sorts: Vec<Sort>,
        body: Body,
    },
    ApplyTemplates {
        select: Expr,
        mode: usize,
        sorts: Vec<Sort>,
        arguments: Vec<Variable>,
    },
    ApplyImports,
    CallTemplate {
        template: usize,
        arguments: Vec<Variable>,
    },
    Number(Box<Numbering>),
    Message {
        body: Body,
        terminate: bool,
    },
    /// An unsupported element that the stylesheet tests for.
    Unavailable(Name),
}

pub(crate) struct Branch {
    pub test: Option<Expr>,
    pub body: Body,
    pub place: Place,
}

pub(crate) enum NodeName {
    Fixed(Name),
    Computed(Box<ComputedName>),
}

pub(crate) struct ComputedName {
    pub name: Expr,
    pub namespace: Option<Expr>,
    pub site: Arc<Site>,
    pub is_attribute: bool,
}

impl ComputedName {
    pub fn expand(&self, qualified: &str, namespace: Option<SmolStr>) -> Option<Name> {
        let prefix =
            name::prefix_of(qualified).filter(|_| !(self.is_attribute && qualified == "xmlns"))?;
        let uri = match namespace {
            Some(uri) => uri,
            None if self.is_attribute && prefix.is_empty() => SmolStr::default(),
            None => name::lookup(&self.site.bindings, prefix)?.clone(),
        };
        let prefix = match prefix {
            _ if uri == name::XML => "xml",
            "xml" | "xmlns" => "",
            _ if uri.is_empty() => "",
            _ => prefix,
        };
        Some(Name::plain(qualified).rebound(&Binding { prefix: prefix.into(), uri }))
    }
}

pub(crate) struct Sort {
    pub select: Expr,
    pub data_type: Option<Expr>,
    pub order: Option<Expr>,
    pub case_order: Option<Expr>,
    pub language: Option<Expr>,
}

pub(crate) struct Numbering {
    pub value: Option<Expr>,
    pub level: Level,
    pub count: Option<Vec<Pattern>>,
    pub from: Option<Vec<Pattern>>,
    /// Whether the patterns match the same nodes each time, so that an earlier count can be built on.
    pub is_stable: bool,
    pub format: Option<Expr>,
    pub grouping: Option<(Expr, Expr)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Single,
    Multiple,
    Any,
}
