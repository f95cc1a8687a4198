// SPDX-License-Identifier: GPL-2.0

//! Kernel threads that are pinned to a CPU and may borrow from their creator.

use super::c;
use kernel::{bindings, error::from_err_ptr, prelude::*, types::Opaque};

/// A completion: each [`Event::signal`] lets one wait return.
///
/// The `kernel` crate's `Completion` can be completed only once, and its wait ignores signals.
#[pin_data]
pub(crate) struct Event {
    #[pin]
    inner: Opaque<bindings::completion>,
}

// SAFETY: A completion is not tied to a task.
unsafe impl Send for Event {}

// SAFETY: A completion has a lock of its own.
unsafe impl Sync for Event {}

impl Event {
    pub(crate) fn new() -> impl PinInit<Self> {
        pin_init!(Self {
            inner <- Opaque::ffi_init(|slot: *mut bindings::completion| {
                // SAFETY: `slot` is valid for writes, and pinned.
                unsafe { bindings::init_completion(slot) }
            }),
        })
    }

    pub(crate) fn signal(&self) {
        // SAFETY: `inner` is an initialised completion.
        unsafe { bindings::complete(self.inner.get()) }
    }

    /// Waits for the event, or fails with `EINTR` if the task is sent a signal.
    pub(crate) fn wait(&self) -> Result {
        // SAFETY: `inner` is an initialised completion.
        match unsafe { bindings::wait_for_completion_interruptible(self.inner.get()) } {
            0 => Ok(()),
            _ => Err(EINTR),
        }
    }

    fn wait_uninterruptible(&self) {
        // SAFETY: `inner` is an initialised completion.
        unsafe { bindings::wait_for_completion(self.inner.get()) }
    }

    pub(crate) fn has_waiter(&self) -> bool {
        // SAFETY: `inner` is an initialised completion.
        unsafe { c::pbench_has_waiter(self.inner.get()) }
    }
}

/// Moves the current task to `SCHED_FIFO`.
pub(crate) fn become_fifo() {
    // SAFETY: The helper acts on the current task, which is live.
    unsafe { c::pbench_become_fifo() }
}

/// What one thread is given.
struct Job<'a> {
    index: usize,
    body: &'a (dyn Fn(usize) + Sync),
    done: &'a Event,
}

/// A thread that is joined when it is dropped. If it was never woken, it never runs.
///
/// # Invariants
///
/// The pointer is a task from `pbench_thread_create()` that has not been joined.
struct Thread(*mut bindings::task_struct);

impl Drop for Thread {
    fn drop(&mut self) {
        // SAFETY: By the invariant, this is the only join.
        unsafe { c::pbench_thread_join(self.0) }
    }
}

/// # Safety
///
/// `job` must point to a [`Job`] that stays valid until this returns.
unsafe extern "C" fn thread_main(job: *mut c_void) -> c_int {
    // SAFETY: The caller guarantees it, and a `Job` holds only what threads may share.
    let job = unsafe { &*job.cast::<Job<'_>>() };
    (job.body)(job.index);
    job.done.signal();
    0
}

/// Runs `body(i)` in a thread on `cpus[i]` for every `i`, or for none, and waits for them all.
///
/// If the caller is sent a signal, `cancel` is called, and the result is `EINTR` once the threads
/// have returned. A thread whose CPU goes offline carries on elsewhere.
pub(crate) fn run_pinned(
    cpus: &[u32],
    body: &(dyn Fn(usize) + Sync),
    cancel: impl FnOnce(),
) -> Result {
    let done = KBox::pin_init(Event::new(), GFP_KERNEL)?;
    let mut jobs = KVec::with_capacity(cpus.len(), GFP_KERNEL)?;
    for index in 0..cpus.len() {
        let done = &*done;
        jobs.push(Job { index, body, done }, GFP_KERNEL)?;
    }

    let mut threads = KVec::with_capacity(cpus.len(), GFP_KERNEL)?;
    for (job, &cpu) in jobs.iter().zip(cpus) {
        let job = core::ptr::from_ref(job).cast_mut().cast();
        // SAFETY: `threads` is dropped before `jobs` and `done` on every path, so the thread is
        // joined while all that it borrows is still valid.
        let task = from_err_ptr(unsafe { c::pbench_thread_create(Some(thread_main), job, cpu) })?;
        // INVARIANT: The task has just been created.
        threads.push(Thread(task), GFP_KERNEL)?;
    }
    for thread in &threads {
        // SAFETY: A `Thread` holds a reference to its task.
        unsafe { bindings::wake_up_process(thread.0) };
    }

    let finished = threads.iter().take_while(|_| done.wait().is_ok()).count();
    if finished == threads.len() {
        return Ok(());
    }
    cancel();
    // Joining now could stop a thread before it starts, while another waits for it.
    for _ in finished..threads.len() {
        done.wait_uninterruptible();
    }
    Err(EINTR)
}
