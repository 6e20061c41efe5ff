#include "base/string_list.h"

#include <string.h>

void string_list_add(string_list *list, const char *text)
{
	string_list_adopt(list, string_copy(text));
}

void string_list_add_all(string_list *list, char *const *texts)
{
	for (; texts && *texts; texts++)
		string_list_add(list, *texts);
}

void string_list_adopt(string_list *list, char *text)
{
	VEC_RESERVE(list, list->count + 2);
	list->items[list->count++] = text;
	list->items[list->count] = NULL;
}

bool string_list_contains(const string_list *list, const char *text)
{
	VEC_FOREACH(item, list)
		if (strcmp(*item, text) == 0)
			return true;
	return false;
}

void string_list_release(string_list *list)
{
	VEC_FOREACH(item, list)
		free(*item);
	free(list->items);
	*list = (string_list){0};
}
