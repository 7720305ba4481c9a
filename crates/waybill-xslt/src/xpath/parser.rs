//! The grammar of XPath 1.0, by recursive descent.

use super::lexer::{Token, tokenize};
use super::{Core, Expr, Operator, Scope, Start, Step};
use crate::error::{Error, Result};
use crate::name::{self, Name};
use crate::tree::{Axis, Kind, Test};

const MAX_NESTING: usize = 128;

pub(crate) fn parse(source: &str, scope: Scope) -> Result<Expr> {
    let tokens = tokenize(source).map_err(|rest| unexpected(source, rest))?;
    let mut parser = Parser { source, tokens, at: 0, nesting: 0, scope };
    let expression = parser.expression()?;
    if parser.peek(0) == Token::End { Ok(expression) } else { Err(parser.unexpected()) }
}

fn unexpected(source: &str, rest: &str) -> Error {
    Error::load(match rest {
        "" => format!("the expression `{source:.200}` is incomplete"),
        _ => format!("the expression `{source:.200}` is not valid XPath 1.0 at `{rest:.20}`"),
    })
}

struct Parser<'a> {
    source: &'a str,
    tokens: Vec<(Token<'a>, &'a str)>,
    at: usize,
    nesting: usize,
    scope: Scope<'a>,
}

impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens.get(self.at + ahead).map_or(Token::End, |(token, _)| *token)
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.peek(0) == token;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, mark: &'static str) -> Result<()> {
        if self.eat(Token::Mark(mark)) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> Error {
        unexpected(self.source, self.tokens.get(self.at).map_or("", |(_, rest)| rest))
    }

    fn expression(&mut self) -> Result<Expr> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(Error::load(format!("an expression nests more than {MAX_NESTING} deep")));
        }
        let expression = crate::with_stack(|| self.chain(0));
        self.nesting -= 1;
        expression
    }

    fn chain(&mut self, level: usize) -> Result<Expr> {
        if level == Operator::LEVELS {
            return self.unary();
        }
        let first = self.chain(level + 1)?;
        let mut rest = Vec::new();
        while let Token::Operator(operator) = self.peek(0)
            && operator.precedence() == level
        {
            self.at += 1;
            rest.push((operator, self.chain(level + 1)?));
        }
        Ok(if rest.is_empty() { first } else { Expr::Chain(first.into(), rest) })
    }

    fn unary(&mut self) -> Result<Expr> {
        let mut signs = 0;
        while self.eat(Token::Operator(Operator::Subtract)) {
            signs += 1;
        }
        let mut parts = vec![self.path()?];
        while self.eat(Token::Mark("|")) {
            parts.push(self.path()?);
        }
        let operand = if parts.len() == 1 { parts.remove(0) } else { Expr::Union(parts) };
        Ok(match signs {
            0 => operand,
            _ if signs % 2 == 0 => Expr::Core(Core::Number, vec![operand]),
            _ => Expr::Negate(operand.into()),
        })
    }

    fn path(&mut self) -> Result<Expr> {
        let mut steps = Vec::new();
        let start = if let Some(primary) = self.primary()? {
            let predicates = self.predicates()?;
            let filtered = if predicates.is_empty() {
                primary
            } else {
                Expr::Filter(primary.into(), predicates)
            };
            if !matches!(self.peek(0), Token::Mark("/" | "//")) {
                return Ok(filtered);
            }
            Start::Nodes(filtered.into())
        } else if matches!(self.peek(0), Token::Mark("/" | "//")) {
            if !matches!(self.peek(1), Token::Name(_) | Token::Mark("." | ".." | "@"))
                && self.eat(Token::Mark("/"))
            {
                return Ok(Expr::Path(Start::Root, steps));
            }
            Start::Root
        } else {
            steps.push(self.step()?);
            Start::Context
        };
        while let Token::Mark(slash @ ("/" | "//")) = self.peek(0) {
            self.at += 1;
            let mut step = self.step()?;
            if slash == "//" {
                if step.axis == Axis::Child && step.positional.is_empty() {
                    step.axis = Axis::Descendant;
                } else {
                    steps.push(Step::new(Axis::DescendantOrSelf, Test::Any, Vec::new()));
                }
            }
            steps.push(step);
        }
        Ok(Expr::Path(start, steps))
    }

    fn primary(&mut self) -> Result<Option<Expr>> {
        let (token, following) = (self.peek(0), self.peek(1));
        self.at += 1;
        Ok(Some(match token {
            Token::Literal(text) => Expr::Text(text.into()),
            Token::Number(number) => Expr::Number(number),
            Token::Variable(name) => self.scope.variable(name)?,
            Token::Mark("(") => {
                let inner = self.expression()?;
                self.expect(")")?;
                inner
            }
            Token::Name(name) if following == Token::Mark("(") && kind_test(name).is_none() => {
                self.at += 1;
                let mut arguments = Vec::new();
                while !self.eat(Token::Mark(")")) {
                    if !arguments.is_empty() {
                        self.expect(",")?;
                    }
                    arguments.push(self.expression()?);
                }
                self.scope.call(name, arguments)?
            }
            _ => {
                self.at -= 1;
                return Ok(None);
            }
        }))
    }

    fn step(&mut self) -> Result<Step> {
        for (mark, axis) in [(".", Axis::Itself), ("..", Axis::Parent)] {
            if self.eat(Token::Mark(mark)) {
                return Ok(Step::new(axis, Test::Any, Vec::new()));
            }
        }
        let axis = if let (Token::Name(name), Token::Mark("::")) = (self.peek(0), self.peek(1)) {
            let axis = axis_named(name).ok_or_else(|| self.unexpected())?;
            self.at += 2;
            axis
        } else if self.eat(Token::Mark("@")) {
            Axis::Attribute
        } else {
            Axis::Child
        };
        let earlier_uses = self.scope.symbols.local_uses;
        let step = Step::new(axis, self.node_test(axis)?, self.predicates()?);
        Ok(Step { is_stable: self.scope.symbols.local_uses == earlier_uses, ..step })
    }

    fn node_test(&mut self, axis: Axis) -> Result<Test> {
        let Token::Name(name) = self.peek(0) else { return Err(self.unexpected()) };
        self.at += 1;
        if let Some(mut test) = kind_test(name)
            && self.eat(Token::Mark("("))
        {
            if let (Test::Kind(Kind::ProcessingInstruction), Token::Literal(target)) =
                (&test, self.peek(0))
            {
                test = Test::Name(Kind::ProcessingInstruction, Name::plain(target));
                self.at += 1;
            }
            self.expect(")")?;
            return Ok(test);
        }
        let kind = match axis {
            Axis::Attribute => Kind::Attribute,
            Axis::Namespace => Kind::Namespace,
            _ => Kind::Element,
        };
        Ok(match name.strip_suffix(":*") {
            Some(prefix) => match name::lookup(&self.scope.site.bindings, prefix) {
                Some(uri) => Test::Namespace(kind, uri.clone()),
                None => return Err(Error::load(format!("the prefix `{prefix}` is not declared"))),
            },
            None if name == "*" => Test::Kind(kind),
            None => Test::Name(kind, self.scope.site.name(name)?),
        })
    }

    fn predicates(&mut self) -> Result<Vec<Expr>> {
        let mut predicates = Vec::new();
        while self.eat(Token::Mark("[")) {
            predicates.push(self.expression()?);
            self.expect("]")?;
        }
        Ok(predicates)
    }
}

fn kind_test(name: &str) -> Option<Test> {
    Some(match name {
        "node" => Test::Any,
        "text" => Test::Kind(Kind::Text),
        "comment" => Test::Kind(Kind::Comment),
        "processing-instruction" => Test::Kind(Kind::ProcessingInstruction),
        _ => return None,
    })
}

fn axis_named(name: &str) -> Option<Axis> {
    Some(match name {
        "ancestor" => Axis::Ancestor,
        "ancestor-or-self" => Axis::AncestorOrSelf,
        "attribute" => Axis::Attribute,
        "child" => Axis::Child,
        "descendant" => Axis::Descendant,
        "descendant-or-self" => Axis::DescendantOrSelf,
        "following" => Axis::Following,
        "following-sibling" => Axis::FollowingSibling,
        "namespace" => Axis::Namespace,
        "parent" => Axis::Parent,
        "preceding" => Axis::Preceding,
        "preceding-sibling" => Axis::PrecedingSibling,
        "self" => Axis::Itself,
        _ => return None,
    })
}
