use super::lexer::{Token, tokens};
use super::{Expression, FilterError, Operator};
use crate::{Catalog, Name, PropertyType, Value};

const MAX_DEPTH: usize = 64;
const KEYWORDS: [&str; 5] = ["and", "or", "not", "in", "exists"];
const EXAMPLE: &str = "a filter looks like: BTS.ReceivePortName == \"orders\" and exists Order.Id";

type Parsed<T> = Result<T, FilterError>;

pub(super) fn parse(text: &str, catalog: &Catalog) -> Parsed<Expression> {
    let mut parser = Parser { tokens: tokens(text)?, next: 0, catalog };
    let expression = parser.any_of(0)?;
    match parser.peek() {
        Token::End => Ok(expression),
        _ => Err(parser.expected("`and`, `or` or the end of the filter")),
    }
}

struct Parser<'a> {
    tokens: Vec<(usize, Token<'a>)>,
    next: usize,
    catalog: &'a Catalog,
}

impl<'a> Parser<'a> {
    fn any_of(&mut self, depth: usize) -> Parsed<Expression> {
        self.joined("or", Expression::Or, |parser| {
            parser.joined("and", Expression::And, |parser| parser.term(depth))
        })
    }

    fn joined(
        &mut self,
        keyword: &str,
        join: fn(Vec<Expression>) -> Expression,
        part: impl Fn(&mut Self) -> Parsed<Expression>,
    ) -> Parsed<Expression> {
        let mut parts = vec![part(self)?];
        while self.take_keyword(keyword) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn term(&mut self, depth: usize) -> Parsed<Expression> {
        if depth > MAX_DEPTH {
            return Err(self
                .error(format!("the filter nests deeper than {MAX_DEPTH} levels"), "flatten it"));
        }
        if self.take_keyword("not") {
            return Ok(Expression::Not(Box::new(self.term(depth + 1)?)));
        }
        if self.take_keyword("exists") {
            return Ok(Expression::Exists(self.property()?));
        }
        if self.take_mark('(') {
            let inner = self.any_of(depth + 1)?;
            self.require_mark(')')?;
            return Ok(inner);
        }
        let name = self.property()?;
        if self.take_keyword("in") {
            self.require_mark('[')?;
            let mut values = vec![self.constant(&name, Operator::Equal)?];
            while self.take_mark(',') {
                values.push(self.constant(&name, Operator::Equal)?);
            }
            self.require_mark(']')?;
            return Ok(Expression::In(name, values));
        }
        let &Token::Operator(operator) = self.peek() else {
            return Err(self.expected("`==`, `!=`, `<`, `<=`, `>`, `>=` or `in`"));
        };
        self.next += 1;
        let value = self.constant(&name, operator)?;
        Ok(Expression::Compare(name, operator, value))
    }

    fn property(&mut self) -> Parsed<Name> {
        match *self.peek() {
            Token::Word(word)
                if word.starts_with(|c: char| c.is_alphabetic() || c == '_')
                    && !KEYWORDS.iter().any(|keyword| word.eq_ignore_ascii_case(keyword)) =>
            {
                self.next += 1;
                Ok(Name::new(word))
            }
            _ => Err(self.expected("a property")),
        }
    }

    fn constant(&mut self, name: &Name, operator: Operator) -> Parsed<Value> {
        let kind = self.catalog.get(name).kind;
        let text = match self.peek() {
            Token::Quoted(text) => text.as_str(),
            Token::Word(word)
                if word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) =>
            {
                if kind == PropertyType::String
                    && !matches!(operator, Operator::Equal | Operator::NotEqual)
                {
                    return Err(self.error(
                        format!("{name} is a string, so it would be ordered as text, where 99 comes after 100"),
                        format!("declare its type, as in `properties: {{ {name}: {{ type: decimal }} }}`, or quote the constant"),
                    ));
                }
                word
            }
            Token::Word(word @ ("true" | "false")) => word,
            Token::Word(word) => {
                return Err(self.error(
                    format!("expected a constant, found `{word}`"),
                    format!("quote it: \"{word}\""),
                ));
            }
            _ => return Err(self.expected("a constant")),
        };
        let value = kind.parse(text).ok_or_else(|| {
            self.error(
                format!("{name} is {kind}, and `{text}` is not"),
                "correct the constant or the property's type",
            )
        })?;
        self.next += 1;
        Ok(value)
    }

    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next].1
    }

    fn take_if(&mut self, wanted: bool) -> bool {
        self.next += usize::from(wanted);
        wanted
    }

    fn take_keyword(&mut self, keyword: &str) -> bool {
        self.take_if(matches!(self.peek(), Token::Word(word) if word.eq_ignore_ascii_case(keyword)))
    }

    fn take_mark(&mut self, mark: char) -> bool {
        self.take_if(*self.peek() == Token::Mark(mark))
    }

    fn require_mark(&mut self, mark: char) -> Parsed<()> {
        if self.take_mark(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn expected(&self, what: &str) -> FilterError {
        self.error(format!("expected {what}"), EXAMPLE)
    }

    fn error(&self, message: String, help: impl Into<String>) -> FilterError {
        FilterError::new(self.tokens[self.next].0, message, help)
    }
}
