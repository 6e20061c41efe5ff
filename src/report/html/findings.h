/// What a page opens on: its answers in plain words.
#pragma once

#include "base/buffer.h"
#include "base/json_writer.h"
#include "report/combined.h"
#include "report/html/flame_trees.h"

enum finding_section {
	SECTION_TIME,
	SECTION_FIX,
	SECTION_TRUST,
	/// Details of how it was measured, which are folded away.
	SECTION_METHOD,
};

enum finding_tone {
	TONE_PLAIN,
	TONE_GOOD,
	TONE_NOTE,
	TONE_WARNING,
};

/// Where a finding goes, and what it leads to.
struct finding_topic {
	enum finding_section section;
	enum finding_tone tone;
	/// A ViewId of web/data.js, or NULL.
	const char *view;
	/// May be NULL.
	const struct function_id *function;
};

struct finding {
	enum finding_section section;
	enum finding_tone tone;
	const char *view;
	/// Each may be NO_INDEX. The metric is an index into the sheet's.
	uint32_t sheet;
	uint32_t metric;
	struct function_id function;
	char *text;
	/// May be NULL.
	char *hint;
};

/// A zeroed one is empty.
struct findings {
	VEC(struct finding) list;
	/// What the next ones are of, or NO_INDEX for the whole page.
	uint32_t sheet;
};

/// The text gets a full stop if it has none.
PRINTF_LIKE(3, 4)
void findings_add(struct findings *findings, struct finding_topic topic, const char *format, ...);
/// Gives the last one its next step.
PRINTF_LIKE(2, 3) void findings_hint(struct findings *findings, const char *format, ...);
/// Adds each paragraph of a part of a text report, so that the page and the terminal say the same.
/// "warning: " and "note: " set the tone, and "hint: " continues a finding. Empties the text.
void findings_take_text(struct findings *findings, struct finding_topic topic, struct buffer *text);
void findings_release(struct findings *findings);

// What there is to find.

/// Where the time goes, by function and module.
void findings_of_costs(struct findings *findings, const struct sheet *sheet);
/// What to fix first, going by costs alone.
void findings_of_hot_code(struct findings *findings, const struct flame_trees *trees);
/// What only the sheet's kind can tell: who waited, what switching cost, what would gain. Then how
/// far the sheet can be trusted.
void findings_of_kind(struct findings *findings, const struct sheet *sheet);
void findings_of_comparison(struct findings *findings, const struct sheet *sheet);
void findings_of_combined(struct findings *findings, const struct combined *combined);
