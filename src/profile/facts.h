/// The names of facts. They are stored in files, so they never change.
#pragma once

// Of any run.

/// As the shell gives it. Absent if hotseat did not see the program end.
#define FACT_EXIT_STATUS "exit_status"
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

// Of a function. A trace defines exactly the functions that were asked for.

#define FACT_PREDICTED_SHARE "predicted_share"
/// 1 once the function was patched in some process.
#define FACT_PATCHED "patched"
/// Text: why the function was not patched.
#define FACT_SKIPPED "skipped"
/// Calls that were counted but have no events. They add to its calls, not to its time.
#define FACT_UNTIMED_CALLS "untimed_calls"

// Of a thread.

/// Text: the name that the thread took after it was defined.
#define FACT_THREAD_NAME "name"
/// Text: why the thread's times and nesting cannot be trusted. Its call counts can.
#define FACT_UNRELIABLE "unreliable"
