//! The XPath expression for each source node and functoid.

use super::Result;
use super::grid::{Functoid, Input, Kind, Take};
use super::prefixes::{ASSEMBLY, SOURCE};
use super::scripting::Script;
use super::target::{Compiler, source_node};
use super::tree::{NodeKind, ROOT};
use super::writer::{Held, literal};

impl Compiler<'_> {
    pub fn step(&mut self, node: usize) -> String {
        let node = &self.source[node];
        let name = self.prefixes.qualify(SOURCE, &node.namespace, &node.name);
        match node.kind {
            NodeKind::Element => name,
            NodeKind::Attribute => format!("@{name}"),
            NodeKind::Any => "*".into(),
        }
    }

    pub fn absolute(&mut self, node: usize) -> String {
        let nodes = std::iter::once(ROOT).chain(self.source.descent(ROOT, node));
        nodes.map(|each| format!("/{}", self.step(each))).collect()
    }

    /// From the context node.
    pub fn path(&mut self, node: usize) -> String {
        self.path_through(self.source.common_ancestor(self.out.context(), node), node, &[])
    }

    /// Up to `turn` and down to `node`, with a predicate on some of the steps.
    fn path_through(&mut self, turn: usize, node: usize, predicates: &[(usize, String)]) -> String {
        let mut steps = vec!["..".to_owned(); self.source.descent(turn, self.out.context()).len()];
        for each in self.source.descent(turn, node) {
            let predicate = predicates.iter().find(|(node, _)| *node == each);
            steps.push(self.step(each) + predicate.map_or("", |(_, predicate)| predicate));
        }
        if steps.is_empty() { ".".into() } else { steps.join("/") }
    }

    fn text_at(&self, node: usize, path: String) -> String {
        if self.source[node].kind == NodeKind::Attribute { path } else { path + "/text()" }
    }

    pub fn is_nil(&mut self, node: usize) -> String {
        format!("string({}/@{}) = 'true'", self.path(node), self.prefixes.xsi())
    }

    /// Declares the variables that the value needs. A value mapping leaves its `xsl:if` open, for the caller to close.
    pub fn value(&mut self, input: &Input) -> Result<String> {
        Ok(match *input {
            Input::Constant(ref text) => literal(text),
            Input::Node(node, Take::Name) => literal(&self.source[node].name),
            Input::Node(node, Take::AllText) => self.path(node),
            Input::Node(node, Take::Text) => {
                let path = self.path(node);
                self.text_at(node, path)
            }
            Input::Functoid(functoid) => {
                let held = Held::Result { functoid, context: self.out.context() };
                if let Some(variable) = self.out.recall(held) {
                    return Ok(variable);
                }
                let result = self.result(functoid, &self.grid.functoids[functoid])?;
                self.out.variable(&result, Some(held))
            }
        })
    }

    pub fn arguments(&mut self, inputs: &[Input]) -> Result<Vec<String>> {
        let argument = |input| match input {
            &Input::Constant(_) => self.value(input),
            _ => Ok(format!("string({})", self.value(input)?)),
        };
        inputs.iter().map(argument).collect()
    }

    pub fn open_if_true(&mut self, condition: &Input) -> Result<()> {
        let value = self.value(condition)?;
        self.out.open_if(&match condition {
            Input::Node(..) => format!("{value}='true'"),
            _ => format!("string({value})='true'"),
        });
        Ok(())
    }

    fn call(&mut self, function: &str, inputs: &[Input]) -> Result<String> {
        Ok(format!("{function}({})", self.arguments(inputs)?.join(", ")))
    }

    fn result(&mut self, index: usize, functoid: &Functoid) -> Result<String> {
        let Functoid { place, kind, inputs } = functoid;
        let node = || source_node(&inputs[0], functoid);
        match kind {
            Kind::Stock(stock) => self.call(&format!("functoid:{}", stock.name), inputs),
            Kind::Script(Script::Inline { prefix, function: Some(function), .. }) => {
                self.call(&format!("{prefix}:{function}"), inputs)
            }
            Kind::Script(Script::External { home, function }) => {
                let function = self.prefixes.qualify(ASSEMBLY, home, function);
                self.call(&function, inputs)
            }
            Kind::ValueMapping { .. } => {
                self.open_if_true(&inputs[0])?;
                self.value(&inputs[1])
            }
            Kind::Cumulative(total) => self.cumulative(index, total, inputs),
            Kind::RecordCount => Ok(format!("count({})", self.absolute(node()?))),
            Kind::Iteration => {
                let position = self.out.recall(Held::Position(self.loops.at(node()?)));
                Ok(position.unwrap_or_else(|| "position()".into()))
            }
            Kind::Existence => match inputs[0] {
                Input::Node(node, _) => Ok(format!("boolean({})", self.path(node))),
                _ => Ok(format!("boolean({})", self.value(&inputs[0])?)),
            },
            Kind::IsNil => Ok(self.is_nil(node()?)),
            Kind::Index => self.index(node()?, &inputs[1..]),
            // BizTalk checks an assertion only in a debug build.
            Kind::Assert => self.value(&inputs[2]),
            Kind::TableExtractor => {
                let (Input::Functoid(table), Input::Constant(column)) = (&inputs[0], &inputs[1])
                else {
                    return Err(format!("{place} needs a table and the number of a column"));
                };
                let row = self.rows.iter().rfind(|(each, _)| each == table);
                let (_, cells) = row.ok_or(format!(
                    "{place} is linked outside the record that its table repeats"
                ))?;
                let cell = column
                    .trim()
                    .parse()
                    .ok()
                    .and_then(|column: usize| cells.get(column.checked_sub(1)?));
                cell.cloned().ok_or(format!("{place} names a column that its table lacks"))
            }
            Kind::Unusable(why) => Err(format!("{place} {why}")),
            Kind::Script(Script::Inline { .. } | Script::Template { name: None, .. }) => {
                Err(format!("{place} has a script with nothing to call"))
            }
            Kind::Script(_)
            | Kind::Looping
            | Kind::Table { .. }
            | Kind::NilValue
            | Kind::MassCopy => Err(format!("{place} can be linked only to the target schema")),
        }
    }

    fn cumulative(&mut self, index: usize, total: &str, inputs: &[Input]) -> Result<String> {
        self.out.variable(&format!("functoid:InitCumulative{total}({index})"), None);
        let (depth, each) = (self.out.depth(), self.loops.of(&inputs[0]));
        let scope = self.source.common_ancestor(self.loops.scope(inputs), each);
        let path =
            self.path_through(self.source.common_ancestor(self.out.context(), scope), each, &[]);
        self.out.open_loop(&path, each);
        self.out.variable("position()", Some(Held::Position(each)));
        // The results that are remembered outside this loop are for one node, not for each.
        self.out.forget_results();
        let value = self.value(&inputs[0])?;
        self.out
            .variable(&format!("functoid:AddToCumulative{total}({index}, string({value}))"), None);
        self.out.close_to(depth);
        Ok(format!("functoid:GetCumulative{total}({index})"))
    }

    fn index(&mut self, node: usize, numbers: &[Input]) -> Result<String> {
        let (indexed, mut predicates) = (self.loops.indexed(node, numbers.len()), Vec::new());
        for (&each, number) in indexed.iter().zip(numbers) {
            let number = self.value(number)?;
            // Inside the predicate, a path would start from another node.
            let number = self.out.variable(&format!("number({number})"), None);
            predicates.push((each, format!("[{number}]")));
        }
        let above = indexed.last().and_then(|&outermost| self.source[outermost].parent);
        let turn = self.source.common_ancestor(self.out.context(), above.unwrap_or(ROOT));
        let path = self.path_through(turn, node, &predicates);
        Ok(self.text_at(node, path))
    }
}
