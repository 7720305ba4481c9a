//! The `csv` send step.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::Write;

use foldhash::HashMap;
use serde_json::value::RawValue;
use waybill_config::{CsvAssembleStep, Problem};
use waybill_core::{Body, BodyWriter, Document, Failure, Name, Output, Step, Value, code, names};

use crate::encoding::{Encoding, UTF_8};
use crate::json::{self, Members, each_item};
use crate::records::{BYTE_ORDER_MARK, MAX_RECORD, RECORD_OFFSET};
use crate::settings;
use crate::stop::{Stop, assembled, failure};
use crate::text::{self, Charset, UNDECLARED};

const REJECT_COLUMNS: [&str; 5] = ["file", "line", "code", "reason", "record"];

pub(crate) struct Assembler {
    settings: CsvAssembleStep,
    delimiter: char,
    decimal: char,
    encoding: Encoding,
}

impl Step for Assembler {
    fn run(&self, input: Document, output: &mut dyn Output) -> Result<(), Failure> {
        assembled(self.assemble(input, output), output)
    }
}

impl Assembler {
    pub fn new(settings: &CsvAssembleStep) -> Result<Self, Problem> {
        if settings.rejects && !settings.columns.is_empty() {
            return Err(Problem::error("with `rejects`, the columns are fixed")
                .help("remove it")
                .at(["columns"]));
        }
        Ok(Assembler {
            settings: settings.clone(),
            delimiter: super::delimiter(&settings.delimiter)?.into(),
            decimal: super::decimal(settings.decimal.as_deref())?,
            encoding: settings::encoding(settings.encoding.as_deref())?.unwrap_or(UTF_8),
        })
    }

    fn assemble(&self, mut input: Document, output: &mut dyn Output) -> Result<Document, Stop> {
        let mut writer = output.body_writer();
        let header = if self.settings.rejects {
            let header = self.header(&REJECT_COLUMNS);
            writer.write_all([header.as_str(), &self.reject(&input)?].concat().as_bytes())?;
            header
        } else {
            self.rows(&input, &mut writer, output)?
        };
        let body = text::encode(&writer.finish()?, self.encoding, output.body_writer())?;
        let header = text::encode(&header.into(), self.encoding, BodyWriter::default())?;
        input
            .context
            .write(Name::new(names::FILE_HEADER_LENGTH), Value::Integer(header.size() as i64));
        input.context.write(
            names::HTTP_CONTENT_TYPE,
            format!("text/csv; charset={}", text::label(self.encoding)),
        );
        Ok(Document { body, ..input })
    }

    /// Writes the header and the rows, and returns the header.
    fn rows(
        &self,
        input: &Document,
        writer: &mut BodyWriter,
        output: &mut dyn Output,
    ) -> Result<String, Stop> {
        let text =
            Charset::of(input, None, UNDECLARED)?.decode(&input.body, output.body_writer())?;
        json::check(&text)?;
        let (mut columns, mut header, mut count) = (self.settings.columns.clone(), None, 0);
        let mut write = |object: Body| -> Result<(), Stop> {
            count += 1;
            let refuse = |why: &str| failure(code::CONVERSION, format!("row {count}: {why}"));
            let bytes = json::load(&object)??;
            let Members(members) =
                serde_json::from_slice(&bytes).map_err(|_| refuse("it is not a JSON object"))?;
            if header.is_none() {
                if columns.is_empty() {
                    columns = members.iter().map(|(key, _)| key.clone()).collect();
                }
                writer.write_all(header.insert(self.header(&columns)).as_bytes())?;
            }
            let values: HashMap<&str, &RawValue> =
                members.iter().map(|(key, value)| (key.as_str(), *value)).collect();
            if values.len() < members.len() {
                return Err(refuse("a key is repeated").into());
            }
            let found: Vec<_> = columns.iter().map(|column| values.get(column.as_str())).collect();
            if self.settings.columns.is_empty() && found.iter().flatten().count() < values.len() {
                return Err(refuse(
                    "it has a key that the first row lacks; list the step's `columns`",
                )
                .into());
            }
            let cells =
                found.into_iter().map(|value| self.cell(value.map_or("null", |raw| raw.get())));
            let cells: Option<Vec<_>> = cells.collect();
            let cells = cells.ok_or_else(|| refuse("a value holds half of a surrogate pair"))?;
            Ok(writer.write_all(self.line(&cells).as_bytes())?)
        };
        if !each_item(&text, &[], output, |item, _, _| write(item))? {
            write(text)?;
        }
        if header.is_none() && !columns.is_empty() {
            writer.write_all(header.insert(self.header(&columns)).as_bytes())?;
        }
        Ok(header.unwrap_or_default())
    }

    fn cell<'a>(&self, json: &'a str) -> Option<Cow<'a, str>> {
        Some(match json.as_bytes().first()? {
            b'n' => "".into(),
            b'"' => serde_json::from_str::<String>(json).ok()?.into(),
            b'-' | b'0'..=b'9' if self.decimal == ',' => json.replace('.', ",").into(),
            _ => json.into(),
        })
    }

    /// The row for an error message. A byte that is not UTF-8 is shown as `\xE4`.
    fn reject(&self, input: &Document) -> Result<String, Stop> {
        if input.body.size() > MAX_RECORD as u64 {
            let why = format!(
                "the failed message is over {} MiB, which is too large for a cell",
                MAX_RECORD >> 20
            );
            return Err(failure(code::TOO_LARGE, why).into());
        }
        let body = input.body.load(u64::MAX)?;
        let value = |name: Name| input.context.get(&name).map(Value::to_string).unwrap_or_default();
        let start = value(Name::new(RECORD_OFFSET)).parse().unwrap_or(0);
        let mut record = String::new();
        for chunk in body.get(start..).unwrap_or(&body).utf8_chunks() {
            record += chunk.valid();
            for byte in chunk.invalid() {
                write!(record, "\\x{byte:02X}").expect("a string takes any text");
            }
        }
        let path = value(names::FILE_RECEIVED_FILE_NAME);
        Ok(self.line(&[
            path.rsplit('/').next().unwrap_or_default(),
            &value(names::ERROR_LINE),
            &value(names::ERROR_FAILURE_CODE),
            &value(names::ERROR_DESCRIPTION),
            record.trim_end_matches(['\r', '\n']),
        ]))
    }

    fn header(&self, columns: &[impl AsRef<str>]) -> String {
        let mark =
            if self.settings.bom && text::has_mark(self.encoding) { BYTE_ORDER_MARK } else { "" };
        if self.settings.header { mark.to_owned() + &self.line(columns) } else { mark.to_owned() }
    }

    fn line(&self, cells: &[impl AsRef<str>]) -> String {
        let mut line = String::new();
        for (index, cell) in cells.iter().map(AsRef::as_ref).enumerate() {
            line.extend((index > 0).then_some(self.delimiter));
            // A spreadsheet may take any of these for the delimiter.
            let quoted = cell.contains([self.delimiter, '"', '\r', '\n', ',', ';', '\t'])
                || cell.starts_with(' ')
                || cell.ends_with(' ')
                || (cell.is_empty() && cells.len() == 1);
            line.extend(quoted.then_some('"'));
            line.extend((self.settings.escape_formulas && is_formula(cell)).then_some('\''));
            line += &cell.replace('"', "\"\"");
            line.extend(quoted.then_some('"'));
        }
        line + "\r\n"
    }
}

fn is_formula(cell: &str) -> bool {
    let is_number = || cell.replace(',', ".").parse::<f64>().is_ok_and(f64::is_finite);
    cell.starts_with(['\t', '\r'])
        || (cell.trim_start().starts_with(['=', '+', '-', '@']) && cell != "-" && !is_number())
}
