// SPDX-License-Identifier: GPL-2.0
/* Tight loops for an interrupt to land in, and the per-CPU data that some use. */
#include <linux/bottom_half.h>
#include <linux/percpu.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/wordpart.h>
#include <asm/time.h>

#include "selftest.h"

static enum st_race_state race_state;

enum st_race_state st_race_state(void)
{
	return READ_ONCE(race_state);
}

void st_race_state_set(enum st_race_state state)
{
	WRITE_ONCE(race_state, state);
}

/* The task may migrate, so this must not use a copy of r13. */
static __always_inline bool irq_happened(void)
{
	unsigned long happened;

	asm volatile("lbz %0,%1(13)" : "=r" (happened)
		     : "i" (offsetof(struct paca_struct, irq_happened)));
	return happened;
}

/* The body is turn @n, and returns whether it saw what it should. */
#define RACE(name)								\
static __always_inline bool name##_turn(u64 n);					\
										\
struct st_race_end st_race_##name(u64 ns)					\
{										\
	u64 deadline = mftb() + ns / NSEC_PER_USEC * tb_ticks_per_usec;		\
	struct st_race_end end = {};						\
										\
	do {									\
		end.wrong_value = !name##_turn(++end.turns);			\
		end.seen = READ_ONCE(race_state);				\
		end.wrong_count = preempt_count();				\
		end.left_masked = irqs_disabled();				\
		end.left_pending = irq_happened();				\
	} while (end.seen == ST_ARMED && !end.wrong_value && !end.wrong_count &&\
		 !end.left_masked && !end.left_pending && mftb() < deadline);	\
	if (end.left_masked)							\
		local_irq_enable();						\
	return end;								\
}										\
										\
static __always_inline bool name##_turn(u64 n)

RACE(preempt)
{
	guard(preempt)();
	return preempt_count() == PREEMPT_DISABLE_OFFSET;
}

RACE(unmask)
{
	guard(irqsave)();
	return irqs_disabled();
}

RACE(bh)
{
	int inside;

	local_bh_disable();
	inside = preempt_count();
	local_bh_enable();
	return inside == SOFTIRQ_DISABLE_OFFSET;
}

static DEFINE_SPINLOCK(race_lock);

RACE(unlock)
{
	int inside;

	spin_lock(&race_lock);
	inside = preempt_count();
	spin_unlock(&race_lock);
	return inside == PREEMPT_LOCK_OFFSET && arch_spin_value_unlocked(race_lock.rlock.raw_lock);
}

/* The section only reads, so its unlock may store the depth that its lock loaded. */
static __always_inline bool rcu_reads_inside(int depth)
{
	const int step = IS_ENABLED(CONFIG_PREEMPT_RCU);
	int inside;

	rcu_read_lock();
	inside = rcu_preempt_depth();
	rcu_read_unlock();
	return inside == step * (depth + 1) && rcu_preempt_depth() == step * depth;
}

RACE(rcu)
{
	bool right;

	if (n & 1) {
		right = rcu_reads_inside(0);
	} else {
		guard(rcu)();
		right = rcu_reads_inside(1);
	}
	return right && !rcu_preempt_depth() && !st_rcu_blocked();
}

/* Packed together, so that a store of the wrong width spoils another. */
struct slots {
	u8 padding, slot_1;
	u16 slot_2;
	u32 slot_4;
	u64 slot_8;
};

static DEFINE_PER_CPU(struct slots, slots);

#define EACH_SLOT(op, ...) do {			\
	op(slots.slot_8, ##__VA_ARGS__);	\
	op(slots.slot_4, ##__VA_ARGS__);	\
	op(slots.slot_2, ##__VA_ARGS__);	\
	op(slots.slot_1, ##__VA_ARGS__);	\
} while (0)

u64 st_slot(u32 cpu, u32 bytes)
{
	u64 value = 0;

#define TAKE(slot) ({ if (sizeof(slot) == bytes) value = READ_ONCE(per_cpu(slot, cpu)); })
	if (cpu < nr_cpu_ids && cpu_possible(cpu))
		EACH_SLOT(TAKE);
	return value;
}

/* Never a byte that the slots are filled with. */
u64 st_slot_written(u64 turn)
{
	return 0x40 | (turn & 0x3f);
}

void st_slots_fill(u32 cpu, u8 byte)
{
	if (cpu < nr_cpu_ids && cpu_possible(cpu))
		memset(per_cpu_ptr(&slots, cpu), byte, sizeof(slots));
}

void st_slots_inc(void)
{
	EACH_SLOT(this_cpu_inc);
}

RACE(read)
{
	u64 wrong = 0;

#define COMPARE(slot) \
	(wrong |= this_cpu_read(slot) ^ (REPEAT_BYTE(ST_SLOT_FILL) >> (64 - 8 * sizeof(slot))))
	EACH_SLOT(COMPARE);
	return !wrong;
}

RACE(write)
{
	EACH_SLOT(this_cpu_write, st_slot_written(n));
	return true;
}

RACE(add)
{
	EACH_SLOT(this_cpu_add, 1);
	return true;
}

/* An operand that is not a constant may take another sequence. */
RACE(add_return)
{
	unsigned long one = 1;

	OPTIMIZER_HIDE_VAR(one);
	EACH_SLOT(this_cpu_add_return, one);
	return true;
}
