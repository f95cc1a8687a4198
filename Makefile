# SPDX-License-Identifier: GPL-2.0
#
# Builds preempt_bench.ko out of tree, and steal_policy.ko if the kernel has
# CONFIG_PARAVIRT_CPUS:
#
#   make [KDIR=kernel build directory] [MO=output directory] [CLIPPY=1]

KDIR ?= /lib/modules/$(shell uname -r)/build
RUSTFMT ?= rustfmt

# A kernel built by scripts/lab names its toolchain here.
-include $(KDIR)/lab.mk

# Kbuild changes directory, so a relative MO would land in the kernel's tree.
kbuild-args = -C $(KDIR) M=$(CURDIR) $(if $(MO),MO=$(abspath $(MO)))

.PHONY: modules modules_install clean rustfmt rustfmtcheck

modules modules_install clean:
	@test -f $(KDIR)/Makefile || { \
		echo "$(KDIR) is not a kernel build directory: set KDIR." >&2; \
		exit 2; }
	$(MAKE) $(kbuild-args) $@

rustfmt rustfmtcheck:
	$(RUSTFMT) --edition 2021 $(if $(filter %check,$@),--check) \
		rust/preempt_bench.rs rust/steal/steal_policy.rs
