// SPDX-License-Identifier: GPL-2.0

//! Versions of programs, which compare as numbers.

#[derive(Clone, Debug, PartialEq, PartialOrd, derive_more::Display)]
#[display("{text}")]
pub struct Version {
    numbers: Vec<u32>,
    text: String,
}

impl Version {
    /// Finds the first dotted number in the output of `--version`.
    pub fn find(said: &str) -> Option<Self> {
        let mut words = said.split(|c: char| !c.is_ascii_digit() && c != '.');
        words.find_map(|word| {
            let numbers = word.split('.').map(|part| part.parse().ok());
            let numbers = numbers.collect::<Option<Vec<_>>>()?;
            let text = word.to_owned();
            (numbers.len() > 1).then_some(Self { numbers, text })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found_and_ordered_as_numbers() {
        for (said, version) in [
            ("Debian clang version 22.1.8 (1~deb12u1)", "22.1.8"),
            ("\nThis is perl 5, version 36 (v5.36.0)", "5.36.0"),
            ("powerpc64le-linux-gnu-gcc (Debian 12.2.0-14)", "12.2.0"),
        ] {
            assert_eq!(Version::find(said).unwrap().to_string(), version);
        }
        assert_eq!(Version::find("usage: x [-v]."), None);
        let ascending = ["none", "1.95", "1.100.0", "7.2.19", "10.0"].map(Version::find);
        assert!(ascending.is_sorted());
    }
}
