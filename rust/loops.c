// SPDX-License-Identifier: GPL-2.0
/*
 * The timed loops. They are C because only C expands the kernel's inline
 * macros: from Rust each would be a call to a helper.
 */

#include <linux/bottom_half.h>
#include <linux/irqflags.h>
#include <linux/percpu.h>
#include <linux/preempt.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "preempt_bench.h"

static DEFINE_PER_CPU(unsigned long, counter);

/* A chain of dependent additions that touches no memory. @steps is not zero. */
static __always_inline void spin(unsigned long steps)
{
	unsigned long sum;

	asm volatile("mtctr %1; 1: addi %0,%0,1; bdnz 1b"
		     : "=&b" (sum) : "r" (steps) : "ctr", "memory");
}

void pbench_spin(u32 steps)
{
	if (steps)
		spin(steps);
}

/*
 * The empty loop is subtracted from the others, so all must spend the same on
 * looping. Left to itself, a compiler unrolls some and counts others in CTR.
 * With the count and the branch in assembly each spends three instructions,
 * and the memory clobber keeps one iteration from merging with the next.
 */
static __always_inline bool repeat(unsigned long *n)
{
	asm volatile("addi %0,%0,-1" : "+b" (*n));
	asm goto("cmpdi %0,0; bne %l[again]" : : "r" (*n) : "cr0", "memory" : again);
	return false;
again:
	return true;
}

#define DEFINE_LOOP(name, enter, leave)				\
static __always_inline void name##_loop(unsigned long n,	\
					unsigned long work,	\
					spinlock_t *lock)	\
{								\
	if (!work) {						\
		do {						\
			enter;					\
			barrier(); /* As if it had a body. */	\
			leave;					\
		} while (repeat(&n));				\
	} else {						\
		do {						\
			enter;					\
			spin(work);				\
			leave;					\
			spin(work);				\
		} while (repeat(&n));				\
	}							\
}

#define DEFINE_BENCH(name, enter, leave)			\
DEFINE_LOOP(name, enter, leave)					\
void pbench_loop_##name(u32 n, u32 work)			\
{								\
	name##_loop(n, work, NULL);				\
}

static __always_inline void test_need_resched(void)
{
	/* Something the compiler cannot drop, so that the branch stays. */
	if (unlikely(need_resched()))
		cpu_relax();
}

static __always_inline void request_resched(void)
{
	local_irq_disable();
	set_need_resched_current();
	local_irq_enable();
}

static __always_inline void disable_and_request_resched(void)
{
	preempt_disable();
	request_resched();
}

DEFINE_BENCH(empty, barrier(), barrier())
DEFINE_BENCH(preempt, preempt_disable(), preempt_enable())
DEFINE_BENCH(rcu, rcu_read_lock(), rcu_read_unlock())
DEFINE_BENCH(bh, local_bh_disable(), local_bh_enable())
DEFINE_BENCH(irq, local_irq_disable(), local_irq_enable())
DEFINE_BENCH(migrate, migrate_disable(), migrate_enable())
DEFINE_BENCH(this_cpu_inc, this_cpu_inc(counter), barrier())
DEFINE_BENCH(need_resched, test_need_resched(), barrier())
DEFINE_BENCH(cond_resched, cond_resched(), barrier())
DEFINE_BENCH(preempt_resched, disable_and_request_resched(), preempt_enable())
DEFINE_BENCH(cond_resched_pending, request_resched(), cond_resched())
DEFINE_LOOP(spinlock, spin_lock(lock), spin_unlock(lock))

void pbench_loop_preempt_nested(u32 n, u32 work)
{
	guard(preempt)();
	pbench_loop_preempt(n, work);
}

void pbench_loop_rcu_nested(u32 n, u32 work)
{
	guard(rcu)();
	pbench_loop_rcu(n, work);
}

void pbench_loop_spinlock(u32 n, u32 work)
{
	spinlock_t lock; /* On the stack, so no other CPU contends for it. */

	spin_lock_init(&lock);
	spinlock_loop(n, work, &lock);
}
