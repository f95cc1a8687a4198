# SPDX-License-Identifier: GPL-2.0

ifdef KBUILD_EXTMOD
CONFIG_PREEMPT_BENCH := m
CONFIG_STEAL_POLICY := $(if $(CONFIG_PARAVIRT_CPUS),m)

# "make clean" reads this file without the kernel's configuration.
ifdef CONFIG_CC_VERSION_TEXT
$(foreach option,PPC_BOOK3S_64 RUST DEBUG_FS,$(if $(CONFIG_$(option)),,\
	$(error preempt_bench needs a kernel built with CONFIG_$(option)=y)))
endif
endif

obj-$(CONFIG_PREEMPT_BENCH) += preempt_bench.o
preempt_bench-y := rust/preempt_bench.o rust/loops.o rust/helpers.o

obj-$(CONFIG_STEAL_POLICY) += steal_policy.o
steal_policy-y := rust/steal/steal_policy.o rust/steal/helpers.o

# The headers need only the kernel's basic types, so bindgen gets none of the
# C compiler's flags, which libclang might not know.
quiet_cmd_pbench_bindgen = BINDGEN $@
      cmd_pbench_bindgen = \
	$(BINDGEN) $< -o $@ --rust-target 1.85 --use-core --formatter none \
		--ctypes-prefix kernel::ffi --no-layout-tests --no-doc-comments \
		--with-derive-default --allowlist-item '(pbench|PBENCH|steal)_.*' \
		--blocklist-type 'perf_event|task_struct|completion' \
		-- --target=powerpc64le-linux-gnu -w -nostdinc -D__KERNEL__ \
		$(LINUXINCLUDE) -include $(srctree)/include/linux/compiler_types.h

targets += rust/bindings_generated.rs
$(obj)/rust/bindings_generated.rs: $(src)/rust/preempt_bench.h FORCE
	$(call if_changed,pbench_bindgen)

$(obj)/rust/preempt_bench.o: export PBENCH_BINDINGS := $(abspath $(obj)/rust/bindings_generated.rs)
$(obj)/rust/preempt_bench.o: $(obj)/rust/bindings_generated.rs

targets += rust/steal/bindings_generated.rs
$(obj)/rust/steal/bindings_generated.rs: $(src)/rust/steal/steal_policy.h FORCE
	$(call if_changed,pbench_bindgen)

$(obj)/rust/steal/steal_policy.o: export STEAL_BINDINGS := $(abspath $(obj)/rust/steal/bindings_generated.rs)
$(obj)/rust/steal/steal_policy.o: $(obj)/rust/steal/bindings_generated.rs
