#include "symbols/loose_name.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <string.h>

#include "base/string_table.h"
#include "base/text.h"
#include "symbols/names.h"

#define STATIC_INITIALIZER "_GLOBAL__sub_I_"

/// How much of a name is kept, from most to least.
enum looseness {
	/// Scopes, template arguments and parameters.
	LOOSE_SIGNATURE,
	/// The same, but all the lambdas of a function are alike.
	LOOSE_ANY_LAMBDA,
	/// Scopes and template arguments.
	LOOSE_NO_PARAMETERS,
	/// For C++, the scopes alone. For Fortran, the procedure's own name.
	LOOSE_BARE,
	LOOSENESS_COUNT,
};

static const char *const body_markers[] = {"._omp_fn", ".omp_outlined", "..omp_par",
					   ".omp_task_entry"};

/// Where the name of an OpenMP body's host ends, or NULL for other symbols.
static const char *find_body_marker(const char *symbol)
{
	// clang names the helpers of a body after it.
	if (!strchr(symbol, '.') || strstr(symbol, ".omp.reduction") || strstr(symbol, "_debug__"))
		return NULL;
	for (size_t i = 0; i < ARRAY_LENGTH(body_markers); i++) {
		const char *marker = strstr(symbol, body_markers[i]);
		if (marker)
			return marker;
	}
	return NULL;
}

bool symbol_is_openmp_body(const char *symbol)
{
	return find_body_marker(symbol) != NULL;
}

/// The end of the bracketed text that starts at `text`.
static const char *skip_brackets(const char *text, char open, char close)
{
	size_t depth = 0;
	do {
		depth += (*text == open) - (*text == close);
		text++;
	} while (*text && depth > 0);
	return text;
}

/// Reads GCC's "{lambda(int)#1}" or clang's "$_0", which are both lambda 0. Returns its end, or
/// NULL if there is none at `text`.
static const char *read_lambda(const char *text, unsigned long *number)
{
	if (text_starts_with(text, "$_") && isdigit((unsigned char)text[2])) {
		char *end;
		*number = strtoul(text + 2, &end, 10);
		return end;
	}
	if (!text_starts_with(text, "{lambda") && !text_starts_with(text, "{unnamed type"))
		return NULL;
	const char *end = skip_brackets(text, '{', '}');
	const char *mark = memrchr(text, '#', end - text);
	*number = mark ? strtoul(mark + 1, NULL, 10) - 1 : 0;
	return end;
}

/// GCC numbers the lambdas of a function in the order of the source, and clang as it comes to them.
struct lambda_order {
	/// "HOST" and "HOST$NUMBER", where HOST is a function's own name.
	struct string_table keys;
	/// From a host to its count of lambdas, and from a lambda to its place among them.
	struct index_map numbers;
};

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/// The bare name of the function in which a lambda stands: "f" in "A::f<int>(char) const::$_0".
static char *lambda_host(const char *name, const char *lambda)
{
	size_t end = lambda - name;
	const size_t qualifier_length = strlen(" const::");
	if (end >= qualifier_length && text_starts_with(lambda - qualifier_length, " const::"))
		end -= qualifier_length;
	for (int depth = 0; end > 0 && (depth > 0 || !is_word_character(name[end - 1])); end--)
		depth += (strchr(")>]", name[end - 1]) != NULL) -
			 (strchr("(<[", name[end - 1]) != NULL);
	size_t start = end;
	while (start > 0 && is_word_character(name[start - 1]))
		start--;
	return string_copy_prefix(name + start, end - start);
}

/// Takes note of `symbol` if it is the body of one of clang's lambdas.
static void lambda_order_learn(struct lambda_order *order, const char *symbol)
{
	AUTO(memory_release)
	char *name = strstr(symbol, "$_") ? cplus_demangle_v3(symbol, DMGL_ANSI) : NULL;
	for (const char *rest = name; rest && *rest;) {
		unsigned long number;
		const char *end = *rest == '$' ? read_lambda(rest, &number) : NULL;
		if (end && text_starts_with(end, "::operator()")) {
			AUTO(memory_release) char *host = lambda_host(name, rest);
			AUTO(memory_release) char *lambda = string_format("%s$%lu", host, number);
			uint32_t host_key = string_table_intern(&order->keys, host);
			uint32_t key = string_table_intern(&order->keys, lambda);
			uint32_t count = index_map_get(&order->numbers, host_key);
			count = count == NO_INDEX ? 0 : count;
			if (index_map_get(&order->numbers, key) == NO_INDEX) {
				index_map_put(&order->numbers, key, count);
				index_map_put(&order->numbers, host_key, count + 1);
			}
		}
		rest = *rest == '<' ? skip_brackets(rest, '<', '>') : rest + 1;
	}
}

/// What GCC would number the lambda that has `number` in `name`.
static unsigned long lambda_order_place(const struct lambda_order *order, const char *name,
					const char *lambda, unsigned long number)
{
	if (!order || *lambda != '$')
		return number;
	AUTO(memory_release) char *host = lambda_host(name, lambda);
	AUTO(memory_release) char *key = string_format("%s$%lu", host, number);
	uint32_t place = index_map_get(&order->numbers, string_table_find(&order->keys, key));
	return place == NO_INDEX ? number : place;
}

static char *loose_cxx_name(const char *symbol, enum looseness looseness,
			    const struct lambda_order *order)
{
	int options =
		DMGL_ANSI | DMGL_RET_DROP | (looseness < LOOSE_NO_PARAMETERS ? DMGL_PARAMS : 0);
	AUTO(memory_release) char *name = cplus_demangle_v3(symbol, options);
	if (!name)
		return NULL;

	AUTO(buffer_release) struct buffer out = {0};
	// The deleting destructor demangles like the others, but is another function.
	if (is_gnu_v3_mangled_dtor(symbol) == gnu_v3_deleting_dtor)
		buffer_puts(&out, "deleting ");
	for (const char *rest = name; *rest;) {
		unsigned long number;
		const char *lambda_end = read_lambda(rest, &number);
		if (lambda_end) {
			buffer_printf(&out, "$%lu",
				      looseness == LOOSE_SIGNATURE
					      ? lambda_order_place(order, name, rest, number)
					      : 0);
			rest = lambda_end;
		} else if (text_starts_with(rest, "[abi:")) {
			rest = skip_brackets(rest, '[', ']');
		} else if (*rest == '<' && looseness == LOOSE_BARE) {
			rest = skip_brackets(rest, '<', '>');
		} else {
			buffer_u8(&out, (uint8_t)*rest++);
		}
	}
	return string_copy(buffer_text(&out));
}

static char *loose_function_name(const char *symbol, enum looseness looseness,
				 const struct lambda_order *order)
{
	if (text_starts_with(symbol, STATIC_INITIALIZER))
		return string_copy(STATIC_INITIALIZER);
	if (text_starts_with(symbol, "_Z"))
		return loose_cxx_name(symbol, looseness, order);
	if (looseness != LOOSE_BARE)
		return symbol_demangle(symbol, NULL);

	// gfortran calls an internal procedure NAME.NUMBER, and flang names its hosts.
	AUTO(memory_release) char *name = symbol_demangle(symbol, NULL);
	const char *scope_end = strrchr(name, ':');
	const char *own_name = scope_end ? scope_end + 1 : name;
	return string_copy_prefix(own_name, strcspn(own_name, "."));
}

static char *spell(const char *symbol, const char *openmp_host, enum looseness looseness,
		   const struct lambda_order *order)
{
	const char *marker = find_body_marker(symbol);
	if (!marker)
		return loose_function_name(symbol, looseness, order);
	if (marker == symbol && openmp_host) {
		symbol = openmp_host;
		marker = find_body_marker(symbol);
	}
	AUTO(memory_release)
	char *host =
		string_copy_prefix(symbol, marker ? (size_t)(marker - symbol) : strlen(symbol));
	AUTO(memory_release) char *name = loose_function_name(host, looseness, order);
	return name ? string_format("%s in parallel", name) : NULL;
}

char *loose_name(const char *symbol)
{
	char *name = spell(symbol, NULL, LOOSE_SIGNATURE, NULL);
	return name ? name : string_copy(symbol);
}

static bool is_open(const struct loose_symbol *symbol, enum looseness looseness)
{
	return symbol->partner == NO_INDEX &&
	       (looseness == LOOSE_SIGNATURE || !symbol->needs_signature);
}

/// Returns the number of pairs made.
static size_t pair_alike(struct loose_symbol *left, size_t left_count, struct loose_symbol *right,
			 size_t right_count, enum looseness looseness,
			 const struct lambda_order *order)
{
	// For each name, a queue of the unpaired symbols on the right.
	AUTO(string_table_release) struct string_table names = {0};
	AUTO(index_map_release) struct index_map heads = {0};
	AUTO(memory_release) uint32_t *next = memory_new(right_count, sizeof(*next));
	for (uint32_t i = right_count; i-- > 0;) {
		if (!is_open(&right[i], looseness))
			continue;
		AUTO(memory_release)
		char *name = spell(right[i].symbol, right[i].openmp_host, looseness, order);
		if (!name)
			continue;
		uint32_t key = string_table_intern(&names, name);
		uint32_t head = index_map_get(&heads, key);
		next[i] = head == NO_INDEX ? i : head;
		index_map_put(&heads, key, i);
	}

	size_t pairs = 0;
	for (uint32_t i = 0; i < left_count; i++) {
		if (!is_open(&left[i], looseness))
			continue;
		AUTO(memory_release)
		char *name = spell(left[i].symbol, left[i].openmp_host, looseness, order);
		uint32_t key = name ? string_table_find(&names, name) : NO_INDEX;
		uint32_t head = index_map_get(&heads, key);
		if (head == NO_INDEX || right[head].partner != NO_INDEX)
			continue;
		left[i].partner = head;
		right[head].partner = i;
		index_map_put(&heads, key, next[head]);
		pairs++;
	}
	return pairs;
}

void loose_name_pair(struct loose_symbol *left, size_t left_count, struct loose_symbol *right,
		     size_t right_count)
{
	for (size_t i = 0; i < left_count; i++)
		left[i].partner = NO_INDEX;
	for (size_t i = 0; i < right_count; i++)
		right[i].partner = NO_INDEX;

	size_t missing = left_count < right_count ? left_count : right_count;
	struct lambda_order order = {0};
	for (size_t i = 0; missing > 0 && i < left_count; i++)
		lambda_order_learn(&order, left[i].symbol);
	for (enum looseness level = 0; level < LOOSENESS_COUNT && missing > 0; level++)
		missing -= pair_alike(left, left_count, right, right_count, level, &order);
	string_table_release(&order.keys);
	index_map_release(&order.numbers);
}
