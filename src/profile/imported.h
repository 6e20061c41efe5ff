/// What a profile that was read from another tool's file has of its own.
#pragma once

#include "profile/facts.h"
#include "profile/profile.h"

/// Text: the file's format, such as "pprof", and what to call such a file in a sentence.
#define FACT_FORMAT "format"
#define FACT_FORMAT_NOUN "format_noun"
/// Text: the file, as the user named it.
#define FACT_IMPORTED_FROM "imported_from"
/// Text: the tool that wrote it, if it says.
#define FACT_CREATOR "creator"
/// Lines or records that were passed over, as they make no sense.
#define FACT_UNPARSED "unparsed"
/// How many samples the file has, where several metrics come from the same ones.
#define FACT_SAMPLE_COUNT "sample_count"
/// Text: what a user should know of how the file was understood, a line each.
#define FACT_IMPORT_NOTES "import_notes"
/// 1 if the file has sums of its own among its spans, so that shares of the whole mean little.
#define FACT_COUNTS_TIME_TWICE "counts_time_twice"
/// Not 0 if a file of costs by line also says how often anything was called.
#define FACT_COUNTS_CALLS "counts_calls"

/// Coz's samples, each counted once.
#define METRIC_DISTINCT_SAMPLES "distinct-samples"

/// The module of functions whose file does not name one.
#define UNKNOWN_MODULE_PATH "[unknown]"
#define UNIT_BYTES "bytes"

/// The paths in such a profile are a stranger's, and must not be opened unasked.
static inline bool profile_is_imported(const struct profile *profile)
{
	return profile_text(profile, FACT_OF_RUN, 0, FACT_FORMAT) != NULL;
}

/// For a count.
static inline bool profile_knows_calls(const struct profile *profile)
{
	return !profile_is_imported(profile) ||
	       profile_count(profile, FACT_OF_RUN, 0, FACT_COUNTS_CALLS) > 0;
}

/// It has Coz's experiments, and weights that count them and its samples by line.
bool profile_is_coz(const struct profile *profile);
/// The lines of FACT_IMPORT_NOTES. Guard the result with string_list_release().
string_list profile_import_notes(const struct profile *profile);

// Values are whole numbers, so fractions are kept in a smaller unit: "1e-3" counts thousandths.

enum {
	MAX_DECIMALS = 9
};

/// UNIT_COUNT for none.
const char *unit_of_decimals(unsigned decimals);
/// 0 for any unit but those.
unsigned metric_decimals(const struct metric *metric);
uint64_t power_of_ten(unsigned exponent);

/// What to divide a stored value by before it is shown.
static inline uint64_t metric_divisor(const struct metric *metric)
{
	return power_of_ten(metric_decimals(metric));
}

/// The unit of a value that has been divided so.
static inline const char *metric_shown_unit(const struct metric *metric)
{
	return metric_decimals(metric) ? UNIT_COUNT : metric->unit;
}

struct decimal_text {
	char text[24];
};

/// "334.618": exact, and with no separators or trailing zeros.
struct decimal_text metric_decimal_text(const struct metric *metric, uint64_t value);

// Values are not negative, so a metric NAME that can be is kept as two, which follow each other.

#define SUFFIX_INCREASE "-increase"
#define SUFFIX_DECREASE "-decrease"

/// Whether the metric is the first of such a pair.
bool metric_is_increase(const struct profile *profile, struct metric_id metric);
/// The NAME of the pair that begins with this one. The caller frees it.
char *metric_net_name(const struct metric *increase);
