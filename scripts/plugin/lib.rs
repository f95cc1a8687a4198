// SPDX-License-Identifier: GPL-2.0

//! A QEMU TCG plugin that counts the instructions a ppc64le guest retires between two markers.
//!
//! | Argument | Meaning |
//! |---|---|
//! | `out=FILE` | Gets two lines of JSON for each pair of markers. |
//! | `tick=HEX` | The address of the tick handler, which is counted apart. |
//! | `profile=HEX` | Count by stack and address too. The address is that of `_switch`. |
//!
//! Translated code notes how far it has got in each block with an inline store, so the count is
//! exact when a block is left early. The only call is at the start of a block, and outside the
//! markers that is skipped.

mod block;
mod qemu;
mod stacks;
mod window;

use std::cell::UnsafeCell;
use std::ffi::{c_char, c_int, c_uint, c_void, CStr};
use std::fs::File;
use std::io::Write;
use std::mem::offset_of;

use block::{Block, Entry, Insn};
use qemu::*;
use window::Window;

/// `_switch` saves and loads the stack pointer within this many bytes of its start.
const SWITCH_SIZE: u64 = 0x200;

/// The words that translated code reads and writes.
#[repr(C)]
struct Score {
    /// Nonzero between the markers.
    counting: u64,
    /// How many instructions of the current block have begun.
    started: u64,
}

struct Plugin {
    out: File,
    tick_handler: Option<u64>,
    switch: Option<u64>,
    scoreboard: *mut Scoreboard,
    window: Option<Window>,
}

struct Global(UnsafeCell<Option<Plugin>>);

// SAFETY: It is written once before the guest starts, and from then on reached only from the
// thread of the guest's one CPU.
unsafe impl Sync for Global {}

static PLUGIN: Global = Global(UnsafeCell::new(None));

/// # Safety
///
/// Call it at most once in a callback from QEMU, and do not keep the result.
unsafe fn plugin() -> &'static mut Plugin {
    // SAFETY: Callbacks come from one thread and do not nest, so this is the only reference.
    unsafe { (*PLUGIN.0.get()).as_mut() }.expect("callbacks are registered after set-up")
}

#[no_mangle]
#[allow(non_upper_case_globals)]
pub static qemu_plugin_version: c_int = API_VERSION;

/// # Safety
///
/// `info` is valid, `argv` holds `argc` C strings, and the guest has not started.
#[no_mangle]
pub unsafe extern "C" fn qemu_plugin_install(
    id: u64,
    info: *const Info,
    argc: c_int,
    argv: *const *const c_char,
) -> c_int {
    // SAFETY: By the contract above.
    let info = unsafe { &*info };
    // SAFETY: By the contract above.
    let args = (0..argc as usize).map(|i| unsafe { CStr::from_ptr(*argv.add(i)) });
    match Plugin::new(info, args) {
        Ok(plugin) => {
            // SAFETY: No callback is registered yet, so nothing else reaches `PLUGIN`.
            unsafe { *PLUGIN.0.get() = Some(plugin) };
            // SAFETY: `id` is the one that QEMU gave this plugin.
            unsafe { qemu_plugin_register_vcpu_tb_trans_cb(id, translate) };
            0
        }
        Err(cause) => {
            eprintln!("instruction counter: {cause}");
            1
        }
    }
}

impl Plugin {
    fn new<'a>(info: &Info, args: impl Iterator<Item = &'a CStr>) -> Result<Self, String> {
        if !info.system_emulation || info.max_vcpus != 1 {
            return Err("the guest must be a machine with one CPU".into());
        }
        let (mut out, mut tick_handler, mut switch) = (None, None, None);
        for arg in args {
            let arg = arg.to_str().map_err(|e| format!("{arg:?}: {e}"))?;
            let address = |hex| u64::from_str_radix(hex, 16).map_err(|e| format!("{arg}: {e}"));
            match arg.split_once('=') {
                Some(("out", path)) => {
                    out = Some(File::create(path).map_err(|e| format!("{path}: {e}"))?);
                }
                Some(("tick", hex)) => tick_handler = Some(address(hex)?),
                Some(("profile", hex)) => switch = Some(address(hex)?),
                _ => return Err(format!("unknown argument {arg}")),
            }
        }
        Ok(Self {
            out: out.ok_or("out=FILE is missing")?,
            tick_handler,
            switch,
            // SAFETY: It has no preconditions, and returns zeroed storage that is never freed.
            scoreboard: unsafe { qemu_plugin_scoreboard_new(size_of::<Score>()) },
            window: None,
        })
    }

    fn enter(&mut self, block: &'static Block, score: &mut Score) {
        if let Some(window) = &mut self.window {
            window.advance(score.started as usize, block);
        }
        match block.entry {
            Entry::StartMarker => {
                let profile = self.switch.is_some();
                self.window = Some(Window::open(block, self.tick_handler, profile));
                score.counting = 1;
            }
            Entry::StopMarker => {
                if let Some(window) = self.window.take() {
                    if let Err(cause) = self.out.write_all(window.to_json().as_bytes()) {
                        eprintln!("instruction counter: cannot write a count: {cause}");
                    }
                }
                score.counting = 0;
            }
            _ => {}
        }
    }
}

/// # Safety
///
/// `insn` belongs to the block being translated.
unsafe fn decode(insn: *mut qemu::Insn) -> Insn {
    let mut bytes = [0u8; 8];
    // SAFETY: `insn` is valid, and QEMU writes no more than the length it is given.
    let size = unsafe { qemu_plugin_insn_data(insn, bytes.as_mut_ptr().cast(), bytes.len()) };
    let word = u64::from_le_bytes(bytes);
    Insn {
        // SAFETY: `insn` is valid.
        address: unsafe { qemu_plugin_insn_vaddr(insn) },
        word: if size == 8 {
            word.rotate_left(32)
        } else {
            word
        },
    }
}

unsafe extern "C" fn translate(_id: u64, tb: *mut Tb) {
    // SAFETY: This is a callback.
    let plugin = unsafe { plugin() };
    let word = |offset| Word {
        score: plugin.scoreboard,
        offset,
    };
    // SAFETY: `tb` and its instructions are valid until this callback returns.
    let (handles, insns): (Vec<_>, Vec<_>) = unsafe {
        (0..qemu_plugin_tb_n_insns(tb))
            .map(|i| qemu_plugin_tb_get_insn(tb, i))
            .map(|insn| (insn, decode(insn)))
            .unzip()
    };
    let Some(block) = Block::new(insns) else {
        return;
    };
    // QEMU does not say when it drops one block, so each lives as long as the process.
    let block: &'static Block = Box::leak(Box::new(block));
    let data = std::ptr::from_ref(block).cast_mut().cast();

    // SAFETY: `tb` is valid, the word is inside the scoreboard, and `data` is what `enter` expects.
    unsafe {
        if block.entry == Entry::StartMarker {
            qemu_plugin_register_vcpu_tb_exec_cb(tb, enter, CB_NO_REGS, data);
        } else {
            let on = word(offset_of!(Score, counting));
            qemu_plugin_register_vcpu_tb_exec_cond_cb(tb, enter, CB_NO_REGS, COND_NE, on, 0, data);
        }
    }
    let started = word(offset_of!(Score, started));
    for ((handle, insn), n) in handles.into_iter().zip(&block.insns).zip(1..) {
        // SAFETY: `handle` is valid, and the word is inside the scoreboard.
        unsafe {
            qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(
                handle,
                INLINE_STORE_U64,
                started,
                n,
            );
        }
        let in_switch = |start| insn.address.wrapping_sub(start) < SWITCH_SIZE;
        if plugin.switch.is_some_and(in_switch) && insn.moves_saved_stack_pointer() {
            // SAFETY: `handle` is valid, and `switch` ignores its data.
            unsafe { qemu_plugin_register_vcpu_mem_cb(handle, switch, CB_NO_REGS, MEM_RW, data) };
        }
    }
}

unsafe extern "C" fn enter(cpu: c_uint, data: *mut c_void) {
    // SAFETY: This is a callback, and `data` is a block that `translate` leaked. The scoreboard
    // holds a `Score` for `cpu`, which translated code cannot touch until this returns.
    unsafe {
        let plugin = plugin();
        let score = qemu_plugin_scoreboard_find(plugin.scoreboard, cpu).cast::<Score>();
        plugin.enter(&*data.cast::<Block>(), &mut *score);
    }
}

unsafe extern "C" fn switch(_cpu: c_uint, info: u32, address: u64, _data: *mut c_void) {
    // SAFETY: This is a callback, and `info` came with it.
    let (plugin, store) = unsafe { (plugin(), qemu_plugin_mem_is_store(info)) };
    match plugin.window.as_mut().and_then(|w| w.profile.as_mut()) {
        Some(profile) if store => profile.stacks.switch_out(address),
        Some(profile) => profile.stacks.switch_in(address),
        None => {}
    }
}
