// SPDX-License-Identifier: GPL-2.0

//! Chooses a GRUB entry for the next boot only. No entry is added, and no default changed.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{bail, ensure, Context, Result};

use crate::host::{self, Tools};

/// Finds one of the system's own programs, which may be outside a user's `PATH`.
pub fn system_program(name: &str) -> Option<PathBuf> {
    let system = Tools {
        root: "/".into(),
        bin: PathBuf::new(),
    };
    system.find(name)
}

pub struct Grub {
    /// `grub` on Debian and Ubuntu, and `grub2` on Fedora, RHEL and SLES.
    name: &'static str,
}

fn is_image_of(path: &str, release: &str) -> bool {
    let file = path.rsplit('/').next().unwrap_or(path);
    file.split_once('-')
        .is_some_and(|(_, rest)| rest == release)
}

/// Finds a release in the output of `grubby --info=ALL`, and returns its id or its title.
fn grubby_entry(info: &str, release: &str) -> Option<String> {
    info.split("\nindex=").find_map(|entry| {
        let field = |key: &str| {
            let value = entry.lines().find_map(|line| line.strip_prefix(key))?;
            Some(value.trim_matches('"'))
        };
        let name = field("id=").or(field("title="))?;
        is_image_of(field("kernel=")?, release).then(|| name.to_owned())
    })
}

/// Finds a release in grub.cfg, and returns the path to its entry through the submenus.
fn menu_entry(config: &str, release: &str) -> Option<String> {
    // The enclosing blocks, of which a function has no name.
    let mut blocks: Vec<Option<String>> = Vec::new();
    let mut found = None;
    for line in config.lines().map(str::trim) {
        let words = shlex::split(line).unwrap_or_default();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        match words[..] {
            ["menuentry" | "submenu", title, .., "{"] => {
                let is_id = |pair: &&[&str]| ["$menuentry_id_option", "--id"].contains(&pair[0]);
                let id = words.windows(2).find(is_id).map_or(title, |pair| pair[1]);
                blocks.push(Some(id.replace('>', ">>")));
            }
            [.., "{"] => blocks.push(None),
            ["}"] => drop(blocks.pop()),
            ["linux" | "linux16" | "linuxefi", image, ref options @ ..]
                if is_image_of(image, release)
                    && !options.iter().any(|o| ["single", "recovery"].contains(o)) =>
            {
                let path: Vec<_> = blocks.iter().flatten().cloned().collect();
                // The first entry follows the newest kernel; one that names the release stays put.
                let path = path.join(">");
                if path.contains(release) {
                    return Some(path);
                }
                found.get_or_insert(path);
            }
            _ => {}
        }
    }
    found
}

impl Grub {
    pub fn find() -> Result<Self> {
        let installed = |name: &&str| system_program(&format!("{name}-reboot")).is_some();
        let name = ["grub2", "grub"].into_iter().find(installed);
        let name = name.context("neither grub2-reboot nor grub-reboot is installed")?;
        Ok(Self { name })
    }

    fn tool(&self, tool: &str) -> Result<Command> {
        let name = format!("{}-{tool}", self.name);
        let path = system_program(&name).with_context(|| format!("{name} is not installed"))?;
        let mut command = Command::new(path);
        command.env("LC_ALL", "C");
        Ok(command)
    }

    fn file(&self, name: &str) -> PathBuf {
        Path::new("/boot").join(self.name).join(name)
    }

    /// Returns the name by which GRUB knows the entry that boots a release.
    pub fn entry(&self, release: &str) -> Result<String> {
        let path = self.file("grub.cfg");
        let config = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let config = String::from_utf8_lossy(&config);
        ensure!(
            config.contains("next_entry"),
            "{} ignores one-shot entries; make it again with {}-mkconfig",
            path.display(),
            self.name
        );
        let entry = match (menu_entry(&config, release), system_program("grubby")) {
            (None, Some(grubby)) => grubby_entry(
                &host::output(Command::new(grubby).arg("--info=ALL"))?,
                release,
            ),
            (entry, _) => entry,
        };
        entry.with_context(|| format!("GRUB has no entry for {release}; install that kernel"))
    }

    /// The entry that is waiting for the next boot.
    pub fn pending(&self) -> Result<Option<String>> {
        let list = host::output(self.tool("editenv")?.arg(self.file("grubenv")).arg("list"))?;
        let entry = list
            .lines()
            .find_map(|line| line.strip_prefix("next_entry="));
        Ok(entry.filter(|entry| !entry.is_empty()).map(String::from))
    }

    pub fn boot_once(&self, entry: &str) -> Result<()> {
        let said = host::output(self.tool("reboot")?.arg(entry))?;
        if said.contains("will remain the default") {
            self.cancel()?;
            bail!(
                "GRUB cannot write to /boot on LVM or RAID, so a kernel that fails to boot would \
                 be tried for ever; move /boot to a plain partition"
            );
        }
        ensure!(
            self.pending()?.as_deref() == Some(entry),
            "GRUB did not take the entry {entry}"
        );
        Ok(())
    }

    pub fn cancel(&self) -> Result<()> {
        let mut editenv = self.tool("editenv")?;
        host::output(
            editenv
                .arg(self.file("grubenv"))
                .args(["unset", "next_entry"]),
        )
        .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_is_found_in_a_real_menu() {
        let config = include_str!("../../../tests/fixtures/campaign/grub.cfg");
        let entry = menu_entry(config, "7.3-stock").unwrap();
        let (submenu, entry) = entry.split_once('>').unwrap();
        assert!(submenu.starts_with("gnulinux-advanced-"), "{submenu}");
        assert!(entry.starts_with("gnulinux-7.3-stock-advanced-"), "{entry}");
        assert!(menu_entry(config, "7.3-tuned")
            .unwrap()
            .contains(">gnulinux-7.3-tuned-adv"));
        assert_eq!(menu_entry(config, "7.3"), None);
    }

    #[test]
    fn grubby_gives_an_id_or_else_a_title() {
        let info = "index=0\nkernel=\"/boot/vmlinuz-7.3.8-b\"\ntitle=\"B\"\nid=\"1f-7.3.8-b\"\n\
                    index=1\nkernel=/boot/vmlinuz-7.3.8\ntitle=Linux (7.3.8)\n\
                    index=2\nnon linux entry\n";
        assert_eq!(grubby_entry(info, "7.3.8-b").unwrap(), "1f-7.3.8-b");
        assert_eq!(grubby_entry(info, "7.3.8").unwrap(), "Linux (7.3.8)");
        assert_eq!(grubby_entry(info, "7.3"), None);
    }
}
