#include "report/html/findings.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/// What layout_paragraph() puts before a paragraph's later lines.
#define LINE_BREAK "\n    "

static char *with_full_stop(char *text)
{
	if (*text && strchr(".:", text[strlen(text) - 1]))
		return text;
	AUTO(memory_release) char *bare = text;
	return string_format("%s.", bare);
}

/// A name keeps its spelling, so only a plain word gets a capital.
static void capitalise(char *text)
{
	static const char *const names[] = {"hotseat", "getrusage", "perf", "ptrace", "pprof"};
	size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz");
	if (length == 0 || !strchr(" ,", text[length]))
		return;
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (length == strlen(names[i]) && text_starts_with(text, names[i]))
			return;
	*text = (char)toupper((unsigned char)*text);
}

void findings_add(struct findings *findings, struct finding_topic topic, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = string_vformat(format, arguments);
	va_end(arguments);
	VEC_PUSH(&findings->list,
		 (struct finding){
			 .section = topic.section,
			 .tone = topic.tone,
			 .view = topic.view,
			 .sheet = findings->sheet,
			 .metric = NO_INDEX,
			 .function =
				 topic.function ? *topic.function : (struct function_id){NO_INDEX},
			 .text = with_full_stop(text),
		 });
}

void findings_hint(struct findings *findings, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = string_vformat(format, arguments);
	va_end(arguments);
	capitalise(text);
	struct finding *last = &VEC_LAST(&findings->list);
	AUTO(memory_release) char *earlier = last->hint;
	AUTO(memory_release) char *sentence = with_full_stop(text);
	last->hint = earlier ? string_format("%s %s", earlier, sentence) : TAKE(sentence);
}

static void take_paragraph(struct findings *findings, struct finding_topic topic, const char *text,
			   bool is_first)
{
	text += strspn(text, " ");
	if (text_skip(&text, "hint: ") && !is_first) {
		findings_hint(findings, "%s", text);
		return;
	}
	if (text_skip(&text, "warning: "))
		topic.tone = TONE_WARNING;
	else if (text_skip(&text, "note: "))
		topic.tone = TONE_NOTE;
	else
		text_skip(&text, "- ");
	AUTO(memory_release) char *sentence = string_copy(text);
	capitalise(sentence);
	findings_add(findings, topic, "%s", sentence);
}

void findings_take_text(struct findings *findings, struct finding_topic topic, struct buffer *text)
{
	size_t earlier_count = findings->list.count;
	AUTO(buffer_release) struct buffer paragraph = {0};
	for (const char *next = buffer_text(text); *next;) {
		size_t length = strcspn(next, "\n");
		buffer_append(&paragraph, next, length);
		next += length;
		if (text_starts_with(next, LINE_BREAK)) {
			buffer_puts(&paragraph, " ");
			next += strlen(LINE_BREAK);
			continue;
		}
		next += *next != '\0';
		AUTO(memory_release) char *whole = string_copy(buffer_text(&paragraph));
		if (*whole)
			take_paragraph(findings, topic, whole,
				       findings->list.count == earlier_count);
		paragraph.size = 0;
	}
	text->size = 0;
}

void findings_release(struct findings *findings)
{
	VEC_FOREACH(finding, &findings->list) {
		free(finding->text);
		free(finding->hint);
	}
	vec_release(&findings->list);
}
