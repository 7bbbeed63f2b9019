//! The `tokens` and `tls` of a configuration.

use std::sync::Arc;

use geoingest_hocon::Node;
use geoingest_store::Authorisations;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::ConfigError;
use super::section::{Section, items, one_of, path, text};
use crate::Caller;
use crate::caller::{Scope, Tokens};

pub(super) fn tokens(root: &Section<'_>) -> Result<Tokens, ConfigError> {
    let mut tokens = Tokens::default();
    for member in root.named("tokens")? {
        // Any other message would quote the value, which is likely to be the secret.
        let expected = |_| member.node.error("write a token as { secret = \"...\", scope = read }");
        member.node.members().map_err(expected)?;
        let section = Section::new(&member.node, &["secret", "scope", "authorisations"])?;
        let scope = |node| one_of(node, &[("read", Scope::Read), ("write", Scope::Write)]);
        let terms = section.node("authorisations").map(items).unwrap_or_default();
        let caller = Caller {
            name: member.key.clone(),
            scopes: section.required("scope", |node| items(node).iter().map(scope).collect())?,
            authorisations: terms.iter().map(text).collect::<Result<Authorisations, _>>()?,
        };
        let secret = section.required("secret", Ok)?;
        if secret.text()?.is_empty() || !secret.text()?.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(secret.error("a secret is ASCII with no spaces, such as the output of openssl rand -hex 32"));
        }
        if let Some(twin) = tokens.add(secret.text()?, caller) {
            return Err(member.key_origin.error(format!("this token has the same secret as {:?}", twin.name)));
        }
    }
    Ok(tokens)
}

pub(super) fn tls(node: &Node) -> Result<Arc<ServerConfig>, ConfigError> {
    let section = Section::new(node, &["certificate", "key"])?;
    let chain = section.required("certificate", |node| {
        let chain = CertificateDer::pem_file_iter(path(node)?).and_then(Iterator::collect);
        chain.map_err(|error| node.error(format!("cannot read the certificates, as PEM: {error}")))
    })?;
    let key = section.required("key", |node| {
        PrivateKeyDer::from_pem_file(path(node)?)
            .map_err(|error| node.error(format!("cannot read the key, as PEM: {error}")))
    })?;
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
    config.map(Arc::new).map_err(|error| node.error(format!("this certificate and key cannot be used: {error}")))
}
