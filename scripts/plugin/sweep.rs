// SPDX-License-Identifier: GPL-2.0

//! Follows every CPU through a storm of interrupts, and notes which instructions they came before.

use std::collections::HashMap;

use super::block::{Block, Entry, Exit, KERNEL_BASE};
use super::duties::{Breach, Duties, Step};
use super::facts::{Facts, Interrupt, Machine};
use super::insn::Insn;

const MSR_EE: u64 = 1 << 15;
const MSR_PR: u64 = 1 << 14;
/// `sc 1`, by which a CPU with nothing to do cedes to the hypervisor.
const HYPERCALL: Insn = Insn(0x4400_0022);

#[derive(Default)]
struct SweptCpu {
    last: Option<&'static Block>,
    /// QEMU ends a block at each instruction that can change this. While firmware runs, which is
    /// big-endian, both of the bits above read as clear.
    msr: u64,
    /// Whether it is not in user mode or idle.
    busy: bool,
    duties: Duties,
}

pub struct Sweep {
    facts: Facts,
    cpus: Vec<SweptCpu>,
    /// For each word of vmlinux's text, how many more times it ran with MSR[EE] set than the word
    /// before it. So a block of any length changes two entries.
    run_steps: Vec<i32>,
    /// How often each kind of interrupt arrived at an address.
    arrivals: HashMap<u64, [u32; 3]>,
}

impl Sweep {
    pub fn new(mut facts: Facts, cpus: usize) -> Self {
        if cpus > 1 {
            facts.exit_work &= !facts.lazy;
        }
        Self {
            cpus: Vec::from_iter((0..cpus).map(|_| SweptCpu::default())),
            run_steps: vec![0; word(facts.text_end) + 1],
            arrivals: HashMap::new(),
            facts,
        }
    }

    /// Notes that the running CPU enters `block`.
    pub fn enter(
        &mut self,
        block: &'static Block,
        machine: &mut impl Machine,
    ) -> Result<(), Breach> {
        // Of user code only the first block after a return from interrupt matters.
        let returning = |cpu: &SweptCpu| cpu.last.is_some_and(|b| b.exit == Exit::InterruptReturn);
        if !block.kernel && !self.cpus.iter().any(returning) {
            return Ok(());
        }
        let index = if self.cpus.len() > 1 {
            machine.index()
        } else {
            0
        };
        let alone = !(self.cpus.iter().enumerate()).any(|(i, cpu)| cpu.busy && i != index);

        let cpu = &mut self.cpus[index];
        let branched = |last: &Block| {
            last.kernel && matches!(last.exit, Exit::Branch | Exit::Call | Exit::Return)
        };
        if !cpu.last.replace(block).is_some_and(branched) || block.entry != Entry::Branch {
            cpu.msr = machine.msr();
        }
        let (enabled, user) = (cpu.msr & MSR_EE != 0, cpu.msr & MSR_PR != 0);
        let cedes = || {
            block
                .slots
                .last()
                .is_some_and(|slot| slot.insn == HYPERCALL)
        };
        cpu.busy = !(user || block.exit == Exit::Onward && cedes());

        if block.entry == Entry::Interrupt {
            let taken = |kind: &Interrupt| kind.vector() == block.bytes.start & 0xfff;
            if let Some(kind) = Interrupt::ALL.into_iter().find(taken) {
                let address = machine.interrupted();
                cpu.duties.arrive(kind, address);
                self.arrivals.entry(address).or_default()[kind as usize] += 1;
            }
        }
        if enabled && block.bytes.start >= KERNEL_BASE && block.bytes.end <= self.facts.text_end {
            self.run_steps[word(block.bytes.start)] += 1;
            self.run_steps[word(block.bytes.end)] -= 1;
        }
        let step = Step {
            block,
            enabled,
            user,
            alone,
        };
        cpu.duties.follow(&self.facts, step, machine)
    }

    /// Returns one line of JSON for `tests/suite/sweep/coverage.rs`.
    pub fn close(self) -> String {
        let (mut sites, mut runs) = (Vec::new(), 0);
        for (step, address) in self.run_steps.iter().zip((KERNEL_BASE..).step_by(4)) {
            runs += step;
            if runs > 0 {
                let arrivals = self.arrivals.get(&address).unwrap_or(&[0; 3]);
                sites.push(format!(
                    r#""{address}":{{"runs":{runs},"arrivals":{arrivals:?}}}"#
                ));
            }
        }
        let waits = self.cpus.iter().map(|cpu| cpu.duties.longest_wait);
        let (longest_wait, sites) = (waits.max().unwrap_or(0), sites.join(","));
        format!("{{\"longest_wait\":{longest_wait},\"sites\":{{{sites}}}}}\n")
    }
}

fn word(address: u64) -> usize {
    (address - KERNEL_BASE) as usize / 4
}
