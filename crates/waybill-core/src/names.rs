//! The properties that Waybill itself sets.

use crate::Name;
use crate::PropertyType::{self, Boolean, DateTime, Integer, String};

const PROMOTED: bool = true;
const WRITTEN: bool = false;

/// A name's position here is its stored form: add to the end only.
pub(crate) const BUILT_IN: &[(&str, PropertyType, bool)] = &[
    ("BTS.MessageType", String, PROMOTED),
    ("BTS.ReceivePortName", String, PROMOTED),
    ("BTS.ReceivePortID", String, PROMOTED),
    ("BTS.ReceiveLocationName", String, WRITTEN),
    ("BTS.InboundTransportLocation", String, PROMOTED),
    ("BTS.InboundTransportType", String, PROMOTED),
    ("BTS.InterchangeID", String, WRITTEN),
    ("BTS.InterchangeSequenceNumber", Integer, PROMOTED),
    ("BTS.SourcePartyID", String, WRITTEN),
    ("FILE.ReceivedFileName", String, WRITTEN),
    ("FILE.FileCreationTime", DateTime, WRITTEN),
    ("HTTP.ContentType", String, WRITTEN),
    ("HTTP.InboundHttpHeaders", String, WRITTEN),
    ("XMLNORM.SourceCharset", String, WRITTEN),
    ("ErrorReport.FailureCode", String, PROMOTED),
    ("ErrorReport.FailureCategory", Integer, PROMOTED),
    ("ErrorReport.Description", String, WRITTEN),
    ("ErrorReport.MessageType", String, PROMOTED),
    ("ErrorReport.ReceivePortName", String, PROMOTED),
    ("ErrorReport.InboundTransportLocation", String, PROMOTED),
    ("ErrorReport.SendPortName", String, PROMOTED),
    ("ErrorReport.OutboundTransportLocation", String, PROMOTED),
    ("ErrorReport.ErrorType", String, PROMOTED),
    ("ErrorReport.RoutingFailureReportID", String, PROMOTED),
    ("ErrorReport.FailureTime", DateTime, PROMOTED),
    ("ErrorReport.FailureMessageID", String, PROMOTED),
    ("ErrorReport.FailureInstanceID", String, PROMOTED),
    ("ErrorReport.FailureAdapter", String, PROMOTED),
    ("ErrorReport.Stage", String, PROMOTED),
    ("ErrorReport.Attempts", Integer, PROMOTED),
    ("ErrorReport.Line", Integer, PROMOTED),
    ("Event.Type", String, PROMOTED),
    ("Event.Time", DateTime, PROMOTED),
    ("Event.MessageID", String, PROMOTED),
    ("Event.ItemID", String, PROMOTED),
    ("Event.Queue", String, PROMOTED),
    ("Event.From", String, PROMOTED),
    ("Event.To", String, PROMOTED),
    ("Event.Code", String, PROMOTED),
    ("Event.Stage", String, PROMOTED),
    ("Event.Application", String, PROMOTED),
    ("QC.Application", String, WRITTEN),
    ("QC.Component", String, WRITTEN),
    ("QC.Label", String, WRITTEN),
    ("QC.AppSpecific", Integer, WRITTEN),
    ("QC.Priority", Integer, WRITTEN),
    ("BTS.SPName", String, PROMOTED),
    ("BTS.CorrelationToken", String, PROMOTED),
    ("BTS.OutboundTransportLocation", String, WRITTEN),
    ("BTS.OutboundTransportType", String, WRITTEN),
    ("BTS.SignatureCertificate", String, WRITTEN),
    ("BTS.DecryptionCertificate", String, WRITTEN),
    ("BTS.AckType", String, PROMOTED),
    ("BTS.AckID", String, PROMOTED),
    ("BTS.AckOwnerID", String, PROMOTED),
    ("BTS.AckSendPortID", String, PROMOTED),
    ("BTS.AckSendPortName", String, PROMOTED),
    ("BTS.AckOutboundTransportLocation", String, PROMOTED),
    ("BTS.AckReceivePortID", String, PROMOTED),
    ("BTS.AckReceivePortName", String, PROMOTED),
    ("BTS.AckInboundTransportLocation", String, PROMOTED),
    ("BTS.AckFailureCode", String, PROMOTED),
    ("BTS.AckFailureCategory", Integer, PROMOTED),
    ("BTS.AckDescription", String, WRITTEN),
    ("HTTP.ResponseStatusCode", Integer, WRITTEN),
    ("XMLNORM.TargetCharset", String, WRITTEN),
    ("XMLNORM.AllowUnrecognizedMessage", Boolean, WRITTEN),
    ("MIME.FileName", String, WRITTEN),
    ("Event.Incident", String, PROMOTED),
    ("HTTP.TraceParent", String, WRITTEN),
    ("HTTP.TraceState", String, WRITTEN),
];

pub const MESSAGE_TYPE: Name = Name::built_in("BTS.MessageType");
pub const RECEIVE_PORT_NAME: Name = Name::built_in("BTS.ReceivePortName");
pub const RECEIVE_PORT_ID: Name = Name::built_in("BTS.ReceivePortID");
pub const RECEIVE_LOCATION_NAME: Name = Name::built_in("BTS.ReceiveLocationName");
pub const INBOUND_TRANSPORT_LOCATION: Name = Name::built_in("BTS.InboundTransportLocation");
pub const INBOUND_TRANSPORT_TYPE: Name = Name::built_in("BTS.InboundTransportType");
pub const INTERCHANGE_ID: Name = Name::built_in("BTS.InterchangeID");
pub const INTERCHANGE_SEQUENCE_NUMBER: Name = Name::built_in("BTS.InterchangeSequenceNumber");
pub const SOURCE_PARTY_ID: Name = Name::built_in("BTS.SourcePartyID");
pub const FILE_RECEIVED_FILE_NAME: Name = Name::built_in("FILE.ReceivedFileName");
pub const FILE_CREATION_TIME: Name = Name::built_in("FILE.FileCreationTime");
pub const HTTP_CONTENT_TYPE: Name = Name::built_in("HTTP.ContentType");
pub const HTTP_INBOUND_HEADERS: Name = Name::built_in("HTTP.InboundHttpHeaders");
/// How many of the body's first bytes are a header, which a file that is appended to gets only once.
pub const FILE_HEADER_LENGTH: &str = "FILE.HeaderLength";
pub const SOURCE_CHARSET: Name = Name::built_in("XMLNORM.SourceCharset");
pub const ERROR_FAILURE_CODE: Name = Name::built_in("ErrorReport.FailureCode");
pub const ERROR_FAILURE_CATEGORY: Name = Name::built_in("ErrorReport.FailureCategory");
pub const ERROR_DESCRIPTION: Name = Name::built_in("ErrorReport.Description");
pub const ERROR_MESSAGE_TYPE: Name = Name::built_in("ErrorReport.MessageType");
pub const ERROR_RECEIVE_PORT_NAME: Name = Name::built_in("ErrorReport.ReceivePortName");
pub const ERROR_INBOUND_TRANSPORT_LOCATION: Name =
    Name::built_in("ErrorReport.InboundTransportLocation");
pub const ERROR_SEND_PORT_NAME: Name = Name::built_in("ErrorReport.SendPortName");
pub const ERROR_OUTBOUND_TRANSPORT_LOCATION: Name =
    Name::built_in("ErrorReport.OutboundTransportLocation");
pub const ERROR_TYPE: Name = Name::built_in("ErrorReport.ErrorType");
pub const ERROR_ROUTING_FAILURE_REPORT_ID: Name =
    Name::built_in("ErrorReport.RoutingFailureReportID");
pub const ERROR_FAILURE_TIME: Name = Name::built_in("ErrorReport.FailureTime");
pub const ERROR_FAILURE_MESSAGE_ID: Name = Name::built_in("ErrorReport.FailureMessageID");
pub const ERROR_FAILURE_INSTANCE_ID: Name = Name::built_in("ErrorReport.FailureInstanceID");
pub const ERROR_FAILURE_ADAPTER: Name = Name::built_in("ErrorReport.FailureAdapter");
pub const ERROR_STAGE: Name = Name::built_in("ErrorReport.Stage");
pub const ERROR_ATTEMPTS: Name = Name::built_in("ErrorReport.Attempts");
pub const ERROR_LINE: Name = Name::built_in("ErrorReport.Line");
pub const EVENT_TYPE: Name = Name::built_in("Event.Type");
pub const EVENT_TIME: Name = Name::built_in("Event.Time");
pub const EVENT_MESSAGE_ID: Name = Name::built_in("Event.MessageID");
pub const EVENT_ITEM_ID: Name = Name::built_in("Event.ItemID");
pub const EVENT_QUEUE: Name = Name::built_in("Event.Queue");
pub const EVENT_FROM: Name = Name::built_in("Event.From");
pub const EVENT_TO: Name = Name::built_in("Event.To");
pub const EVENT_CODE: Name = Name::built_in("Event.Code");
pub const EVENT_STAGE: Name = Name::built_in("Event.Stage");
pub const EVENT_APPLICATION: Name = Name::built_in("Event.Application");
pub const EVENT_INCIDENT: Name = Name::built_in("Event.Incident");
pub const QC_APPLICATION: Name = Name::built_in("QC.Application");
pub const QC_COMPONENT: Name = Name::built_in("QC.Component");
pub const QC_LABEL: Name = Name::built_in("QC.Label");
pub const QC_APP_SPECIFIC: Name = Name::built_in("QC.AppSpecific");
pub const QC_PRIORITY: Name = Name::built_in("QC.Priority");
pub const SEND_PORT_NAME: Name = Name::built_in("BTS.SPName");
pub const CORRELATION_TOKEN: Name = Name::built_in("BTS.CorrelationToken");
pub const OUTBOUND_TRANSPORT_LOCATION: Name = Name::built_in("BTS.OutboundTransportLocation");
pub const OUTBOUND_TRANSPORT_TYPE: Name = Name::built_in("BTS.OutboundTransportType");
pub const SIGNATURE_CERTIFICATE: Name = Name::built_in("BTS.SignatureCertificate");
pub const DECRYPTION_CERTIFICATE: Name = Name::built_in("BTS.DecryptionCertificate");
pub const ACK_TYPE: Name = Name::built_in("BTS.AckType");
pub const ACK_ID: Name = Name::built_in("BTS.AckID");
pub const ACK_OWNER_ID: Name = Name::built_in("BTS.AckOwnerID");
pub const ACK_SEND_PORT_ID: Name = Name::built_in("BTS.AckSendPortID");
pub const ACK_SEND_PORT_NAME: Name = Name::built_in("BTS.AckSendPortName");
pub const ACK_OUTBOUND_TRANSPORT_LOCATION: Name =
    Name::built_in("BTS.AckOutboundTransportLocation");
pub const ACK_RECEIVE_PORT_ID: Name = Name::built_in("BTS.AckReceivePortID");
pub const ACK_RECEIVE_PORT_NAME: Name = Name::built_in("BTS.AckReceivePortName");
pub const ACK_INBOUND_TRANSPORT_LOCATION: Name = Name::built_in("BTS.AckInboundTransportLocation");
pub const ACK_FAILURE_CODE: Name = Name::built_in("BTS.AckFailureCode");
pub const ACK_FAILURE_CATEGORY: Name = Name::built_in("BTS.AckFailureCategory");
pub const ACK_DESCRIPTION: Name = Name::built_in("BTS.AckDescription");
pub const HTTP_RESPONSE_STATUS: Name = Name::built_in("HTTP.ResponseStatusCode");
pub const TARGET_CHARSET: Name = Name::built_in("XMLNORM.TargetCharset");
pub const ALLOW_UNRECOGNIZED_MESSAGE: Name = Name::built_in("XMLNORM.AllowUnrecognizedMessage");
pub const MIME_FILE_NAME: Name = Name::built_in("MIME.FileName");
pub const HTTP_TRACE_PARENT: Name = Name::built_in("HTTP.TraceParent");
pub const HTTP_TRACE_STATE: Name = Name::built_in("HTTP.TraceState");
