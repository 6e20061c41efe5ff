// What hotseat puts in a page: the JSON in <script type="application/json" id="data">. It is private
// to the page, and src/report/html writes it.
//
// Long tables are columns of equal length. An index that leads nowhere is -1. Every string may come
// from a stranger's file, so it is only ever shown as text.

/**
 * @typedef {object} PageData
 * @property {string} title
 * @property {string} generator Such as "hotseat 0.1.0".
 * @property {Finding[]} findings Of all profiles, in the order in which to show them.
 * @property {Profile[]} profiles At least one. Files of one kind were added together.
 * @property {Combined | null} combined If there are profiles of several kinds.
 */

/**
 * @typedef {object} Finding
 * @property {"time" | "fix" | "trust" | "method"} section Where the time goes, what to fix first,
 *   how far the data can be trusted, and the details of that.
 * @property {"plain" | "good" | "note" | "warning"} tone
 * @property {string} text Whole sentences.
 * @property {string | null} hint The next step.
 * @property {number} profile An index into `profiles`; -1 if it is of all.
 * @property {number} function An index into that profile's functions, or -1.
 * @property {number} metric The one of that profile that it is about, or -1.
 * @property {ViewId | null} view Where to see more.
 */

/**
 * @typedef {"flame" | "functions" | "calls" | "source" | "timeline" | "ranks" | "causal" |
 *   "switching" | "prediction" | "combined"} ViewId
 */

/** @typedef {{value: number | null, low: number | null, high: number | null}} Estimate */

/**
 * @typedef {object} Profile
 * @property {string} kind "record", "trace", "count", "sched", "causal", "predict" or "diff".
 * @property {string} label For a menu: "recording".
 * @property {string} title "Recording of ./solver 100".
 * @property {[string, string][]} about Labels and texts: files, command, date, host and the like.
 * @property {Metric[]} metrics
 * @property {number} metric The one to show first.
 * @property {string[]} modules Base names.
 * @property {SourceFile[]} files
 * @property {Functions} functions
 * @property {Tree | null} tree From the outermost function inwards.
 * @property {Tree | null} inverted From the innermost outwards. It is only there if `tree` has
 *   omitted paths, so that inverting that would be wrong.
 * @property {Edges | null} edges
 * @property {Lines | null} lines
 * @property {Timeline | null} timeline
 * @property {Job | null} job
 * @property {Causal | null} causal
 * @property {Sched | null} sched
 * @property {Prediction | null} prediction
 * @property {Diff | null} diff
 */

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} unit "ns", "count", "bytes", "share", or another tool's word.
 * @property {"exact" | "sampled" | "estimated" | "predicted"} basis
 * @property {number} total The sum of all self values, with those of functions that are left out.
 * @property {number} samples 0 if there are none.
 * @property {boolean} has_paths False if `tree` and `edges` have only zeros for it.
 * @property {boolean} has_lines False if `lines` has, as for a trace's wall-time.
 */

/**
 * The heaviest functions, by falling self value of the first metric to show.
 * @typedef {object} Functions
 * @property {string[]} label Short: without parameters and template arguments.
 * @property {string[]} name In full; "" if it is the label.
 * @property {FunctionKind[]} kind
 * @property {number[]} module
 * @property {number[]} file
 * @property {number[]} line 0 if unknown.
 * @property {(number | null)[] | null} calls
 * @property {number[][]} self By metric, then by function.
 * @property {number[][]} total Recursion counts once.
 * @property {Record<string, string>} remarks By index: "traced for a part of the run".
 * @property {number} left_out How many lighter ones the page has no room for.
 */

/**
 * @typedef {"program" | "library" | "kernel" | "inlined" | "mpi" | "openmp" | "region" |
 *   "unresolved"} FunctionKind
 */

/**
 * Nodes in preorder, siblings by name. A node's total is its `self`, its `omitted` and the totals of
 * its children. Node 0 is the root of all, with parent -1 and function -1. Elsewhere the function -1
 * stands for "[cut]": the unknown outer frames of cut stacks. In an inverted tree `self` is that of
 * the stacks which end at the node.
 * @typedef {object} Tree
 * @property {number[]} parent
 * @property {number[]} function
 * @property {number[][]} self By metric, then by node.
 * @property {number[][] | null} omitted Likewise: what is in children too small to be kept.
 * @property {boolean} estimated The paths were worked out from calls, as there are no stacks.
 * @property {boolean} recursion_folded A function that calls itself has one node.
 */

/**
 * Who calls whom, from all the data and not from `tree`.
 * @typedef {object} Edges
 * @property {number[]} caller
 * @property {number[]} callee
 * @property {(number | null)[] | null} calls
 * @property {number[][]} value By metric, then by edge: the callee's total under that caller.
 * @property {number} left_out
 */

/**
 * A row for each function, file and line, in order of file and line.
 * @typedef {object} Lines
 * @property {number[]} function
 * @property {number[]} file
 * @property {number[]} line
 * @property {number[][]} self By metric, then by row.
 * @property {number[][]} total With what the line calls.
 * @property {number} left_out
 */

/**
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {{first: number, lines: string[]}[]} text Runs of lines, in order, counted from 1: the
 *   whole file if it is small, else what surrounds its costs. Empty if there is no text.
 * @property {string | null} problem Why there is none, or why it may not be the program's.
 */

/**
 * Times are nanoseconds on one axis for all ranks.
 * @typedef {object} Timeline
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {Track[]} tracks By rank, process and thread.
 * @property {number} tracks_left_out
 * @property {number} calls In the tracks.
 * @property {number} merged_calls Those that share a span with others.
 * @property {number} deep_calls Those too deep for a row, which are left out.
 * @property {number} partly_traced Functions that have calls in only a part of the run.
 * @property {number} resolution_ns No span of several calls is longer; 0 if there is none.
 * @property {Messages} messages
 */

/**
 * @typedef {object} Track
 * @property {number | null} rank
 * @property {number} pid
 * @property {number} tid
 * @property {string} name
 * @property {number} start_ns Its first event.
 * @property {number} end_ns Its last.
 * @property {Spans[]} rows Calls, by depth.
 * @property {Partial<Record<ThreadState, Spans>>} states The thread works wherever none of these
 *   covers it. "waiting" lies within "mpi". These spans have no `function`.
 */

/**
 * In MPI; waiting there for another rank; at an OpenMP barrier; in a call that sleeps or waits, such
 * as pthread_cond_wait; held up by hotseat.
 * @typedef {"mpi" | "waiting" | "barrier" | "blocked" | "own"} ThreadState
 */

/**
 * In order of time, and not overlapping, so a binary search finds what is under each pixel.
 * @typedef {object} Spans
 * @property {number[]} gap From the end of the span before, or for the first from 0.
 * @property {number[]} length
 * @property {number[]} [function] Of several calls, one with much of their time. May be -1.
 * @property {number[]} [calls] How many it stands for; negative if they are of several functions.
 *   Absent if each stands for one.
 * @property {number[]} [busy] Beside `calls`: the percentage of the span that is in those calls.
 */

/**
 * By rising time of sending. If there are too many, these are a random choice.
 * @typedef {object} Messages
 * @property {number} total
 * @property {number[]} from A track.
 * @property {number[]} to
 * @property {number[]} send_ns
 * @property {number[]} length_ns Until it was received.
 * @property {number[]} bytes
 * @property {number[]} tag
 */

/**
 * @typedef {object} Job
 * @property {number} size
 * @property {{parallel: number | null, load_balance: number | null, communication: number | null,
 *   sampled: boolean}} efficiency From 0 to 1.
 * @property {Rank[]} ranks Those that have a file.
 * @property {Matrix | null} matrix
 * @property {{name: string, function: number, rank: number, waiting_ns: number,
 *   excess_ns: number}[]} causes Work that made others wait, the largest first.
 * @property {{kind: string, call: string | null, caller: string | null, count: number,
 *   waiting_ns: number}[]} waits Where ranks waited, the longest first.
 * @property {Spread[]} spreads The functions that differ most between ranks.
 */

/**
 * @typedef {object} Rank
 * @property {number} rank
 * @property {string} host
 * @property {string | null} problem How it ended, if badly.
 * @property {number} useful_ns Outside MPI.
 * @property {number} mpi_ns
 * @property {number} waiting_ns For others, in all its threads and in MPI_Finalize too.
 * @property {number} caused_ns The waiting of others for it.
 */

/**
 * The cells that have messages. A cell covers `step` ranks each way, from `from` and `to`.
 * @typedef {object} Matrix
 * @property {number} step
 * @property {number[]} from
 * @property {number[]} to
 * @property {number[]} messages
 * @property {number[]} bytes
 * @property {number[]} late_sender_ns
 */

/**
 * A function's self time over the ranks.
 * @typedef {object} Spread
 * @property {string} name
 * @property {number} function
 * @property {boolean} sampled
 * @property {number} least_ns
 * @property {number} mean_ns
 * @property {number} greatest_ns
 * @property {number} least_rank
 * @property {number} greatest_rank
 */

/**
 * A comparison is one profile with two metrics: 0 is the new run's, and 1 the old run's. A change
 * from `old` to `new`, of a function or of a path, is within noise if either step is above 0 and
 * its size is at most 1.96 * sqrt(old * old_step + new * new_step) + max(old_step, new_step).
 * @typedef {object} Diff
 * @property {string} metric The name of what is compared.
 * @property {number} old_step What one sample stands for; 0 if the metric is exact.
 * @property {number} new_step
 * @property {boolean[]} within_noise By function, of its self value.
 * @property {boolean[]} comparable By function: false if it was not traced for all of both runs.
 */

/**
 * @typedef {object} Causal
 * @property {{name: string, kind: "throughput" | "latency" | "end-to-end", visits: number,
 *   cost_ns: number | null}[]} points
 * @property {Curve[]} curves Those of lines, the best first; then those of functions.
 * @property {number} left_out
 * @property {string | null} empty_reason Why there are no gains.
 */

/**
 * @typedef {object} Curve
 * @property {string} name "solver.c:88", or a function's.
 * @property {boolean} of_function
 * @property {number} function
 * @property {number} file
 * @property {number} line
 * @property {number} point
 * @property {number} cpu_share
 * @property {"helps" | "no-effect" | "hurts" | "unclear"} verdict
 * @property {string | null} withheld Why it has no steps.
 * @property {number} headline The step that ranks it, or -1.
 * @property {{speedup: number, effect: Estimate, rounds: number}[]} steps `effect` is the growth of
 *   throughput, or the cut in latency or run time.
 */

/**
 * @typedef {object} Sched
 * @property {number} voluntary
 * @property {number} involuntary
 * @property {number} migrations
 * @property {number} cpu_ns
 * @property {{direct_ns: Estimate, indirect_ns: Estimate, total_ns: Estimate,
 *   lower_bound: boolean} | null} cost
 * @property {{length_ns: number, running: number, runnable: number, cores: number,
 *   switches: number}[]} periods One after another; `running` and `runnable` are mean threads.
 * @property {SchedRow[]} pools
 * @property {SchedRow[]} threads The busiest.
 * @property {number} threads_left_out
 * @property {{from_ns: number, count: number}[]} slices Stays on a CPU, by length.
 * @property {{name: string, function: number, lost_ns: number}[]} cold Who pays for cold caches.
 */

/**
 * @typedef {object} SchedRow
 * @property {string} name
 * @property {number} threads
 * @property {number} running_ns
 * @property {number} waiting_ns
 * @property {number} blocked_ns
 * @property {number} unknown_ns
 * @property {number} voluntary
 * @property {number} involuntary
 */

/**
 * Shares from 0 to 1, for the functions that have a prediction.
 * @typedef {object} Prediction
 * @property {string} metric What was measured.
 * @property {{name: string, function: number, predicted: number, measured: number}[]} rows
 * @property {number} unpredicted The measured share of all other functions.
 * @property {number} left_out
 */

/**
 * @typedef {object} Combined
 * @property {{title: string, role: "predicted" | "sampled" | "exact", metric: string,
 *   unit: string, profile: number}[]} columns
 * @property {number} causal The profile that the gains are from, or -1.
 * @property {CombinedRow[]} rows The hottest first.
 * @property {number} left_out
 */

/**
 * @typedef {object} CombinedRow
 * @property {string} name
 * @property {string} source "solver.c:88".
 * @property {({share: number, value: number, function: number, partial: boolean} | null)[]} cells
 *   By column. `partial` means traced for only a part of the run.
 * @property {{speedup: number, effect: Estimate, measure: string, line: string | null,
 *   verdict: Curve["verdict"]} | null} gain `measure` is "throughput", "latency" or "run time";
 *   `line` is set if the experiment was on that one line of the function.
 * @property {boolean} inlined Predictions and counts have it as part of its callers.
 * @property {"worth-fixing" | "hot-not-worth-fixing" | "hurts" | null} flag
 */

export {};
