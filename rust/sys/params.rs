// SPDX-License-Identifier: GPL-2.0

//! The module's string parameters. `module!` supports only numbers and booleans.

use super::c;
use kernel::prelude::*;

/// The strings given when the module was loaded, or their defaults.
pub(crate) struct Strings {
    pub(crate) clock: &'static [u8],
    pub(crate) cpu: Option<&'static [u8]>,
    pub(crate) run: &'static [u8],
}

/// Returns the string parameters.
pub(crate) fn strings() -> Strings {
    // SAFETY: The parameters are not in sysfs, so nothing writes them once the module runs.
    let pointers = unsafe {
        [
            c::pbench_param_clock,
            c::pbench_param_cpu,
            c::pbench_param_run,
        ]
    };
    let [clock, cpu, run] = pointers.map(|pointer| {
        // SAFETY: A `charp` that is not null is a C string that lives as long as the module.
        (!pointer.is_null()).then(|| unsafe { CStr::from_char_ptr(pointer) }.to_bytes())
    });
    Strings {
        clock: clock.unwrap_or_default(),
        cpu,
        run: run.unwrap_or_default(),
    }
}
