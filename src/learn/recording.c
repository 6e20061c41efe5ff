#include "learn/recording.h"

#include <string.h>

#include "analysis/analysis.h"
#include "base/file.h"
#include "profile/facts.h"
#include "profile/format.h"
#include "profile/reader.h"

static bool is_profile(const char *path)
{
	FILE *stream = fopen(path, "rbe");
	if (!stream)
		return false;
	char magic[FORMAT_MAGIC_BYTES];
	bool matches = fread(magic, sizeof(magic), 1, stream) == 1 &&
		       memcmp(magic, FORMAT_MAGIC, sizeof(magic)) == 0;
	fclose(stream);
	return matches;
}

static struct summary summarise(struct profile_reader *reader)
{
	AUTO(analysis_release) struct analysis *analysis = analysis_new(false);
	for (struct event_batch batch; profile_reader_next(reader, &batch);)
		analysis_add(analysis, &batch);
	return analysis_finish(analysis, profile_reader_profile(reader));
}

static bool has_gaps(const struct profile *profile, const struct summary *summary)
{
	static const char *const signs[] = {FACT_DAMAGE, FACT_SIGNAL, FACT_STOPPED_EARLY,
					    FACT_LOST_EVENTS};
	for (size_t i = 0; i < ARRAY_LENGTH(signs); i++) {
		const struct fact *fact = profile_find_fact(profile, FACT_OF_RUN, 0, signs[i]);
		if (fact && (fact->text || fact->number != 0))
			return true;
	}
	return summary->untimed_calls > 0;
}

static struct error *read_trace(const char *path, struct labels *out)
{
	AUTO(profile_reader_release) struct profile_reader *reader = NULL;
	struct error *err = profile_reader_open(path, &reader);
	if (err)
		return err;
	AUTO(summary_release) struct summary summary = summarise(reader);
	const struct profile *profile = profile_reader_profile(reader);

	out->caveats = (struct label_caveats){true, has_gaps(profile, &summary)};
	VEC_FOREACH(stats, &summary.functions) {
		const struct function *function = &profile->functions.items[stats->function.index];
		labels_add(out, (struct label){
					.symbol = function->symbol,
					.file = path_base_name(function->file),
					.time = (double)stats->self_ns,
					.calls = (double)call_stats_calls(stats),
				});
	}
	return NULL;
}

struct error *recording_read(const char *path, struct labels *out)
{
	if (is_profile(path))
		return read_trace(path, out);

	AUTO(buffer_release) struct buffer file = {0};
	struct error *err = file_read(path, &file);
	if (err)
		return err;
	err = labels_parse(file.bytes, file.size, out);
	return err ? error_wrap(err, "labels %s", path) : NULL;
}
