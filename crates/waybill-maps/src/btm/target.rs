//! Writes the target tree: each node inside its loops and conditions.

use super::Result;
use super::grid::{Functoid, Grid, Input, Kind, Take};
use super::loops::Loops;
use super::prefixes::{Prefixes, TARGET};
use super::scripting::Script;
use super::tree::{NodeKind, Tree};
use super::writer::{Held, Writer, literal};

const MAX_XSLT: usize = 64 << 20;

pub(super) struct Compiler<'a> {
    pub grid: &'a Grid,
    pub source: &'a Tree,
    pub target: &'a Tree,
    pub loops: Loops<'a>,
    pub prefixes: Prefixes,
    pub out: Writer,
    /// `PreserveSequenceOrder`.
    pub keeps_order: bool,
    /// For each table looping functoid in progress, the cells of the row in hand.
    pub rows: Vec<(usize, Vec<String>)>,
}

/// What goes in a target node, after its children.
enum Content {
    Value(String),
    Nil,
    /// The attributes and elements of the node at this path.
    Copy(String),
}

impl<'a> Compiler<'a> {
    pub fn node(&mut self, node: usize) -> Result<()> {
        if self.out.text.len() > MAX_XSLT {
            return Err("it compiles to more than 64MiB of XSLT".into());
        }
        let (depth, mut is_looped) = (self.out.depth(), false);
        for link in self.loops.links(node) {
            let Input::Functoid(index) = link else { continue };
            let functoid = &self.grid.functoids[*index];
            match &functoid.kind {
                // BizTalk heeds only the first.
                Kind::Looping if is_looped => {}
                Kind::Looping => self.looping(node, functoid)?,
                Kind::Table { rows, gated } => self.table(node, *index, rows, *gated)?,
                _ => continue,
            }
            is_looped = true;
        }
        if !is_looped {
            if self.loops.has_content(node) {
                self.enter(self.loops.wanted(node));
            }
            self.conditions(node)?;
        }
        self.out.close_to(depth);
        Ok(())
    }

    /// Opens each loop down to `node` that is not open already.
    pub fn enter(&mut self, node: usize) {
        let shared = self.source.common_ancestor(self.out.context(), node);
        for each in self.source.descent(shared, node) {
            if self.loops.is_loop(each) {
                self.open_loop(each);
            }
        }
    }

    fn open_loop(&mut self, node: usize) {
        let path = self.path(node);
        self.out.open_loop(&path, node);
        self.note_position(node);
    }

    fn note_position(&mut self, node: usize) {
        let counts = |functoid: &Functoid| matches!(functoid.kind, Kind::Iteration);
        if self.grid.functoids.iter().any(counts) {
            self.out.variable("position()", Some(Held::Position(node)));
        }
    }

    /// Like [`Self::enter`], and skips an optional field that is absent.
    fn visit(&mut self, node: usize) {
        self.enter(node);
        if self.source[node].optional && !self.source.holds(node, self.out.context()) {
            self.open_loop(node);
        }
    }

    fn looping(&mut self, node: usize, functoid: &Functoid) -> Result<()> {
        let inputs = functoid.inputs.iter().map(|input| source_node(input, functoid));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        self.in_turn(&inputs, |this, turn| {
            this.visit(inputs[turn]);
            this.loops.branches.push((inputs.clone(), inputs[turn]));
            this.conditions(node)?;
            this.loops.branches.pop();
            Ok(())
        })
    }

    /// Writes something for each of several source nodes: one after another, or as they come in the document.
    fn in_turn(
        &mut self,
        sources: &[usize],
        mut write: impl FnMut(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        let (outside, interleaves) = (self.out.depth(), self.keeps_order && sources.len() > 1);
        if interleaves {
            let paths: Vec<_> = sources.iter().map(|&source| self.path(source)).collect();
            self.out.open("xsl:for-each", &[("select", &paths.join(" | "))]);
        }
        let depth = self.out.depth();
        for (turn, &source) in sources.iter().enumerate() {
            if interleaves {
                let steps: Vec<_> =
                    self.source.lineage(source).map(|each| self.step(each)).collect();
                self.out.open_if(&format!("self::{}", steps.join("/parent::")));
                self.out.set_context(source);
                self.note_position(source);
            }
            write(self, turn)?;
            self.out.close_to(depth);
        }
        self.out.close_to(outside);
        Ok(())
    }

    /// Neighbours that come from one repeating group of the source take turns.
    fn elements(&mut self, nodes: &[usize]) -> Result<()> {
        let sources: Vec<_> = nodes.iter().map(|&node| (node, self.loops.wanted(node))).collect();
        let (source, context) = (self.source, self.out.context());
        let group = |node: usize| {
            source[node]
                .parent
                .filter(|_| source[node].in_repeating_group && !source.holds(node, context))
        };
        for run in
            sources.chunk_by(|one, next| group(one.1).is_some() && group(one.1) == group(next.1))
        {
            let (nodes, sources): (Vec<_>, Vec<_>) = run.iter().copied().unzip();
            self.in_turn(&sources, |this, turn| this.node(nodes[turn]))?;
        }
        Ok(())
    }

    fn table(
        &mut self,
        node: usize,
        index: usize,
        rows: &[Vec<Option<usize>>],
        gated: bool,
    ) -> Result<()> {
        let (functoid, outside) = (&self.grid.functoids[index], self.out.depth());
        // Where the scope is a constant, the first link stands in for it.
        match functoid.inputs.iter().find(|input| !matches!(input, Input::Constant(_))) {
            Some(Input::Node(scope, _)) => self.visit(*scope),
            Some(computed) => self.enter(self.loops.of(computed)),
            None => {}
        }
        let depth = self.out.depth();
        for row in rows {
            let mut cells = Vec::new();
            for cell in row {
                let value =
                    cell.map_or(Ok("''".into()), |cell| self.value(&functoid.inputs[cell]))?;
                cells.push(self.out.variable(&value, None));
            }
            match cells.first().filter(|_| gated) {
                Some(gate) => self.out.open_if(&format!("string({gate})='true'")),
                // A scope of its own, so that no result is remembered from one row to the next.
                None => self.out.open_if("true()"),
            }
            self.rows.push((index, cells));
            self.conditions(node)?;
            self.rows.pop();
            self.out.close_to(depth);
        }
        self.out.close_to(outside);
        Ok(())
    }

    /// Writes the node once for each logical functoid that is linked to it and true.
    fn conditions(&mut self, node: usize) -> Result<()> {
        let (mut conditions, mut values) = (Vec::new(), Vec::new());
        for link in self.loops.links(node) {
            match self.grid.kind(link) {
                Some(Kind::Looping | Kind::Table { .. }) => {}
                Some(kind) if kind.is_logical() => conditions.push(link),
                _ => values.push(link),
            }
        }
        if conditions.is_empty() {
            return self.values(node, &values);
        }
        let is_at_hand = |link: &&Input| self.source.holds(self.loops.of(link), self.out.context());
        if conditions.iter().any(is_at_hand) {
            conditions.retain(is_at_hand);
        }
        let depth = self.out.depth();
        for condition in conditions {
            self.enter(self.loops.of(condition));
            let test = self.value(condition)?;
            self.out.open_if(&test);
            self.values(node, &values)?;
            self.out.close_to(depth);
        }
        Ok(())
    }

    /// Writes the node once for each link that gives it a value, or else once.
    fn values(&mut self, node: usize, links: &[&'a Input]) -> Result<()> {
        if links.is_empty() {
            let constant = self.grid.constants.get(&node);
            if constant.is_none() && !self.target[node].is_record {
                return Ok(());
            }
            return self.element(node, |_| Ok(constant.map(|text| Content::Value(literal(text)))));
        }
        let depth = self.out.depth();
        for link in links {
            self.enter(self.loops.for_value(node, link));
            match link {
                Input::Node(source, take) => self.direct(node, *source, *take)?,
                Input::Functoid(index) => {
                    self.computed(node, link, &self.grid.functoids[*index])?
                }
                Input::Constant(_) => unreachable!("only a functoid has constant inputs"),
            }
            self.out.close_to(depth);
        }
        Ok(())
    }

    fn direct(&mut self, node: usize, source: usize, take: Take) -> Result<()> {
        let path = self.path(source);
        if self.source[source].optional && !self.source.holds(source, self.out.context()) {
            self.out.open_if(&path);
        }
        if self.source[source].nillable && self.target[node].nillable && take == Take::Text {
            let (is_nil, depth) = (self.is_nil(source), self.out.depth());
            self.out.open_if(&is_nil);
            self.element(node, |_| Ok(Some(Content::Nil)))?;
            self.out.close_to(depth);
            self.out.open_if(&format!("not({is_nil})"));
        }
        self.element(node, |this| {
            this.value(&Input::Node(source, take)).map(Content::Value).map(Some)
        })
    }

    fn computed(&mut self, node: usize, link: &Input, functoid: &Functoid) -> Result<()> {
        match &functoid.kind {
            Kind::Script(Script::Xslt(source)) => self.out.line(source.trim()),
            Kind::Script(Script::Template { name: Some(name), parameters, .. }) => {
                let arguments = self.arguments(&functoid.inputs)?;
                if arguments.len() > parameters.len() {
                    return Err(format!(
                        "{} has more inputs than its template has parameters",
                        functoid.place
                    ));
                }
                self.out.open("xsl:call-template", &[("name", name)]);
                for (name, argument) in parameters.iter().zip(&arguments) {
                    self.out.empty("xsl:with-param", &[("name", name), ("select", argument)]);
                }
            }
            Kind::MassCopy => {
                let source = source_node(&functoid.inputs[0], functoid)?;
                self.visit(source);
                self.element(node, |this| Ok(Some(Content::Copy(this.path(source)))))?;
            }
            Kind::NilValue => {
                functoid.inputs.iter().try_for_each(|condition| self.open_if_true(condition))?;
                self.element(node, |_| Ok(Some(Content::Nil)))?;
            }
            // A record's script runs after those of its fields, and may count on that.
            Kind::Script(_) if functoid.inputs.is_empty() && self.loops.has_content(node) => {
                self.element(node, |this| this.value(link).map(Content::Value).map(Some))?;
            }
            _ => {
                let value = self.value(link)?;
                self.element(node, |_| Ok(Some(Content::Value(value))))?;
            }
        }
        Ok(())
    }

    fn element(
        &mut self,
        node: usize,
        content: impl FnOnce(&mut Self) -> Result<Option<Content>>,
    ) -> Result<()> {
        let (own, depth) = (&self.target[node], self.out.depth());
        let name = self.prefixes.qualify(TARGET, &own.namespace, &own.name);
        match own.kind {
            NodeKind::Element => self.out.open(&name, &[]),
            NodeKind::Attribute => self.out.open("xsl:attribute", &[("name", &name)]),
            NodeKind::Any => {}
        }
        let (attributes, elements): (Vec<usize>, _) = (own.children.iter())
            .filter(|&&child| self.loops.is_used(child))
            .partition(|&&child| self.target[child].kind == NodeKind::Attribute);
        attributes.into_iter().try_for_each(|child| self.node(child))?;
        let start = self.out.text.len();
        self.elements(&elements)?;
        match content(self)? {
            Some(Content::Copy(path)) => {
                // Attributes must precede the elements that have been written.
                let elements = self.out.text.split_off(start);
                self.out.empty("xsl:copy-of", &[("select", &format!("{path}/@*"))]);
                self.out.text += &elements;
                self.out.empty("xsl:copy-of", &[("select", &format!("{path}/*"))]);
            }
            _ if own.kind == NodeKind::Any => {
                return Err(format!(
                    "{} can take only a mass copy or inline XSLT",
                    self.target.describe(node)
                ));
            }
            Some(Content::Value(value)) => self.out.value_of(&value),
            Some(Content::Nil) => {
                self.out.text.truncate(start);
                self.out.open("xsl:attribute", &[("name", self.prefixes.xsi())]);
                self.out.value_of("'true'");
            }
            None => {}
        }
        self.out.close_to(depth);
        Ok(())
    }
}

pub(super) fn source_node(input: &Input, functoid: &Functoid) -> Result<usize> {
    match input {
        Input::Node(node, _) => Ok(*node),
        _ => Err(format!("{} needs a link from the source schema", functoid.place)),
    }
}
