/// Works out what switching cost a run that has ended, and puts that in its profile.
#pragma once

#include "profile/sched_run.h"
#include "record/record.h"
#include "sched/aged_samples.h"
#include "sched/ledger.h"

/// The samples are reordered. If the machine
/// cannot be calibrated, the profile gets a warning and no costs.
MUST_CHECK struct error *costs_conclude(const struct sched_run *run, struct aged_samples *samples,
					const struct ledger *ledger,
					const struct record_ending *ending);
