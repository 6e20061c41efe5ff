#include "formats/coz.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

enum {
	GRID_PERCENT = 5,
	/// The viewer divides a duration by this, and reads both as whole numbers.
	VISITS = 1000,
};

/// Tabs and line ends would break the record.
static void put_name(const char *key, const char *name, FILE *out)
{
	AUTO(buffer_release) struct buffer text = {0};
	text_append_printable(&text, name);
	fprintf(out, "\t%s=%s", key, buffer_text(&text));
}

static void write_step(const struct coz_curve *curve, struct coz_step step, bool is_measured,
		       FILE *out)
{
	fputs("experiment", out);
	put_name("selected", curve->subject, out);
	fprintf(out, "\tspeedup=%.2f\tduration=%.0f\tselected-samples=%" PRIu64 "%s\n",
		step.speedup_percent / 100.0, fmax(1, VISITS * curve->cost_ns * (1 - step.gain)),
		is_measured ? curve->samples : 0, is_measured ? "" : "\tinterpolated=1");
	bool is_latency = curve->point->kind == POINT_LATENCY;
	fputs(is_latency ? "latency-point" : "throughput-point", out);
	put_name("name", curve->point->name, out);
	if (is_latency)
		fprintf(out, "\tarrivals=%d\tdepartures=%d\tdifference=1\n", VISITS, VISITS);
	else
		fprintf(out, "\tdelta=%d\n", VISITS);
}

void coz_write_start(FILE *out)
{
	fputs("startup\ttime=0\n", out);
}

size_t coz_write_curve(const struct coz_curve *curve, FILE *out)
{
	size_t interpolated_count = 0;
	struct coz_step last = {0};
	write_step(curve, last, true, out);
	for (size_t i = 0; i < curve->step_count; i++) {
		struct coz_step next = curve->steps[i];
		for (int percent = (last.speedup_percent / GRID_PERCENT + 1) * GRID_PERCENT;
		     percent < next.speedup_percent; percent += GRID_PERCENT) {
			double part = (double)(percent - last.speedup_percent) /
				      (next.speedup_percent - last.speedup_percent);
			double gain = last.gain + part * (next.gain - last.gain);
			write_step(curve, (struct coz_step){percent, gain}, false, out);
			interpolated_count++;
		}
		write_step(curve, next, true, out);
		last = next;
	}
	return interpolated_count;
}

static void write_slice(const struct experiments *experiments, const struct window_slice *slice,
			FILE *out)
{
	const struct progress_point *point = &experiments->points.items[slice->point.index];
	fputs(point->kind == POINT_LATENCY ? "latency-point" : "throughput-point", out);
	put_name("name", point->name, out);
	if (point->kind == POINT_LATENCY)
		fprintf(out, "\tarrivals=%" PRIu64 "\tdepartures=%" PRIu64 "\tdifference=%.0f\n",
			slice->arrivals, slice->visits,
			(double)slice->in_flight_ns / fmax(1, (double)slice->duration_ns));
	else
		fprintf(out, "\tdelta=%" PRIu64 "\n", slice->visits);
}

size_t coz_write_experiments(const struct profile *profile, FILE *out)
{
	const struct experiments *experiments = &profile->experiments;
	size_t count = 0;
	VEC_FOREACH(slice, &experiments->slices) {
		if (slice->role == SLICE_UNUSED)
			continue;
		if (slice == experiments->slices.items || slice[-1].window != slice->window) {
			struct frame_id line =
				window_marks(experiments, slice->window).items[0].line;
			struct function_id function = profile->frames.items[line.index].function;
			fputs("experiment", out);
			put_name("selected", profile->functions.items[function.index].name, out);
			fprintf(out, "\tspeedup=%.2f\tduration=%" PRIu64 "\tselected-samples=0\n",
				window_speedup_percent(&experiments->windows.items[slice->window]) /
					100.0,
				slice->duration_ns);
			count++;
		}
		write_slice(experiments, slice, out);
	}
	return count;
}

void coz_write_end(uint64_t elapsed_ns, FILE *out)
{
	fprintf(out, "runtime\ttime=%" PRIu64 "\n", elapsed_ns);
}

void coz_write_samples(const char *subject, uint64_t samples, FILE *out)
{
	fputs("samples", out);
	put_name("location", subject, out);
	fprintf(out, "\tcount=%" PRIu64 "\n", samples);
}
