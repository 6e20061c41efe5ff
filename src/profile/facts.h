/// The names of facts. They are stored in files, so they never change.
#pragma once

// Of any run.

/// As the shell gives it. Absent if hotseat did not see the program end.
#define FACT_EXIT_STATUS "exit_status"
/// 1 if processes outlived the command, and were not measured to their end.
#define FACT_HAS_LEFT_RUNNING "has_left_running"
/// The signal that killed the program, if one did. The profile then counts as cut short.
#define FACT_SIGNAL "signal"
#define FACT_ELAPSED_NS "elapsed_ns"
/// Text: why measuring ended before the program did. The profile then counts as cut short.
#define FACT_STOPPED_EARLY "stopped_early"
/// Text: the host's name, its kernel, and the start of the run in ISO 8601.
#define FACT_HOST "host"
#define FACT_KERNEL "kernel"
#define FACT_DATE "date"
#define FACT_CPU_COUNT "cpu_count"

/// Text: what the run could not measure, a line each.
#define FACT_WARNINGS "warnings"

/// With a label for people appended. Text: something that the figures depend on, so that two runs
/// which differ in it are not alike.
#define FACT_CONDITION "condition:"

// Of one rank of a job. Rank, size and job are set before the writer is opened.

/// Counted from 0. Set it with profile_set_fact(), as profile_set_count() leaves out a 0.
#define FACT_RANK "rank"
/// How many ranks the job has. Absent if the launcher does not say.
#define FACT_RANK_COUNT "rank_count"
/// Text: the same in all ranks of one job, and in no other job.
#define FACT_JOB "job"
/// Text: the MPI library. Absent if the program did not initialise one that hotseat knows.
#define FACT_MPI "mpi"
/// The code that the rank gave to MPI_Abort, if it called that.
#define FACT_MPI_ABORT "mpi_abort"
/// Text: the same in all traces whose times come from one counter, and in no other.
#define FACT_CLOCK "clock"
/// That counter's value at time 0, and the nanoseconds that the trace takes each tick to last.
#define FACT_CLOCK_ORIGIN "clock_origin"
#define FACT_CLOCK_TICK_NS "clock_tick_ns"
/// The host's date at time 0, in nanoseconds since 1970.
#define FACT_EPOCH_ORIGIN_NS "epoch_origin_ns"

// Of a file. The reader sets these.

/// Text: where and why reading stopped, if not at the end marker. The profile is then cut short.
#define FACT_DAMAGE "damage"
/// The bytes from that place to the end of the file.
#define FACT_UNREAD_BYTES "unread_bytes"
/// Chunks of a type that this version does not know.
#define FACT_UNKNOWN_CHUNKS "unknown_chunks"

// Of merged profiles.

/// Of the run, how many files were merged. Of a function, in how many of them it was patched.
#define FACT_FILE_COUNT "file_count"
/// How many ranks of one job they are. Each thread then has FACT_RANK and FACT_HOST.
#define FACT_RANKS_READ "ranks_read"
/// The elapsed times of a job's files together. Its FACT_ELAPSED_NS is the longest.
#define FACT_SUMMED_ELAPSED_NS "summed_elapsed_ns"
/// Of a thread: 1 for the one that stands for its rank in MPI.
#define FACT_SPEAKS_FOR_RANK "speaks_for_rank"

// Of a trace.

/// Text: how the functions were chosen, such as "top 10% of the prediction".
#define FACT_SELECTION "selection"
/// Time for which the program waited while its code was patched.
#define FACT_SETUP_NS "setup_ns"
/// Time for which threads waited for room in their buffers.
#define FACT_STALL_NS "stall_ns"
/// Events that were dropped.
#define FACT_LOST_EVENTS "lost_events"
/// Returns without a recorded call: it began before a fork or during a loss, or on another stack.
#define FACT_UNMATCHED_RETURNS "unmatched_returns"
/// Programs started by exec that could not be traced.
#define FACT_UNTRACED_EXECS "untraced_execs"
/// 1 if a warning tells of calls that may have gone uncounted.
#define FACT_CALLS_MISSING "calls_missing"
/// The estimated cost that tracing adds to each call.
#define FACT_CALL_COST_NS "call_cost_ns"
/// With a counter's name appended. Text: why it has no values, or none that can be trusted.
#define FACT_MISSING_COUNTER "missing_counter:"
/// Likewise: 1 if it was read. Of merged profiles, in how many of the files.
#define FACT_COUNTER "counter:"
/// The share of the run's time that measuring was allowed to add. Absent for a fixed selection.
#define FACT_BUDGET "budget"
/// Time before the program was started, mostly that of predicting.
#define FACT_PREPARE_NS "prepare_ns"
/// The CPU time of hotseat's own threads while the program ran, less what falls on the calls.
#define FACT_TOOL_CPU_NS "tool_cpu_ns"
/// The estimated time that the kernel took from the program to sample it.
#define FACT_SAMPLING_COST_NS "sampling_cost_ns"
/// Sampled time in hotseat's code within the program. It is in no stack.
#define FACT_HOOK_CPU_NS "hook_cpu_ns"

// Of a recording, and of a trace that has samples.

/// Text: how samples were taken: "perf", "ptrace", or "proc" for blocked threads alone.
#define FACT_SAMPLER "sampler"
/// Text: why a better way of sampling was not used, and what would allow it.
#define FACT_SAMPLER_NOTE "sampler_note"
#define FACT_FREQUENCY_HZ "frequency_hz"
/// If it is there, a trace slowed its sampling down to this.
#define FACT_LOW_FREQUENCY_HZ "low_frequency_hz"
/// The CPU time that a trace sampled in bursts.
#define FACT_BURST_SAMPLED_NS "burst_sampled_ns"
/// If it is there, events that are counted were sampled once in this many, not by frequency.
#define FACT_PERIOD "period"
/// Samples that the kernel dropped, as hotseat did not take them in time.
#define FACT_LOST_SAMPLES "lost_samples"
/// Records of mappings, threads and the like that it dropped. Names may be missing because of it.
#define FACT_LOST_RECORDS "lost_records"
/// How often the kernel paused sampling, to limit its cost.
#define FACT_THROTTLES "throttles"
/// The CPU time that the program used by the kernel's own account, sampled or not.
#define FACT_USER_NS "user_ns"
#define FACT_SYSTEM_NS "system_ns"
/// 1 if time in the kernel was sampled too.
#define FACT_KERNEL_SAMPLED "kernel_sampled"
/// Samples too deep for the kernel's copy, which were given the stack of a stop at about that
/// time, and the number of those stops.
#define FACT_DEEP_SAMPLES "deep_samples"
#define FACT_DEEP_STOPS "deep_stops"
/// Samples whose stacks were cut, by cause.
#define FACT_CUT_NO_MEMORY "cut_no_memory"
#define FACT_CUT_NO_REGISTER "cut_no_register"
#define FACT_CUT_NO_RULE "cut_no_rule"
#define FACT_CUT_CORRUPT "cut_corrupt"
#define FACT_CUT_TOO_DEEP "cut_too_deep"

// Of a comparison of runs.

/// With "SIDE:PROPERTY" or "SIDE:ROUND:MEASURE" appended, as profile/trials.h has them. Sides and
/// rounds are counted from 0.
#define FACT_TRIAL "trial:"

// Of a count.

/// Programs and processes that ran without being counted.
#define FACT_UNCOUNTED_PROGRAMS "uncounted_programs"
/// Processes other than the first that a signal ended.
#define FACT_KILLED_CHILDREN "killed_children"

// Of a module. The path of one that is no file is in brackets: [kernel], [vdso], [generated],
// [unknown].

/// Text: why names or lines are missing, and the next step.
#define FACT_SHORTFALL "shortfall"

// Of a sampled or counted function.

/// 1 if a thread or a coroutine of a count began in it.
#define FACT_STARTS_THREAD "starts_thread"
/// 1 if it has no name of its own, and is called after its module and address.
#define FACT_UNRESOLVED "unresolved"

// Of a function of a trace.

/// 1 if it was not asked for at the start, and is in the trace because it was sampled.
#define FACT_FOUND_BY_SAMPLES "found_by_samples"
/// 1 if the user named it, and if the prediction selected it.
#define FACT_NAMED "named"
#define FACT_PREDICTED_HOT "predicted_hot"
/// 1 if it was patched at the start only because it is predicted to be called so seldom that a
/// later patch would miss it.
#define FACT_STANDBY "standby"
/// 1 if it was not patched at the start, as it was predicted to be called too often.
#define FACT_KEPT_OUT "kept_out"
/// When it was first patched, if that was while the program ran.
#define FACT_TRACED_FROM_NS "traced_from_ns"
/// How often it was patched out for the budget's sake, and when, unless it was patched in again.
#define FACT_TIMES_DROPPED "times_dropped"
#define FACT_TRACED_UNTIL_NS "traced_until_ns"
#define FACT_PREDICTED_SHARE "predicted_share"
/// 1 once the function was patched in some process.
#define FACT_PATCHED "patched"
/// Text: why the function was not patched.
#define FACT_SKIPPED "skipped"
/// Text: what last kept a late patch out of some process, even if the patch was made after all.
#define FACT_PUT_OFF "put_off"
/// Calls that were counted but have no events. They add to its calls, not to its time.
#define FACT_UNTIMED_CALLS "untimed_calls"
/// Fruitless polls of MPI. They have no events either, but its events span their estimated time.
#define FACT_MERGED_CALLS "merged_calls"
/// Times that a call was broken off and taken up again, so that a region could nest. Each has an
/// enter and a leave, and is no call.
#define FACT_RESUMED_CALLS "resumed_calls"

// Of a function that stands for a region. Nobody asked for it, and it is not patched.

/// Text: one of the labels below.
#define FACT_REGION "region"
#define REGION_LABEL_MPI "mpi"
#define REGION_LABEL_ANNOTATED "annotated"
#define REGION_LABEL_OMP_PARALLEL "omp-parallel"
#define REGION_LABEL_OMP_BARRIER "omp-barrier"
#define REGION_LABEL_OMP_TASK "omp-task"
/// Times that it ended while a region that began inside it was open.
#define FACT_REGION_OVERLAPS "region_overlaps"
/// Ends that had no beginning in their thread, and beginnings that had no end there.
#define FACT_REGION_STRAY_ENDS "region_stray_ends"
#define FACT_REGION_UNENDED "region_unended"
/// Beginnings that were left out, as their thread had too many regions open.
#define FACT_REGION_TOO_DEEP "region_too_deep"
/// 1 if it was only counted from some time on, to keep within the budget.
#define FACT_REGION_MUTED "region_muted"
/// What one of its calls is estimated to cost beyond FACT_CALL_COST_NS.
#define FACT_EXTRA_COST_NS "extra_cost_ns"
/// Of a parallel region: runs that were counted but have no events.
#define FACT_UNTIMED_RUNS "untimed_runs"

// Of a thread.

/// Text: the name that the thread took after it was defined.
#define FACT_THREAD_NAME "name"
/// Text: why the thread's times and nesting cannot be trusted. Its call counts can.
#define FACT_UNRELIABLE "unreliable"
