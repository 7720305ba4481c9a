//! Reading a text file as editors save it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_BYTES: u64 = 64 << 20;

/// Reads UTF-8, or UTF-16 with a byte order mark, and turns CRLF into LF.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::other("it is larger than 64MiB"));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed || text.contains('\0') {
        return Err(io::Error::other("it is neither UTF-8 nor UTF-16 with a byte order mark"));
    }
    Ok(text.replace("\r\n", "\n"))
}
