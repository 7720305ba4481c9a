//! The `smime` step of a receive pipeline.

use std::sync::Arc;

use bytes::Bytes;
use smol_str::SmolStr;
use waybill_config::{BodyPart, Problem, Protection, SmimeDecodeStep};
use waybill_core::{Context, Document, Failure, Name, Output, Stage, Step, code, names};

use crate::certificate::thumbprint;
use crate::cms::{self, Kind, Signatures};
use crate::keys::{KeyPair, Named};
use crate::mime::{self, Entity, Form};
use crate::trust::Trust;
use crate::{Keys, body, refusal};

const MAX_SIZE: u64 = 256 << 20;
const MAX_LAYERS: usize = 8;

pub(crate) struct Decoder {
    keys: Arc<Keys>,
    decrypt: Vec<KeyPair>,
    trust: Trust,
    require: Vec<Protection>,
    allow_non_mime: bool,
    body_part: Option<BodyPart>,
}

/// The layers taken off so far. Each enclosed all that is left of the message.
#[derive(Default)]
struct Opened<'a> {
    /// The innermost signer's thumbprint: outer ones only passed the message on.
    signer: Option<SmolStr>,
    decrypted_with: Vec<&'a Named>,
}

impl Opened<'_> {
    fn has(&self, kind: Kind) -> bool {
        match kind {
            Kind::Signed => self.signer.is_some(),
            Kind::Encrypted => !self.decrypted_with.is_empty(),
        }
    }
}

impl Decoder {
    pub fn new(settings: &SmimeDecodeStep, keys: &Arc<Keys>) -> Result<Self, Problem> {
        let pairs = settings.decrypt.iter().enumerate().map(|(index, name)| {
            keys.pair(name).map_err(|problem| problem.at(["decrypt", &index.to_string()]))
        });
        Ok(Decoder {
            keys: keys.clone(),
            decrypt: pairs.collect::<Result<_, _>>()?,
            trust: Trust::new(settings, keys)?,
            require: settings.require.clone(),
            allow_non_mime: settings.allow_non_mime,
            body_part: settings.body_part.clone(),
        })
    }

    /// Takes off layers until the body part is left.
    fn open<'a>(&'a self, mut entity: Entity, opened: &mut Opened<'a>) -> Result<Entity, Failure> {
        let mut wanted = self.body_part.as_ref();
        for layers in 0.. {
            entity = mime::choose(entity, &mut wanted, opened.has(Kind::Signed))?;
            let content = match entity.form() {
                Form::Content | Form::Multipart => break,
                _ if layers == MAX_LAYERS => {
                    let description =
                        format!("the message is signed or encrypted over {MAX_LAYERS} times");
                    return Err(refusal(code::TOO_LARGE, description));
                }
                Form::ClearSigned => self.open_clear_signed(&entity, opened)?,
                Form::Cms => self.open_cms(&entity.der()?, opened)?,
            };
            // With no MIME around it, a second signature or envelope is a payload: a .p7m file, say.
            let layer = || Entity::of_cms(&content).filter(|(_, kind)| !opened.has(*kind));
            entity = Entity::of_content(&content)
                .or_else(|| layer().map(|(entity, _)| entity))
                .unwrap_or_else(|| Entity::bare(content.clone()));
        }
        Ok(entity)
    }

    fn open_clear_signed(&self, entity: &Entity, opened: &mut Opened) -> Result<Bytes, Failure> {
        let (signed, der) = entity.signed_parts()?;
        let mut signatures = Signatures::read(&der, &self.trust)?;
        // Text is signed with CRLF, and may have been saved without.
        let content = (signatures.verify(Some(signed.bytes())))
            .or_else(|_| signatures.verify(Some(signed.canonical())))?;
        opened.signer = self.signer(&signatures);
        Ok(content)
    }

    fn open_cms<'a>(&'a self, der: &[u8], opened: &mut Opened<'a>) -> Result<Bytes, Failure> {
        if cms::kind(der)? == Kind::Encrypted {
            let (content, pair) = cms::decrypt(der, &self.decrypt)?;
            opened.decrypted_with.push(&pair.public);
            return Ok(content);
        }
        let mut signatures = Signatures::read(der, &self.trust)?;
        let content = signatures.verify(None)?;
        opened.signer = self.signer(&signatures);
        Ok(content)
    }

    /// Of several who signed side by side, a party comes first.
    fn signer(&self, signatures: &Signatures) -> Option<SmolStr> {
        let signers = signatures.signers().iter().map(|signer| thumbprint(signer));
        signers.min_by_key(|signer| self.keys.party_of(signer).is_none())
    }

    fn check_required(&self, opened: &Opened) -> Result<(), Failure> {
        if self.require.contains(&Protection::Encrypted) && !opened.has(Kind::Encrypted) {
            return Err(refusal(
                code::NOT_ENCRYPTED,
                "the message must be encrypted, but came in the clear",
            ));
        }
        if self.require.contains(&Protection::Signed) && !opened.has(Kind::Signed) {
            return Err(refusal(
                code::NOT_SIGNED,
                "the message must be signed, but has no signature",
            ));
        }
        Ok(())
    }

    /// Without `allow_non_mime`, a message that is not MIME fails, and by what it lacks if something is required.
    fn check_non_mime(&self) -> Result<(), Failure> {
        self.check_required(&Opened::default())?;
        if self.allow_non_mime {
            return Ok(());
        }
        let description =
            "the message is not MIME: it has no MIME-Version header in its first 1024 bytes";
        Err(refusal(code::NOT_MIME, description))
    }
}

impl Step for Decoder {
    fn run(&self, mut document: Document, output: &mut dyn Output) -> Result<(), Failure> {
        if output.passage().decoded {
            return output.emit(document);
        }
        let bytes = body::load(&document.body, MAX_SIZE, Stage::Decode, output)?;
        let context = &mut document.context;
        let mut opened = Opened::default();
        if let Some(message) = Entity::of_message(&bytes, context.text(&names::HTTP_CONTENT_TYPE))?
        {
            let part = self.open(message, &mut opened);
            // What was decrypted stays restricted, even if the message then fails.
            let grants = &mut output.passage().identity.certificates;
            for used in &opened.decrypted_with {
                if !grants.contains(&used.name) {
                    grants.push(used.name.clone());
                }
            }
            let part = part?;
            self.check_required(&opened)?;
            document.body = body::store(part.content()?, output)?;
            replace(context, names::HTTP_CONTENT_TYPE, part.content_type.as_deref());
            replace(context, names::MIME_FILE_NAME, part.file_name().as_deref());
        } else {
            self.check_non_mime()?;
        }
        let recipient = opened.decrypted_with.last().map(|used| used.thumbprint.as_str());
        replace(context, names::DECRYPTION_CERTIFICATE, recipient);
        replace(context, names::SIGNATURE_CERTIFICATE, opened.signer.as_deref());
        let passage = output.passage();
        passage.identity.signer = opened.signer;
        passage.decoded = true;
        output.emit(document)
    }
}

fn replace(context: &mut Context, name: Name, value: Option<&str>) {
    match value {
        Some(value) => context.write(name, value),
        None => context.retain(|property| property.name != name),
    }
}
