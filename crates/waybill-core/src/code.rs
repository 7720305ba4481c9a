//! Failure codes. Those that BizTalk has keep its value; Waybill's own start with `0xE0B0`.

pub const NO_SUBSCRIBERS: &str = "0xC0C01680";
pub const ROUTING_FAILURE_REPORT: &str = "0xC0C01B4E";
pub const NO_DATA: &str = "0xC0C01435";
pub const NO_ENVELOPE_BODY: &str = "0xC0C01461";
pub const UNKNOWN_MESSAGE_TYPE: &str = "0xC0C01462";
pub const UNRECOGNIZED_DATA: &str = "0xC0C01464";
pub const ILL_FORMED_XML: &str = "0xC0C0146A";
pub const TYPE_NOT_LISTED: &str = "0xC0C01470";
pub const INVALID_DOCUMENT: &str = "0xC0C01471";
pub const CONVERSION: &str = "0xC0C01473";
pub const BAD_ENVELOPE: &str = "0xC0C01484";
pub const VALIDATOR: &str = "0xC0C02100";
pub const HTTP_STATUS: &str = "0x80131600";

pub const TOO_LARGE: &str = "0xE0B00001";
pub const BAD_ENCODING: &str = "0xE0B00002";
pub const AMBIGUOUS_SCHEMA: &str = "0xE0B00003";
pub const TOO_MANY_HOPS: &str = "0xE0B00004";
pub const INTERRUPTED: &str = "0xE0B00005";
pub const DAMAGED: &str = "0xE0B00006";
pub const INTERNAL: &str = "0xE0B00007";
pub const MAP_FAILED: &str = "0xE0B00020";
pub const ILL_FORMED_JSON: &str = "0xE0B00010";
pub const BAD_CSV_HEADER: &str = "0xE0B00011";
pub const BAD_RECORD: &str = "0xE0B00012";
pub const TOO_MANY_FAILURES: &str = "0xE0B00013";

pub const UNREACHABLE: &str = "0xE0B00101";
pub const TIMED_OUT: &str = "0xE0B00102";
pub const TEMPLATE: &str = "0xE0B00103";
pub const FILE_EXISTS: &str = "0xE0B00104";
pub const FILE_WRITE: &str = "0xE0B00105";
pub const CONSUMER_FAILED: &str = "0xE0B00106";
pub const LEASE_EXPIRED: &str = "0xE0B00107";
pub const COMMAND_FAILED: &str = "0xE0B00108";

pub const UNPLAYABLE: &str = "0xE0B00201";
pub const SCRIPT_ERROR: &str = "0xE0B00202";
pub const SCRIPT_LIMIT: &str = "0xE0B00203";
pub const NOT_HANDLED: &str = "0xE0B00204";
pub const EXPIRED: &str = "0xE0B00205";
pub const SUSPENDED_BY_SCRIPT: &str = "0xE0B00206";

pub const UNCONSUMED: &str = "0xC0C01B4C";
pub const REPLAY_DIFFERS: &str = "0xE0B00207";
pub const TERMINATED: &str = "0xE0B00209";
pub const DELIVERY_ABANDONED: &str = "0xE0B00208";

pub const UNKNOWN_PARTY: &str = "0xC0C0165C";
pub const DESTINATION_NOT_ALLOWED: &str = "0xC0C0164B";
pub const SEND_PIPELINE: &str = "0xC0C01658";
pub const NO_SCHEMA_TO_ASSEMBLE: &str = "0xC0C01826";
pub const CALLER_GONE: &str = "0xE0B00109";

pub const NOT_MIME: &str = "0xE0B00301";
pub const ILL_FORMED_MIME: &str = "0xE0B00302";
pub const MESSAGE_CUT: &str = "0xE0B00303";
pub const MESSAGE_ALTERED: &str = "0xE0B00304";
pub const WRONG_KEY: &str = "0xE0B00305";
pub const UNTRUSTED_SIGNER: &str = "0xE0B00306";
pub const CERTIFICATE_EXPIRED: &str = "0xE0B00307";
pub const CERTIFICATE_REVOKED: &str = "0xE0B00308";
pub const REVOCATION_UNKNOWN: &str = "0xE0B00309";
pub const NOT_ENCRYPTED: &str = "0xE0B0030A";
pub const NOT_SIGNED: &str = "0xE0B0030B";
pub const NO_BODY_PART: &str = "0xE0B0030C";
pub const UNSUPPORTED_MIME: &str = "0xE0B0030D";
pub const CANNOT_ENCODE: &str = "0xE0B0030E";
