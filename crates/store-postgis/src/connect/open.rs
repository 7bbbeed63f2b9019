//! Making a connection, and finding out what it has reached.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::executor::block_on;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};

use super::{Connection, Settings};
use crate::fault::Fault;
use crate::sql::{identifier, literal};

/// Drives every socket, so that callers are plain threads that block.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).thread_name("postgis").enable_all().build());

/// Runs `work` next to the sockets, and waits for it.
pub(super) fn on_runtime<T: Send + 'static>(
    limit: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>> + Send + 'static,
) -> Result<T, Fault> {
    let runtime = RUNTIME.as_ref().map_err(|error| Fault::Other(format!("cannot start a thread: {error}")))?;
    let outcome = block_on(runtime.spawn(async move { tokio::time::timeout(limit, work).await }));
    let outcome = outcome.map_err(|error| Fault::Other(error.to_string()))?;
    Ok(outcome.map_err(|_| Fault::Unavailable(format!("there was no answer in {} s", limit.as_secs())))??)
}

/// Where in the database things are.
#[derive(Debug, Default)]
pub(crate) struct Site {
    /// The schema that is the store.
    pub schema: String,
    /// The schema of PostGIS, quoted. It need not be on the search path.
    pub postgis: String,
    /// Whether text is kept as we send it, and so has the same order of bytes.
    pub holds_utf8: bool,
    /// Changes when the server crashes, or another takes its place.
    pub incarnation: String,
}

impl Site {
    /// A table of the store, as SQL names it.
    pub(crate) fn relation(&self, name: &str) -> String {
        format!("{}.{}", identifier(&self.schema), identifier(name))
    }
}

impl Settings {
    pub(super) fn connect(&self) -> Result<Connection, Fault> {
        let mut outcome = Err(Fault::Other("there is no host".into()));
        for server in &self.servers {
            outcome = outcome.or_else(|_| self.log_in(server));
        }
        let client = outcome.map_err(|fault| self.explained(&fault))?;
        let mut connection = Connection::new(client, self.tls.connector.clone());
        connection.site = Arc::new(self.survey(&mut connection)?);
        Ok(connection)
    }

    fn log_in(&self, server: &Config) -> Result<Client, Fault> {
        let attempt = |mode| {
            let (mut config, connector) = (server.clone(), self.tls.connector.clone());
            config.ssl_mode(mode);
            on_runtime(Self::time_to_connect(server), async move {
                let (client, socket) = config.connect(connector).await?;
                tokio::spawn(socket);
                Ok(client)
            })
        };
        if matches!(server.get_hosts(), [Host::Unix(_)]) {
            return attempt(SslMode::Disable);
        }
        attempt(self.tls.attempts[0]).or_else(|fault| {
            let is_turned_away =
                matches!(fault, Fault::Other(_)) || fault.is(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION);
            match self.tls.attempts.get(1) {
                Some(&other) if is_turned_away => attempt(other).map_err(|_| fault),
                _ => Err(fault),
            }
        })
    }

    fn explained(&self, fault: &Fault) -> Fault {
        let text = fault.to_string();
        if matches!(fault, Fault::Unavailable(_)) {
            return Fault::Unavailable(format!("cannot connect: {text}; check the host, the port and the server"));
        }
        let advice = if fault.is(&SqlState::INVALID_PASSWORD) || text.ends_with("password missing") {
            self.password_remark.as_deref().unwrap_or("give the password in the URL, PGPASSWORD or ~/.pgpass")
        } else if text.contains("TLS") {
            "check sslmode, sslrootcert and the host's name"
        } else {
            "check the user and the database"
        };
        Fault::Other(format!("cannot connect: {text}; {advice}"))
    }

    fn survey(&self, connection: &mut Connection) -> Result<Site, Fault> {
        let wanted = self.schema.as_deref().map_or("current_schema()".into(), literal);
        // The server's statistics are reset by a crash, and kept by a clean restart.
        let found = connection.query(&format!(
            "SELECT (SELECT nspname FROM pg_namespace WHERE nspname = {wanted}),
                    (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'postgis'),
                    extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()),
                    current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII')"
        ))?;
        let [schema, postgis, incarnation] = [0, 1, 2].map(|place| found.first(place).to_owned());
        if postgis.is_empty() {
            let reason = "the database lacks the PostGIS extension: have its owner run CREATE EXTENSION postgis";
            return Err(Fault::Other(reason.into()));
        }
        if schema.is_empty() {
            return Err(Fault::Other(match &self.schema {
                Some(name) => format!("the database has no schema {name:?}: run CREATE SCHEMA {}", identifier(name)),
                None => "no schema of the search path exists: name one with ?schema= in the URL".into(),
            }));
        }
        Ok(Site { schema, postgis, holds_utf8: found.first(3) == "t", incarnation })
    }
}
