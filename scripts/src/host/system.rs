// SPDX-License-Identifier: GPL-2.0

//! Which distribution this host runs.

use std::{collections::HashMap, fs, process::Command, sync::LazyLock};

/// Distributions that share a package manager and the names of packages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Debian,
    Fedora,
    Rhel,
    Suse,
    Other,
}

#[derive(Debug, PartialEq)]
pub struct System {
    pub family: Family,
    /// For people.
    pub name: String,
    /// Such as `debian` or `ubuntu`.
    pub id: String,
    /// Such as `bookworm`; empty if it has none.
    pub codename: String,
}

impl System {
    pub fn get() -> &'static Self {
        static SYSTEM: LazyLock<System> = LazyLock::new(|| {
            System::parse(&fs::read_to_string("/etc/os-release").unwrap_or_default())
        });
        &SYSTEM
    }

    fn parse(os_release: &str) -> Self {
        let fields = os_release.lines().filter_map(|line| line.split_once('='));
        let fields: HashMap<_, _> = fields.collect();
        let field = |name| fields.get(name).map_or("", |v| v.trim_matches(['"', '\'']));
        // ID_LIKE lists the closest relative first.
        let mut ids = [field("ID")].into_iter().chain(field("ID_LIKE").split(' '));
        let family = ids.find_map(|id| match id {
            "debian" | "ubuntu" => Some(Family::Debian),
            "fedora" => Some(Family::Fedora),
            "rhel" | "centos" => Some(Family::Rhel),
            "sles" | "suse" => Some(Family::Suse),
            _ => None,
        });
        Self {
            family: family.unwrap_or(Family::Other),
            name: fields
                .get("PRETTY_NAME")
                .map_or("Linux", |_| field("PRETTY_NAME"))
                .to_owned(),
            id: field("ID").to_owned(),
            codename: field("VERSION_CODENAME").to_owned(),
        }
    }

    pub fn is_debian(&self, codename: &str) -> bool {
        self.id == "debian" && self.codename == codename
    }
}

/// Returns 36 on a host with glibc 2.36, and 0 on one without glibc.
pub fn glibc_minor() -> u32 {
    static MINOR: LazyLock<Option<u32>> = LazyLock::new(|| {
        let said = super::output(Command::new("getconf").arg("GNU_LIBC_VERSION")).ok()?;
        said.trim().split('.').nth(1)?.parse().ok()
    });
    MINOR.unwrap_or(0)
}

/// Tells whether this host is ppc64le, where the native compiler builds the kernels.
pub fn is_power() -> bool {
    cfg!(all(target_arch = "powerpc64", target_endian = "little"))
}

pub fn is_root() -> bool {
    std::fs::metadata("/proc/self").is_ok_and(|own| std::os::unix::fs::MetadataExt::uid(&own) == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distribution_belongs_with_its_closest_relative() {
        for (text, family) in [
            ("ID=ubuntu\nID_LIKE=debian", Family::Debian),
            ("ID=fedora", Family::Fedora),
            ("ID=\"rhel\"\nID_LIKE=\"fedora\"", Family::Rhel),
            ("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"", Family::Rhel),
            (
                "ID=\"opensuse-leap\"\nID_LIKE=\"suse opensuse\"",
                Family::Suse,
            ),
            ("ID=arch", Family::Other),
        ] {
            assert_eq!(System::parse(text).family, family, "{text}");
        }
        assert!(System::parse("VERSION_CODENAME=trixie\nID=debian").is_debian("trixie"));
    }
}
