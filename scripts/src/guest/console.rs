// SPDX-License-Identifier: GPL-2.0

//! Reads a guest's console, line by line.

use regex::RegexSet;

const EXCERPT_LINES: usize = 16;
const TAINT_WARN: u64 = 1 << 9;

const PANIC: &str = concat!(
    r"Kernel panic|\bOops: |kernel BUG at|BUG: (Kernel NULL|Unable to handle)|",
    "Bad kernel stack pointer|rust_kernel: panicked",
);

const WARNING: &str = concat!(
    r"\b(WARNING|BUG|UBSAN): |\bINFO: .*(stall|blocked for more|non-static key)|(?i:hard lockup)|",
    "exited with (preempt_count|irqs disabled)|entered softirq .* with preempt_count|",
    "Initramfs unpacking failed|invoked oom-killer",
);

/// How the lines of a register dump start.
const DUMP: &str = r"GPR\d\d:|REGS:|MSR:|CFAR:|NIP:|Hardware name:|Code:|Tainted:|Modules l";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    /// A panic or an oops.
    Panic,
    Warning,
    /// The guest's `/init` gave up.
    Died,
}

/// What the console has shown so far.
#[derive(Default)]
pub struct Console {
    expected: RegexSet,
    pub lines: Vec<String>,
    /// The gravest trouble that was not expected, and the first line of any.
    pub trouble: Option<(Trouble, usize)>,
    excused: Vec<Trouble>,
    /// The job's exit status.
    pub status: Option<i32>,
    /// The job's standard output and error, on a machine with one console.
    pub streams: [Vec<u8>; 2],
}

impl Console {
    pub fn new(expected: &[String]) -> Result<Self, regex::Error> {
        Ok(Self {
            expected: RegexSet::new(expected)?,
            ..Self::default()
        })
    }

    pub fn push(&mut self, line: &str) {
        let line = line.trim_end();
        let kind = if let Some((_, report)) = line.split_once("lab-init: ") {
            match report.split_whitespace().collect::<Vec<_>>()[..] {
                ["out", hex] if decode(hex, &mut self.streams[0]) => return,
                ["err", hex] if decode(hex, &mut self.streams[1]) => return,
                ["status", status, "tainted", tainted] => {
                    self.status = status.parse().ok();
                    // The job may have turned the console down.
                    let warned = tainted.parse().is_ok_and(|t: u64| t & TAINT_WARN != 0);
                    (warned && self.excused.is_empty()).then_some(Trouble::Warning)
                }
                _ => Some(Trouble::Died),
            }
        } else if regex!(PANIC).is_match(line) {
            Some(Trouble::Panic)
        } else {
            // QEMU's NVRAM starts out blank.
            let warning = regex!(WARNING).is_match(line) && !line.contains("nvram corruption");
            warning.then_some(Trouble::Warning)
        };
        match (kind, &mut self.trouble) {
            (None, _) => {}
            (Some(kind), _) if self.expected.is_match(line) => self.excused.push(kind),
            (Some(kind), None) => self.trouble = Some((kind, self.lines.len())),
            (Some(Trouble::Panic), Some((worst, _))) => *worst = Trouble::Panic,
            (Some(_), Some(_)) => {}
        }
        self.lines.push(line.to_owned());
    }

    pub fn panicked_as_expected(&self) -> bool {
        self.excused.contains(&Trouble::Panic)
    }

    /// Returns the report that starts at line `first`, without its register dump.
    pub fn excerpt(&self, first: usize) -> Vec<String> {
        let noise = regex!(&format!(r"^(\[[^\]]*\])* ?({DUMP}|$)"));
        let mut rest = (self.lines[first..].iter()).filter(|line| !noise.is_match(line));
        let mut lines = Vec::from_iter(rest.by_ref().take(EXCERPT_LINES).cloned());
        lines.extend(rest.find(|line| line.contains("Kernel panic")).cloned());
        lines
    }
}

/// Appends the bytes that `hex` spells, if it is whole.
fn decode(hex: &str, into: &mut Vec<u8>) -> bool {
    let byte = |at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
    let bytes: Option<Vec<u8>> = (0..hex.len()).step_by(2).map(byte).collect();
    bytes.map(|bytes| into.extend(bytes)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(expected: &[&str], text: &str) -> Console {
        let mut console = Console::new(&crate::guest::strings(expected)).unwrap();
        text.split('\n').for_each(|line| console.push(line));
        console
    }

    #[test]
    fn a_clean_boot_gives_the_status() {
        let text = "WARNING: nvram corruption detected: 0-length partition\r\n\
                    DEBUG: fine\r\n[    1.50] lab-init: status 7 tainted 4096\r\n";
        let console = read(&[], text);
        assert_eq!((console.trouble, console.status), (None, Some(7)));
    }

    #[test]
    fn each_sign_of_trouble_is_seen() {
        use Trouble::*;
        for (line, kind) in [
            (
                "WARNING: kernel/exit.c:9 at f+0x4/0x8, CPU#0: sh/1",
                Warning,
            ),
            ("[ 2.0] BUG: scheduling while atomic: sh/9/0x2", Warning),
            ("rcu: INFO: rcu_preempt self-detected stall on CPU", Warning),
            ("note: sh[9] exited with preempt_count 1", Warning),
            ("lab-init: status 0 tainted 512", Warning),
            ("Oops: Exception in kernel mode, sig: 5 [#1]", Panic),
            ("Kernel panic - not syncing: sysrq triggered crash", Panic),
            ("lab-init: error: SELinux is not enforcing", Died),
            ("lab-init: out 6g", Died),
        ] {
            assert_eq!(read(&[], line).trouble, Some((kind, 0)), "{line}");
        }
    }

    #[test]
    fn only_the_expected_is_excused() {
        let text = "WARNING: mine\nlab-init: status 0 tainted 512\nBUG: other";
        assert_eq!(read(&["mine"], text).trouble, Some((Trouble::Warning, 2)));
    }

    #[test]
    fn an_excerpt_runs_from_the_first_trouble_to_the_panic() {
        let trace = "[c0] f+0x4\n".repeat(40);
        let text = format!("boot\nBUG: a\n[ 1.0] GPR00: 0\n{trace}Kernel panic - b");
        let console = read(&[], &text);
        assert_eq!(console.trouble, Some((Trouble::Panic, 1)));
        let lines = console.excerpt(1);
        assert_eq!(lines[..2], ["BUG: a", "[c0] f+0x4"]);
        assert_eq!(lines[EXCERPT_LINES..], ["Kernel panic - b"]);
    }

    #[test]
    fn streams_are_taken_out_of_the_console() {
        let console = read(
            &[],
            "lab-init: out 00ff  \nlab-init: err 0a\nlab-init: out 41",
        );
        assert_eq!(console.streams, [b"\0\xffA".to_vec(), b"\n".to_vec()]);
        assert!(console.lines.is_empty());
    }
}
