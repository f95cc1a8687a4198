// SPDX-License-Identifier: GPL-2.0

//! The C functions. One is `safe` if no argument of its Rust types can make it misuse memory.

use core::marker::PhantomData;

use kernel::{
    bindings::task_struct,
    ffi::{c_char, c_void},
    sync::atomic::Atomic,
};

/// A closure as `struct st_call`.
#[repr(C)]
pub(crate) struct Call<'a> {
    func: unsafe extern "C" fn(*const c_void),
    data: *const c_void,
    _closure: PhantomData<&'a ()>,
}

impl<'a> Call<'a> {
    pub(crate) fn new<F: Fn() + Sync>(closure: &'a F) -> Self {
        /// # Safety
        ///
        /// `data` must point to a live `F`.
        unsafe extern "C" fn call<F: Fn() + Sync>(data: *const c_void) {
            // SAFETY: It is a live `F` by the contract, and any thread may share an `F`.
            let closure = unsafe { &*data.cast::<F>() };
            closure();
        }
        Self {
            func: call::<F>,
            data: core::ptr::from_ref(closure).cast(),
            _closure: PhantomData,
        }
    }
}

/// What leaves a section in `leaves.c`: `enum st_path`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub(crate) enum Path {
    Preempt,
    Notrace,
    Rcu,
    BhEnable,
    IrqRestore,
}

/// The values that a leaf in `leaves.c` keeps live.
pub(crate) type LeafValues = [u64; 16];

/// What `probe.S` loads before it calls a thunk, and stores after.
#[derive(Clone)]
#[repr(C)]
pub(crate) struct MachineState {
    pub(crate) gpr: [u64; 32],
    pub(crate) cr: u64,
    pub(crate) xer: u64,
    pub(crate) lr_slot: u64,
    pub(crate) red_zone: [u64; 36],
}

// `Atomic<i32>` is laid out as `atomic_t`, and `task_struct` is only pointed to.
#[allow(improper_ctypes)]
unsafe extern "C" {
    pub(crate) safe static st_softirq_offset: u32;
    pub(crate) safe static st_hardirq_mask: u32;
    pub(crate) safe static st_nmi_mask: u32;

    pub(crate) safe fn st_count() -> u32;
    pub(crate) fn st_count_set(count: u32);
    pub(crate) fn st_count_add(value: u32) -> u32;
    pub(crate) fn st_count_sub(value: u32) -> u32;
    pub(crate) safe fn st_context_level() -> u8;
    pub(crate) safe fn st_folded() -> bool;
    pub(crate) safe fn st_folded_set(folded: bool);
    pub(crate) safe fn st_need_resched() -> bool;
    pub(crate) safe fn st_requests() -> u32;
    pub(crate) safe fn st_request_resched();
    pub(crate) safe fn st_mode_is_lazy() -> bool;
    pub(crate) safe fn st_mode_preempts() -> bool;
    pub(crate) safe fn st_system_time() -> u64;
    pub(crate) safe fn st_irq_pending() -> bool;
    pub(crate) safe fn st_timer_pending() -> bool;
    pub(crate) safe fn st_rcu_blocked() -> bool;
    pub(crate) safe fn st_rcu_depth() -> i32;
    pub(crate) safe fn st_rcu_start() -> usize;
    pub(crate) safe fn st_rcu_ended(cookie: usize) -> bool;
    pub(crate) safe fn st_mmio_write();
    pub(crate) safe fn st_mmiowb_pending() -> bool;

    pub(super) safe fn st_only() -> *const c_char;
    pub(crate) safe fn st_online_cpu(n: u32) -> i32;
    pub(crate) safe fn st_this_cpu() -> u32;
    pub(crate) safe fn st_sleep();
    pub(super) fn st_thread_create(main: &Call<'_>, cpu: u32) -> *mut task_struct;
    pub(super) fn st_thread_stop(task: *mut task_struct);
    pub(super) fn st_thread_wait(kicked: &Atomic<i32>) -> bool;
    pub(super) fn st_task_wake(task: *mut task_struct);
    pub(super) fn st_task_set_priority(task: *mut task_struct, priority: u32);
    pub(super) fn st_task_move(task: *mut task_struct, cpu: u32) -> bool;
    pub(crate) safe fn st_flush_ipis(cpu: u32);
    pub(crate) safe fn st_hardirq(handler: &Call<'_>, masked: &Call<'_>, after: &Call<'_>);
    pub(crate) safe fn st_softirq(handler: &Call<'_>);
    pub(crate) safe fn st_nmi(handler: &Call<'_>, meanwhile: &Call<'_>) -> bool;
    pub(crate) safe fn st_timer(ns: u64, handler: &Call<'_>, meanwhile: &Call<'_>);
    pub(crate) safe fn st_interrupted_at() -> usize;
    pub(crate) safe fn st_restart_dirty(cpu: u32, handler: &Call<'_>) -> i32;

    pub(crate) safe fn st_leaf_caller(
        path: Path,
        provoke: &Call<'_>,
        from: &LeafValues,
        to: &mut LeafValues,
    );
    pub(crate) safe fn st_probe_caller(
        path: Path,
        provoke: &Call<'_>,
        state: &mut MachineState,
    ) -> bool;
    pub(super) fn st_stack_trace(task: *mut task_struct, entries: *mut usize, size: u32) -> u32;
    pub(super) fn st_symbol(address: usize, name: *mut u8, size: usize) -> usize;
    pub(crate) safe fn st_race_loop(state: &Atomic<i32>) -> i32;
}
