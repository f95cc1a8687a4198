// SPDX-License-Identifier: GPL-2.0

//! A kernel that was built elsewhere, such as a distribution's.

use std::{
    fmt::Write,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::Result;
use fs_err as fs;
use object::{
    elf::{FileHeader64, EM_PPC64},
    read::elf::{ElfFile64, FileHeader},
    Endianness, Object, ObjectSection,
};
use regex::bytes::Regex;

use super::Config;
use crate::host::{self, Key};

const LIMIT_GIB: u64 = 2;
const KERNEL_BASE: u64 = 0xc000_0000_0000_0000;

/// What else people have in /boot and in their downloads: an offset, the bytes there, and a name.
const OTHER_FILES: [(usize, &[u8], &str); 8] = [
    (0x202, b"HdrS", "a kernel for x86"),
    (0x38, b"ARM\x64", "a kernel for arm64"),
    (0, b"MZ", "an EFI image for another architecture"),
    (0, b"\x1f\x8b", "compressed with gzip"),
    (0, b"\xfd7zXZ", "compressed with xz"),
    (0, b"\x28\xb5\x2f\xfd", "compressed with zstd"),
    (0, b"!<arch>\ndebian", "a Debian package"),
    (0, b"\xed\xab\xee\xdb", "an RPM package"),
];

/// Text that shows a config symbol to be set, for a kernel whose config is lost.
const TELLTALES: [(&str, &str); 4] = [
    ("SECURITY_SELINUX", "SELinux:  Initializing"),
    ("PPC_POWERNV", "PowerNV\0"),
    ("PREEMPT_DYNAMIC", "Dynamic Preempt: "),
    ("SCHEDSTATS", "schedstats="),
];

pub struct Binary {
    /// What `uname -r` prints.
    pub release: String,
    pub compiler: String,
    pub config: Config,
    path: PathBuf,
    image: Vec<u8>,
    /// objcopy's options that put back the symbols of a stripped image.
    symbols: String,
    /// What could not be found, for the user to know.
    gaps: Vec<String>,
}

impl Binary {
    /// Reads a vmlinux. Its config and symbols are those given, or else within it or beside it.
    pub fn read(path: &Path, config: Option<&Path>, map: Option<&Path>) -> Result<Self> {
        let refuse = |cause: String| bad_input!("{} {cause}", path.display());
        let unreadable = |err| refuse(format!("cannot be read: {err}"));
        let meta = fs::metadata(path).map_err(unreadable)?;
        if !meta.is_file() {
            return Err(refuse(
                "is not a file; name a vmlinux, or a source tree as stock+DIR".to_owned(),
            ));
        }
        if meta.len() > LIMIT_GIB << 30 {
            return Err(refuse(format!("is over the limit of {LIMIT_GIB} GiB")));
        }
        let image = fs::read(path).map_err(unreadable)?;
        let elf = parse(&image).map_err(refuse)?;
        let (release, compiler) =
            banner(&image).ok_or_else(|| refuse("has no Linux version in it".to_owned()))?;
        let beside = |names: &[&str]| {
            let mut paths = names.iter().map(|name| path.with_file_name(name));
            paths.find(|path| path.is_file())
        };

        let mut gaps = Vec::new();
        let near = beside(&[&format!("config-{release}"), "config", ".config"]);
        let config = match (config, embedded_config(&image), near) {
            (Some(file), ..) => Config::read_users(file)?,
            (_, Some(config), _) => config,
            (.., Some(file)) => Config::read_users(&file)?,
            _ => {
                gaps.push("config, so a few options are guessed; add +config=FILE".to_owned());
                guess_config(&image, elf.is_little_endian())
            }
        };
        if (config.get("CPU_LITTLE_ENDIAN") == "y") != elf.is_little_endian() {
            return Err(refuse("and its config differ in byte order".to_owned()));
        }

        let mut symbols = String::new();
        if elf.symbols().next().is_none() {
            let near = beside(&[&format!("System.map-{release}"), "System.map"]);
            if let Some(file) = map.or(near.as_deref()) {
                symbols = symbol_options(&elf, &host::read_text(file)?);
            }
            if symbols.is_empty() {
                gaps.push("symbols, which counting needs; add +map=System.map".to_owned());
            }
        }
        Ok(Self {
            release,
            compiler,
            config,
            path: path.to_owned(),
            image,
            symbols,
            gaps,
        })
    }

    /// Returns a key, and a directory of the cache that holds `vmlinux` and `.config`.
    pub fn store(&self) -> Result<(String, PathBuf)> {
        for gap in &self.gaps {
            host::note(format!("{} came without its {gap}", self.path.display()));
        }
        let config = self.config.to_string();
        let key = Key::new()
            .add(&self.image)
            .add_all([&config, &self.symbols]);
        let key = key.finish();
        let dir = host::cached("binaries", &key, |dir| {
            fs::write(dir.join(".config"), config)?;
            fs::write(dir.join("vmlinux"), &self.image)?;
            if !self.symbols.is_empty() {
                fs::write(dir.join("symbols"), &self.symbols)?;
                let mut objcopy = host::tool("llvm-objcopy")?;
                host::output(objcopy.args(["@symbols", "vmlinux"]).current_dir(dir))?;
            }
            Ok(())
        })?;
        Ok((key, dir))
    }
}

/// Returns a whole vmlinux for 64-bit powerpc, or the rest of a sentence on why it is none.
fn parse(image: &[u8]) -> Result<ElfFile64<'_>, String> {
    const WANTED: &str = "the lab boots an uncompressed vmlinux for 64-bit powerpc";
    let has = |at: usize, bytes: &[u8]| image.get(at..).is_some_and(|rest| rest.starts_with(bytes));
    let cut_short = || format!("is truncated or damaged: it ends at {} bytes", image.len());
    if !has(0, b"\x7fELF") {
        let known = OTHER_FILES.iter().find(|(at, bytes, _)| has(*at, bytes));
        let what = known.map_or("not an ELF file", |(.., what)| what);
        let what = if image.is_empty() { "empty" } else { what };
        return Err(format!("is {what}; {WANTED}"));
    }
    if has(4, &[object::elf::ELFCLASS32]) {
        return Err(format!("is for a 32-bit architecture; {WANTED}"));
    }
    let header = FileHeader64::<Endianness>::parse(image).map_err(|_| cut_short())?;
    let endian = header.endian().map_err(|_| cut_short())?;
    let elf = ElfFile64::parse(image);
    if header.e_machine(endian) != EM_PPC64 {
        let name = elf.map_or("a truncated file".into(), |elf| {
            format!("{:?}", elf.architecture()).to_lowercase()
        });
        return Err(format!("is for another architecture ({name}); {WANTED}"));
    }
    let elf = elf.map_err(|_| cut_short())?;
    let mut segments = elf.elf_program_headers().iter();
    if segments
        .any(|segment| object::read::elf::ProgramHeader::data(segment, endian, image).is_err())
    {
        return Err(cut_short());
    }
    if elf.entry() < KERNEL_BASE {
        return Err(format!("is a program, a module or a zImage; {WANTED}"));
    }
    Ok(elf)
}

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("the pattern is valid")
}

/// Reads the release and the compiler in `Linux version 6.12.0 (who@where) (gcc 12, ld 2) #1`.
fn banner(image: &[u8]) -> Option<(String, String)> {
    let found = pattern(r"Linux version (\d[!-.0-~]*) \([!-~]*\) \(([ -+\--~]*)[ -~]*\) #");
    let found = found.captures(image)?;
    let text = |group| String::from_utf8_lossy(&found[group]).into_owned();
    Some((text(1), text(2)))
}

/// Reads what `CONFIG_IKCONFIG` leaves in a kernel.
fn embedded_config(image: &[u8]) -> Option<Config> {
    let start = pattern("IKCFG_ST").find(image)?.end();
    let mut text = String::new();
    let mut gzip = flate2::bufread::GzDecoder::new(&image[start..]).take(16 << 20);
    gzip.read_to_string(&mut text).ok()?;
    Config::parse(&text).ok()
}

fn guess_config(image: &[u8], little_endian: bool) -> Config {
    let mut config = Config::default();
    config.set("PPC64", "y");
    config.set("CPU_LITTLE_ENDIAN", if little_endian { "y" } else { "n" });
    // As distributions have it. A kernel that is built for fewer leaves the rest offline.
    config.set("NR_CPUS", "2048");
    for (symbol, text) in TELLTALES {
        if pattern(&regex::escape(text)).is_match(image) {
            config.set(symbol, "y");
        }
    }
    config
}

/// Turns the lines of a `System.map` that fall within the image into objcopy's options.
fn symbol_options(elf: &ElfFile64, map: &str) -> String {
    let sections = elf.sections().filter(|s| s.address() >= KERNEL_BASE);
    let sections: Vec<_> = sections
        .map(|s| (s.address(), s.size(), s.name().unwrap_or_default()))
        .collect();
    let mut options = String::new();
    for line in map.lines() {
        let [address, kind, name] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            continue;
        };
        let address = u64::from_str_radix(address, 16).unwrap_or(0);
        let holds = |(start, size, _): &&(u64, u64, &str)| address.wrapping_sub(*start) < *size;
        let plain = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
        if let Some((start, _, section)) = sections.iter().find(holds) {
            let kind = if "tTwW".contains(kind) {
                "function"
            } else {
                "object"
            };
            if name.chars().chain(section.chars()).all(plain) {
                let offset = address - start;
                let _ = writeln!(options, "--add-symbol={name}={section}:{offset:#x},{kind}");
            }
        }
    }
    options
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const BANNER: &str =
        "Linux version 6.12.9+deb12 (a@b) (gcc-12 (Debian 12.2) 12.2.0, ld 2) #1\n";

    /// An ELF header and one segment, which holds `contents`.
    fn image(machine: u16, entry: u64, contents: &[u8]) -> Vec<u8> {
        let size = contents.len() as u64;
        let mut image = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0".to_vec();
        image.extend(machine.to_le_bytes());
        image.extend(1u32.to_le_bytes());
        image.extend([entry, 64, 0].map(u64::to_le_bytes).concat());
        image.extend([0, 0, 64, 56, 1, 64, 0, 0].map(u16::to_le_bytes).concat());
        image.extend(
            [1, 120, entry, 0, size, size, 8]
                .map(u64::to_le_bytes)
                .concat(),
        );
        image.extend(contents);
        image
    }

    fn read(image: &[u8], beside: &[(&str, &str)]) -> Result<Binary> {
        let dir = tempfile::tempdir().unwrap();
        host::copy_files(dir.path(), &[("vmlinux", image)]).unwrap();
        host::copy_files(dir.path(), beside).unwrap();
        Binary::read(&dir.path().join("vmlinux"), None, None)
    }

    #[test]
    fn what_is_no_whole_powerpc_kernel_is_named() {
        let kernel = image(EM_PPC64, KERNEL_BASE, BANNER.as_bytes());
        let bzimage = [&[0; 0x202][..], b"HdrS"].concat();
        for (file, cause) in [
            (&kernel[..kernel.len() - 1], "is truncated"),
            (&kernel[..20], "is truncated"),
            (&[], "is empty"),
            (&bzimage, "is a kernel for x86"),
            (b"\x1f\x8b\x08", "compressed with gzip"),
            (
                &image(62, KERNEL_BASE, b""),
                "another architecture (x86_64)",
            ),
            (&image(EM_PPC64, 0x1000_0000, b""), "is a program"),
            (&image(EM_PPC64, KERNEL_BASE, b""), "no Linux version"),
        ] {
            let err = read(file, &[]).err().unwrap();
            assert!(err.to_string().contains(cause), "{err}");
            assert!(err.is::<crate::error::BadInput>());
        }
    }

    #[test]
    fn the_config_is_found_within_or_beside_or_is_guessed() {
        let config = |hz| format!("CONFIG_PPC64=y\nCONFIG_CPU_LITTLE_ENDIAN=y\nCONFIG_HZ={hz}\n");
        let beside = [("config-6.12.9+deb12", &*config(250))];
        let mut contents = format!("{BANNER}SELinux:  Initializing.\n").into_bytes();
        let plain = image(EM_PPC64, KERNEL_BASE, &contents);

        let binary = read(&plain, &beside).unwrap();
        assert_eq!(binary.release, "6.12.9+deb12");
        assert_eq!(binary.compiler, "gcc-12 (Debian 12.2) 12.2.0");
        assert_eq!(binary.config.get("HZ"), "250");

        let guessed = read(&plain, &[]).unwrap().config;
        let values = ["SECURITY_SELINUX", "PREEMPT_DYNAMIC"].map(|s| guessed.get(s));
        assert_eq!(values, ["y", "n"]);

        contents.extend(b"IKCFG_ST");
        let mut gzip = flate2::write::GzEncoder::new(contents, Default::default());
        gzip.write_all(config(100).as_bytes()).unwrap();
        let contents = [&gzip.finish().unwrap()[..], b"IKCFG_ED"].concat();
        let binary = read(&image(EM_PPC64, KERNEL_BASE, &contents), &beside).unwrap();
        assert_eq!(binary.config.get("HZ"), "100");
    }
}
