// SPDX-License-Identifier: GPL-2.0

//! The tests that are scripts or programs for a guest. Documentation/testing.md explains their
//! headers.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{ensure, Context, Result};

use super::{
    header::{files_in, Settings},
    Case, Cx, Part,
};
use crate::{
    build::{first_patches, Catalog, Kernel, Spec},
    guest::{Guest, DEFAULT_TIMEOUT},
    host,
};

const AREAS: [&str; 2] = ["guest", "module"];

/// How many times as long a guest may take when it runs one instruction at a time.
const STEPPING_SLOWDOWN: u32 = 3;

/// Holds the shell functions that the scripts of every area use.
const LIBRARY: &str = "tests/module/lib.sh";

/// Holds the source of the modules that scripts name as `helpers`.
const HELPERS: &str = "tests/guest/helpers";

/// What a script prints to have the monitor command given.
const MONITOR_CUE: &str = "ready for the monitor";

/// The keys that tell the configurations of a test apart, and so go into their names.
const NAMED: [&str; 9] = [
    "flavor",
    "args",
    "kexec",
    "machine",
    "cpu",
    "mitigations",
    "hash",
    "icount",
    "one-insn-per-tb",
];
const OTHER: [&str; 16] = [
    "all", "quick", "full", "extra", "kernels", "cpus", "threads", "cmdline", "programs",
    "modules", "helpers", "expect", "monitor", "tests", "skips", "memory",
];

pub fn cases() -> Result<Vec<Case>> {
    Ok(scripts()?.into_iter().map(Script::into_case).collect())
}

pub fn scripts() -> Result<Vec<Script>> {
    let mut scripts = Vec::new();
    for area in AREAS {
        for path in files_in(&format!("tests/{area}"))? {
            let added = add_file(&mut scripts, area, &path);
            added.with_context(|| format!("the header of {} is wrong", path.display()))?;
        }
    }
    Ok(scripts)
}

fn add_file(scripts: &mut Vec<Script>, area: &str, path: &Path) -> Result<()> {
    let [file, stem] = [path.file_name(), path.file_stem()].map(Option::unwrap_or_default);
    if !path.extension().is_some_and(|e| e == "sh" || e == "c") {
        return Ok(());
    }
    let lines = Settings::read(&host::read_text(path)?, &[&NAMED[..], &OTHER].concat())?;
    let (shared, own): (Vec<_>, Vec<_>) = lines.iter().partition(|line| line.has("all"));
    for line in own {
        let part = match ["quick", "full", "extra"].map(|word| line.has(word)) {
            [true, false, false] => Part::Quick,
            [false, true, false] => Part::Full,
            [false, false, true] => Part::Extra,
            _ => anyhow::bail!("a line must say one of all, quick, full and extra"),
        };
        let settings = Settings::merge(shared.iter().copied().chain([line]));
        for kernel in kernels(settings.get("kernels").context("no kernels are named")?)? {
            let mut name = format!("{area}/{}/{kernel}{}", stem.display(), label(&settings));
            let taken = |name: &str| scripts.iter().any(|script| script.name == name);
            if taken(&name) {
                name += &format!("-{}cpus", settings.number("cpus", 1)?);
            }
            ensure!(!taken(&name), "two lines would both be called {name}");
            scripts.push(Script {
                name,
                part,
                dir: format!("tests/{area}"),
                file: file.display().to_string(),
                kernel,
                settings: settings.clone(),
            });
        }
    }
    Ok(())
}

fn label(settings: &Settings) -> String {
    let words = NAMED.iter().filter_map(|&key| {
        Some(match (key, settings.get(key)?) {
            ("kexec", second) => format!("-to-{second}"),
            ("mitigations", set) => format!("-{set}-mitigations"),
            (_, "") => format!("-{key}"),
            (_, value) => format!("-{value}"),
        })
    });
    words.collect()
}

/// `part-ends` stands for the series up to the end of each part but the last, which is `tuned`.
fn kernels(list: &str) -> Result<Vec<String>> {
    if list != "part-ends" {
        return Ok(list.split(',').map(String::from).collect());
    }
    let series = Catalog::load()?.series;
    let part = |index: usize| Path::new(&series[index]).parent();
    let ends = (1..series.len()).filter(|&count| part(count - 1) != part(count));
    Ok(ends.map(first_patches).collect())
}

/// Compiles `program`, whose source and headers are in `dir`.
pub fn compile(dir: &str, program: &str) -> Result<PathBuf> {
    let mut headers = files_in(dir)?;
    headers.retain(|path| path.extension().is_some_and(|e| e == "h"));
    let digest = format!("-DPARTS={}", host::digest(dir, &headers)?);
    host::compile_guest_c(format!("{dir}/{program}.c"), &[&digest])
}

/// One file in one configuration.
pub struct Script {
    pub name: String,
    part: Part,
    dir: String,
    file: String,
    kernel: String,
    settings: Settings,
}

impl Script {
    fn spec(&self, kernel: &str) -> Spec {
        Spec::new(kernel).flavor(self.settings.get("flavor").unwrap_or("base"))
    }

    /// An item is `TEST`, or `KERNEL:TEST` for one kernel alone.
    fn expected_skips(&self) -> Vec<&str> {
        let items = self.settings.list("skips").into_iter();
        let ours = items.filter_map(|item| match item.split_once(':') {
            Some((kernel, test)) => (kernel == self.kernel).then_some(test),
            None => Some(item),
        });
        ours.collect()
    }

    fn into_case(self) -> Case {
        let second = self.settings.get("kexec").map(|name| self.spec(name));
        let specs = [self.spec(&self.kernel)].into_iter().chain(second);
        // One instruction at a time, a CPU that is short of the host's does little but tick.
        let alone = self.settings.has("one-insn-per-tb");
        let case = Case::new(self.part, self.name.clone(), move |cx| {
            cx.may_skip(&self.expected_skips());
            cx.ktap(self.guest(cx, &self.spec(&self.kernel).build()?)?)
        });
        let case = if alone { case.alone() } else { case };
        specs.fold(case, Case::kernel)
    }

    /// Returns the guest that runs the script on `kernel`, which is its own or a variant of that.
    pub fn guest(&self, cx: &Cx, kernel: &Kernel) -> Result<Guest> {
        let settings = &self.settings;
        let allowed = DEFAULT_TIMEOUT + 5 * cx.stress().max(Duration::from_secs(60));
        let slowdown = match settings.has("one-insn-per-tb") {
            true => STEPPING_SLOWDOWN,
            false => 1,
        };
        let mut guest = self
            .machine(Guest::new(kernel))?
            .timeout(allowed * slowdown)
            .put_as("/module/lib.sh", host::asset(LIBRARY)?)
            .programs(&settings.list("programs"));
        guest = files_in(&self.dir)?.iter().fold(guest, Guest::put);
        for module in settings.list("modules") {
            guest = guest.put(kernel.dir.join(module));
        }
        for helper in settings.list("helpers") {
            let built = kernel.modules(&host::asset(HELPERS)?)?;
            guest = guest.put(built.join(helper).with_extension("ko"));
        }
        guest = settings.all("expect").fold(guest, Guest::expect);
        if let Some(command) = settings.get("monitor") {
            guest = guest.on_console(MONITOR_CUE, command);
        }

        let mut command = vec![
            "env".to_owned(),
            format!("LAB_KERNEL={}", self.kernel),
            format!(
                "LAB_MITIGATIONS={}",
                settings.get("mitigations").unwrap_or("power10")
            ),
            format!("STRESS_SECONDS={}", cx.stress().as_secs()),
        ];
        if let Some(second) = settings.get("kexec") {
            guest = guest.kexec(&self.spec(second).build()?);
            command.push(format!("LAB_SECOND_KERNEL={second}"));
        }
        if let Some(program) = self.file.strip_suffix(".c") {
            guest = guest.put(compile(&self.dir, program)?);
            command.push(format!("./{program}"));
        } else {
            command.extend(["sh".to_owned(), format!("./{}", self.file)]);
        }
        let arguments = [settings.list("args"), settings.list("tests")].concat();
        command.extend(arguments.into_iter().map(String::from));
        Ok(guest.command(&command))
    }

    fn machine(&self, mut guest: Guest) -> Result<Guest> {
        let settings = &self.settings;
        guest = guest.machine(settings.choice("machine")?);
        guest = guest.mitigations(settings.choice("mitigations")?);
        guest = settings.all("cpu").fold(guest, Guest::cpu);
        guest = settings.all("cmdline").fold(guest, Guest::cmdline);
        if settings.has("hash") {
            guest = guest.hash_mmu();
        }
        if settings.has("icount") {
            guest = guest.icount();
        }
        if settings.has("one-insn-per-tb") {
            ensure!(!settings.has("machine"), "only pseries prints as it goes");
            guest = guest.single_step_from("KTAP version");
        }
        let guest = guest.memory(settings.number("memory", 512)?);
        let guest = guest.cpus(settings.number("cpus", 1)?);
        Ok(guest.threads(settings.number("threads", 1)?))
    }
}
