//! The interpreter, and the state of one run.

mod compare;
mod core_functions;
mod expression;
mod instructions;
mod lookup;
mod matching;
mod numbering;
mod sort;
mod templates;
mod xslt_functions;

use foldhash::HashMap;

pub(crate) use sort::SortRule;

use crate::error::{Error, ErrorKind, Result};
use crate::folder::Folder;
use crate::host::Host;
use crate::name::Name;
use crate::options::{Limits, Options};
use crate::output::{Emitter, Output, Sink, Writer};
use crate::program::Program;
use crate::tree::{self, Builder, Node, Reading, Test};
use crate::value::{NodeSet, Value};

pub(crate) struct Run<'p> {
    program: &'p Program,
    host: &'p mut dyn Host,
    limits: Limits,
    root: Node,
    steps: u64,
    depth: usize,
    /// The local variables of all templates in progress, and where the innermost one's start.
    locals: Vec<Value>,
    frame: usize,
    globals: Vec<Lazy<Value>>,
    /// The template and mode that `xsl:apply-imports` goes on from.
    rule: Option<(usize, usize)>,
    /// By the key's address and the document's serial.
    keys: HashMap<(usize, u64), Lazy<lookup::KeyIndex>>,
    documents: HashMap<String, Node>,
    /// Numbers documents by first use, so that `generate-id()` is the same in every run.
    document_numbers: HashMap<u64, usize>,
    /// For a pattern step that needs positions, by its address: the latest parent, and its children that match.
    matched_children: HashMap<usize, (Node, NodeSet)>,
    /// For an `xsl:number`, by its address and the level: the latest node and its number.
    counts: HashMap<(usize, usize), (Node, u64)>,
}

#[derive(Clone, Default)]
enum Lazy<T> {
    #[default]
    Unknown,
    InProgress,
    Known(T),
}

/// XPath's context, with XSLT's current node.
#[derive(Clone, Copy)]
pub(crate) struct Focus<'a> {
    node: &'a Node,
    position: usize,
    size: usize,
    current: &'a Node,
}

impl<'a> Focus<'a> {
    pub fn on(node: &'a Node) -> Self {
        Self { node, position: 1, size: 1, current: node }
    }

    fn each(nodes: &'a [Node]) -> impl Iterator<Item = Self> {
        nodes.iter().zip(1..).map(|(node, position)| Self {
            node,
            position,
            size: nodes.len(),
            current: node,
        })
    }
}

pub(crate) fn transform(
    program: &Program,
    source: &str,
    host: &mut dyn Host,
    options: &Options,
) -> Result<Output> {
    let folder = options.dtd_folder.map(|folder| Folder::new(Some(folder)));
    let strip = |name: &Name| options.strip_whitespace || strips_space(program, name);
    let root = tree::parse(
        source,
        &Reading { folder: folder.as_ref(), strip: Some(&strip), ..Reading::default() },
    )?;
    let mut run = Run::new(program, root.clone(), host, options.limits);
    run.start_globals(options.parameters)?;
    let mut writer = Writer::new(&program.style, source.len().min(1 << 20) + 256);
    run.apply(Focus::on(&root), 0, &[], &mut Emitter::new(Sink::Bytes(&mut writer)))?;
    let output = writer.finish()?;
    options.limits.check_size(output.bytes.len())?;
    Ok(output)
}

fn strips_space(program: &Program, element: &Name) -> bool {
    let rule = program.space_rules.iter().find(|rule| match &rule.test {
        Test::Name(_, name) => name == element,
        Test::Namespace(_, uri) => *uri == element.uri,
        Test::Any | Test::Kind(_) => true,
    });
    rule.is_some_and(|rule| rule.strips)
}

/// Identifies a part of the program.
fn address<T>(part: &T) -> usize {
    std::ptr::from_ref(part).addr()
}

impl<'p> Run<'p> {
    pub fn new(program: &'p Program, root: Node, host: &'p mut dyn Host, limits: Limits) -> Self {
        Self {
            program,
            host,
            limits: Limits { output_bytes: limits.output_bytes.min(Builder::MAX_BYTES), ..limits },
            root,
            steps: 0,
            depth: 0,
            locals: Vec::new(),
            frame: 0,
            globals: vec![Lazy::Unknown; program.globals.len()],
            rule: None,
            keys: HashMap::default(),
            documents: HashMap::default(),
            document_numbers: HashMap::default(),
            matched_children: HashMap::default(),
            counts: HashMap::default(),
        }
    }

    #[inline]
    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps as u64;
        if self.steps <= self.limits.steps { Ok(()) } else { Err(self.out_of_steps()) }
    }

    #[cold]
    fn out_of_steps(&self) -> Error {
        Error::new(
            ErrorKind::Limit,
            format!("the run passed the limit of {} steps", self.limits.steps),
        )
    }

    /// Runs `work` one level deeper, with local variables of its own.
    #[inline]
    fn in_frame<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= self.limits.depth {
            return Err(Error::new(
                ErrorKind::Limit,
                format!("templates nest past the limit of {}", self.limits.depth),
            ));
        }
        self.depth += 1;
        let outer = std::mem::replace(&mut self.frame, self.locals.len());
        let outcome = crate::with_stack(|| work(self));
        self.locals.truncate(self.frame);
        self.frame = outer;
        self.depth -= 1;
        outcome
    }

    fn start_globals(&mut self, parameters: &[(&str, Value)]) -> Result<()> {
        let globals = &self.program.globals;
        for (name, value) in parameters {
            let (namespace, local) =
                name.strip_prefix('{').and_then(|rest| rest.split_once('}')).unwrap_or(("", name));
            if let Some(index) = globals
                .iter()
                .position(|global| global.is_parameter && global.variable.name.is(namespace, local))
            {
                self.globals[index] = Lazy::Known(value.clone());
            }
        }
        (0..globals.len())
            .filter(|&index| globals[index].calls_host)
            .try_for_each(|index| self.global(index).map(drop))
    }

    fn global(&mut self, index: usize) -> Result<Value> {
        let variable = &self.program.globals[index].variable;
        match &self.globals[index] {
            Lazy::Known(value) => return Ok(value.clone()),
            Lazy::InProgress => {
                return Err(Error::run(format!(
                    "${} depends on itself",
                    variable.name.qualified()
                )));
            }
            Lazy::Unknown => self.globals[index] = Lazy::InProgress,
        }
        let (root, rule) = (self.root.clone(), self.rule.take());
        let value = self.in_frame(|run| run.variable(variable, Focus::on(&root)))?;
        self.rule = rule;
        self.globals[index] = Lazy::Known(value.clone());
        Ok(value)
    }
}
