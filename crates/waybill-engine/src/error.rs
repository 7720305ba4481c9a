use waybill_config::Problem;
use waybill_core::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Denied(String),
    /// The request makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// The request does not apply to things as they stand.
    #[error("{0}")]
    Conflict(String),
    /// Errors, and any warnings found beside them.
    #[error("the configuration was refused")]
    Configuration(Vec<Problem>),
    #[error(transparent)]
    Store(#[from] StoreError),
}
