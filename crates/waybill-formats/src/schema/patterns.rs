//! Rewriting `xs:pattern` for the `regex` crate.
//!
//! xsd-schema hands that crate a pattern almost as it stands, between `^` and `$`. So `a|b` would match `ax`, and
//! class subtraction, Unicode blocks and a literal `$` would be misread.

use std::iter::successors;

use quick_xml::escape::escape;
use roxmltree::Document;
use unicode_blocks::{UnicodeBlock, find_unicode_block};

use super::files::XS;

/// The text of `schema` with each pattern translated.
pub(super) fn rewrite(schema: &Document<'_>) -> String {
    let text = schema.input_text();
    let (mut rewritten, mut copied) = (String::with_capacity(text.len()), 0);
    let patterns = schema.descendants().filter(|node| node.has_tag_name((XS, "pattern")));
    for value in patterns.flat_map(|node| node.attributes()).filter(|each| each.name() == "value") {
        let Some(open) = text[value.position()..].find(['"', '\'']) else { continue };
        let start = value.position() + open + 1;
        let Some(length) = text[start..].find(&text[start - 1..start]) else { continue };
        // One that a DTD's entity brings in may stand anywhere.
        let Some(before) = text.get(copied..start) else { continue };
        rewritten.extend([before, &escape(translate(value.value()))]);
        copied = start + length;
    }
    rewritten + &text[copied..]
}

fn translate(pattern: &str) -> String {
    let mut translator = Translator { rest: pattern, out: String::from("(") };
    let mut starts_branch = true;
    while let Some(character) = translator.take() {
        let Translator { rest, out } = &mut translator;
        let ends_branch = rest.is_empty() || rest.starts_with([')', '|']);
        match character {
            '[' => translator.class(),
            '\\' => _ = translator.escape(),
            '^' if !starts_branch => translator.literal('^'),
            '$' if !ends_branch || starts_branch => translator.literal('$'),
            '\t' | '\n' | '\r' => translator.literal(character),
            _ => out.push(character),
        }
        starts_branch = matches!(character, '(' | '|') || translator.out.ends_with("(?:");
    }
    translator.out + ")"
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
}

impl Translator<'_> {
    fn take(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn literal(&mut self, character: char) {
        match character {
            _ if character.is_ascii_control() || matches!(character, '<' | '>') => {
                self.out += &format!("\\x{:02X}", u32::from(character));
            }
            _ if character.is_ascii_punctuation() => self.out.extend(['\\', character]),
            _ => self.out.push(character),
        }
    }

    /// After `[`. A class that is left open stays so, for the `regex` crate to report.
    fn class(&mut self) {
        let mut open = 0;
        loop {
            open += 1;
            let opening = if self.eat("^") { "[[^" } else { "[[" };
            self.out += opening;
            while !self.rest.is_empty()
                && !self.rest.starts_with(']')
                && !self.rest.starts_with("-[")
            {
                let is_single = self.member();
                if is_single
                    && !self.rest.starts_with("-]")
                    && !self.rest.starts_with("-[")
                    && self.eat("-")
                {
                    self.out.push('-');
                    self.member();
                }
            }
            self.out.push(']');
            if !self.eat("-[") {
                break;
            }
            self.out += "--";
        }
        for _ in 0..open {
            if self.eat("]") {
                self.out.push(']');
            }
        }
    }

    /// Returns whether it stands for one character, and so can start a range.
    fn member(&mut self) -> bool {
        match self.take() {
            Some('\\') => return self.escape(),
            Some(character) => self.literal(character),
            None => {}
        }
        true
    }

    /// After `\`. Returns as `member` does.
    fn escape(&mut self) -> bool {
        let Some(letter) = self.take() else {
            self.out.push('\\');
            return false;
        };
        if !letter.is_ascii_alphanumeric() {
            self.literal(letter);
            return true;
        }
        let members = match letter.to_ascii_lowercase() {
            'i' => Some(r"\p{L}_:".into()),
            'c' => Some(r"\p{L}\p{M}\p{Nd}_:.·\-".into()),
            'p' => self.block(),
            _ => None,
        };
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        match members {
            Some(members) => self.out += &format!("[{negation}{members}]"),
            None => {
                self.out.extend(['\\', letter]);
                if matches!(letter, 'p' | 'P') {
                    let end = self.rest.find('}').map_or(0, |brace| brace + 1);
                    self.out += &self.rest[..end];
                    self.rest = &self.rest[end..];
                }
            }
        }
        matches!(letter, 'n' | 'r' | 't')
    }

    /// Takes `{IsBasicLatin}` or its like, and gives the block's range.
    fn block(&mut self) -> Option<String> {
        let (name, rest) = self.rest.strip_prefix("{Is")?.split_once('}')?;
        let block = block_named(name)?;
        self.rest = rest;
        Some(format!(r"\x{{{:X}}}-\x{{{:X}}}", block.start(), block.end()))
    }
}

fn block_named(name: &str) -> Option<UnicodeBlock> {
    // Unicode has renamed these since XML Schema 1.0.
    let name = match name {
        "Greek" => "GreekandCoptic",
        "PrivateUse" => "PrivateUseArea",
        "CombiningMarksforSymbols" => "CombiningDiacriticalMarksforSymbols",
        name => name,
    };
    let first_from = |start: u32| {
        (start..=u32::from(char::MAX))
            .step_by(16)
            .filter_map(char::from_u32)
            .find_map(find_unicode_block)
    };
    successors(first_from(0), |block| first_from(block.end() + 1))
        .find(|block| block.name().replace(' ', "").eq_ignore_ascii_case(name))
}
