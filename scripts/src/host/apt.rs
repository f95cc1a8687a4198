// SPDX-License-Identifier: GPL-2.0

//! Fetches packages through a private apt state, and unpacks them in the cache.
//!
//! apt checks the archive's signatures. Nothing is installed, so no root is needed.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use fs_err as fs;

use super::{
    cache, cached, lock, log_path, note, output,
    package_lists::{architecture, PackageLists},
    run,
    system::glibc_minor,
    tools::{key, Purpose, Tools},
    Family, Mirrors, Progress, Scratch, System,
};

const KEYRING: &str = "usr/share/keyrings/debian-archive-keyring.gpg";

/// What another release's programs may take from a host whose C library is as new as theirs.
const ON_EVERY_HOST: &str = "binutils debconf dpkg gcc init-system-helpers libc-dev libc6 \
    libc6-dev libgcc-s1 libstdc++6 libzstd1 perl python3 zlib1g";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Archive {
    /// The host's own sources.
    Host,
    /// With its backports, and Debian 13's for the kernel source.
    Debian12,
    Debian13,
    /// Still Debian's testing, and the first with herd7.
    Debian14,
}

/// Tells whether this host can fetch from Debian's archive.
pub fn available() -> bool {
    let installed = |program| which::which(program).is_ok();
    (System::get().family == Family::Debian || Path::new("/").join(KEYRING).exists())
        && installed("apt-get")
        && installed("dpkg-deb")
}

/// Tells whether the lab fetches its tools. The compilers are Debian 12's on every such host.
pub fn fetches_tools() -> bool {
    !super::flag("PACA_LAB_HOST_TOOLS")
        && System::get().family == Family::Debian
        && Archive::Debian12.purpose() != Purpose::Alone
        && available()
}

impl Archive {
    /// Says how this archive's programs can run on this host.
    pub fn purpose(self) -> Purpose {
        let (codename, glibc) = match self {
            Self::Host => return Purpose::Host,
            Self::Debian12 => ("bookworm", 36),
            Self::Debian13 => ("trixie", 41),
            // Its C library still moves on, so no other release's will do.
            Self::Debian14 => ("forky", u32::MAX),
        };
        if System::get().is_debian(codename) {
            Purpose::Host
        } else if glibc_minor() >= glibc {
            Purpose::Beside
        } else {
            Purpose::Alone
        }
    }

    /// Unpacks `packages` under `root`. A name may end in `/suite` or `=version`.
    pub fn unpack(
        self,
        what: &str,
        packages: &[&str],
        purpose: Purpose,
        root: &Path,
    ) -> Result<()> {
        fs::create_dir_all(root)?;
        let downloads = Scratch::new_in(root)?;
        let debs = self.download(what, packages, purpose, downloads.path())?;
        let mut progress = Progress::new(&format!("unpacking {what}"));
        for deb in &debs {
            // A host's programs must keep the C library that matches its dynamic linker.
            if purpose != Purpose::Host || package(deb) != "libc6" {
                progress.update(package(deb));
                unpack_deb(deb, root)?;
            }
        }
        Ok(())
    }

    /// Fetches `packages` into the empty `dir`, and returns their files.
    pub fn download(
        self,
        what: &str,
        packages: &[&str],
        purpose: Purpose,
        dir: &Path,
    ) -> Result<Vec<PathBuf>> {
        if self == Self::Host && System::get().is_debian("bookworm") {
            return Self::Debian12.download(what, packages, purpose, dir);
        }
        let state = cache()?.join(match self {
            Self::Host => "apt-host",
            Self::Debian12 => "apt",
            Self::Debian13 => "apt-trixie",
            Self::Debian14 => "apt-forky",
        });
        super::hold(&state);
        let _lock = lock(&state)?;
        let sources = match self {
            Self::Host => None,
            _ => Some(self.sources(&Mirrors::get(), &architecture()?, &keyring()?)),
        };
        let lists = PackageLists::fetch(&state, sources.as_deref())?;

        let status = match purpose {
            Purpose::Host | Purpose::Data => None,
            Purpose::Beside => Some(assumed_status(&architecture()?)),
            Purpose::Alone | Purpose::Guest => Some(String::new()),
        };
        fs::write(state.join("status"), status.as_deref().unwrap_or_default())?;
        fs::create_dir_all(dir.join("partial"))?;
        let fetch = || {
            let mut apt = lists.apt_get();
            apt.arg(format!("-oDir::Cache::archives={}", dir.display()));
            if status.is_some() {
                apt.arg(format!("-oDir::State::status={}/status", state.display()));
            }
            if purpose == Purpose::Guest {
                // The other suites are the host's, and their packages for all architectures may
                // be too new. A name is no regular expression.
                apt.args(["-oAPT::Architecture=ppc64el", "-t", "bookworm"]);
                apt.arg("-oAPT::Cmd::Pattern-Only=true");
            }
            if purpose == Purpose::Data {
                apt.arg("download");
            } else {
                apt.args("install --download-only --no-install-recommends -y".split(' '));
            }
            apt.args(packages).current_dir(dir);
            apt
        };
        let wanted = downloads(&output(fetch().args(["-qq", "--print-uris"]))?);
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let (files, sizes): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
        let megabytes = sizes.iter().sum::<u64>().div_ceil(1_000_000);
        let names = Vec::from_iter(files.iter().map(|file| package(file))).join(" ");
        note(format!(
            "fetching {what} ({megabytes} MB) into the cache; nothing is installed on this host. \
             Packages: {names}"
        ));
        if let Err(err) = run(&mut fetch(), &format!("fetching {what}"), &log_path("apt")?) {
            // The lists may name a version that has left the archive.
            lists.expire();
            return Err(err);
        }
        Ok(files.iter().map(|file| dir.join(file)).collect())
    }

    fn sources(self, mirrors: &Mirrors, arch: &str, keyring: &Path) -> String {
        let both = format!("{arch},ppc64el");
        let suites: &[_] = match self {
            Self::Debian13 => &[(arch, &mirrors.debian, "trixie")],
            Self::Debian14 => &[(arch, &mirrors.debian, "forky")],
            _ => &[
                (both.as_str(), &mirrors.debian, "bookworm"),
                (arch, &mirrors.security, "bookworm-security"),
                (arch, &mirrors.debian, "bookworm-backports"),
                (arch, &mirrors.debian, "trixie-backports"),
            ],
        };
        let keyring = keyring.display();
        let line = |(arch, uri, suite): &(&str, &String, &str)| {
            format!("deb [arch={arch} target=Packages signed-by={keyring}] {uri} {suite} main\n")
        };
        suites.iter().map(line).collect()
    }
}

/// Unpacks a package's files under `root`, on a host without dpkg too.
pub fn unpack_deb(deb: &Path, root: &Path) -> Result<()> {
    if which::which("dpkg-deb").is_ok() {
        return output(Command::new("dpkg-deb").arg("-x").arg(deb).arg(root)).map(drop);
    }
    fs::create_dir_all(root)?;
    let parts = Scratch::new_in(root)?;
    let mut ar = Tools::on_path().command("ar x")?;
    output(ar.arg(deb).current_dir(parts.path()))?;
    let mut members = fs::read_dir(parts.path())?.flatten();
    let data = members.find(|file| file.file_name().to_string_lossy().starts_with("data.tar"));
    let data = data.with_context(|| format!("{} holds no files", deb.display()))?;
    let mut tar = Tools::on_path().command("tar --no-same-owner -xf")?;
    output(tar.arg(data.path()).current_dir(root)).map(drop)
}

/// Returns Debian's keys. Ubuntu has them in its own archive, and not installed.
fn keyring() -> Result<PathBuf> {
    let installed = Path::new("/").join(KEYRING);
    if installed.exists() {
        return Ok(installed);
    }
    let packages = ["debian-archive-keyring"];
    let fetch = |dir: &Path| Archive::Host.unpack("Debian's keys", &packages, Purpose::Data, dir);
    Ok(cached("tools", key("keyring", &packages), fetch)?.join(KEYRING))
}

/// A dpkg status that stands for any host, so that what is fetched does not depend on which.
fn assumed_status(arch: &str) -> String {
    let provides = ON_EVERY_HOST
        .split(' ')
        .map(|name| format!("{name} (= 99:0)"));
    format!(
        "Package: this-host\nStatus: install ok installed\nVersion: 1\nArchitecture: {arch}\n\
         Multi-Arch: allowed\nProvides: {}\n",
        Vec::from_iter(provides).join(", ")
    )
}

fn package(deb: &Path) -> &str {
    let file = deb.file_name().and_then(|name| name.to_str());
    file.and_then(|name| name.split('_').next()).unwrap_or("")
}

/// Reads the files and their sizes in the output of `apt-get --print-uris`.
fn downloads(listing: &str) -> Vec<(PathBuf, u64)> {
    let parse = |line: &str| {
        let mut fields = line.strip_prefix('\'')?.split(' ').skip(1);
        Some((fields.next()?.into(), fields.next()?.parse().ok()?))
    };
    listing.lines().filter_map(parse).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn downloads_are_read_from_the_listing() {
        let listing = "Reading\n'http://m/b.deb' bison_2%3a3.8_amd64.deb 1174528 MD5Sum:0\n";
        let downloads = downloads(listing);
        let found = Vec::from_iter(downloads.iter().map(|(file, size)| (package(file), *size)));
        assert_eq!(found, [("bison", 1_174_528)]);
    }
}
