//! libpq's `sslmode`, and the certificates that go with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::Certificate;
use x509_cert::der::oid::db::rfc4519::CN;
use x509_cert::der::oid::db::rfc5280::ID_CE_SUBJECT_ALT_NAME;
use x509_cert::der::{Decode, Encode};

use super::url::Parameters;

pub(super) struct Tls {
    /// The second, if there is one, is tried when the server turns the first away.
    pub attempts: &'static [SslMode],
    pub connector: MakeRustlsConnect,
}

impl Tls {
    pub(super) fn new(parameters: &Parameters, home: &Path) -> Result<Self, String> {
        let trusts_system = parameters.get("sslrootcert").is_some_and(|roots| roots == "system");
        let mode = parameters.get("sslmode").map_or(if trusts_system { "verify-full" } else { "prefer" }, |own| own);
        let attempts: &[_] = match mode {
            "disable" => &[SslMode::Disable],
            "allow" => &[SslMode::Disable, SslMode::Require],
            "prefer" => &[SslMode::Prefer, SslMode::Disable],
            "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
            _ => return Err("sslmode is one of disable, allow, prefer, require, verify-ca and verify-full".into()),
        };
        if trusts_system && mode != "verify-full" {
            return Err("sslrootcert=system needs sslmode=verify-full, since anyone can get such a certificate".into());
        }
        let file = |name: &str, usual: &str| {
            let usual = || Some(home.join(".postgresql").join(usual)).filter(|path| path.exists());
            parameters.get(name).map(PathBuf::from).or_else(usual).filter(|_| mode != "disable")
        };
        let roots = match file("sslrootcert", "root.crt") {
            _ if trusts_system => Some(rustls_native_certs::load_native_certs().certs),
            Some(path) if attempts == [SslMode::Require] => Some(read_all(&path)?),
            None if mode.starts_with("verify") => {
                return Err(format!(
                    "sslmode={mode} needs the authority's certificate: name it with sslrootcert or PGSSLROOTCERT, put \
                     it in ~/.postgresql/root.crt, or use sslrootcert=system"
                ));
            }
            _ => None,
        };
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let trust = roots.map(|roots| Trust::new(roots, file("sslcrl", "root.crl"), &provider)).transpose()?;
        let verifier = Verifier { trust, checks_name: mode == "verify-full", provider: Arc::clone(&provider) };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| error.to_string())?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match file("sslcert", "postgresql.crt") {
            Some(certificate) => {
                let path = file("sslkey", "postgresql.key").ok_or("sslcert needs its key: set sslkey or PGSSLKEY")?;
                let unusable = format!("{} cannot be read as a PEM key with no passphrase", path.display());
                let key = PrivateKeyDer::from_pem_file(&path).map_err(|_| unusable)?;
                let config = builder.with_client_auth_cert(read_all(&certificate)?, key);
                config.map_err(|error| format!("sslcert and sslkey cannot be used: {error}"))?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(Self { attempts, connector: MakeRustlsConnect::new(config) })
    }
}

fn read_all<T: PemObject>(path: &Path) -> Result<Vec<T>, String> {
    match T::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(items) if items.is_empty() => {
            Err(format!("{} has nothing of the expected kind in PEM form", path.display()))
        }
        items => items.map_err(|error| format!("{} cannot be read: {error}", path.display())),
    }
}

#[derive(Debug)]
struct Trust {
    roots: Vec<CertificateDer<'static>>,
    chains: Arc<WebPkiServerVerifier>,
}

impl Trust {
    fn new(
        roots: Vec<CertificateDer<'static>>,
        revoked: Option<PathBuf>,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Self, String> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let revoked = revoked.map(|path| read_all(&path)).transpose()?.unwrap_or_default();
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), Arc::clone(provider)).with_crls(revoked);
        Ok(Self { roots, chains: chains.build().map_err(|error| format!("sslrootcert cannot be used: {error}"))? })
    }
}

/// Checks as much as the mode asks for. With no trust, the connection is only encrypted.
#[derive(Debug)]
struct Verifier {
    trust: Option<Trust>,
    checks_name: bool,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        match trust.chains.verify_server_cert(own, intermediates, name, ocsp, now) {
            // The name is checked last, so the chain is sound.
            Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext { .. })) => {}
            // A self-signed certificate usually claims to be an authority, which is refused after its dates are checked.
            Err(Error::InvalidCertificate(CertificateError::Other(_))) if trust.roots.contains(own) => {}
            outcome => return outcome,
        }
        if self.checks_name && !has_only_common_name(&parsed(own)?, name) {
            verify_server_name(&own.try_into()?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        // Given the whole certificate, it would refuse one of version 1, which is good enough for encrypting.
        let key = parsed(certificate)?.tbs_certificate.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?.into();
        crypto::verify_tls13_signature_with_raw_key(
            message,
            &key,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

fn parsed(certificate: &CertificateDer<'_>) -> Result<Certificate, CertificateError> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)
}

/// As in libpq, a certificate with no alternative names is for the host that is its common name.
fn has_only_common_name(certificate: &Certificate, host: &ServerName<'_>) -> bool {
    let (content, host) = (&certificate.tbs_certificate, host.to_str());
    let common_name = content.subject.0.iter().flat_map(|part| part.0.iter()).find(|part| part.oid == CN);
    content.extensions.iter().flatten().all(|extension| extension.extn_id != ID_CE_SUBJECT_ALT_NAME)
        && common_name.is_some_and(|name| name.value.value().eq_ignore_ascii_case(host.as_bytes()))
}
