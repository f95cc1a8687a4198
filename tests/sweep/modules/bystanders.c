// SPDX-License-Identifier: GPL-2.0
/*
 * Interrupts the CPU that loads it at random instants, and wakes no task. One
 * timer does nothing else, and the other raises a softirq.
 */
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/prandom.h>

#include "spread.h"

/* Time for the handler to return, so that the CPU does more than take interrupts. */
#define LEAST_NS	1500

static struct bystander {
	enum hrtimer_mode mode;
	u32 scale_ns;
	struct rnd_state random;
	struct hrtimer timer;
} bystanders[] = {
	{ HRTIMER_MODE_REL_PINNED_HARD, 4000 },
	{ HRTIMER_MODE_REL_PINNED_SOFT, 16000 },
};

static enum hrtimer_restart expire(struct hrtimer *timer)
{
	struct bystander *self = container_of(timer, struct bystander, timer);
	u32 gap = LEAST_NS + spread(prandom_u32_state(&self->random), self->scale_ns);

	hrtimer_set_expires(timer, ktime_add_ns(ktime_get(), gap));
	return HRTIMER_RESTART;
}

static int __init bystanders_init(void)
{
	for (int i = 0; i < ARRAY_SIZE(bystanders); i++) {
		struct bystander *self = &bystanders[i];

		prandom_seed_state(&self->random, i + 1);
#ifdef USE_HRTIMER_INIT
		hrtimer_init(&self->timer, CLOCK_MONOTONIC, self->mode);
		self->timer.function = expire;
#else
		hrtimer_setup(&self->timer, expire, CLOCK_MONOTONIC, self->mode);
#endif
		hrtimer_start(&self->timer, LEAST_NS, self->mode);
	}
	return 0;
}
module_init(bystanders_init);

static void __exit bystanders_exit(void)
{
	for (int i = 0; i < ARRAY_SIZE(bystanders); i++)
		hrtimer_cancel(&bystanders[i].timer);
}
module_exit(bystanders_exit);

MODULE_DESCRIPTION("Timers for the lab's interrupt sweep");
MODULE_LICENSE("GPL");
