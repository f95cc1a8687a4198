// SPDX-License-Identifier: GPL-2.0

//! The options that prepare a guest for a user's command, whatever is then done with it.

use std::path::PathBuf;

use anyhow::Result;

use super::{
    image::check_files,
    packages::{self, Packages},
    policy::Policy,
    session::Session,
};

#[derive(clap::Args)]
#[group(requires = "command")]
pub struct SessionArgs {
    /// Copy this file or directory into the working directory; may be repeated
    #[arg(long, value_name = "FILE")]
    put: Vec<PathBuf>,

    /// Unpack this ppc64el package of Debian 12, and its dependencies; repeat for more
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = packages::name)]
    package: Vec<String>,

    /// Run this shell script first. It must succeed
    #[arg(long, value_name = "SCRIPT")]
    setup: Option<String>,

    /// Then start a server with this shell script, and wait until it listens on a socket
    #[arg(long, value_name = "SCRIPT")]
    server: Option<String>,

    /// At the end, bring this file or directory back from the guest; may be repeated
    #[arg(long, value_name = "FILE")]
    get: Vec<String>,

    /// Where those go, in a folder for each kernel
    #[arg(
        long,
        value_name = "DIR",
        default_value = "from-guest",
        requires = "get"
    )]
    get_into: PathBuf,
}

impl SessionArgs {
    /// Fetches the packages and checks the files, so that a mistake shows before any build.
    pub fn open(&self) -> Result<Session> {
        let mut names = self.package.clone();
        names.sort();
        names.dedup();
        let packages = Packages {
            names,
            only: Vec::new(),
        };
        check_files(&self.put, &packages)?;
        if let Some(name) = (self.get.iter()).find(|name| name.is_empty() || name.contains('\n')) {
            refuse!("--get cannot bring back {name:?}");
        }
        if self.get_into.ancestors().any(|dir| dir.is_file()) && !self.get.is_empty() {
            refuse!("{} is not a directory", self.get_into.display());
        }
        let script = |text: &Option<String>| text.as_ref().map(|text| text.replace("\r\n", "\n"));
        Ok(Session {
            put: self.put.clone(),
            packages,
            sched: None,
            setup: script(&self.setup),
            server: script(&self.server),
            get: self.get.clone(),
            get_into: self.get_into.clone(),
        })
    }
}

#[derive(clap::Args)]
pub struct PolicyArgs {
    /// The SELinux policy to enforce: lab, which has one type; debian; or a compiled policy file
    /// [default: lab, or debian for an application]
    #[arg(long, value_name = "POLICY")]
    policy: Option<PathBuf>,

    /// Label the guest's files from this file_contexts, for a policy file
    #[arg(long, value_name = "FILE", requires = "policy")]
    file_contexts: Option<PathBuf>,
}

impl PolicyArgs {
    /// The policy that was chosen, if any.
    pub fn open(&self) -> Result<Option<Policy>> {
        let open = |name: &PathBuf| match (name.to_str(), &self.file_contexts) {
            (Some("lab"), None) => Ok(Policy::Lab),
            (Some("debian"), None) => Ok(Policy::Debian),
            (Some("lab" | "debian"), _) => Err(bad_input!("--file-contexts is for a policy file")),
            (_, contexts) => Policy::open(name, contexts.as_deref()),
        };
        self.policy.as_ref().map(open).transpose()
    }
}
