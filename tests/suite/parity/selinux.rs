// SPDX-License-Identifier: GPL-2.0

//! Seeded operations under random SELinux policies must get the same results and audit records on
//! `tuned` as on `stock`.

use std::{collections::BTreeSet, fs};

use anyhow::{ensure, Result};
use rand::{rngs::StdRng, Rng, SeedableRng};

use crate::{
    build::{Kernel, Spec},
    guest::lab_policy_with,
    suite::Cx,
};

/// These three are as in `tests/parity/operations.c`.
const POLICIES: usize = 2;
const TYPES: usize = 8;
const BOOLEANS: usize = 3;

/// The permissions that chance decides. The rest of these classes' are granted.
const CHECKED: [(&str, &str); 7] = [
    ("dir", "search read"),
    ("fd", "use"),
    ("fifo_file", "read write append getattr ioctl"),
    ("file", "read write append open getattr execute ioctl"),
    ("process", "signal signull sigchld"),
    // A socket that is relabelled takes this class.
    ("sock_file", "read write getattr"),
    ("unix_stream_socket", "read write getattr"),
];

/// What the program needs to change the policy, to read its records and to send descriptors.
const GRANTED: &str =
    "capability capability2 filesystem netlink_audit_socket security unix_dgram_socket";

const SEEDS: u64 = 6;
const STEPS: u32 = 5_000;

pub fn run(cx: &Cx) -> Result<()> {
    let stock = Spec::new("stock").build()?;
    let program = super::compile("operations")?;
    for seed in 0..SEEDS {
        // A denial that is not enforced is recorded again once the cache has evicted it. The hash
        // decides when that is, and the series changes the hash. So a run has one or the other.
        let permissive = seed % 2 == 0;
        let mode = if permissive { "permissive" } else { "evicting" };
        let mut random = StdRng::seed_from_u64(seed);
        let policies = (0..POLICIES).map(|_| random_policy(&stock, permissive, &mut random));
        let policies = policies.collect::<Result<Vec<_>>>()?;
        let boot = |kernel| {
            // With audit=1, a record of the system call follows each of SELinux's.
            let mut guest = super::guest(kernel)?.cmdline("audit=1").put(&program);
            for (i, policy) in policies.iter().enumerate() {
                guest = guest.file(format!("policy{i}"), policy.as_slice());
            }
            let guest = guest.script(format!("./operations {seed} {STEPS} {mode}"));
            guest.printed().map(|text| comparable(&text))
        };
        let expected = boot("stock")?;
        let name = format!("seed-{seed}-{mode}");
        cx.note(format!("{name}: {}", variety(&expected)?));
        cx.check(&name, super::same_text("stock", &expected, &boot("tuned")?));
    }
    Ok(())
}

fn random_policy(kernel: &Kernel, permissive: bool, random: &mut StdRng) -> Result<Vec<u8>> {
    let rules = random_rules(permissive, random);
    let mut binary = fs::read(lab_policy_with(kernel, &rules)?)?;
    mark_never_audited(&mut binary, random.random::<u64>() & random.random::<u64>());
    Ok(binary)
}

/// Each type labels both tasks and objects.
fn random_rules(permissive: bool, random: &mut StdRng) -> String {
    let mut rules = vec!["attribute any; typeattribute base_t any;".to_owned()];
    rules.extend((0..TYPES).map(|i| format!("type d{i}, any;")));
    rules.extend((0..BOOLEANS).map(|i| format!("bool b{i} false;")));
    rules.push("role base_r types any;".to_owned());
    rules.extend(permissive.then(|| "permissive d0; permissive d1;".to_owned()));
    rules.push(format!("allow any any:{{ {GRANTED} }} *;"));
    for (class, permissions) in CHECKED {
        rules.push(format!("allow base_t any:{class} *;"));
        rules.push(format!("allow any base_t:{class} *;"));
        if class != "fd" {
            rules.push(format!("allow any any:{class} ~{{ {permissions} }};"));
        }
    }
    for pair in 0..TYPES * TYPES {
        let pair = format!("d{} d{}", pair / TYPES, pair % TYPES);
        for (class, permissions) in CHECKED {
            for permission in permissions.split(' ') {
                for (kind, share) in [("allow", 0.8), ("auditallow", 0.15), ("dontaudit", 0.2)] {
                    if random.random_bool(share) {
                        let rule = format!("{kind} {pair}:{class} {permission};");
                        rules.push(perhaps_conditional(rule, random));
                    }
                }
            }
        }
        if random.random_bool(0.3) {
            let command = random.random_range(1..=2);
            rules.push(format!(
                "allowxperm {pair}:{{ file fifo_file }} ioctl {command};"
            ));
        }
    }
    rules.join("\n") + "\n"
}

fn perhaps_conditional(rule: String, random: &mut StdRng) -> String {
    let boolean = random.random_range(0..BOOLEANS);
    match random.random_range(0..10) {
        0 => format!("if (b{boolean}) {{ {rule} }}"),
        1 => format!("if (!b{boolean}) {{ {rule} }}"),
        _ => rule,
    }
}

/// Turns a policy of format 33 into one of 35, which Debian 12's checkpolicy cannot write. It adds
/// a bitmap of `neveraudit` types after those of the capabilities and the permissive types.
fn mark_never_audited(policy: &mut Vec<u8>, types: u64) {
    const VERSION: usize = 16;
    const BITMAPS: usize = 32;
    // A bitmap is three words, of which the last counts its nodes, and then the nodes.
    let after_bitmap = |start: usize| start + 12 + 12 * usize::from(policy[start + 8]);
    let end = after_bitmap(after_bitmap(BITMAPS));
    // One node, which must not be empty. No type has the number 0.
    let head = [64u32, 64, 1, 0].into_iter().flat_map(u32::to_le_bytes);
    policy.splice(end..end, head.chain((types | 1).to_le_bytes()));
    policy[VERSION] = 35;
}

/// Drops the times, and the numbers that the kernel's own threads have a part in. A call's
/// arguments go too, since some are process ids, and those that it does not take are arbitrary.
fn comparable(text: &str) -> String {
    const VARYING: &str = r#"audit\(\S+ |pid=\d+| a[0-3]=\w+|:\[\d+\]|(pipe|sock)fs" ino=\d+"#;
    regex!(VARYING).replace_all(text, "").into_owned()
}

/// Makes sure that a run was worth comparing, and says what it held.
fn variety(text: &str) -> Result<String> {
    let calls = text.lines().filter_map(|line| line.strip_prefix("call "));
    let calls = Vec::from_iter(calls.filter_map(|call| call.split_once(' ')));
    for name in BTreeSet::from_iter(calls.iter().map(|(name, _)| *name)) {
        for result in ["done", "EACCES"] {
            let seen = calls.contains(&(name, result));
            ensure!(seen, "no call of {name} ended with {result} on stock");
        }
    }
    let kinds = ["avc:  denied", "avc:  granted", " syscall=", " ocomm="];
    let counts @ [denied, granted, ..] = kinds.map(|kind| text.matches(kind).count());
    ensure!(!counts.contains(&0), "stock made no record of some kind");
    let [changes, records] = ["\nchange ", "\nrecord "].map(|s| text.matches(s).count());
    let calls = calls.len();
    Ok(format!(
        "{calls} calls, {changes} changes, {records} records ({denied} denials, {granted} grants)"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_keeps_all_but_what_varies() {
        let record = r#"record 1400 audit(1.5:7): avc:  denied  { read } for  pid=41 path="pipe:[9]" dev="pipefs" ino=9 tcontext=d1 permissive=0"#;
        let same = |from, to| comparable(record) == comparable(&record.replace(from, to));
        assert!(same("1.5:7", "2.25:8") && same("41", "42") && same("9", "10"));
        assert!(!same("read", "write") && !same("d1", "d2") && !same("=0", "=1"));
    }
}
