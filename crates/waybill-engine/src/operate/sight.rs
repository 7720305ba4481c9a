use smol_str::SmolStr;
use waybill_core::Identity;

use crate::Error;

/// How much of a message an operator may see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sight {
    /// No bodies, nor what may quote them: sensitive properties, distinguished fields, and error details.
    Outline,
    /// Everything, but of a message that arrived encrypted only where its certificate is among these.
    Bodies { certificates: Vec<SmolStr> },
    /// The local admin, who can read the keys anyway.
    Everything,
}

impl Sight {
    pub(crate) fn opens(&self, identity: &Identity) -> bool {
        match self {
            Sight::Outline => false,
            Sight::Bodies { certificates } => identity.is_open_to(certificates),
            Sight::Everything => true,
        }
    }

    pub(crate) fn require(&self, identity: &Identity) -> Result<(), Error> {
        match self {
            _ if self.opens(identity) => Ok(()),
            Sight::Outline => Err(Error::Denied("a viewer cannot read bodies".into())),
            _ => Err(Error::Denied(format!(
                "this body is only for users who are granted these certificates: {}",
                identity.certificates.join(", ")
            ))),
        }
    }

    /// For where the message has not been read, and all that is known is whether it needs some certificate.
    pub(crate) fn opens_any(&self, sealed: bool) -> bool {
        *self == Sight::Everything || (*self != Sight::Outline && !sealed)
    }
}
