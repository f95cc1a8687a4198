// SPDX-License-Identifier: GPL-2.0

//! The initramfs. It holds no times or owners, so the same files always give the same bytes.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use walkdir::WalkDir;

use super::{elf, packages::Packages, programs};
use crate::host;

/// The most that one file or directory put into a guest may hold.
const LIMIT_MIB: u64 = 256;

pub const WORK: &str = "/work";
pub const DIRECTORY: u32 = libc::S_IFDIR | 0o755;
pub const PROGRAM: u32 = libc::S_IFREG | 0o755;
pub const DATA: u32 = libc::S_IFREG | 0o644;
pub const LINK: u32 = libc::S_IFLNK | 0o777;

/// Modes and contents by absolute path, which sorts a directory before what it holds.
#[derive(Default)]
pub struct Image(pub BTreeMap<PathBuf, (u32, Vec<u8>)>);

impl Image {
    pub fn add(&mut self, name: impl AsRef<Path>, mode: u32, data: impl Into<Vec<u8>>) {
        let path = Path::new(WORK).join(name);
        for parent in path
            .ancestors()
            .skip(1)
            .filter(|dir| dir.parent().is_some())
        {
            self.0
                .entry(parent.into())
                .or_insert((DIRECTORY, Vec::new()));
        }
        self.0.insert(path, (mode, data.into()));
    }

    pub fn copy(&mut self, name: impl AsRef<Path>, from: &Path) -> Result<()> {
        for (path, mode) in list(from)? {
            let mut name = name.as_ref().to_owned();
            name.extend(path.strip_prefix(from)?);
            let data = match mode {
                DIRECTORY => Vec::new(),
                _ => fs::read(&path).map_err(|err| unreadable(&path, err))?,
            };
            let script = data.starts_with(b"#!");
            self.add(name, if script { PROGRAM } else { mode }, data);
        }
        Ok(())
    }

    pub fn unpack(&mut self, packages: &Packages) -> Result<()> {
        let Some(root) = packages.root()? else {
            return Ok(());
        };
        let mut files = programs::Files::new();
        for entry in packages.list(&root)? {
            let (path, kind) = (entry.path(), entry.file_type());
            let name = Path::new("/").join(path.strip_prefix(&root)?);
            if kind.is_dir() {
                self.add(name, DIRECTORY, []);
            } else if !packages.only.is_empty() {
                programs::add(std::slice::from_ref(&root), &name, &mut files)?;
            } else if kind.is_symlink() {
                let target = fs::read_link(path)?.into_os_string();
                self.add(name, LINK, target.into_encoded_bytes());
            } else if kind.is_file() {
                self.copy(name, path)?;
            }
        }
        self.add_programs(files);
        Ok(())
    }

    /// Adds the libraries of each program here: those among its own files, or else from `packages`
    /// or the guest's own.
    /// Returns the programs that cannot run, each with the cause.
    pub fn add_libraries(&mut self, packages: &Packages) -> Result<Vec<(PathBuf, String)>> {
        let (mut libraries, mut unfit) = (programs::Files::new(), Vec::new());
        let mut needy = Vec::new();
        let mut own = BTreeMap::new();
        for (path, (_, data)) in &self.0 {
            match elf::needs(data) {
                Ok(needs) if needs.files.is_empty() => {}
                Ok(needs) => needy.push((path, needs)),
                Err(cause) => {
                    unfit.push((path.clone(), format!("{cause:#}")));
                    continue;
                }
            }
            own.insert(path.file_name(), data);
        }
        for (path, mut needs) in needy {
            needs.files.retain(|name| {
                let data = own.get(&Path::new(name).file_name());
                libraries
                    .extend(data.map(|data| (Path::new("/usr/lib").join(name), data.to_vec())));
                data.is_none()
            });
            let mut roots = Vec::from_iter(packages.root()?);
            roots.push(host::guest_root(&programs::PACKAGES)?);
            if let Err(cause) = programs::gather_needs(&roots, &needs, &mut libraries) {
                let advice = "put that in too, name its package, or link statically";
                unfit.push((path.clone(), format!("{cause:#}; {advice}")));
            }
        }
        self.add_programs(libraries);
        Ok(unfit)
    }

    pub fn add_programs(&mut self, files: programs::Files) {
        for (path, data) in files {
            self.add(path, PROGRAM, data);
        }
    }

    pub fn archive(&self) -> Result<Vec<u8>> {
        let mut archive = Vec::new();
        for (inode, (path, (mode, data))) in (1..).zip(&self.0) {
            let name = path.strip_prefix("/")?.to_str();
            let name = name.ok_or_else(|| bad_input!("the name {path:?} is not UTF-8"))?;
            let entry = cpio::NewcBuilder::new(name).ino(inode).mode(*mode);
            let mut writer = entry.write(&mut archive, data.len().try_into()?);
            writer.write_all(data)?;
            writer.finish()?;
        }
        Ok(cpio::newc::trailer(archive)?)
    }
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> anyhow::Error {
    bad_input!("cannot put {} into the guest: {cause}", path.display())
}

/// Lists a file, or a directory and all below it, with the modes that they get in the guest.
fn list(top: &Path) -> Result<Vec<(PathBuf, u32)>> {
    let (mut found, mut size) = (Vec::new(), 0);
    fs::metadata(top).map_err(|err| unreadable(top, err))?;
    for entry in WalkDir::new(top).follow_links(true) {
        let entry = entry.map_err(|err| unreadable(top, err))?;
        let meta = fs::metadata(entry.path())?;
        let mode = match (meta.is_dir(), meta.is_file()) {
            (true, _) => DIRECTORY,
            (_, true) if meta.permissions().mode() & 0o100 != 0 => PROGRAM,
            (_, true) => DATA,
            _ => return Err(unreadable(entry.path(), "it is not a regular file")),
        };
        size += meta.len();
        if size > LIMIT_MIB << 20 {
            let cause = format!("it is larger than the limit of {LIMIT_MIB} MiB");
            return Err(unreadable(top, cause));
        }
        found.push((entry.into_path(), mode));
    }
    Ok(found)
}

/// Returns the last part of a path, also for one such as `.` that does not spell it.
pub fn name_in_guest(path: &Path) -> PathBuf {
    let whole = path.canonicalize().unwrap_or_default();
    path.file_name()
        .or(whole.file_name())
        .unwrap_or_default()
        .into()
}

/// Checks what `--put` and `--package` name, before anything is built. A directory may hold programs that are
/// not meant for the guest, so one that cannot run there gets only a warning.
pub fn check_files(paths: &[PathBuf], packages: &Packages) -> Result<()> {
    if let Some(root) = packages.root()? {
        packages.list(&root)?;
    }
    let (mut image, mut origins) = (Image::default(), BTreeMap::new());
    for path in paths {
        let name = Path::new(WORK).join(name_in_guest(path));
        image.copy(&name, path)?;
        if origins.insert(name, path).is_some() {
            return Err(unreadable(path, "another file has the same name"));
        }
    }
    for (name, cause) in image.add_libraries(packages)? {
        match origins.get(&name) {
            Some(path) => return Err(unreadable(path, cause)),
            None => host::note(format!("{} will not run: {cause}", name.display())),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(mut archive: &[u8]) -> Vec<(String, u32, u32)> {
        let mut found = Vec::new();
        loop {
            let reader = cpio::NewcReader::new(archive).unwrap();
            let entry = reader.entry();
            if entry.is_trailer() {
                return found;
            }
            found.push((entry.name().to_owned(), entry.mode(), entry.mtime()));
            archive = reader.finish().unwrap();
        }
    }

    #[test]
    fn directories_come_first_and_nothing_has_a_time() {
        let dir = tempfile::tempdir().unwrap();
        host::copy_files(dir.path(), &[("sub/run", "#!/bin/sh"), ("a b", "text")]).unwrap();
        let mut image = Image::default();
        image.copy("d", dir.path()).unwrap();
        image.copy("/one", &dir.path().join("a b")).unwrap();
        let expected = [
            ("one", DATA),
            ("work", DIRECTORY),
            ("work/d", DIRECTORY),
            ("work/d/a b", DATA),
            ("work/d/sub", DIRECTORY),
            ("work/d/sub/run", PROGRAM),
        ];
        let expected = expected.map(|(name, mode)| (name.to_owned(), mode, 0));
        assert_eq!(entries(&image.archive().unwrap()), expected);
    }

    #[test]
    fn files_that_cannot_go_in_are_refused() {
        let dir = tempfile::tempdir().unwrap();
        host::copy_files(dir.path(), &[("a/x", ""), ("b/x", "")]).unwrap();
        let big = fs::File::create(dir.path().join("big")).unwrap();
        big.set_len((LIMIT_MIB << 20) + 1).unwrap();
        for (names, cause) in [
            (&["none"][..], "No such file"),
            (&["a/x", "b/x"], "same name"),
            (&["big"], "limit of 256 MiB"),
            (&["/dev/zero"], "not a regular file"),
        ] {
            let paths: Vec<_> = names.iter().map(|name| dir.path().join(name)).collect();
            let refusal = check_files(&paths, &Packages::default()).unwrap_err();
            assert!(refusal.to_string().contains(cause));
        }
    }
}
