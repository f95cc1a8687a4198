// SPDX-License-Identifier: GPL-2.0

//! The part of QEMU's plugin interface that the counter uses (`qemu-plugin.h`, version 4).

use std::ffi::{c_char, c_int, c_uint, c_void};

pub const API_VERSION: c_int = 4;

pub const CB_NO_REGS: c_int = 0;
pub const COND_NE: c_int = 3;
pub const INLINE_STORE_U64: c_int = 1;
pub const MEM_RW: c_int = 3;

/// A translation block, valid during the translation callback.
#[repr(C)]
pub struct Tb([u8; 0]);

/// An instruction of a [`Tb`].
#[repr(C)]
pub struct Insn([u8; 0]);

/// Storage for each CPU that translated code can reach without a call.
#[repr(C)]
pub struct Scoreboard([u8; 0]);

/// One word of a [`Scoreboard`].
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Word {
    pub score: *mut Scoreboard,
    pub offset: usize,
}

#[repr(C)]
pub struct Info {
    _target_name: *const c_char,
    _version: [c_int; 2],
    pub system_emulation: bool,
    _smp_vcpus: c_int,
    pub max_vcpus: c_int,
}

pub type TranslateFn = unsafe extern "C" fn(id: u64, tb: *mut Tb);
pub type ExecFn = unsafe extern "C" fn(cpu: c_uint, data: *mut c_void);
pub type MemFn = unsafe extern "C" fn(cpu: c_uint, info: u32, address: u64, data: *mut c_void);

extern "C" {
    pub fn qemu_plugin_register_vcpu_tb_trans_cb(id: u64, cb: TranslateFn);
    pub fn qemu_plugin_register_vcpu_tb_exec_cb(
        tb: *mut Tb,
        cb: ExecFn,
        flags: c_int,
        data: *mut c_void,
    );
    pub fn qemu_plugin_register_vcpu_tb_exec_cond_cb(
        tb: *mut Tb,
        cb: ExecFn,
        flags: c_int,
        cond: c_int,
        word: Word,
        operand: u64,
        data: *mut c_void,
    );
    pub fn qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(
        insn: *mut Insn,
        op: c_int,
        word: Word,
        operand: u64,
    );
    pub fn qemu_plugin_register_vcpu_mem_cb(
        insn: *mut Insn,
        cb: MemFn,
        flags: c_int,
        rw: c_int,
        data: *mut c_void,
    );
    pub fn qemu_plugin_tb_n_insns(tb: *const Tb) -> usize;
    pub fn qemu_plugin_tb_get_insn(tb: *const Tb, index: usize) -> *mut Insn;
    pub fn qemu_plugin_insn_vaddr(insn: *const Insn) -> u64;
    pub fn qemu_plugin_insn_data(insn: *const Insn, dest: *mut c_void, len: usize) -> usize;
    pub fn qemu_plugin_mem_is_store(info: u32) -> bool;
    pub fn qemu_plugin_scoreboard_new(size: usize) -> *mut Scoreboard;
    pub fn qemu_plugin_scoreboard_find(score: *mut Scoreboard, cpu: c_uint) -> *mut c_void;
}
