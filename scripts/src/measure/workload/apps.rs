// SPDX-License-Identifier: GPL-2.0

//! Debian's builds of real applications. Each has a script in `scripts/guest/apps`, whose first
//! argument is the step to take.

use std::path::PathBuf;

use anyhow::{ensure, Context, Result};
use fs_err as fs;

use crate::build::Kernel;
use crate::guest::{Guest, Packages, Sched, Session};
use crate::host;

/// Where the guest has the script.
pub const SCRIPT: &str = "/bin/lab-app";

#[derive(Debug, PartialEq)]
pub struct App {
    script: &'static str,
    packages: &'static [&'static str],
    /// What it uses of them.
    files: &'static [&'static str],
    /// The directories that their installation would create.
    directories: &'static [&'static str],
    /// If it has a server, that one's domain in Debian's policy.
    domain: Option<&'static str>,
    /// The directory that the step `data` fills. That is slow, so it is kept in the cache.
    data: Option<&'static str>,
}

pub const REDIS: App = App {
    script: "redis",
    packages: &["redis-server"],
    files: &["/usr/bin/redis-server", "/usr/bin/redis-benchmark"],
    directories: &["/var/lib/redis"],
    domain: Some("redis_t"),
    data: None,
};

pub const NGINX: App = App {
    script: "nginx",
    packages: &["apache2-utils", "nginx"],
    files: &["/usr/sbin/nginx", "/usr/bin/ab", "/usr/share/nginx/html"],
    directories: &["/etc/nginx", "/var/lib/nginx", "/var/log/nginx"],
    domain: Some("httpd_t"),
    data: None,
};

pub const POSTGRES: App = App {
    script: "postgres",
    packages: &["postgresql-15"],
    files: &[
        "/usr/lib/postgresql/15/bin/initdb",
        "/usr/lib/postgresql/15/bin/pgbench",
        "/usr/lib/postgresql/15/bin/postgres",
        "/usr/lib/postgresql/15/lib/dict_snowball.so",
        "/usr/lib/postgresql/15/lib/plpgsql.so",
        "/usr/share/postgresql/15",
        "/usr/share/zoneinfo/UTC",
    ],
    directories: &[],
    domain: Some("postgresql_t"),
    data: Some("var/lib/postgresql/15/main"),
};

pub const SQLITE: App = App {
    script: "sqlite",
    packages: &["sqlite3"],
    files: &["/usr/bin/sqlite3"],
    directories: &[],
    domain: None,
    data: None,
};

impl App {
    /// In the fair class, chance would move a sample by up to a third.
    pub fn session(&self) -> Session {
        Session {
            packages: self.packages(),
            sched: Some(Sched::Fifo),
            setup: Some(format!("{SCRIPT} setup")),
            server: self.domain.map(|_| format!("{SCRIPT} server")),
            ..Session::default()
        }
    }

    fn packages(&self) -> Packages {
        let owned = |names: &[&str]| Vec::from_iter(names.iter().map(|&name| name.to_owned()));
        Packages {
            names: owned(self.packages),
            only: owned(self.files),
        }
    }

    fn script(&self) -> Result<PathBuf> {
        host::asset(format!("scripts/guest/apps/{}", self.script))
    }

    /// Adds what the packages do not have to a `guest` on `kernel`.
    pub fn install(&self, guest: Guest, kernel: &Kernel) -> Result<Guest> {
        let guest = self.directories.iter().fold(guest, Guest::directory);
        let guest = guest.put_as(SCRIPT, self.script()?);
        Ok(match self.data {
            Some(dir) => guest.put_as(format!("/{dir}"), self.make_data(dir, kernel)?),
            None => guest,
        })
    }

    /// Only a guest can run the programs that make it. Any kernel will do.
    fn make_data(&self, data: &str, kernel: &Kernel) -> Result<PathBuf> {
        let key = host::Key::new().add(format!("{:?}", self.packages().root()?));
        let key = key.add(fs::read(self.script()?)?).finish();
        let dir = host::cached("guest", format!("data-{key}"), |dir| {
            host::note(format!("creating the database for {}", self.script));
            let session = Session {
                packages: self.packages(),
                get: vec![format!("/{data}")],
                get_into: dir.into(),
                ..Session::default()
            };
            let made = session.folder(&kernel.name).join(data);
            let guest = Guest::new(kernel).module(false).selinux(false).icount();
            let guest = guest.session(session).put_as(SCRIPT, self.script()?);
            guest.command(&[SCRIPT, "data"]).run()?.success()?;
            fs::rename(made, dir.join("data")).context("the guest sent no database")
        })?;
        Ok(dir.join("data"))
    }

    /// Checks, in what the session `said`, that Debian's policy confined the server.
    pub fn check_domain(&self, said: &str) -> Result<()> {
        let confined = |domain| said.contains(&format!("runs as system_u:system_r:{domain}:"));
        ensure!(
            self.domain.is_none_or(confined),
            "{} did not run in its own SELinux domain: {}",
            self.script,
            said.trim()
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_application_is_pinned() {
        for app in [REDIS, NGINX, POSTGRES, SQLITE] {
            host::Pin::all(app.packages).unwrap();
        }
    }

    #[test]
    fn a_server_outside_its_domain_is_an_error() {
        let runs = |domain| format!("the server runs as system_u:system_r:{domain}:s0");
        assert!(REDIS.check_domain(&runs("redis_t")).is_ok());
        assert!(REDIS.check_domain(&runs("initrc_t")).is_err());
        assert!(SQLITE.check_domain("").is_ok());
    }
}
