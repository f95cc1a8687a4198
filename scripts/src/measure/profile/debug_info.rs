// SPDX-License-Identifier: GPL-2.0

//! Source lines and PACA fields for a kernel that was built without debug information.
//!
//! The object that holds a function is compiled again, by kbuild's own command and with `-g`, into
//! a scratch directory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{bail, Context, Result};
use fs_err as fs;

use super::listing;
use crate::{build::Kernel, host};

#[derive(Clone, Debug, PartialEq)]
pub struct SourceLine {
    /// `file:line`, from the top of the tree.
    pub place: String,
    pub text: String,
}

#[derive(Default)]
pub struct DebugInfo {
    /// By offset in the function.
    pub lines: BTreeMap<u64, SourceLine>,
    /// The members of `struct paca_struct`, by offset.
    paca: BTreeMap<u64, String>,
}

impl DebugInfo {
    /// For the function whose symbol is `symbol`, and whose instructions are `mnemonics`.
    pub fn read(kernel: &Kernel, symbol: &str, mnemonics: &[&str]) -> Result<Self> {
        if kernel.is_binary() {
            bail!("it was built elsewhere");
        }
        let scratch = tempfile::tempdir()?;
        let copy = scratch.path().join("debug.o");
        for object in objects(kernel, symbol)? {
            recompile(kernel, &object, &copy)?;
            let options = [
                "--line-numbers".into(),
                format!("--disassemble-symbols={symbol}"),
            ];
            let code = listing::disassemble(&copy, &options)?;
            let opcodes = code.iter().map(|line| line.mnemonic());
            // Another file's static function may have the name. The linker turns some
            // instructions into nops and back, and may pad the end.
            let fits =
                |(ours, theirs): (&str, &&str)| ours == *theirs || [ours, theirs].contains(&"nop");
            let agree = opcodes.zip(mnemonics).filter(|&pair| fits(pair)).count();
            if code.is_empty() || agree * 10 < code.len() * 9 || code.len() > mnemonics.len() {
                continue;
            }
            let mut files = BTreeMap::new();
            let mut line = |line: &listing::AsmLine| {
                let source = source_line(kernel, line.place.as_ref()?, &mut files)?;
                Some((line.address - code[0].address, source))
            };
            return Ok(Self {
                lines: code.iter().filter_map(&mut line).collect(),
                paca: paca_fields(kernel, &copy, &object)?,
            });
        }
        bail!("no object of the build has the same code")
    }

    /// The member of the PACA that holds the byte at `offset`.
    pub fn paca_field(&self, offset: u64) -> Option<String> {
        let (start, name) = self.paca.range(..=offset).next_back()?;
        Some(match offset - start {
            0 => name.clone(),
            inside => format!("{name}+{inside}"),
        })
    }
}

/// The objects that define `symbol`, relative to the build directory.
fn objects(kernel: &Kernel, symbol: &str) -> Result<Vec<PathBuf>> {
    let mut nm =
        host::tool("llvm-nm --print-file-name --defined-only --quiet vmlinux.a lib/lib.a")?;

    let table = host::output(nm.current_dir(&kernel.dir))?;
    let defines = |line: &str| {
        let rest = line.strip_suffix(symbol)?.strip_suffix(' ')?;
        let mut parts = rest.split(':');
        let archive = Path::new(parts.next()?);
        Some(archive.with_file_name(parts.next()?))
    };
    Ok(table.lines().filter_map(defines).collect())
}

fn recompile(kernel: &Kernel, object: &Path, copy: &Path) -> Result<()> {
    let name = object.file_name().unwrap_or_default().to_string_lossy();
    let cmd = object.with_file_name(format!(".{name}.cmd"));
    let path = kernel.dir.join(cmd);
    let text = fs::read_to_string(&path)?;
    let words = compiler_words(&text)
        .with_context(|| format!("{} has no C or assembly command", path.display()))?;
    let mut compiler = std::process::Command::new(&words[0]);
    let make = kernel.make();
    compiler.envs(make.get_envs().filter_map(|(name, it)| Some((name, it?))));
    compiler.args(&words[1..]).args(["-g", "-o"]).arg(copy);
    host::output(compiler.current_dir(&kernel.dir)).map(drop)
}

/// The compiler's command in a `.cmd` file, less all that would write to the build directory.
fn compiler_words(cmd: &str) -> Option<Vec<String>> {
    let (_, command) = cmd.lines().next()?.split_once(" := ")?;
    let mut words = shlex::split(command.split(';').next()?)?;
    let output = words
        .windows(3)
        .position(|w| w[0] == "-c" && w[1] == "-o")?;
    words.drain(output + 1..output + 3);
    words.retain(|word| !word.starts_with("-Wp,-MMD,"));
    Some(words)
}

fn source_line(
    kernel: &Kernel,
    place: &str,
    files: &mut BTreeMap<PathBuf, String>,
) -> Option<SourceLine> {
    let (file, number) = place.rsplit_once(':')?;
    let file = kernel.dir.join(file).canonicalize().ok()?;
    let short = file.strip_prefix(&kernel.tree).unwrap_or(&file);
    let place = format!("{}:{number}", short.display());
    let text = files
        .entry(file)
        .or_insert_with_key(|file| fs::read_to_string(file).unwrap_or_default());
    let line = text
        .lines()
        .nth(number.parse::<usize>().ok()?.checked_sub(1)?)?;
    Some(SourceLine {
        place,
        text: Vec::from_iter(line.split_whitespace()).join(" "),
    })
}

/// Reads the PACA's layout from `copy`, or from its own file if `object` does not use it.
fn paca_fields(kernel: &Kernel, copy: &Path, object: &Path) -> Result<BTreeMap<u64, String>> {
    let own = Path::new("arch/powerpc/kernel/paca.o");
    let mut dump = host::tool("llvm-dwarfdump --name=paca_struct --show-children")?;
    dump.arg(copy);
    let fields = members(&host::output(&mut dump)?);
    if !fields.is_empty() || object == own {
        return Ok(fields);
    }
    recompile(kernel, own, copy)?;
    paca_fields(kernel, copy, own)
}

/// The direct members in `llvm-dwarfdump`'s listing of one structure.
fn members(dump: &str) -> BTreeMap<u64, String> {
    let member = |entry: &str| {
        let attribute = |name| {
            let line = entry
                .lines()
                .find_map(|line| line.trim().strip_prefix(name))?;
            Some(line.trim().trim_matches(['(', ')', '"']))
        };
        // A nested structure's members are indented further.
        entry.contains(":   DW_TAG_member").then_some(())?;
        let offset = attribute("DW_AT_data_member_location")?;
        let offset = match offset.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16),
            None => offset.parse(),
        };
        Some((
            offset.ok()?,
            attribute("DW_AT_name").unwrap_or("(unnamed)").to_owned(),
        ))
    };
    dump.split("\n\n").filter_map(member).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_writes_nothing_to_the_build() {
        let cmd =
            "savedcmd_k/a.o := clang -Wp,-MMD,k/.a.o.d -O2 -DNAME='\"a\"' -c -o k/a.o ../k/a.c \
            ; ./tools/objtool/objtool --mcount k/a.o\n\nsource_k/a.o := ../k/a.c\n";
        let expected = ["clang", "-O2", "-DNAME=\"a\"", "-c", "../k/a.c"];
        assert_eq!(compiler_words(cmd).unwrap(), expected);
        assert_eq!(
            compiler_words("savedcmd_a.o := rustc --emit=obj=a.o a.rs"),
            None
        );
    }
}
