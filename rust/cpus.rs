// SPDX-License-Identifier: GPL-2.0

//! The CPUs that a run uses.

use crate::{
    input::{self, Quoted},
    sys::machine,
};
use core::{fmt, ops::Deref};
use kernel::{cpu::nr_cpu_ids, prelude::*};

/// CPU numbers in ascending order: at least one, and none twice.
pub(crate) struct Cpus(KVec<u32>);

impl Cpus {
    /// Parses a list such as `0-3,8`, in which `core:N` is the SMT threads of CPU N's core and
    /// `all` is every online CPU.
    pub(crate) fn parse(text: &[u8]) -> Result<Self> {
        let number = |text| input::number("cpu", text, 0..=nr_cpu_ids() - 1);
        let mut cpus = Self(KVec::new());
        for item in input::items(text) {
            if item == b"all" {
                cpus.add(machine::online_cpus())?;
            } else if let Some(cpu) = item.strip_prefix(b"core:") {
                let cpu = number(cpu)?;
                cpus.add([cpu])?;
                cpus.add(machine::siblings(cpu))?;
            } else if let Some(dash @ 1..) = item.iter().position(|&byte| byte == b'-') {
                let range = number(&item[..dash])?..=number(&item[dash + 1..])?;
                if range.is_empty() {
                    return Err(fail!(EINVAL, "cpu: {} runs backwards", Quoted(item)));
                }
                cpus.add(range)?;
            } else {
                cpus.add([number(item)?])?;
            }
        }
        if cpus.is_empty() {
            return Err(fail!(EINVAL, "cpu: no CPU is named"));
        }
        cpus.check_online()?;
        Ok(cpus)
    }

    pub(crate) fn first_online() -> Result<Self> {
        let cpu = machine::online_cpus().next().ok_or(ENODEV)?;
        Ok(Self(KVec::from_elem(cpu, 1, GFP_KERNEL)?))
    }

    pub(crate) fn try_clone(&self) -> Result<Self> {
        let mut copy = KVec::new();
        copy.extend_from_slice(self, GFP_KERNEL)?;
        Ok(Self(copy))
    }

    pub(crate) fn check_online(&self) -> Result {
        match self.iter().find(|&&cpu| !machine::is_online(cpu)) {
            Some(cpu) => Err(fail!(ENODEV, "cpu: CPU {cpu} is offline")),
            None => Ok(()),
        }
    }

    /// Where remote wake-ups come from: the second CPU, or else one that is not in the list,
    /// on another core if there is one.
    pub(crate) fn remote(&self) -> Option<u32> {
        let target = self[0];
        self.get(1).copied().or_else(|| {
            machine::online_cpus()
                .filter(|&cpu| cpu != target)
                .min_by_key(|&cpu| machine::share_core(target, cpu))
        })
    }

    fn add(&mut self, cpus: impl IntoIterator<Item = u32>) -> Result {
        for cpu in cpus {
            if let Err(place) = self.binary_search(&cpu) {
                self.0.push(cpu, GFP_KERNEL)?;
                self.0[place..].rotate_right(1);
            }
        }
        Ok(())
    }
}

impl Deref for Cpus {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.0
    }
}

impl fmt::Display for Cpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, run) in self.chunk_by(|a, b| a + 1 == *b).enumerate() {
            write!(f, "{}{}", if index == 0 { "" } else { "," }, run[0])?;
            if let [_, .., last] = run {
                write!(f, "-{last}")?;
            }
        }
        Ok(())
    }
}
