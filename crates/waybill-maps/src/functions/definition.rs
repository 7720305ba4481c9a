//! Finds the functions in C#, Visual Basic and JScript source, without understanding their bodies.

use waybill_xslt::Script;

pub(super) struct Definition<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    /// Each as written, with its type.
    pub parameters: Vec<&'a str>,
    pub source: &'a str,
}

pub(super) fn all(scripts: &[Script]) -> Vec<Definition<'_>> {
    scripts
        .iter()
        .flat_map(|each| in_source(&each.language, &each.namespace, &each.source))
        .collect()
}

/// The function that a scripting functoid calls: the first public one, or else the first.
pub(crate) fn first_function<'a>(language: &str, source: &'a str) -> Option<&'a str> {
    let found = in_source(language, "", source);
    if found.is_empty() {
        // A signature alone reuses another functoid's function.
        let code = blank_comments_and_strings(source, language.starts_with(['v', 'V']));
        let head =
            code.split_once('(').filter(|(head, _)| !head.contains(['=', ';']))?.0.trim_end();
        return source[..head.len()].rsplit(|c| !is_word(c)).next().filter(|name| !name.is_empty());
    }
    let public = found.iter().find(|function| word_at(function.source, "public") == Some(0));
    public.or(found.first()).map(|function| function.name)
}

fn in_source<'a>(language: &str, namespace: &'a str, source: &'a str) -> Vec<Definition<'a>> {
    let is_basic = language.starts_with(['v', 'V']);
    let code = blank_comments_and_strings(source, is_basic);
    let spans = if is_basic { basic_spans(&code) } else { braced_spans(&code) };
    let definition = |(start, end): (usize, usize)| {
        let start = end - code[start..end].trim_start().len();
        let (head, rest) = code[start..end].split_once('(')?;
        let name = head.trim_end().rsplit(|c| !is_word(c)).next()?;
        let (name_end, open) = (start + head.trim_end().len(), start + head.len() + 1);
        let list = &source[open..open + rest.find(')')?];
        (!name.is_empty() && !head.contains(['=', '{'])).then(|| Definition {
            namespace,
            name: &source[name_end - name.len()..name_end],
            parameters: list.split(',').map(str::trim).filter(|each| !each.is_empty()).collect(),
            source: &source[start..end],
        })
    };
    spans.into_iter().filter_map(definition).collect()
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn word_at(text: &str, word: &str) -> Option<usize> {
    let lower = text.to_ascii_lowercase();
    lower.match_indices(word).map(|(at, _)| at).find(|&at| {
        !lower[..at].ends_with(is_word) && !lower[at + word.len()..].starts_with(is_word)
    })
}

/// Each outermost `… { … }`.
fn braced_spans(code: &str) -> Vec<(usize, usize)> {
    let (mut spans, mut start, mut depth) = (Vec::new(), 0, 0usize);
    for (at, c) in code.char_indices() {
        match (c, depth) {
            ('{', _) => depth += 1,
            (';', 0) => start = at + 1,
            ('}', 1) => {
                spans.push((start, at + 1));
                (start, depth) = (at + 1, 0);
            }
            ('}', _) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    spans
}

/// Each `Function … End Function`, from the start of its line.
fn basic_spans(code: &str) -> Vec<(usize, usize)> {
    let (mut spans, mut start, mut at) = (Vec::new(), None, 0);
    for line in code.split_inclusive('\n') {
        if word_at(line, "function").is_some() {
            let from = *start.get_or_insert(at);
            if word_at(line.trim_start(), "end") == Some(0) {
                spans.push((from, at + line.trim_end().len()));
                start = None;
            }
        }
        at += line.len();
    }
    spans
}

/// The source with each byte of its comments and literals made a space.
fn blank_comments_and_strings(source: &str, is_basic: bool) -> String {
    let (mut code, mut rest) = (String::with_capacity(source.len()), source);
    while let Some(first) = rest.chars().next() {
        let through = |skip: usize, end: &str| {
            rest[skip..].find(end).map_or(rest.len(), |at| skip + at + end.len())
        };
        let line = || rest.find('\n').unwrap_or(rest.len());
        let blank = match first {
            '\'' if is_basic => line(),
            '"' if is_basic => through(1, "\""),
            '/' if !is_basic && rest.starts_with("//") => line(),
            '/' if !is_basic && rest.starts_with("/*") => through(2, "*/"),
            '@' if rest.starts_with("@\"") => through(2, "\""),
            '"' | '\'' => {
                let mut escaped = false;
                let closes = |&(_, c): &(usize, char)| {
                    let closes = c == first && !escaped;
                    escaped = c == '\\' && !escaped;
                    closes
                };
                rest.char_indices().skip(1).find(closes).map_or(rest.len(), |(at, _)| at + 1)
            }
            _ => 0,
        };
        match blank {
            0 => code.push(first),
            _ => code.extend(std::iter::repeat_n(' ', blank)),
        }
        rest = &rest[blank.max(first.len_utf8())..];
    }
    code
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn comments_fields_and_literals_hide_no_function_and_fake_none() {
        let source = "//public string Sample(string a) { }\nint[] n = new int[] { 1 };\n\
            int Help() { return '}'; }\npublic string Real(string a, int b) { return \"}\\\"\"; }";
        assert_eq!(first_function("C#", source), Some("Real"));
        let basic =
            "'Public Function Sample()\nPublic Function Real(ByVal a As String)\nEnd Function";
        assert_eq!(first_function("VB", basic), Some("Real"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn a_function_that_is_found_is_part_of_the_source(
            source in "([{}();'\"/*@\\\\é \n]|f|Function |End ){0,40}",
            language in "C#|VB",
        ) {
            for function in in_source(&language, "", &source) {
                prop_assert!(function.source.contains(function.name));
            }
        }
    }
}
