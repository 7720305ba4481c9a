//! Writes indented XSLT, and knows which variables are in scope.

use super::tree::ROOT;

/// What a variable holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Held {
    /// A functoid's result for a context node.
    Result { functoid: usize, context: usize },
    /// The position in the loop over a source node.
    Position(usize),
}

struct Open {
    name: String,
    /// The source node that is the context inside it.
    context: usize,
    variables: Vec<(Held, String)>,
    hides_outer: bool,
}

#[derive(Default)]
pub(super) struct Writer {
    pub text: String,
    open: Vec<Open>,
    variables: usize,
}

impl Writer {
    pub fn context(&self) -> usize {
        self.open.last().map_or(ROOT, |open| open.context)
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn line(&mut self, text: &str) {
        self.text.extend(["  ".repeat(self.depth() + 1).as_str(), text, "\n"]);
    }

    pub fn empty(&mut self, name: &str, attributes: &[(&str, &str)]) {
        self.line(&format!("<{}/>", tag(name, attributes)));
    }

    pub fn open(&mut self, name: &str, attributes: &[(&str, &str)]) {
        self.line(&format!("<{}>", tag(name, attributes)));
        self.open.push(Open {
            name: name.into(),
            context: self.context(),
            variables: Vec::new(),
            hides_outer: false,
        });
    }

    pub fn open_if(&mut self, test: &str) {
        self.open("xsl:if", &[("test", test)]);
    }

    pub fn open_loop(&mut self, select: &str, node: usize) {
        self.open("xsl:for-each", &[("select", select)]);
        self.set_context(node);
    }

    pub fn set_context(&mut self, node: usize) {
        if let Some(open) = self.open.last_mut() {
            open.context = node;
        }
    }

    /// Closes all that was opened since [`Self::depth`] gave `depth`.
    pub fn close_to(&mut self, depth: usize) {
        while let Some(open) = (self.depth() > depth).then(|| self.open.pop()).flatten() {
            self.line(&format!("</{}>", open.name));
        }
    }

    pub fn value_of(&mut self, select: &str) {
        self.empty("xsl:value-of", &[("select", select)]);
    }

    /// Declares a variable, and returns the expression that reads it.
    pub fn variable(&mut self, select: &str, held: Option<Held>) -> String {
        self.variables += 1;
        let name = format!("var:w{}", self.variables);
        self.empty("xsl:variable", &[("name", &name), ("select", select)]);
        if let Some((open, held)) = self.open.last_mut().zip(held) {
            open.variables.push((held, format!("${name}")));
        }
        format!("${name}")
    }

    /// Until the innermost element closes, nothing from outside it is recalled.
    pub fn forget_results(&mut self) {
        if let Some(open) = self.open.last_mut() {
            open.hides_outer = true;
        }
    }

    pub fn recall(&self, wanted: Held) -> Option<String> {
        let first = self.open.iter().rposition(|open| open.hides_outer).unwrap_or(0);
        let mut visible = self.open[first..].iter().flat_map(|open| &open.variables);
        visible.rfind(|(held, _)| *held == wanted).map(|(_, name)| name.clone())
    }
}

fn tag(name: &str, attributes: &[(&str, &str)]) -> String {
    let attributes =
        attributes.iter().map(|(name, value)| format!(" {name}=\"{}\"", escape(value)));
    format!("{name}{}", attributes.collect::<String>())
}

pub(super) fn escape(text: &str) -> String {
    let entities = [
        ("&", "&amp;"),
        ("<", "&lt;"),
        (">", "&gt;"),
        ("\"", "&quot;"),
        ("\t", "&#9;"),
        ("\n", "&#10;"),
        ("\r", "&#13;"),
    ];
    entities.iter().fold(text.into(), |text: String, (plain, entity)| text.replace(plain, entity))
}

/// An XPath expression for any text. XPath has no way to escape a quote.
pub(super) fn literal(text: &str) -> String {
    if text.contains('\'') {
        format!("concat('{}')", text.replace('\'', "', \"'\", '"))
    } else {
        format!("'{text}'")
    }
}
