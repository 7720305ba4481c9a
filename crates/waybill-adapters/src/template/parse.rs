//! Reading a template. A problem gives an offset and quotes nothing, because the text may hold a credential.

use waybill_config::Problem;
use waybill_core::Name;

use super::{Field, Part, macros};

const FORMS: &str = "write {Prefix.Name} or {body:/pointer}; for a literal brace, write it twice";

/// Each of `marks` opens or closes a field, and stands for itself when it is doubled.
pub(super) fn parts(text: &str, marks: &[char]) -> Result<Vec<Part>, Problem> {
    let (mut parts, mut rest) = (Vec::new(), text);
    while let Some(start) = rest.find(marks) {
        push_text(&mut parts, &rest[..start]);
        let (mark, after) = rest[start..].split_at(1);
        rest = if let Some(after) = after.strip_prefix(mark) {
            push_text(&mut parts, mark);
            after
        } else {
            let offset = text.len() - after.len() - 1;
            let (field, after) = field(mark, after).map_err(|problem| problem.offset(offset))?;
            parts.push(Part::Field(field));
            after
        };
    }
    push_text(&mut parts, rest);
    Ok(parts)
}

fn push_text(parts: &mut Vec<Part>, text: &str) {
    match parts.last_mut() {
        Some(Part::Text(before)) => before.push_str(text),
        _ if text.is_empty() => {}
        _ => parts.push(Part::Text(text.into())),
    }
}

/// The field that `mark` opens, and the text after it.
fn field<'a>(mark: &str, text: &'a str) -> Result<(Field, &'a str), Problem> {
    match (mark, text.split_once(if mark == "%" { '%' } else { '}' })) {
        ("%", Some((name, after))) => Ok((macros::named(name)?, after)),
        ("%", None) => Err(Problem::error("this `%` has no closing `%`")
            .help("write a macro such as %MessageID%; for a literal `%`, write `%%`")),
        ("{", Some((inside, after))) => Ok((braced(inside)?, after)),
        ("{", None) => Err(Problem::error("this `{` has no closing `}`").help(FORMS)),
        _ => Err(Problem::error("this `}` closes nothing").help(FORMS)),
    }
}

fn braced(inside: &str) -> Result<Field, Problem> {
    match inside.strip_prefix("body:") {
        Some(pointer) if is_pointer(pointer) => Ok(Field::Body(pointer.into())),
        Some(_) => Err(Problem::error("this is not a JSON Pointer").help(
            "start with `/`, as in {body:/order/id}; within a key, `/` is `~1` and `~` is `~0`",
        )),
        None if is_property(inside) => Ok(Field::Property(Name::new(inside))),
        None => Err(Problem::error("this is not a property's name").help(FORMS)),
    }
}

fn is_pointer(text: &str) -> bool {
    (text.is_empty() || text.starts_with('/'))
        && text.split('~').skip(1).all(|after| after.starts_with(['0', '1']))
}

fn is_property(text: &str) -> bool {
    text.split_once('.').is_some_and(|(prefix, name)| !prefix.is_empty() && !name.is_empty())
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '.' | '_' | '-'))
}
