// SPDX-License-Identifier: GPL-2.0

//! A compiler launcher that precompiles the kernel's heaviest headers: `pch COMPILER ARGS...`.
//!
//! A change to `asm/preempt.h` rebuilds every object, and much of that time goes on parsing the
//! same headers again. The launcher picks the heaviest header among a file's opening `#include`
//! lines and loads it precompiled, which is the same as moving that line to the top of the file.
//! In any doubt it runs the command unchanged.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

/// Below the object tree, which is kbuild's working directory.
const DIR: &str = ".pch";

/// Heaviest first.
const HEADERS: &str = "net/tcp.h net/ip.h net/sock.h linux/netdevice.h linux/syscalls.h \
    linux/skbuff.h linux/perf_event.h linux/pci.h linux/blkdev.h linux/security.h linux/swap.h \
    linux/pagemap.h linux/memblock.h linux/mm.h linux/cpu.h linux/device.h linux/module.h \
    linux/fs.h linux/interrupt.h linux/slab.h linux/sched.h";

/// Stands in the shared header for the strings that differ by file, `KBUILD_MODNAME` and
/// `pr_fmt`. An object that ends up holding it is compiled again the plain way.
const MARK: &str = "@differs-by-file@";

/// The plain `#include <...>` lines that a C file opens with.
#[derive(Debug, Default, PartialEq)]
struct Opening {
    includes: Vec<String>,
    defines_pr_fmt: bool,
}

impl Opening {
    /// Reads up to the first line that could change what a later header means.
    fn parse(source: &str) -> Self {
        let mut opening = Self::default();
        let mut rest = source;
        loop {
            rest = rest.trim_start();
            if let Some(comment) = rest.strip_prefix("/*") {
                rest = comment.split_once("*/").map_or("", |(_, after)| after);
            } else if let Some(include) = rest.strip_prefix("#include <") {
                let (name, after) = include.split_once('>').unwrap_or_default();
                opening.includes.push(name.to_owned());
                rest = after;
            } else if rest.starts_with("//") {
                rest = rest.split_once('\n').unwrap_or_default().1;
            } else if rest.starts_with("#define pr_fmt(") && opening.includes.is_empty() {
                opening.defines_pr_fmt = true;
                rest = rest.split_once('\n').unwrap_or_default().1;
            } else {
                return opening;
            }
        }
    }

    fn heaviest(&self) -> Option<&'static str> {
        HEADERS
            .split(' ')
            .find(|header| self.includes.iter().any(|name| name == header))
    }
}

/// A kbuild command that compiles one C file, taken apart.
#[derive(Default)]
struct Compile<'a> {
    source: &'a str,
    object: &'a str,
    depfile: &'a str,
    /// The arguments of `-include`.
    forced: Vec<&'a str>,
    /// The `KBUILD_*` definitions.
    names: Vec<(&'a str, &'a str)>,
    /// `-I` for the file's own directory.
    own_dirs: Vec<&'a str>,
    /// The rest, which many files share.
    flags: Vec<&'a str>,
}

impl<'a> Compile<'a> {
    fn parse(args: &'a [String]) -> Option<Self> {
        let (source, args) = args.split_last()?;
        let dir = Path::new(source.strip_suffix(".c")?).parent()?.to_str()?;
        let mut this = Self {
            source,
            ..Self::default()
        };
        let mut args = args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            if arg == "-o" {
                this.object = args.next()?;
            } else if arg == "-include" {
                this.forced.push(args.next()?);
            } else if let Some(path) = arg.strip_prefix("-Wp,-MMD,") {
                this.depfile = path;
            } else if arg.starts_with("-DKBUILD_") || arg.starts_with("-D__KBUILD_") {
                this.names.push(arg[2..].split_once('=')?);
            } else if arg
                .strip_prefix("-I")
                .is_some_and(|path| path.trim_start_matches("../") == dir.trim_start_matches("../"))
            {
                this.own_dirs.push(arg);
            } else {
                this.flags.push(arg);
            }
        }
        let builtin = this.flags.contains(&"-D__KERNEL__") && !this.flags.contains(&"-DMODULE");
        (builtin && this.flags.contains(&"-c") && !this.depfile.is_empty()).then_some(this)
    }

    /// Returns the path of the header for these flags, precompiling it on its second use.
    fn precompiled(&self, compiler: &str, header: &str) -> Option<String> {
        let mut hasher = DefaultHasher::new();
        (compiler, header, &self.flags, &self.forced).hash(&mut hasher);
        let path = format!("{DIR}/{:016x}.h", hasher.finish());
        let (binary, depfile) = (format!("{path}.gch"), format!("{path}.d"));

        fs::create_dir_all(DIR).ok()?;
        let lock = format!("{path}.lock");
        if File::create_new(&lock).is_ok() {
            return None;
        }
        let lock = File::open(lock).ok()?;
        lock.lock().ok()?;
        if is_fresh(&binary, &depfile) == Some(true) {
            return Some(path);
        }

        let mut text = String::new();
        for name in ["MODFILE", "BASENAME", "MODNAME"] {
            text += &format!("#define KBUILD_{name} \"{MARK}\"\n");
        }
        text += &format!("#define pr_fmt(fmt) \"{MARK}\" fmt\n#include <{header}>\n");
        fs::write(&path, text).ok()?;
        let output = Command::new(compiler)
            .args(&self.flags)
            .args(self.forced.iter().flat_map(|file| ["-include", file]))
            .arg(format!("-Wp,-MMD,{depfile}"))
            .args(["-x", "c-header", &path, "-o", &binary])
            .output()
            .ok()?;
        (output.status.success() && output.stderr.is_empty()).then_some(path)
    }

    /// Compiles with a precompiled header, or returns `None` for the plain way.
    fn run(&self, compiler: &str) -> Option<()> {
        let opening = Opening::parse(&fs::read_to_string(self.source).ok()?);
        let header = self.precompiled(compiler, opening.heaviest()?)?;

        let mut text = String::from("#undef pr_fmt\n");
        if !opening.defines_pr_fmt {
            text += "#define pr_fmt(fmt) fmt\n";
        }
        for (name, value) in &self.names {
            text += &format!("#undef {name}\n#define {name} {value}\n");
        }
        let names = format!("{DIR}/names-{}.h", std::process::id());
        fs::write(&names, text).ok()?;
        let output = Command::new(compiler)
            .args(&self.flags)
            .args(&self.own_dirs)
            .args(["-Winvalid-pch", "-include", &header, "-include", &names])
            .arg(format!("-Wp,-MMD,{}", self.depfile))
            .args(["-o", self.object, self.source])
            .output()
            .ok()?;
        fs::remove_file(names).ok()?;
        // The plain way also gives the user any diagnostics as the compiler would word them.
        if !output.status.success() || !output.stderr.is_empty() {
            return None;
        }
        let object = fs::read(self.object).ok()?;
        if object.windows(MARK.len()).any(|w| w == MARK.as_bytes()) {
            return None;
        }

        // kbuild must see the source first, then every header, and nothing that goes with DIR.
        // clang lists the precompiled headers too, by absolute path.
        let here = std::env::current_dir().ok()?;
        let mut files = vec![self.source.to_owned()];
        files.extend(dependencies(&format!("{header}.d"))?);
        let mut rest = dependencies(self.depfile)?;
        rest.retain(|file| file != self.source && !Path::new(file).starts_with(&here));
        files.extend(rest);
        let rule = format!("{}: {}\n", self.object, files.join(" \\\n "));
        fs::write(self.depfile, rule).ok()
    }
}

/// Lists the prerequisites in a dependency file, without the launcher's own.
fn dependencies(depfile: &str) -> Option<Vec<String>> {
    let rule = fs::read_to_string(depfile).ok()?;
    let files = rule.split_once(':')?.1.split_whitespace();
    let wanted = |file: &&str| *file != "\\" && !file.contains(&format!("{DIR}/"));
    Some(files.filter(wanted).map(str::to_owned).collect())
}

fn is_fresh(binary: &str, depfile: &str) -> Option<bool> {
    let modified = |path: &str| fs::metadata(path).and_then(|meta| meta.modified()).ok();
    let built = modified(binary)?;
    let older = |file: &String| modified(file).is_some_and(|time| time <= built);
    Some(dependencies(depfile)?.iter().all(older))
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let Some((compiler, args)) = args.split_first() else {
        eprintln!("usage: pch COMPILER ARGS...");
        return ExitCode::from(2);
    };
    let in_object_tree = Path::new("include/config/auto.conf").exists();
    // GCC orders instructions differently after a precompiled header.
    let clang = compiler.ends_with("clang");
    let compile = Compile::parse(args).filter(|_| in_object_tree && clang);
    if compile.and_then(|compile| compile.run(compiler)).is_some() {
        return ExitCode::SUCCESS;
    }
    let err = Command::new(compiler).args(args).exec();
    eprintln!("pch: cannot run {compiler}: {err}");
    ExitCode::FAILURE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picks_the_heaviest_opening_include() {
        let opening = Opening::parse(
            "// SPDX\n/* #include <net/tcp.h>\n */\n#define pr_fmt(fmt) \"x\" fmt\n\
             #include <linux/slab.h> /* why */\n#include <linux/mm.h>\nint x;\n",
        );
        assert!(opening.defines_pr_fmt);
        assert_eq!(opening.heaviest(), Some("linux/mm.h"));
    }

    #[test]
    fn never_moves_a_header_past_a_definition() {
        for line in ["#define DEBUG", "#ifdef X", "#include \"local.h\""] {
            let opening = Opening::parse(&format!("{line}\n#include <linux/mm.h>\n"));
            assert_eq!(opening.heaviest(), None, "{line}");
        }
    }
}
