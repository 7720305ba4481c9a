//! A folder of fresh certificates, the `openssl` command, and a pipeline of one step.

use std::cell::RefCell;
use std::path::PathBuf;
use std::process::Command;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::{SystemTime, UNIX_EPOCH};

use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::rsa::Rsa;
use openssl::x509::extension::{BasicConstraints, SubjectKeyIdentifier};
use openssl::x509::{X509, X509Name};
use waybill_config::{Certificate, Config, Party, SmimeDecodeStep, SmimeEncodeStep};
use waybill_core::{Body, BodyWriter, Document, Failure, Output, Passage, Scope, Step, names};
use waybill_smime::Keys;

pub const ORDER: &[u8] = b"<Order>\r\n  <Card>4111-secret</Card>\r\n</Order>\r\n";
pub const IN_DATE: (i64, i64) = (-2, 30);
pub const EXPIRED: (i64, i64) = (-30, -1);
pub const SIGN: &str = "-sign -signer acme.pem -inkey acme.key";

/// RSA keys are slow to make, so `finance` and `acme` keep theirs. Everyone else has an elliptic curve.
static RSA: LazyLock<[PKey<Private>; 2]> =
    LazyLock::new(|| [(); 2].map(|()| PKey::from_rsa(Rsa::generate(2048).unwrap()).unwrap()));

pub fn every_byte() -> Vec<u8> {
    (0..=255).cycle().take(3000).chain(*b"\n\r\n\r").collect()
}

/// We are `finance`, and `acme` is a party.
pub struct Office {
    folder: tempfile::TempDir,
    pub config: Config,
}

impl Office {
    pub fn new() -> Office {
        let mut office = Office { folder: tempfile::tempdir().unwrap(), config: Config::default() };
        office.issue("finance", "finance", IN_DATE);
        office.issue("acme", "acme", IN_DATE);
        office.own("finance");
        office.party("acme");
        office
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn read(&self, file: &str) -> Vec<u8> {
        std::fs::read(self.path(file)).unwrap()
    }

    pub fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(file), bytes).unwrap();
    }

    /// Writes NAME.pem and NAME.key, valid between two days counted from today. A name ending in `ca` may issue.
    pub fn issue(&self, name: &str, issuer: &str, (from, to): (i64, i64)) {
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = match name {
            "finance" => RSA[0].clone(),
            "acme" => RSA[1].clone(),
            _ => PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap(),
        };
        self.write(&format!("{name}.key"), key.private_key_to_pem_pkcs8().unwrap());
        let common_name = |text| {
            let mut name = X509Name::builder().unwrap();
            name.append_entry_by_text("CN", text).unwrap();
            name.build()
        };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64;
        let mut serial = BigNum::from_slice(name.as_bytes()).unwrap();
        serial.set_negative(name == "makecert");
        let mut builder = X509::builder().unwrap();
        builder.set_version(2).unwrap();
        builder.set_serial_number(&serial.to_asn1_integer().unwrap()).unwrap();
        builder.set_subject_name(&common_name(name)).unwrap();
        builder.set_issuer_name(&common_name(issuer)).unwrap();
        builder.set_not_before(&Asn1Time::from_unix(now + from * 86_400).unwrap()).unwrap();
        builder.set_not_after(&Asn1Time::from_unix(now + to * 86_400).unwrap()).unwrap();
        builder.set_pubkey(&key).unwrap();
        let key_id = SubjectKeyIdentifier::new().build(&builder.x509v3_context(None, None));
        builder.append_extension(key_id.unwrap()).unwrap();
        if name.ends_with("ca") {
            builder.append_extension(BasicConstraints::new().ca().build().unwrap()).unwrap();
        }
        let issuer_key = PKey::private_key_from_pem(&self.read(&format!("{issuer}.key"))).unwrap();
        builder.sign(&issuer_key, MessageDigest::sha256()).unwrap();
        self.write(&format!("{name}.pem"), builder.build().to_pem().unwrap());
    }

    pub fn own(&mut self, name: &str) {
        let cert = self.path(&format!("{name}.pem"));
        let key = Some(cert.with_extension("key"));
        self.config.certificates.insert(name.into(), Certificate { cert, key });
    }

    pub fn party(&mut self, name: &str) {
        let certificate = Some(self.path(&format!("{name}.pem")));
        self.config.parties.insert(name.into(), Party { certificate, token: None });
    }

    pub fn thumbprint(&self, name: &str) -> String {
        let line =
            self.openssl("x509 -noout -fingerprint -sha1", &self.read(&format!("{name}.pem")));
        String::from_utf8(line).unwrap().split_once('=').unwrap().1.trim().replace(':', "")
    }

    pub fn openssl(&self, arguments: &str, input: &[u8]) -> Vec<u8> {
        self.write("input", input);
        let output = Command::new("openssl")
            .args(arguments.split_whitespace())
            .current_dir(self.folder.path())
            .stdin(std::fs::File::open(self.path("input")).unwrap())
            .output()
            .expect("these tests need the `openssl` command");
        assert!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }

    pub fn sign(&self, name: &str, content: &[u8]) -> Vec<u8> {
        self.openssl(&format!("cms -sign -signer {name}.pem -inkey {name}.key"), content)
    }

    pub fn encrypt(&self, content: &[u8]) -> Vec<u8> {
        self.openssl("smime -encrypt -binary -aes256 finance.pem", content)
    }

    pub fn keys(&self) -> Arc<Keys> {
        Arc::new(Keys::load(&self.config).unwrap())
    }

    pub fn decoder(&self, settings: &SmimeDecodeStep) -> Arc<dyn Step> {
        waybill_smime::decoder(settings, &self.keys()).unwrap()
    }

    pub fn decode_with(&self, settings: &SmimeDecodeStep, message: &[u8]) -> Run {
        run(&self.decoder(settings), document(message, None), Passage::default())
    }

    pub fn decode(&self, message: &[u8]) -> Run {
        self.decode_with(&decrypting(), message)
    }

    pub fn encode(&self, settings: &SmimeEncodeStep, body: &[u8]) -> Run {
        let encoder = waybill_smime::encoder(settings, &self.keys()).unwrap();
        run(&encoder, document(body, Some("application/xml")), Passage::default())
    }
}

pub fn decrypting() -> SmimeDecodeStep {
    SmimeDecodeStep { decrypt: vec!["finance".into()], ..SmimeDecodeStep::default() }
}

pub fn document(body: &[u8], content_type: Option<&str>) -> Document {
    let mut document = Document { body: Body::from(body.to_vec()), ..Document::default() };
    if let Some(content_type) = content_type {
        document.context.write(names::HTTP_CONTENT_TYPE, content_type);
    }
    document
}

pub fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

pub struct Run {
    pub result: Result<Document, Failure>,
    pub passage: Passage,
}

impl Run {
    #[track_caller]
    pub fn body(&self) -> Vec<u8> {
        self.result.as_ref().unwrap().body.load(u64::MAX).unwrap().into()
    }

    #[track_caller]
    pub fn property(&self, name: waybill_core::Name) -> Option<&str> {
        self.result.as_ref().unwrap().context.text(&name)
    }

    /// The failure's code, once it is seen to quote nothing and to vouch for nobody.
    #[track_caller]
    pub fn code(&self) -> &str {
        let failure = self.result.as_ref().unwrap_err();
        assert!(!format!("{failure:?}").contains("secret"));
        assert!(!self.passage.decoded);
        &failure.code
    }
}

pub fn run(step: &Arc<dyn Step>, input: Document, passage: Passage) -> Run {
    let mut sink = Sink { emitted: None, passage };
    let result = step.run(input, &mut sink);
    assert_eq!(result.is_ok(), sink.emitted.is_some());
    Run { result: result.map(|()| sink.emitted.unwrap()), passage: sink.passage }
}

struct Sink {
    emitted: Option<Document>,
    passage: Passage,
}

impl Output for Sink {
    fn emit(&mut self, document: Document) -> Result<(), Failure> {
        assert!(self.emitted.replace(document).is_none());
        Ok(())
    }

    fn reject(&mut self, _: Document, failure: Failure) -> Result<(), Failure> {
        panic!("rejected: {failure}")
    }

    fn suspend(&mut self, _: Document, failure: Failure) -> Result<(), Failure> {
        panic!("suspended: {failure}")
    }

    fn consume(&mut self, _: Document) -> Result<(), Failure> {
        panic!("consumed")
    }

    fn passage(&mut self) -> &mut Passage {
        &mut self.passage
    }

    fn scope(&mut self) -> Rc<RefCell<dyn Scope>> {
        panic!("these steps have no transaction")
    }

    fn body_writer(&self) -> BodyWriter {
        BodyWriter::default()
    }

    fn io_failure(&mut self, error: std::io::Error) -> Failure {
        panic!("{error}")
    }
}
