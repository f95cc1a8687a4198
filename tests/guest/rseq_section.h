/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The thread's restartable sequence. Include it after ktap.h.
 */
#include <sys/rseq.h>

static inline struct rseq *rseq_area(void)
{
	register char *thread_pointer asm("r13");

	CHECK(__rseq_size);
	return (struct rseq *)(thread_pointer + __rseq_offset);
}

/*
 * Reads @page in a critical section, and waits there until another task on this
 * CPU has changed @word from @seen. Tells whether the section was aborted.
 */
static inline bool section_is_aborted(struct rseq *area, const char *page, const long *word,
				      long seen)
{
	static struct rseq_cs section;
	long aborted = 0;

	asm volatile("	bcl	20,31,1f\n"
		     "1: mflr	11\n"
		     "	addi	12,11,2f-1b\n"
		     "	std	12,8(%[cs])\n"
		     "	li	12,3f-2f\n"
		     "	std	12,16(%[cs])\n"
		     "	addi	12,11,4f-1b\n"
		     "	std	12,24(%[cs])\n"
		     "	std	%[cs],0(%[slot])\n"
		     /* The other task has run already, before the section began. */
		     "2: ld	12,0(%[word])\n"
		     "	cmpd	12,%[seen]\n"
		     "	bne	4f\n"
		     "	lbz	12,0(%[page])\n"
		     "5: ld	12,0(%[word])\n"
		     "	cmpd	12,%[seen]\n"
		     "	beq	5b\n"
		     "3: b	6f\n"
		     "	.long	%[signature]\n"
		     "4: li	%[aborted],1\n"
		     "6:\n"
		     : [aborted] "+&r"(aborted)
		     : [cs] "b"(&section), [slot] "b"(&area->rseq_cs), [word] "b"(word),
		       [seen] "r"(seen), [page] "b"(page), [signature] "i"(RSEQ_SIG)
		     : "r11", "r12", "lr", "cr0", "memory");
	return aborted;
}
