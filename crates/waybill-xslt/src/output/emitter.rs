//! Gathers each start tag, gives it the namespace declarations that it needs, and passes nodes to a sink.

use std::borrow::Cow;

use smol_str::{SmolStr, format_smolstr};

use super::{Attribute, Writer};
use crate::error::{Error, Result};
use crate::name::{self, Binding, Name};
use crate::tree::{Axis, Builder, Kind, Node, Scope, Test};

pub(crate) enum Sink<'a, 'p> {
    Bytes(&'a mut Writer<'p>),
    Tree(&'a mut Builder),
    /// The value of an attribute, a comment or a processing instruction.
    Text(&'a mut String),
}

pub(crate) struct Emitter<'a, 'p> {
    sink: Sink<'a, 'p>,
    /// The element that can still take attributes.
    pending: Option<Cow<'p, Name>>,
    attributes: Vec<Attribute<'p>>,
    /// Whether empty text went into the pending element, for which .NET writes `<a></a>` and not `<a />`.
    touched: bool,
    bindings: Vec<Binding>,
    open: Vec<OpenElement>,
}

struct OpenElement {
    /// Where its own bindings start.
    first_binding: usize,
    /// For a copy, the namespaces that came with it, which a copy within it need not look up again.
    copied_scope: Option<Scope>,
}

impl<'a, 'p> Emitter<'a, 'p> {
    pub fn new(sink: Sink<'a, 'p>) -> Self {
        Self {
            sink,
            pending: None,
            attributes: Vec::new(),
            touched: false,
            bindings: Vec::new(),
            open: Vec::new(),
        }
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        match &self.sink {
            Sink::Bytes(writer) => writer.bytes(),
            Sink::Tree(builder) => builder.bytes(),
            Sink::Text(text) => text.len(),
        }
    }

    pub fn start(&mut self, name: Cow<'p, Name>, namespaces: &[Binding]) -> Result<()> {
        self.flush()?;
        self.open.push(OpenElement { first_binding: self.bindings.len(), copied_scope: None });
        self.bind(name.prefix(), &name.uri);
        for Binding { prefix, uri } in
            namespaces.iter().filter(|binding| !name::same(&binding.prefix, name.prefix()))
        {
            self.bind(prefix, uri);
        }
        (self.pending, self.touched) = (Some(name), false);
        Ok(())
    }

    fn own_bindings(&self) -> &[Binding] {
        &self.bindings[self.open.last().map_or(0, |element| element.first_binding)..]
    }

    /// Declares a prefix on the pending element if it must and can, and says whether the prefix now means `uri`.
    #[inline]
    fn bind(&mut self, prefix: &str, uri: &SmolStr) -> bool {
        if name::lookup(&self.bindings, prefix).is_some_and(|bound| name::same(bound, uri)) {
            return true;
        }
        let names = self.pending.iter().chain(
            self.attributes.iter().map(|(name, _)| name).filter(|name| !name.uri.is_empty()),
        );
        let is_free = names
            .map(|name| name.prefix())
            .chain(self.own_bindings().iter().map(|own| own.prefix.as_str()))
            .all(|used| used != prefix);
        if is_free {
            self.bindings.push(Binding { prefix: prefix.into(), uri: uri.clone() });
        }
        is_free
    }

    fn check_tag_is_open(&self) -> Result<()> {
        match self.pending {
            Some(_) => Ok(()),
            None => Err(Error::run(
                "an attribute or a namespace must be added to an element, before its content",
            )),
        }
    }

    pub fn attribute(&mut self, mut name: Cow<'p, Name>, value: SmolStr) -> Result<()> {
        self.check_tag_is_open()?;
        if let Some((_, earlier)) = self.attributes.iter_mut().find(|(other, _)| *other == name) {
            *earlier = value;
            return Ok(());
        }
        // An outer prefix is never rebound: the literal elements below count on it.
        let clashes =
            || name::lookup(&self.bindings, name.prefix()).is_some_and(|uri| *uri != name.uri);
        if !name.uri.is_empty()
            && (name.prefix().is_empty() || clashes() || !self.bind(name.prefix(), &name.uri))
        {
            name = Cow::Owned(name.rebound(&self.other_prefix(&name.uri)));
        }
        self.attributes.push((name, value));
        Ok(())
    }

    /// A prefix that is in scope for `uri`, or else a new one in .NET's style.
    fn other_prefix(&mut self, uri: &SmolStr) -> Binding {
        let is_usable = |binding: &&Binding| {
            !binding.prefix.is_empty() && name::lookup(&self.bindings, &binding.prefix) == Some(uri)
        };
        if let Some(binding) = self.bindings.iter().rev().find(is_usable) {
            return binding.clone();
        }
        let prefix = (0..)
            .map(|number: usize| format_smolstr!("xp_{number}"))
            .find(|prefix| name::lookup(&self.bindings, prefix).is_none());
        let binding = Binding {
            prefix: prefix.expect("there are more numbers than bindings"),
            uri: uri.clone(),
        };
        self.bindings.push(binding.clone());
        binding
    }

    #[inline]
    fn flush(&mut self) -> Result<()> {
        let Some(name) = self.pending.take() else { return Ok(()) };
        let declarations =
            &self.bindings[self.open.last().map_or(0, |element| element.first_binding)..];
        match &mut self.sink {
            Sink::Bytes(writer) => writer.start(&name, declarations, &self.attributes)?,
            Sink::Tree(builder) => {
                builder.start(name.qualified(), &name.uri, declarations);
                self.attributes.iter().for_each(|(name, value)| {
                    builder.attribute(name.qualified(), &name.uri, value)
                });
            }
            Sink::Text(_) => return Err(only_text()),
        }
        self.attributes.clear();
        Ok(())
    }

    pub fn end(&mut self) -> Result<()> {
        self.flush()?;
        self.bindings.truncate(self.open.pop().map_or(0, |element| element.first_binding));
        match &mut self.sink {
            Sink::Bytes(writer) => writer.end(!self.touched),
            Sink::Tree(builder) => builder.end(),
            Sink::Text(_) => {}
        }
        Ok(())
    }

    pub fn text(&mut self, text: &str, raw: bool) -> Result<()> {
        if text.is_empty() {
            self.touched = true;
            return Ok(());
        }
        self.flush()?;
        match &mut self.sink {
            Sink::Bytes(writer) => writer.text(text, raw)?,
            Sink::Tree(builder) => builder.text(text, raw),
            Sink::Text(string) => string.push_str(text),
        }
        Ok(())
    }

    pub fn comment(&mut self, text: &str) -> Result<()> {
        self.flush()?;
        // Twice, because one pass leaves a pair in `---`.
        let mut text = text.replace("--", "- -").replace("--", "- -");
        if text.ends_with('-') {
            text.push(' ');
        }
        match &mut self.sink {
            Sink::Bytes(writer) => writer.comment(&text),
            Sink::Tree(builder) => builder.comment(&text),
            Sink::Text(_) => return Err(only_text()),
        }
        Ok(())
    }

    pub fn instruction(&mut self, target: &str, data: &str) -> Result<()> {
        self.flush()?;
        let data = data.replace("?>", "? >");
        match &mut self.sink {
            Sink::Bytes(writer) => writer.instruction(target, &data),
            Sink::Tree(builder) => builder.instruction(target, &data),
            Sink::Text(_) => return Err(only_text()),
        }
        Ok(())
    }

    /// Copies a node without its attributes and content. An element is left open.
    pub fn copy_shallow(&mut self, node: &Node) -> Result<()> {
        match node.kind() {
            Kind::Root => Ok(()),
            Kind::Element => {
                let scope = Some(node.scope());
                let is_inherited =
                    self.open.last().is_some_and(|parent| parent.copied_scope == scope);
                self.start(
                    Cow::Owned(node.name().clone()),
                    &if is_inherited { Vec::new() } else { node.bindings() },
                )?;
                self.open.last_mut().expect("an element was just started").copied_scope = scope;
                Ok(())
            }
            Kind::Attribute => self.attribute(Cow::Owned(node.name().clone()), node.text().into()),
            Kind::Text => self.text(&node.text(), node.is_raw()),
            Kind::Comment => self.comment(&node.text()),
            Kind::ProcessingInstruction => self.instruction(node.name().local(), &node.text()),
            Kind::Namespace => {
                self.check_tag_is_open()?;
                let Binding { prefix, uri } = node.binding();
                self.bind(&prefix, &uri).then_some(()).ok_or_else(|| {
                    Error::run("a copied namespace clashes with one of the element's own")
                })
            }
        }
    }

    pub fn copy_deep(&mut self, top: &Node) -> Result<()> {
        let mut open: Vec<Node> = Vec::new();
        for node in top.walk(Axis::DescendantOrSelf, &Test::Any) {
            while open.pop_if(|element| !node.is_inside(element)).is_some() {
                self.end()?;
            }
            if node.kind() == Kind::Element && !open.is_empty() {
                self.start(
                    Cow::Owned(node.name().clone()),
                    &node.own_bindings().collect::<Vec<_>>(),
                )?;
            } else {
                self.copy_shallow(&node)?;
            }
            if node.kind() == Kind::Element {
                node.attributes().try_for_each(|attribute| self.copy_shallow(&attribute))?;
                open.push(node);
            }
        }
        open.iter().try_for_each(|_| self.end())
    }
}

fn only_text() -> Error {
    Error::run("an attribute, a comment or a processing instruction can hold only text")
}
