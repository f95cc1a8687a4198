// SPDX-License-Identifier: GPL-2.0

//! Gets the tarball of a kernel's source from the first place that has it.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, Context, Result};
use fs_err as fs;

use super::source::Release;
use crate::host::{
    self,
    apt::{self, Archive},
    pinned, Mirrors, Pin, Purpose,
};

/// In the order that they are tried. Counts repeat only with the source of the first two.
#[derive(Clone, Copy)]
enum Place {
    Apt,
    MirrorOrSnapshot,
    Upstream,
    AptAnyVersion,
}

/// Returns a tarball under `scratch`, and whether it is the pinned one.
pub fn tarball(release: Release, scratch: &Path) -> Result<(PathBuf, bool)> {
    let places: &[_] = if apt::available() {
        &[
            Place::Apt,
            Place::MirrorOrSnapshot,
            Place::Upstream,
            Place::AptAnyVersion,
        ]
    } else {
        &[Place::MirrorOrSnapshot, Place::Upstream]
    };
    first_of(places, release, &Mirrors::get(), scratch)
}

fn first_of(
    places: &[Place],
    release: Release,
    mirrors: &Mirrors,
    scratch: &Path,
) -> Result<(PathBuf, bool)> {
    for &place in places {
        let dir = scratch.join((place as u8).to_string());
        fs::create_dir_all(&dir)?;
        let pinned = matches!(place, Place::Apt | Place::MirrorOrSnapshot);
        match fetch(place, release, mirrors, &dir) {
            Ok(tarball) => return Ok((tarball, pinned)),
            Err(err) => host::note(format!("{err:#}")),
        }
    }
    bail!("cannot fetch the kernel source from any place; name your own tree, as in stock+DIR")
}

pub fn pin(release: Release) -> Result<Pin<'static>> {
    let [package, _] = release.places();
    Ok(Pin::all(&[package]).map_err(|name| anyhow!("{name} is not pinned"))?[0])
}

fn fetch(place: Place, release: Release, mirrors: &Mirrors, dir: &Path) -> Result<PathBuf> {
    let ([package, suite], pin) = (release.places(), pin(release)?);
    let by_apt = |name: String| {
        let mut debs =
            Archive::Debian12.download("the kernel source", &[&name], Purpose::Data, dir)?;
        debs.pop().with_context(|| format!("apt has no {name}"))
    };
    let deb = match place {
        Place::Apt => {
            let deb = by_apt(format!("{package}={}", pin.version()))?;
            pinned::verify(&deb, pin.sha256).map(|()| deb)?
        }
        Place::MirrorOrSnapshot => {
            host::note(format!("fetching {package} {}", pin.version()));
            pin.fetch(mirrors, dir)?
        }
        Place::Upstream => {
            let version = pin.upstream_version();
            host::note(format!(
                "fetching Linux {version} from kernel.org, which lacks Debian's patches; its \
                 checksum is not pinned, and is read from there too"
            ));
            return pinned::upstream_tarball(version, mirrors, dir);
        }
        Place::AptAnyVersion => {
            host::note(format!("taking whichever {package} Debian has now"));
            by_apt(format!("{package}/{suite}"))?
        }
    };
    apt::unpack_deb(&deb, dir)?;
    Ok(dir.join(format!("usr/src/{package}.tar.xz")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of no bytes.
    const EMPTY: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

    #[test]
    fn kernel_org_serves_when_debians_package_is_altered_and_not_in_the_snapshot() {
        for release in [Release::LongTerm, Release::Current] {
            let (dir, pin) = (tempfile::tempdir().unwrap(), pin(release).unwrap());
            let base = format!("file://{}", dir.path().display());
            let mirrors = Mirrors {
                debian: base.clone(),
                security: base.clone(),
                snapshot: base.clone(),
                kernel_org: base,
            };
            let places = [Place::MirrorOrSnapshot, Place::Upstream];
            let fetch = || first_of(&places, release, &mirrors, dir.path());
            host::copy_files(dir.path(), &[(pin.path, "altered")]).unwrap();
            assert!(fetch().unwrap_err().to_string().contains("from any place"));

            let name = format!("linux-{}.tar.xz", pin.upstream_version());
            let list = format!("{EMPTY}  {name}\n");
            let files = [("sha256sums.asc", &*list), (&name, "")];
            host::copy_files(
                &dir.path().join(format!("v{:.1}.x", release.line())),
                &files,
            )
            .unwrap();
            let (tarball, pinned) = fetch().unwrap();
            assert!(tarball.ends_with(name) && !pinned);
        }
    }
}
