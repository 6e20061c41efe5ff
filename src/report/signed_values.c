#include "report/signed_values.h"

#include "report/layout.h"
#include "report/trace/rows.h"

static struct short_text negated(struct short_text magnitude)
{
	struct short_text text;
	snprintf(text.text, sizeof(text.text), "-%.30s", magnitude.text);
	return text;
}

struct short_text layout_net_value(const struct metric *metric, uint64_t increase,
				   uint64_t decrease)
{
	return increase >= decrease ? layout_value(metric, increase - decrease)
				    : negated(layout_value(metric, decrease - increase));
}

struct short_text layout_net_percent(uint64_t increase, uint64_t decrease, uint64_t whole)
{
	return increase >= decrease
		       ? layout_percent(report_share(increase - decrease, whole))
		       : negated(layout_percent(report_share(decrease - increase, whole)));
}
