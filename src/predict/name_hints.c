#include "predict/name_hints.h"

#include <ctype.h>

#include "base/buffer.h"
#include "predict/name_list.h"

static const char *const hint_words[NAME_HINT_COUNT] = {
	[NAME_SETS_UP] =
		"init* *init setup* create new alloc* open register* config* option* args default*",
	[NAME_TEARS_DOWN] =
		"free *free destroy* delete* dealloc* close release* cleanup finalize fini",
	[NAME_PRINTS] =
		"print* *printf dump* show* display* report* log write* output* save* usage help version",
	[NAME_READS] = "parse* read* load* input*",
	[NAME_FAILS] = "err *error* fatal die panic abort warn* fail* throw*",
	[NAME_CHECKS] = "test* debug* check* verify* valid* assert*",
	[NAME_COMPUTES] =
		("calc* comp*t* eval* update* mul* *mult* dot *prod* sum* add axpy *gemm *gemv fft* "
		 "*transform* filter* *kernel* force* flux* interp* integ* factor* decomp* dist* "
		 "*score* *cost* energy grad* deriv* rhs resid* relax* smooth* convol* *code quant*"),
	[NAME_SEARCHES] =
		("*search* find* lookup *match* *sort* *hash* cmp compare* insert* scan* *align* "
		 "propagat* next travers* walk* visit*"),
	[NAME_DRIVES] =
		"main run* exec* solve* *step* iter* process* loop* do work* train* simul* advance*",
	[NAME_ACCESSES] = "get set is has size operator",
};

static uint32_t hints_of_word(struct name_reader *reader, const char *word)
{
	uint32_t index = string_table_intern(&reader->words, word);
	if (index == reader->word_hints.count) {
		uint32_t hints = 0;
		for (int hint = 0; hint < NAME_HINT_COUNT; hint++)
			hints |= (uint32_t)name_list_matches(hint_words[hint], word) << hint;
		VEC_PUSH(&reader->word_hints, hints);
	}
	return reader->word_hints.items[index];
}

uint32_t name_hints_of(struct name_reader *reader, const char *name)
{
	AUTO(buffer_release) struct buffer word = {0};
	uint32_t hints = 0;
	int nesting = 0;
	for (const unsigned char *at = (const unsigned char *)name;; at++) {
		bool starts_word = isupper(*at) && word.size > 0 && islower(at[-1]);
		if (word.size > 0 && (!isalpha(*at) || starts_word)) {
			hints |= hints_of_word(reader, buffer_text(&word));
			word.size = 0;
		}
		if (!*at)
			return hints;
		nesting += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (nesting == 0 && *at == ':')
			hints = 0;
		else if (nesting == 0 && *at == '~')
			hints |= 1U << NAME_TEARS_DOWN;
		else if (nesting == 0 && isalpha(*at))
			buffer_u8(&word, (uint8_t)tolower(*at));
	}
}

void name_reader_release(struct name_reader *reader)
{
	string_table_release(&reader->words);
	vec_release(&reader->word_hints);
}
