//! libpq's URLs, which may have several hosts, a socket's folder as the host, or no host at all.
//!
//! A password with a stray `/` or `?` can land in any part, so no error repeats the URL.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

/// Values by libpq's keywords.
pub(super) type Parameters = BTreeMap<String, String>;

const MALFORMED: &str = "the URL is not like postgresql://user:password@host:port/database?name=value; \
                         within a part, write @ as %40, / as %2F, ? as %3F and % as %25";

pub(super) fn parse(url: &str) -> Result<Parameters, String> {
    let rest = url.strip_prefix("postgresql://").or_else(|| url.strip_prefix("postgres://")).ok_or(MALFORMED)?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (login, addresses) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = addresses.split(',').map(host_and_port).unzip();
    if database.contains('@') || ports.iter().any(|port| !port.is_empty() && port.parse::<u16>().is_err()) {
        return Err(MALFORMED.into());
    }
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let mut pairs =
        vec![("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
    pairs.retain(|(_, value)| !value.is_empty());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let is_keyword = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        pairs.push(pair.split_once('=').filter(|(name, _)| is_keyword(name)).ok_or(MALFORMED)?);
    }
    let decoded = |value| percent_decode_str(value).decode_utf8().map_err(|_| MALFORMED);
    pairs.into_iter().map(|(name, value)| Ok((name.into(), decoded(value)?.into()))).collect()
}

fn host_and_port(address: &str) -> (&str, &str) {
    match address.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, rest)) => (host, rest.strip_prefix(':').unwrap_or(rest)),
        None => address.split_once(':').unwrap_or((address, "")),
    }
}
