// SPDX-License-Identifier: GPL-2.0

//! What a context switch and a wakeup owe to a task.

use kernel::current;

use crate::{
    harness::{always, second_cpu},
    sys::{ffi, section::MIGRATE, worker::migrate},
    Outcome,
};

/// A task that may run anywhere wakes where it slept, if it has disabled migration. Had the switch
/// not seen that, it would wake on the first CPU.
pub(crate) fn migrate_disabled() -> Outcome {
    let cpu = second_cpu()?;
    always(|| {
        let free = migrate(current!(), cpu) && ffi::st_unbind();
        check!(free, "cannot set the thread's affinity");
        MIGRATE.hold(|| {
            let slept_on = ffi::st_this_cpu();
            ffi::st_sleep();
            let woke_on = ffi::st_this_cpu();
            check!(woke_on == slept_on, "moved from {slept_on} to {woke_on}");
            Ok(())
        })
    })
}

/// With proxy execution, a task that still named a mutex would be passed over for its owner.
pub(crate) fn self_wake() -> Outcome {
    let blocked = ffi::st_self_wake_leaves_blocked();
    check!(!blocked, "the task is awake, but still blocked on a mutex");
    Ok(())
}
