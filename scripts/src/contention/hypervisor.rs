// SPDX-License-Identifier: GPL-2.0

//! Reports steal time to a guest as a hypervisor does, which QEMU does not.
//!
//! The host's scheduler counts how long each vCPU thread has waited on a run queue. That total goes
//! into the CPU's virtual processor area (VPA), through the file behind the guest's memory. The
//! policy then reads it just as it reads PowerVM's.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{ensure, Context, Result};

use crate::{build::Kernel, guest::Guest, measure};

const MEMORY_MIB: u64 = 1024;

/// The kernel maps all of memory here, and runs from its start.
const LINEAR_MAP: u64 = 0xc000_0000_0000_0000;

/// From `struct lppaca`: its first word, and the offset of `ready_enqueue_tb`.
const VPA_EYE_CATCHER: u64 = 0xd397_d781;
const VPA_READY_ENQUEUE: u64 = 0x160;

const TIMEBASE_MHZ: u64 = 512;

/// Where a kernel keeps what the host needs.
#[derive(Clone, Copy)]
pub struct Addresses {
    paca_ptrs: u64,
    mask: u64,
}

impl Addresses {
    pub fn of(kernel: &Kernel) -> Result<Self> {
        Ok(Self {
            paca_ptrs: measure::data_address(kernel, "paca_ptrs")?,
            mask: measure::data_address(kernel, "__cpu_paravirt_mask")?,
        })
    }
}

/// Gives a guest the shared memory and the named threads that [`Partition`] looks for.
pub fn prepare(guest: Guest) -> Guest {
    let memory = format!("memory-backend-memfd,id=ram,size={MEMORY_MIB}M,share=on");
    guest
        .memory(MEMORY_MIB)
        .qemu_args(&["-object", &memory, "-machine", "memory-backend=ram"])
        .qemu_args(&["-name", "guest,debug-threads=on"])
}

pub fn check_host() -> Result<()> {
    let times = ThreadTimes::of(Path::new("/proc/thread-self")).map(drop);
    times.map_err(|err| bad_input!("the host's kernel needs CONFIG_SCHED_INFO: {err:#}"))
}

/// How long host threads have run, and waited to.
#[derive(Default)]
pub struct ThreadTimes {
    pub received: Duration,
    pub stolen: Duration,
}

impl ThreadTimes {
    fn of(thread: &Path) -> Result<Self> {
        let path = thread.join("schedstat");
        let read = || -> Result<_> {
            let text = fs::read_to_string(&path)?;
            let mut fields = text.split(' ');
            let mut next = || -> Result<_> {
                let field = fields.next().context("it has too few fields")?;
                Ok(Duration::from_nanos(field.parse()?))
            };
            Ok(Self {
                received: next()?,
                stolen: next()?,
            })
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }
}

/// Finds the entry of a directory in `/proc` that `wanted` picks.
fn find(dir: String, wanted: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let mut paths = fs::read_dir(dir).ok()?.flatten().map(|entry| entry.path());
    paths.find(|path| wanted(path))
}

/// A guest that has booted.
pub struct Partition {
    memory: File,
    addresses: Addresses,
    cpus: Vec<VirtualCpu>,
}

struct VirtualCpu {
    /// Its thread's directory in `/proc`.
    thread: PathBuf,
    vpa: u64,
    /// What it waited while it booted. The policy would take that for one period's steal.
    stolen_before: Duration,
}

impl Partition {
    pub fn attach(qemu: u32, cpus: u32, addresses: Addresses) -> Result<Self> {
        let is_memory = |fd: &Path| {
            let target = fs::read_link(fd).unwrap_or_default();
            target
                .to_string_lossy()
                .starts_with("/memfd:memory-backend")
        };
        let memory = find(format!("/proc/{qemu}/fd"), is_memory);
        let memory = memory.context("QEMU has no file for the guest's memory")?;
        let mut partition = Self {
            memory: File::options().read(true).write(true).open(memory)?,
            addresses,
            cpus: Vec::new(),
        };
        for cpu in 0..cpus {
            let name = format!("CPU {cpu}/TCG\n");
            let named =
                |task: &Path| fs::read(task.join("comm")).is_ok_and(|c| c == name.as_bytes());
            let thread = find(format!("/proc/{qemu}/task"), named);
            let thread = thread.with_context(|| format!("QEMU has no thread for CPU {cpu}"))?;
            let vpa = partition.find_vpa(cpu);
            let vpa = vpa.with_context(|| format!("cannot find the VPA of CPU {cpu}"))?;
            partition.cpus.push(VirtualCpu {
                stolen_before: ThreadTimes::of(&thread)?.stolen,
                thread,
                vpa,
            });
        }
        Ok(partition)
    }

    /// A PACA begins with the address of its VPA.
    fn find_vpa(&self, cpu: u32) -> Result<u64> {
        let pacas = self.read(self.addresses.paca_ptrs)?;
        let vpa = self.read(self.read(pacas + 8 * u64::from(cpu))?)?;
        let first_word = self.read(vpa)?.swap_bytes() >> 32;
        ensure!(first_word == VPA_EYE_CATCHER, "{vpa:#x} is something else");
        Ok(vpa)
    }

    fn read(&self, address: u64) -> Result<u64> {
        let mut bytes = [0; 8];
        self.memory
            .read_exact_at(&mut bytes, address & !LINEAR_MAP)?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// Tells each CPU how long it has waited, and returns the sums for the partition.
    pub fn report_steal(&self) -> Result<ThreadTimes> {
        let mut sums = ThreadTimes::default();
        for cpu in &self.cpus {
            let times = ThreadTimes::of(&cpu.thread)?;
            let stolen = times.stolen.saturating_sub(cpu.stolen_before);
            let ticks = u64::try_from(stolen.as_micros())? * TIMEBASE_MHZ;
            let counter = (cpu.vpa & !LINEAR_MAP) + VPA_READY_ENQUEUE;
            self.memory.write_all_at(&ticks.to_be_bytes(), counter)?;
            sums.received += times.received;
            sums.stolen += times.stolen;
        }
        Ok(sums)
    }

    pub fn cpus_in_use(&self) -> Result<u32> {
        Ok(self.cpus.len() as u32 - self.read(self.addresses.mask)?.count_ones())
    }
}
