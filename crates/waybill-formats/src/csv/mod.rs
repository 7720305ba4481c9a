//! The `csv` steps.

mod assembler;
mod cells;
mod disassembler;
mod header;
mod row;

pub(crate) use assembler::Assembler;
pub(crate) use disassembler::Disassembler;
use waybill_config::Problem;

fn delimiter(setting: &str) -> Result<u8, Problem> {
    match setting.as_bytes() {
        b"\\t" | b"tab" => Ok(b'\t'),
        [byte] if !b"\"\r\n".contains(byte) => Ok(*byte),
        _ => {
            Err(Problem::error("a delimiter is one ASCII character, and not a quote or a line end")
                .help("write one such as `\";\"` or `tab`")
                .at(["delimiter"]))
        }
    }
}

fn decimal(setting: Option<&str>) -> Result<char, Problem> {
    match setting {
        None | Some(".") => Ok('.'),
        Some(",") => Ok(','),
        Some(_) => Err(Problem::error("a decimal separator is a point or a comma")
            .help("write `\".\"` or `\",\"`")
            .at(["decimal"])),
    }
}
