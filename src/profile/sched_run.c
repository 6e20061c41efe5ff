#include "profile/sched_run.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "profile/format.h"

#define FACT_PREFIX "sched."
#define FACT_SLICES "slices"
#define FACT_PERIODS "periods"

enum {
	FACT_NAME_BYTES = 64
};

enum field_type {
	FIELD_COUNT,
	FIELD_NUMBER,
	FIELD_FLAG,
};

/// A member of a struct, which is stored as the fact of its name. A list ends with a NULL name.
struct field {
	const char *name;
	size_t offset;
	enum field_type type;
};

#define FIELD(owner, member, type) {#member, offsetof(struct owner, member), type}

static const struct field count_fields[] = {
	FIELD(sched_counts, running_ns, FIELD_COUNT),
	FIELD(sched_counts, waiting_ns, FIELD_COUNT),
	FIELD(sched_counts, blocked_ns, FIELD_COUNT),
	FIELD(sched_counts, unknown_ns, FIELD_COUNT),
	FIELD(sched_counts, unread_wakeups, FIELD_COUNT),
	FIELD(sched_counts, estimated_waiting_ns, FIELD_COUNT),
	FIELD(sched_counts, voluntary, FIELD_COUNT),
	FIELD(sched_counts, involuntary, FIELD_COUNT),
	FIELD(sched_counts, voluntary_handoffs, FIELD_COUNT),
	FIELD(sched_counts, involuntary_handoffs, FIELD_COUNT),
	FIELD(sched_counts, early_preemptions, FIELD_COUNT),
	FIELD(sched_counts, migrations, FIELD_COUNT),
	FIELD(sched_counts, longest_slice_ns, FIELD_COUNT),
	{0},
};

static const struct field thread_fields[] = {
	FIELD(sched_thread, start_ns, FIELD_COUNT),
	{0},
};

static const struct field period_fields[] = {
	FIELD(sched_period, running_ns, FIELD_COUNT),
	FIELD(sched_period, waiting_ns, FIELD_COUNT),
	FIELD(sched_period, switches, FIELD_COUNT),
	FIELD(sched_period, usable_cores, FIELD_NUMBER),
	{0},
};

static const struct field run_fields[] = {
	FIELD(sched_run, has_records, FIELD_FLAG),
	FIELD(sched_run, lost_records, FIELD_COUNT),
	FIELD(sched_run, elapsed_ns, FIELD_COUNT),
	FIELD(sched_run, voluntary, FIELD_COUNT),
	FIELD(sched_run, involuntary, FIELD_COUNT),
	FIELD(sched_run, has_kernel_counts, FIELD_FLAG),
	FIELD(sched_run, kernel_voluntary, FIELD_COUNT),
	FIELD(sched_run, kernel_involuntary, FIELD_COUNT),
	FIELD(sched_run, cpu_ns, FIELD_COUNT),
	FIELD(sched_run, user_ns, FIELD_COUNT),
	FIELD(sched_run, system_ns, FIELD_COUNT),
	FIELD(sched_run, usable_cores, FIELD_NUMBER),
	FIELD(sched_run, allowed_cpus, FIELD_NUMBER),
	FIELD(sched_run, quota_cores, FIELD_NUMBER),
	FIELD(sched_run, peak_threads, FIELD_COUNT),
	FIELD(sched_run, peak_memory_bytes, FIELD_COUNT),
	FIELD(sched_run, cache_bytes, FIELD_COUNT),
	FIELD(sched_run, own_cpu_ns, FIELD_COUNT),
	FIELD(sched_run, own_wakeups, FIELD_COUNT),
	FIELD(sched_run, sampled_running_ns, FIELD_COUNT),
	FIELD(sched_run, sampled_switches, FIELD_COUNT),
	FIELD(sched_run, sampled_timed_switches, FIELD_COUNT),
	FIELD(sched_run, point_samples, FIELD_COUNT),
	FIELD(sched_run, stack_samples, FIELD_COUNT),
	FIELD(sched_run, period_ns, FIELD_COUNT),
	{0},
};

void sched_counts_add(struct sched_counts *sum, const struct sched_counts *part)
{
	uint64_t longest_ns = MAX(sum->longest_slice_ns, part->longest_slice_ns);
	for (const struct field *field = count_fields; field->name; field++)
		*(uint64_t *)((char *)sum + field->offset) +=
			*(const uint64_t *)((const char *)part + field->offset);
	for (size_t i = 0; i < SLICE_BUCKETS; i++)
		sum->slices[i] += part->slices[i];
	sum->longest_slice_ns = longest_ns;
}

void sched_counts_add_slice(struct sched_counts *counts, uint64_t length_ns)
{
	size_t bucket = 63 - (size_t)__builtin_clzl((length_ns / NS_PER_US) | 1);
	counts->slices[MIN(bucket, SLICE_BUCKETS - 1)]++;
	counts->longest_slice_ns = MAX(counts->longest_slice_ns, length_ns);
}

uint64_t sched_counts_slices(const struct sched_counts *counts)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < SLICE_BUCKETS; i++)
		sum += counts->slices[i];
	return sum;
}

uint64_t slice_bucket_start_ns(size_t bucket)
{
	return bucket ? NS_PER_US << bucket : 0;
}

double sched_counts_slice_quantile_ns(const struct sched_counts *counts, double share)
{
	double wanted = share * (double)sched_counts_slices(counts);
	for (size_t i = 0; i < SLICE_BUCKETS; i++) {
		double here = (double)counts->slices[i];
		if (here > 0 && here >= wanted) {
			double start_ns = (double)slice_bucket_start_ns(i);
			uint64_t end_ns = counts->longest_slice_ns;
			if (i + 1 < SLICE_BUCKETS)
				end_ns = MIN(end_ns, slice_bucket_start_ns(i + 1));
			return start_ns + ((double)end_ns - start_ns) * wanted / here;
		}
		wanted -= here;
	}
	return 0;
}

uint64_t sched_period_length_ns(const struct sched_run *run, size_t index)
{
	uint64_t start_ns = index * run->period_ns;
	return start_ns < run->elapsed_ns ? MIN(run->period_ns, run->elapsed_ns - start_ns) : 0;
}

/// Whose facts they are, and for the members of a list, which.
struct place {
	enum fact_subject subject;
	uint32_t index;
	bool is_in_list;
	size_t position;
};

struct fact_name {
	char text[FACT_NAME_BYTES];
};

static struct fact_name name_at(struct place place, const char *member)
{
	struct fact_name name;
	if (place.is_in_list)
		snprintf(name.text, sizeof(name.text), FACT_PREFIX "%s:%zu", member,
			 place.position);
	else
		snprintf(name.text, sizeof(name.text), FACT_PREFIX "%s", member);
	return name;
}

static struct place in_list(struct place place, size_t position)
{
	return (struct place){place.subject, place.index, true, position};
}

static void store_number(struct profile *profile, struct place place, const char *member,
			 double number)
{
	if (number != 0)
		profile_set_fact(profile,
				 (struct fact){place.subject, place.index,
					       name_at(place, member).text, .number = number});
}

/// Whatever a file says, the result is between 0 and MAX_TIME_NS.
static double load_number(const struct profile *profile, struct place place, const char *member)
{
	double number =
		profile_number(profile, place.subject, place.index, name_at(place, member).text);
	return number > 0 ? MIN(number, (double)MAX_TIME_NS) : 0;
}

static void store_fields(struct profile *profile, struct place place, const struct field *fields,
			 const void *owner)
{
	for (const struct field *field = fields; field->name; field++) {
		const void *member = (const char *)owner + field->offset;
		if (field->type == FIELD_COUNT)
			store_number(profile, place, field->name,
				     (double)*(const uint64_t *)member);
		else if (field->type == FIELD_NUMBER)
			store_number(profile, place, field->name, *(const double *)member);
		else
			store_number(profile, place, field->name, *(const bool *)member);
	}
}

static void load_fields(const struct profile *profile, struct place place,
			const struct field *fields, void *owner)
{
	for (const struct field *field = fields; field->name; field++) {
		void *member = (char *)owner + field->offset;
		double number = load_number(profile, place, field->name);
		if (field->type == FIELD_COUNT)
			*(uint64_t *)member = (uint64_t)number;
		else if (field->type == FIELD_NUMBER)
			*(double *)member = number;
		else
			*(bool *)member = number != 0;
	}
}

void sched_run_store(const struct sched_run *run, struct profile *profile)
{
	VEC_FOREACH(thread, &run->threads) {
		struct place place = {.subject = FACT_OF_THREAD, .index = thread->id.index};
		store_fields(profile, place, thread_fields, thread);
		store_fields(profile, place, count_fields, &thread->counts);
		for (size_t i = 0; i < SLICE_BUCKETS; i++)
			if (thread->counts.slices[i])
				store_number(profile, in_list(place, i), FACT_SLICES,
					     (double)thread->counts.slices[i]);
	}
	const struct place of_run = {.subject = FACT_OF_RUN};
	for (size_t i = 0; i < run->periods.count; i++)
		store_fields(profile, in_list(of_run, i), period_fields, &run->periods.items[i]);
	store_fields(profile, of_run, run_fields, run);
	// This comes last, so that a file which has it has all the others.
	store_number(profile, of_run, FACT_PERIODS, (double)run->periods.count);
}

bool sched_run_load(const struct profile *profile, struct sched_run *out)
{
	const struct place of_run = {.subject = FACT_OF_RUN};
	size_t period_count = (size_t)load_number(profile, of_run, FACT_PERIODS);
	if (period_count == 0 || period_count > MOST_SCHED_PERIODS || profile_is_merged(profile))
		return false;

	*out = (struct sched_run){0};
	load_fields(profile, of_run, run_fields, out);
	for (size_t i = 0; i < period_count; i++) {
		VEC_PUSH(&out->periods, (struct sched_period){0});
		load_fields(profile, in_list(of_run, i), period_fields, &VEC_LAST(&out->periods));
	}
	for (uint32_t index = 0; index < profile->threads.count; index++) {
		struct place place = {.subject = FACT_OF_THREAD, .index = index};
		struct sched_thread thread = {.id = {index}};
		load_fields(profile, place, thread_fields, &thread);
		load_fields(profile, place, count_fields, &thread.counts);
		// Samples may name a thread whose time is in another's row.
		if (sched_counts_whole_ns(&thread.counts) == 0)
			continue;
		for (size_t i = 0; i < SLICE_BUCKETS; i++)
			thread.counts.slices[i] =
				(uint64_t)load_number(profile, in_list(place, i), FACT_SLICES);
		sched_counts_add(&out->all, &thread.counts);
		VEC_PUSH(&out->threads, thread);
	}
	return true;
}

void sched_run_release(struct sched_run *run)
{
	vec_release(&run->threads);
	vec_release(&run->periods);
}

uint64_t sched_lost_records(const struct profile *profile)
{
	return (uint64_t)load_number(profile, (struct place){.subject = FACT_OF_RUN},
				     "lost_records");
}

bool profile_is_sched(const struct profile *profile)
{
	return profile->kind && strcmp(profile->kind, KIND_SCHED) == 0;
}
