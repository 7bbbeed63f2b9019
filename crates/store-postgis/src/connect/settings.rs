//! Where to connect, and as whom. As in libpq, the URL comes first, then the service file, the variables and defaults.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_postgres::Config;

use super::files;
use super::tls::Tls;
use super::url::{self, Parameters};

/// What the client library takes as it stands: the keyword, its variable and our default.
const PASSED_ON: [(&str, &str, &str); 13] = [
    ("user", "PGUSER", ""),
    ("dbname", "PGDATABASE", ""),
    ("options", "PGOPTIONS", ""),
    ("application_name", "PGAPPNAME", "geoingest"),
    ("connect_timeout", "PGCONNECT_TIMEOUT", "10"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", ""),
    ("channel_binding", "PGCHANNELBINDING", ""),
    ("sslnegotiation", "PGSSLNEGOTIATION", ""),
    ("keepalives", "", ""),
    ("keepalives_idle", "", "30"),
    ("keepalives_interval", "", "10"),
    ("keepalives_count", "", "3"),
    ("tcp_user_timeout", "", "120000"),
];
const HANDLED_HERE: [(&str, &str, &str); 12] = [
    ("host", "PGHOST", ""),
    ("hostaddr", "PGHOSTADDR", ""),
    ("port", "PGPORT", ""),
    ("password", "PGPASSWORD", ""),
    ("passfile", "PGPASSFILE", ""),
    ("service", "", ""),
    ("schema", "", ""),
    ("sslmode", "PGSSLMODE", ""),
    ("sslrootcert", "PGSSLROOTCERT", ""),
    ("sslcrl", "PGSSLCRL", ""),
    ("sslcert", "PGSSLCERT", ""),
    ("sslkey", "PGSSLKEY", ""),
];
/// Where Linux distributions put the server's socket, and where it is by default.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// It holds passwords, so it cannot be printed.
pub(crate) struct Settings {
    /// The URL without its secrets.
    pub location: String,
    /// One for each host, in the order in which they are tried.
    pub(super) servers: Vec<Config>,
    pub(super) tls: Tls,
    /// With none, it is the first of the search path.
    pub(super) schema: Option<String>,
    /// Why the password file was passed over.
    pub(super) password_remark: Option<String>,
}

impl Settings {
    pub(crate) fn new(url: &str, variables: Variables<'_>) -> Result<Self, String> {
        let home = variables("HOME").map(PathBuf::from).unwrap_or_default();
        let parameters = completed(url::parse(url)?, &home, variables)?;
        let get = |name: &str| parameters.get(name).map_or("", String::as_str);
        let password_file = parameters.get("passfile").map_or_else(|| home.join(".pgpass"), PathBuf::from);
        let (shared, mut password_remark) = (shared_config(&parameters)?, None);
        let (mut servers, mut shown) = (Vec::new(), Vec::new());
        for [host, address, port] in addresses(&parameters)? {
            let mut server = shared.clone();
            server.host(host).port(port.parse().map_err(|_| "the port is not a number from 0 to 65535")?);
            if !address.is_empty() {
                server.hostaddr(address.parse().map_err(|_| "hostaddr is not an IP address")?);
            }
            let known_as = if SOCKET_FOLDERS.contains(&host) { "localhost" } else { host };
            let password = parameters.get("password").cloned().or_else(|| {
                let found = files::password(&password_file, [known_as, port, get("dbname"), get("user")]);
                found.map_err(|remark| password_remark = Some(remark)).ok()?
            });
            if let Some(password) = password {
                server.password(password);
            }
            servers.push(server);
            shown.push(if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") });
        }
        let (schema, shown) = (parameters.get("schema").cloned(), shown.join(",").replace('/', "%2F"));
        let query = schema.as_ref().map(|schema| format!("?schema={schema}")).unwrap_or_default();
        let location = format!("postgresql://{}@{shown}/{}{query}", get("user"), get("dbname"));
        Ok(Self { location, servers, tls: Tls::new(&parameters, &home)?, schema, password_remark })
    }

    pub(super) fn time_to_connect(server: &Config) -> Duration {
        server.get_connect_timeout().copied().unwrap_or(Duration::MAX)
    }
}

/// With what the service file, the variables and the defaults add, and without empty values.
fn completed(mut parameters: Parameters, home: &Path, variables: Variables<'_>) -> Result<Parameters, String> {
    let service = parameters.get("service").cloned().or_else(|| variables("PGSERVICE"));
    if let Some(name) = service.filter(|name| !name.is_empty()) {
        let own = variables("PGSERVICEFILE").map_or_else(|| home.join(".pg_service.conf"), PathBuf::from);
        let system = variables("PGSYSCONFDIR").map(|folder| Path::new(&folder).join("pg_service.conf"));
        let section = files::service(&own, &name).or_else(|| files::service(&system?, &name));
        let mut section = section.ok_or_else(|| format!("{} has no service named {name:?}", own.display()))?;
        section.append(&mut parameters);
        parameters = section;
    }
    let known = || PASSED_ON.iter().chain(&HANDLED_HERE);
    if let Some(unknown) = parameters.keys().find(|name| known().all(|own| own.0 != *name)) {
        let names: Vec<_> = known().map(|own| own.0).collect();
        return Err(format!("the parameter {unknown:?} is not supported; these are: {}", names.join(", ")));
    }
    for &(name, variable, default) in known() {
        let given = || Some(variable).filter(|variable| !variable.is_empty()).and_then(variables);
        parameters.entry(name.into()).or_insert_with(|| given().unwrap_or(default.into()));
    }
    parameters.retain(|_, value| !value.is_empty());
    let user = parameters.get("user").cloned().or_else(|| whoami::username().ok());
    let user = user.ok_or("there is no user name: put one in the URL, or set PGUSER")?;
    parameters.entry("dbname".into()).or_insert_with(|| user.clone());
    parameters.insert("user".into(), user);
    Ok(parameters)
}

fn shared_config(parameters: &Parameters) -> Result<Config, String> {
    let pairs = PASSED_ON.iter().filter_map(|(name, ..)| {
        let value = parameters.get(*name)?.replace('\\', "\\\\").replace('\'', "\\'");
        Some(format!("{}='{value}'", name.replace("keepalives_count", "keepalives_retries")))
    });
    let parsed = pairs.collect::<Vec<_>>().join(" ").parse();
    parsed.map_err(|error: tokio_postgres::Error| error.source().unwrap_or(&error).to_string())
}

/// The name, IP address (or nothing) and port of each host.
fn addresses(parameters: &Parameters) -> Result<Vec<[&str; 3]>, String> {
    let each = |name| parameters.get(name).map_or(Vec::new(), |values| values.split(',').collect());
    let [hosts, addresses, ports] = ["host", "hostaddr", "port"].map(each);
    let count = hosts.len().max(addresses.len()).max(1);
    if ![0, 1, count].contains(&ports.len()) {
        return Err(format!("there are {} ports for {count} hosts", ports.len()));
    }
    let socket_folder = SOCKET_FOLDERS[usize::from(!Path::new(SOCKET_FOLDERS[0]).is_dir())];
    let address = |place: usize| {
        let [host, address, port] = [hosts.get(place), addresses.get(place), ports.get(place).or(ports.first())]
            .map(|value| value.copied().filter(|value| !value.is_empty()));
        // An address is reached by TCP, so a socket's folder must not excuse it from TLS.
        let host = host.filter(|host| address.is_none() || !host.starts_with('/'));
        [host.or(address).unwrap_or(socket_folder), address.unwrap_or_default(), port.unwrap_or("5432")]
    };
    Ok((0..count).map(address).collect())
}

#[cfg(test)]
mod tests;
