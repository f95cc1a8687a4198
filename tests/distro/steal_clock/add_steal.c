// SPDX-License-Identifier: GPL-2.0
/*
 * Adds to this CPU's two counters of stolen time, which QEMU leaves at zero.
 *
 * They are the hypervisor's, so never load this on a real machine.
 */
#include <linux/module.h>

#include <asm/lppaca.h>
#include <asm/paca.h>
#include <asm/time.h>

static unsigned int ready_seconds, enqueued_seconds;
module_param(ready_seconds, uint, 0);
module_param(enqueued_seconds, uint, 0);

static __be64 later(__be64 ticks, unsigned int seconds)
{
	return cpu_to_be64(be64_to_cpu(ticks) + seconds * tb_ticks_per_sec);
}

static int __init add_steal_init(void)
{
	struct lppaca *vpa;

	guard(preempt)();
	vpa = get_lppaca();
	vpa->ready_enqueue_tb = later(vpa->ready_enqueue_tb, ready_seconds);
	vpa->enqueue_dispatch_tb = later(vpa->enqueue_dispatch_tb, enqueued_seconds);
	return 0;
}
module_init(add_steal_init);

MODULE_DESCRIPTION("Report stolen time in the hypervisor's place");
MODULE_LICENSE("GPL");
