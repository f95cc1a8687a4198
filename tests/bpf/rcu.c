// SPDX-License-Identifier: GPL-2.0
/*
 * Runs BPF programs that take the RCU read lock: inside a reader that is being
 * preempted, and inside the scheduler as it preempts. Prints KTAP. Needs root.
 *
 * With PROVE_RCU, the kernel warns if a program's map lookup is not in a reader.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PREEMPTIONS 200
#define MIN_CALLS 2000

#define INSN(op, dst, src, offset, value) \
	((struct bpf_insn){ (op), (dst), (src), (offset), (value) })

static int must(int result, const char *what)
{
	if (result >= 0)
		return result;
	printf("Bail out! %s: %s\n", what, strerror(errno));
	exit(1);
}

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return syscall(SYS_bpf, command, attr, sizeof(*attr));
}

/* Reads or creates this process's counter in @map. */
static uint64_t counter(int map, enum bpf_cmd command)
{
	uint32_t key = getpid();
	uint64_t value = 0;
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map;
	attr.key = (uintptr_t)&key;
	attr.value = (uintptr_t)&value;
	must(bpf(command, &attr), "accessing the map");
	return value;
}

static int create_map(void)
{
	union bpf_attr attr;
	int map;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_HASH;
	attr.key_size = sizeof(uint32_t);
	attr.value_size = sizeof(uint64_t);
	attr.max_entries = 1;
	map = must(bpf(BPF_MAP_CREATE, &attr), "creating a map");
	counter(map, BPF_MAP_UPDATE_ELEM);
	return map;
}

/* Loads a program that adds one to the current task's counter, if it has one. */
static int load_program(enum bpf_prog_type type, int map)
{
	const struct bpf_insn insns[] = {
		/* This helper nests a reader of its own in the program's. */
		INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_current_cgroup_id),
		INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_current_pid_tgid),
		INSN(BPF_STX | BPF_MEM | BPF_W, BPF_REG_10, BPF_REG_0, -4, 0),
		INSN(BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map),
		INSN(0, 0, 0, 0, 0),
		INSN(BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_10, 0, 0),
		INSN(BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_2, 0, 0, -4),
		INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_map_lookup_elem),
		INSN(BPF_JMP | BPF_JEQ | BPF_K, BPF_REG_0, 0, 2, 0),
		INSN(BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_1, 0, 0, 1),
		INSN(BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_0, BPF_REG_1, 0, BPF_ADD),
		INSN(BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0),
		INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0),
	};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = type;
	attr.insns = (uintptr_t)insns;
	attr.insn_cnt = sizeof(insns) / sizeof(struct bpf_insn);
	attr.license = (uintptr_t)"GPL";
	return must(bpf(BPF_PROG_LOAD, &attr), "loading the program");
}

static int attach_kprobe(const char *function, int map)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .config1 = (uintptr_t)function };
	FILE *type = fopen("/sys/bus/event_source/devices/kprobe/type", "r");
	int event;

	must(type && fscanf(type, "%u", &attr.type) == 1 ? 0 : -1, "finding kprobe events");
	fclose(type);
	event = must(syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, 0), function);
	must(ioctl(event, PERF_EVENT_IOC_SET_BPF, load_program(BPF_PROG_TYPE_KPROBE, map)),
	     "attaching to the kprobe");
	return event;
}

static int attach_tracepoint(const char *name, int map)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.raw_tracepoint.name = (uintptr_t)name;
	attr.raw_tracepoint.prog_fd = load_program(BPF_PROG_TYPE_RAW_TRACEPOINT, map);
	return must(bpf(BPF_RAW_TRACEPOINT_OPEN, &attr), name);
}

/* Starts a FIFO process that keeps preempting this one, on the same CPU. */
static pid_t start_rival(void)
{
	struct sched_param param = { .sched_priority = 1 };
	cpu_set_t cpus;
	pid_t rival;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	must(sched_setaffinity(0, sizeof(cpus), &cpus), "pinning");
	rival = must(fork(), "fork");
	if (!rival) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			usleep(3000);
	}
	must(sched_setscheduler(rival, SCHED_FIFO, &param), "choosing SCHED_FIFO");
	return rival;
}

static long preemptions(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_SELF, &usage), "getrusage");
	return usage.ru_nivcsw;
}

/* The verifier names these two functions, so inlining must not remove them. */
static bool has_rcu_functions(void)
{
	FILE *symbols = fopen("/proc/kallsyms", "r");
	char line[1024];
	int found = 0;

	must(symbols ? 0 : -1, "/proc/kallsyms");
	while (fgets(line, sizeof(line), symbols))
		found += strstr(line, " T __rcu_read_lock\n") ||
			 strstr(line, " T __rcu_read_unlock\n");
	fclose(symbols);
	return found == 2;
}

static bool report(int number, const char *name, bool passed)
{
	printf("%s %d %s\n", passed ? "ok" : "not ok", number, name);
	return passed;
}

int main(void)
{
	uint64_t calls, in_reader, in_scheduler;
	int reader_map, scheduler_map;
	pid_t rival, self = getpid();
	bool passed;
	long start;

	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("KTAP version 1\n1..3\n");
	rival = start_rival();
	reader_map = create_map();
	scheduler_map = create_map();
	/* kill() calls this in a reader, and the process then spends its time there. */
	attach_kprobe("security_task_kill", reader_map);
	attach_tracepoint("sched_switch", scheduler_map);

	start = preemptions();
	for (calls = 0; calls < MIN_CALLS || preemptions() - start < PREEMPTIONS; calls++)
		must(kill(self, 0), "kill");
	in_reader = counter(reader_map, BPF_MAP_LOOKUP_ELEM);
	in_scheduler = counter(scheduler_map, BPF_MAP_LOOKUP_ELEM);
	kill(rival, SIGKILL);
	waitpid(rival, NULL, 0);

	printf("# note: %ju calls; the programs ran %ju times in them and %ju in a switch\n",
	       calls, in_reader, in_scheduler);
	passed = report(1, "kprobe_in_reader", in_reader == calls);
	passed &= report(2, "tracepoint_in_scheduler", in_scheduler >= PREEMPTIONS);
	passed &= report(3, "verifier_symbols", has_rcu_functions());
	return !passed;
}
