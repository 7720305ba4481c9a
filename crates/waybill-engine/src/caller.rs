use crate::Error;

/// A party or user that the listener has authenticated.
#[derive(Clone, Copy, Debug)]
pub struct Caller<'a> {
    pub name: &'a str,
    pub is_admin: bool,
}

impl Caller<'_> {
    /// An admin may use anything, and anyone else what lists them. So nobody else learns what exists.
    pub fn check(self, allow: Option<&Vec<String>>) -> Result<(), Error> {
        if self.is_admin || allow.is_some_and(|allow| allow.iter().any(|name| name == self.name)) {
            return Ok(());
        }
        Err(Error::Denied(format!("{} is not allowed here; add it to `allow`", self.name)))
    }
}
