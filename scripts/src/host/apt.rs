// SPDX-License-Identifier: GPL-2.0

//! Fetches Debian packages through a private apt state, and unpacks them in the cache.
//!
//! apt checks the archive's signatures. Nothing is installed, so no root is needed.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, SystemTime},
};

use anyhow::{bail, Context, Result};

use super::{cache, lock, log_path, note, output, run, Progress};

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
const MIRROR: &str = "http://deb.debian.org/debian";
const SECURITY_MIRROR: &str = "http://deb.debian.org/debian-security";
const LIST_LIFETIME: Duration = Duration::from_secs(6 * 3600);

/// What packages are wanted for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// To run here: only what this host lacks.
    Host,
    /// To run in a ppc64le guest: every dependency.
    Guest,
    /// One package, without its dependencies.
    Data,
}

/// Tells whether this host can fetch from Debian's archive.
pub fn available() -> bool {
    Path::new(KEYRING).exists()
        && ["apt-get", "dpkg-deb"]
            .iter()
            .all(|program| which::which(program).is_ok())
}

/// Tells whether the lab fetches its tools. The packages that it names are Debian 12's.
pub fn fetches_tools() -> bool {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let says = |wanted| release.lines().any(|line| line == wanted);
    !super::flag("PACA_LAB_HOST_TOOLS")
        && says("ID=debian")
        && says("VERSION_CODENAME=bookworm")
        && available()
}

/// Unpacks `packages` under `root`. A name may end in `/suite`.
pub fn unpack(what: &str, packages: &[&str], purpose: Purpose, root: &Path) -> Result<()> {
    let state = cache()?.join("apt");
    let _lock = lock(&state)?;
    update(&state)?;

    let archives = state.join("archives");
    let fetch = || {
        let mut apt = apt_get(&state);
        apt.current_dir(&archives);
        if purpose == Purpose::Data {
            apt.arg("download");
        } else {
            apt.args([
                "install",
                "--download-only",
                "--no-install-recommends",
                "-y",
            ]);
        }
        if purpose == Purpose::Guest {
            apt.args([
                "-oAPT::Architecture=ppc64el",
                "-oDir::State::status=/dev/null",
            ]);
        }
        apt.args(packages);
        apt
    };
    fs::create_dir_all(root)?;
    if archives.exists() {
        fs::remove_dir_all(&archives)?;
    }
    fs::create_dir_all(archives.join("partial"))?;
    let wanted = downloads(&output(fetch().args(["-qq", "--print-uris"]))?);
    if wanted.is_empty() {
        return Ok(());
    }
    let names: Vec<_> = wanted.iter().map(Download::package).collect();
    let bytes: u64 = wanted.iter().map(|download| download.size).sum();
    let message = format!(
        "fetching {what} ({} MB) into {}; nothing is installed on this host. Packages: {}",
        bytes.div_ceil(1_000_000),
        root.display(),
        names.join(" ")
    );
    note(message);
    if let Err(err) = run(&mut fetch(), &format!("fetching {what}"), &log_path("apt")?) {
        // The lists may name a version that has left the archive.
        fs::remove_file(state.join("updated"))?;
        return Err(err);
    }

    let mut progress = Progress::new(&format!("unpacking {what}"));
    for download in &wanted {
        // A host's programs must keep the C library that matches its dynamic linker.
        if purpose != Purpose::Host || download.package() != "libc6" {
            progress.update(download.package());
            let deb = archives.join(&download.file);
            output(Command::new("dpkg-deb").arg("-x").arg(deb).arg(root))?;
        }
    }
    Ok(fs::remove_dir_all(archives)?)
}

fn apt_get(state: &Path) -> Command {
    let mut apt = Command::new("apt-get");
    apt.env("LC_ALL", "C").arg("-c").arg(state.join("apt.conf"));
    apt
}

/// Writes the private configuration and fetches the package lists, unless they are recent.
fn update(state: &Path) -> Result<()> {
    let stamp = state.join("updated");
    let updated = fs::metadata(&stamp).and_then(|meta| meta.modified());
    if updated.is_ok_and(|time| time + LIST_LIFETIME > SystemTime::now()) {
        return Ok(());
    }
    if !available() {
        bail!("fetching from Debian needs apt-get, dpkg-deb and {KEYRING}");
    }
    for dir in ["lists/partial", "archives/partial", "empty"] {
        fs::create_dir_all(state.join(dir))?;
    }
    let arch = output(Command::new("dpkg").arg("--print-architecture"))?;
    let targets = output(Command::new("apt-get").args([
        "indextargets",
        "--no-release-info",
        "--format=$(RELEASE) $(COMPONENT) $(REPO_URI)",
    ]))?;
    fs::write(state.join("sources.list"), sources(&targets, arch.trim()))?;
    fs::write(state.join("apt.conf"), config(state, arch.trim()))?;
    let mut apt = apt_get(state);
    apt.args(["update", "--error-on=any"]);
    note("fetching Debian's package lists");
    run(&mut apt, "fetching the package lists", &log_path("apt")?)
        .context("cannot reach Debian's archive; PACA_LAB_MIRROR names another mirror")?;
    Ok(fs::write(stamp, "")?)
}

/// Read after the host's own configuration, so that its proxy holds and its hooks do not.
fn config(state: &Path, arch: &str) -> String {
    let state = state.display();
    format!(
        r#"#clear APT::Update;
#clear APT::Architectures;
#clear APT::Default-Release;
#clear DPkg;
APT::Architectures {{ "{arch}"; "ppc64el"; }};
APT::Get::AllowUnauthenticated "false";
APT::Sandbox::User "root";
Acquire::AllowInsecureRepositories "false";
Acquire::GzipIndexes "false";
Acquire::Languages "none";
Acquire::Retries "3";
Debug::NoLocking "true";
Dir::Cache "{state}";
Dir::Cache::archives "{state}/archives";
Dir::Cache::pkgcache "";
Dir::Cache::srcpkgcache "";
Dir::Etc::Preferences "/dev/null";
Dir::Etc::PreferencesParts "{state}/empty";
Dir::Etc::SourceList "{state}/sources.list";
Dir::Etc::SourceParts "{state}/empty";
Dir::Log "{state}";
Dir::State::Lists "{state}/lists";
Dir::State::extended_states "{state}/extended_states";
"#
    )
}

/// Lists the suites that the lab uses, on the mirrors that `targets` says this host uses.
fn sources(targets: &str, arch: &str) -> String {
    let mirrors = |suite: &str| {
        let prefix = format!("{suite} main ");
        targets
            .lines()
            .filter_map(move |line| line.strip_prefix(&prefix))
    };
    // Other publishers have a "bookworm main" too, but only Debian has its updates.
    let chosen = std::env::var("PACA_LAB_MIRROR").ok();
    let main = chosen
        .as_deref()
        .or_else(|| mirrors("bookworm-updates").next())
        .or_else(|| mirrors("bookworm").find(|uri| uri.ends_with("/debian/")))
        .unwrap_or(MIRROR);
    let security = mirrors("bookworm-security")
        .next()
        .unwrap_or(SECURITY_MIRROR);
    let both = format!("{arch},ppc64el");
    [
        (both.as_str(), main, "bookworm"),
        (arch, security, "bookworm-security"),
        (arch, main, "bookworm-backports"),
        (arch, main, "trixie-backports"),
    ]
    .map(|(arch, uri, suite)| {
        format!("deb [arch={arch} target=Packages signed-by={KEYRING}] {uri} {suite} main\n")
    })
    .concat()
}

#[derive(Debug, PartialEq)]
struct Download {
    file: PathBuf,
    size: u64,
}

impl Download {
    fn package(&self) -> &str {
        let file = self.file.to_str().unwrap_or_default();
        file.split('_').next().unwrap_or(file)
    }
}

/// Reads the output of `apt-get --print-uris`.
fn downloads(listing: &str) -> Vec<Download> {
    let parse = |line: &str| {
        let mut fields = line.strip_prefix('\'')?.split(' ').skip(1);
        Some(Download {
            file: fields.next()?.into(),
            size: fields.next()?.parse().ok()?,
        })
    };
    listing.lines().filter_map(parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mirror_is_the_hosts_and_not_another_publishers() {
        let targets = "bookworm main https://vendor.example/apt/\n\
                       bookworm main http://mirror.example/debian/\n";
        let sources = sources(targets, "arm64");
        assert!(sources.contains("http://mirror.example/debian/ trixie-backports main"));
        assert!(sources.contains("[arch=arm64,ppc64el "));
        assert!(!sources.contains("vendor"));
    }

    #[test]
    fn downloads_are_read_from_the_listing() {
        let listing = "Reading\n'http://m/b.deb' bison_2%3a3.8_amd64.deb 1174528 MD5Sum:0\n";
        let downloads = downloads(listing);
        assert_eq!(downloads.len(), 1);
        assert_eq!(downloads[0].package(), "bison");
        assert_eq!(downloads[0].size, 1_174_528);
    }
}
