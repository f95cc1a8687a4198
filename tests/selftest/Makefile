# SPDX-License-Identifier: GPL-2.0
#
# Builds preempt_selftest.ko, which run.sh loads:
#
#   make [KDIR=kernel build directory] [MO=output directory] [CLIPPY=1]

KDIR ?= /lib/modules/$(shell uname -r)/build
RUSTFMT ?= rustfmt

# A kernel built by scripts/lab names its toolchain here.
-include $(KDIR)/lab.mk

.PHONY: modules clean rustfmt rustfmtcheck

modules clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) $(if $(MO),MO=$(abspath $(MO))) $@

rustfmt rustfmtcheck:
	$(RUSTFMT) --edition 2021 $(if $(filter %check,$@),--check) main.rs
