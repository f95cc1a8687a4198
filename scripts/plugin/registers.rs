// SPDX-License-Identifier: GPL-2.0

//! Reads the registers of the running CPU, and the memory that it sees.

use std::ffi::{c_void, CStr};

use super::block::KERNEL_BASE;
use super::facts::Machine;
use super::qemu::*;

pub struct Registers {
    r1: *mut c_void,
    r13: *mut c_void,
    msr: *mut c_void,
    pir: *mut c_void,
    srr0: *mut c_void,
    buffer: *mut Array<u8>,
    /// The last r13 that was read, and the number of its CPU.
    last: (u64, usize),
    /// The PIR of each CPU that has run.
    seen: Vec<u64>,
}

impl Registers {
    /// # Safety
    ///
    /// This and every method run in a callback that was registered with [`CB_R_REGS`].
    pub unsafe fn new() -> Self {
        // SAFETY: A CPU is running. The array is ours, holds `len` descriptors, and is never freed.
        let all: Vec<&Descriptor> = unsafe {
            let array = qemu_plugin_get_registers();
            let size = g_array_get_element_size(array) as usize;
            let descriptor = |i| &*(*array).data.byte_add(i * size);
            (0..(*array).len as usize).map(descriptor).collect()
        };
        let handle = |name: &CStr| {
            // SAFETY: A descriptor's name is a C string that lasts as long as QEMU.
            let found = all
                .iter()
                .find(|r| unsafe { CStr::from_ptr(r.name) } == name);
            found
                .unwrap_or_else(|| panic!("the CPU has no register {name:?}"))
                .handle
        };
        Self {
            r1: handle(c"r1"),
            r13: handle(c"r13"),
            msr: handle(c"msr"),
            pir: handle(c"pir"),
            srr0: handle(c"srr0"),
            // SAFETY: It has no preconditions.
            buffer: unsafe { g_byte_array_new() },
            last: (0, 0),
            seen: Vec::new(),
        }
    }

    /// Returns a small number for the running CPU.
    ///
    /// When CPUs share a thread, QEMU gives a callback the index of the one that translated the
    /// block. PIR tells the truth but is slow to read, so an unchanged PACA in r13 stands for it.
    ///
    /// # Safety
    ///
    /// As for [`Self::new`].
    unsafe fn cpu(&mut self) -> usize {
        // SAFETY: By the contract above.
        let r13 = unsafe { self.read(self.r13) };
        if r13 != self.last.0 || r13 < KERNEL_BASE {
            // SAFETY: By the contract above.
            let pir = unsafe { self.read(self.pir) };
            // QEMU gives it in the guest's byte order, and firmware runs big-endian.
            let pir = pir.min(pir.swap_bytes());
            let index = self.seen.iter().position(|&seen| seen == pir);
            self.last = (r13, index.unwrap_or(self.seen.len()));
            self.seen.extend(index.is_none().then_some(pir));
        }
        self.last.1
    }

    /// # Safety
    ///
    /// As for [`Self::new`], and the result must not outlive that callback.
    pub unsafe fn running(&mut self) -> Running<'_> {
        Running(self)
    }

    unsafe fn read(&mut self, handle: *mut c_void) -> u64 {
        // SAFETY: The callback may read registers, `handle` is QEMU's, and the buffer is ours
        // alone. QEMU appends to it, so that it then holds `len` bytes.
        let bytes = unsafe {
            (*self.buffer).len = 0;
            qemu_plugin_read_register(handle, self.buffer);
            assert_eq!((*self.buffer).len, 8, "QEMU did not read a register");
            (*self.buffer).data.cast::<[u8; 8]>().read()
        };
        u64::from_le_bytes(bytes)
    }
}

/// The running CPU. One exists only within a callback that may read registers.
pub struct Running<'a>(&'a mut Registers);

impl Running<'_> {
    fn register(&mut self, handle: *mut c_void) -> u64 {
        // SAFETY: By the type's invariant. Each caller passes a handle that QEMU gave.
        unsafe { self.0.read(handle) }
    }
}

impl Machine for Running<'_> {
    fn index(&mut self) -> usize {
        // SAFETY: By the type's invariant.
        unsafe { self.0.cpu() }
    }

    fn interrupted(&mut self) -> u64 {
        self.register(self.0.srr0)
    }

    fn msr(&mut self) -> u64 {
        self.register(self.0.msr)
    }

    fn paca(&mut self) -> u64 {
        self.register(self.0.r13)
    }

    fn stack_pointer(&mut self) -> u64 {
        self.register(self.0.r1)
    }

    fn load(&mut self, address: u64, size: usize) -> Option<u64> {
        let buffer = self.0.buffer;
        // SAFETY: A CPU is running, by the type's invariant, and the buffer is ours alone. After a
        // successful read it holds `size` bytes.
        let bytes = unsafe {
            let read = qemu_plugin_read_memory_vaddr(address, buffer, size);
            read.then(|| std::slice::from_raw_parts((*buffer).data, size))?
        };
        let mut word = [0; 8];
        word[..size].copy_from_slice(bytes);
        Some(u64::from_le_bytes(word))
    }
}
