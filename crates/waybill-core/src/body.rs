use std::fmt;
use std::io::{self, BufRead, Cursor, Read, Write};
use std::sync::Arc;

use bytes::Bytes;

/// A body up to this size stays in memory and in its message's record.
pub const INLINE_LIMIT: usize = 1 << 20;

#[derive(Clone)]
pub enum Body {
    Inline(Bytes),
    Blob(Arc<dyn Blob>),
}

/// A large body in the store. It lasts while a handle or a stored message refers to it.
pub trait Blob: Send + Sync {
    fn id(&self) -> u128;
    fn size(&self) -> u64;
    fn checksum(&self) -> u128;
    /// The reader fails with `InvalidData` before giving the last bytes of a damaged blob.
    fn open(&self) -> io::Result<Box<dyn BufRead + Send>>;
    /// Makes it durable. A commit does so too, but would keep its whole batch waiting.
    fn sync(&self) -> io::Result<()>;
}

pub trait BlobWriter: Write + Send {
    fn finish(self: Box<Self>) -> io::Result<Arc<dyn Blob>>;
}

pub trait Blobs: Send + Sync {
    fn create(&self) -> io::Result<Box<dyn BlobWriter>>;
}

impl Body {
    pub fn size(&self) -> u64 {
        match self {
            Body::Inline(bytes) => bytes.len() as u64,
            Body::Blob(blob) => blob.size(),
        }
    }

    pub fn open(&self) -> io::Result<Box<dyn BufRead + Send>> {
        match self {
            Body::Inline(bytes) => Ok(Box::new(Cursor::new(bytes.clone()))),
            Body::Blob(blob) => blob.open(),
        }
    }

    /// The whole body in memory, or `FileTooLarge` if it is over `limit`.
    pub fn load(&self, limit: u64) -> io::Result<Bytes> {
        if self.size() > limit {
            return Err(io::Error::new(
                io::ErrorKind::FileTooLarge,
                format!("the body is over {limit} bytes"),
            ));
        }
        match self {
            Body::Inline(bytes) => Ok(bytes.clone()),
            Body::Blob(blob) => {
                let mut bytes = Vec::with_capacity(blob.size() as usize);
                blob.open()?.read_to_end(&mut bytes)?;
                Ok(bytes.into())
            }
        }
    }

    pub fn sync(&self) -> io::Result<()> {
        match self {
            Body::Inline(_) => Ok(()),
            Body::Blob(blob) => blob.sync(),
        }
    }
}

impl Default for Body {
    fn default() -> Self {
        Body::Inline(Bytes::new())
    }
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(bytes: T) -> Self {
        Body::Inline(bytes.into())
    }
}

impl PartialEq for Body {
    fn eq(&self, other: &Body) -> bool {
        match (self, other) {
            (Body::Inline(a), Body::Inline(b)) => a == b,
            (Body::Blob(a), Body::Blob(b)) => a.id() == b.id(),
            _ => false,
        }
    }
}

/// Gives the size alone, so that no body reaches a log.
impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Body({} bytes)", self.size())
    }
}

/// Collects a body in memory, and moves it to a blob once it passes [`INLINE_LIMIT`].
/// The default has nowhere to move it to.
#[derive(Default)]
pub struct BodyWriter {
    blobs: Option<Arc<dyn Blobs>>,
    buffer: Vec<u8>,
    blob: Option<Box<dyn BlobWriter>>,
}

impl BodyWriter {
    pub fn new(blobs: Arc<dyn Blobs>) -> Self {
        BodyWriter { blobs: Some(blobs), ..BodyWriter::default() }
    }

    pub fn finish(self) -> io::Result<Body> {
        match self.blob {
            Some(blob) => blob.finish().map(Body::Blob),
            None => Ok(self.buffer.into()),
        }
    }
}

impl Write for BodyWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() + bytes.len() > INLINE_LIMIT
            && let Some(blobs) = self.blobs.take()
        {
            self.blob.insert(blobs.create()?).write_all(&std::mem::take(&mut self.buffer))?;
        }
        match &mut self.blob {
            Some(blob) => blob.write(bytes),
            None => self.buffer.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
