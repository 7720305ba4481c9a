//! The `csv` receive step.

use std::sync::Arc;

use waybill_config::{CsvStep, JsonStep, Problem};
use waybill_core::{Catalog, Context, Document, Failure, Name, Output, Step, Value, code, names};

use super::cells::{ColumnType, Spelling, Typed};
use super::header::{Header, HeaderRules};
use super::row::Row;
use crate::encoding::{Encoding, UTF_8};
use crate::json::{Json, push_string};
use crate::records::{
    BYTE_ORDER_MARK, MAX_RECORD, Rejects, Text, Window, document_context, too_long,
};
use crate::schema::{JsonSchema, Schemas};
use crate::settings;
use crate::stop::{Stop, failure};

pub(crate) struct Disassembler {
    header: HeaderRules,
    spelling: Spelling,
    schema: Option<JsonSchema>,
    validate: bool,
    promotions: Vec<(Name, String)>,
    message_type: Option<Value>,
    encoding: Option<Encoding>,
    catalog: Arc<Catalog>,
    /// Takes a row that is resumed after it became JSON.
    extracted: Json,
}

struct Column<'a> {
    name: &'a str,
    /// The name as a JSON key, with its colon.
    key: Vec<u8>,
    kind: ColumnType,
    promoted: Vec<&'a Name>,
}

/// Why a row is rejected. The failure's description lacks the place.
struct Fault {
    column: Option<usize>,
    failure: Failure,
}

impl Step for Disassembler {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        if input.extracted {
            return self.extracted.run(input, output);
        }
        self.disassemble(&input, output).map_err(|stop| stop.into_failure(output))
    }
}

impl Disassembler {
    pub fn new(
        settings: &CsvStep,
        schemas: &Schemas,
        catalog: &Arc<Catalog>,
    ) -> Result<Self, Problem> {
        let CsvStep { r#type, promote, validate, columns, .. } = settings;
        let schema = schemas.json(settings.schema.as_deref(), r#type.as_deref(), *validate)?;
        let promotions =
            settings::promotions(promote, |name, column| Ok((name, column.to_owned())))?;
        let mut required: Vec<String> = promote.values().cloned().collect();
        required.extend(
            schema.iter().filter(|_| *validate != Some(false)).flat_map(JsonSchema::required),
        );
        if let Some(name) =
            required.iter().find(|name| !columns.is_empty() && !columns.contains(name))
        {
            let problem =
                Problem::error(format!("`promote` or the schema needs a column `{name}`"));
            return Err(problem.help("add it").at(["columns"]));
        }
        let known =
            required.iter().cloned().chain(schema.iter().flat_map(JsonSchema::keys)).collect();
        let pointer =
            |column: &String| format!("/{}", column.replace('~', "~0").replace('/', "~1"));
        let as_json = JsonStep {
            r#type: r#type.clone(),
            promote: promote.iter().map(|(name, column)| (name.clone(), pointer(column))).collect(),
            schema: settings.schema.clone(),
            validate: *validate,
            ..JsonStep::default()
        };
        let delimiter = settings.delimiter.as_deref().map(super::delimiter).transpose()?;
        Ok(Disassembler {
            header: HeaderRules {
                delimiter,
                skip: settings.skip,
                columns: columns.clone(),
                known,
                required,
            },
            spelling: Spelling::new(settings, schema.is_some())?,
            schema,
            validate: *validate != Some(false),
            promotions,
            message_type: settings::message_type(r#type.as_deref())?,
            encoding: settings::encoding(settings.encoding.as_deref())?,
            catalog: catalog.clone(),
            extracted: Json::new(&as_json, schemas, catalog)?,
        })
    }

    fn disassemble(&self, input: &Document, output: &mut dyn Output) -> Result<(), Stop> {
        let text = Text::of(input, self.encoding, UTF_8, output.body_writer())?;
        let mut window = Window::open(&text.body, text.size(), 0)?;
        window.slide(0)?;
        let header = self.header.find(window.from(0), &text)?;
        let columns = self.columns(&header);
        let (mut context, mut received) =
            (document_context(input, "application/json"), input.context.clone());
        text.charset.correct_content_type(&mut received);
        if let Some(message_type) = &self.message_type {
            context.promote(names::MESSAGE_TYPE, message_type.clone());
            received.promote(names::MESSAGE_TYPE, message_type.clone());
        }
        let mut rejects = Rejects::new(&text, header.end..text.size(), &received)?;
        let (mut row, mut next, mut any) = (Row::default(), header.end, false);
        let mut labels = None;
        while next < text.size() {
            window.slide(next)?;
            // Files that were joined end to end repeat their byte order mark and their header.
            let is_marked = window.from(next).starts_with(BYTE_ORDER_MARK.as_bytes());
            if is_marked {
                next += BYTE_ORDER_MARK.len();
                window.slide(next)?;
            }
            let start = next;
            row.read(window.from(start), header.dialect);
            if row.length >= MAX_RECORD {
                return Err(too_long(rejects.locator.locate(start as u64)?).into());
            }
            let line = &window.from(start)[..row.length];
            next += row.length;
            let may_be_header = is_marked || columns.len() > 1;
            if row.is_blank(line) || (may_be_header && line.trim_ascii_end() == header.line) {
                continue;
            }
            any = true;
            match self.document(&row, line, &columns, &context) {
                Ok(document) => output.emit(document)?,
                Err(fault) => {
                    let Fault { column, failure } = *fault;
                    let labels = labels.get_or_insert_with(|| self.header.labels(&header));
                    let cell = column.and_then(|index| row.cells.get(index));
                    let at =
                        start + cell.map(|cell| cell.range.start).or(row.open_quote).unwrap_or(0);
                    let field = column.and_then(|index| labels.get(index));
                    let field = field.map_or(String::new(), |label| format!(", field {label}"));
                    rejects.reject(start..next, at, output, |position| Failure {
                        description: format!(
                            "line {}{field}: {}",
                            position.line, failure.description
                        ),
                        ..failure
                    })?;
                }
            }
        }
        if any {
            Ok(())
        } else {
            Err(failure(code::NO_DATA, "the file has a header and no rows").into())
        }
    }

    fn columns<'a>(&'a self, header: &'a Header) -> Vec<Column<'a>> {
        let column = |name: &'a String| {
            let mut key = Vec::new();
            push_string(&mut key, name);
            key.push(b':');
            let kind = self.schema.as_ref().map(|schema| ColumnType::of(&schema.property(name)));
            let promoted = self.promotions.iter().filter(|(_, column)| column == name);
            Column {
                name,
                key,
                kind: kind.unwrap_or_default(),
                promoted: promoted.map(|(name, _)| name).collect(),
            }
        };
        header.names.iter().map(column).collect()
    }

    fn document(
        &self,
        row: &Row,
        line: &[u8],
        columns: &[Column],
        context: &Context,
    ) -> Result<Document, Box<Fault>> {
        let fault = |column, failure| Box::new(Fault { column, failure });
        let bad = |column, code, rule: &str| fault(column, failure(code, rule));
        let text = simdutf8::basic::from_utf8(line)
            .map_err(|_| bad(None, code::BAD_ENCODING, "the text is not UTF-8"))?;
        let count = row.cells.len();
        if row.open_quote.is_some() {
            let rule = "its quote is not closed at the end of the field; a quote within quotes is written twice";
            return Err(bad(Some(count), code::BAD_RECORD, rule));
        }
        if !row.fits(line, columns.len()) {
            let rule =
                format!("the count of fields is {count}, and the header's is {}", columns.len());
            return Err(bad(Some(count), code::BAD_RECORD, &rule));
        }
        let (mut json, mut context) =
            (Vec::with_capacity(2 * line.len() + 16 * count), context.clone());
        json.push(b'{');
        for (index, (cell, column)) in row.cells.iter().zip(columns).enumerate() {
            let typed = self.spelling.read(cell.text(text), column.kind);
            let typed = typed.map_err(|rule| bad(Some(index), code::INVALID_DOCUMENT, &rule))?;
            let value = match &typed {
                Typed::Absent => continue,
                Typed::Null => "null",
                Typed::Literal(literal) => literal,
                Typed::Text(text) => text.as_ref(),
            };
            json.extend((json.len() > 1).then_some(b','));
            json.extend_from_slice(&column.key);
            match typed {
                Typed::Text(_) => push_string(&mut json, value),
                _ => json.extend_from_slice(value.as_bytes()),
            }
            for name in column.promoted.iter().filter(|_| !matches!(typed, Typed::Null)) {
                let is_unset = value.is_empty() && self.catalog.get(name).kind.parse("").is_none();
                if !is_unset {
                    self.catalog
                        .promote(&mut context, name, value)
                        .map_err(|failure| fault(Some(index), failure))?;
                }
            }
        }
        json.push(b'}');
        if let Some(schema) = self.schema.as_ref().filter(|_| self.validate) {
            let value = serde_json::from_slice(&json)
                .map_err(|_| bad(None, code::INVALID_DOCUMENT, "a number is out of range"))?;
            schema.check(&value).map_err(|broken| {
                fault(
                    columns.iter().position(|column| Some(column.name) == broken.key.as_deref()),
                    broken.failure,
                )
            })?;
        }
        Ok(Document { context, body: json.into(), extracted: true })
    }
}
