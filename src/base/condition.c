#include "base/condition.h"

void condition_add(condition_list *list, const char *name, const char *remedy,
		   const char *finding_format, ...)
{
	va_list arguments;
	va_start(arguments, finding_format);
	char *finding = string_vformat(finding_format, arguments);
	va_end(arguments);
	VEC_PUSH(list, (struct condition){.name = name,
					  .ok = !remedy,
					  .finding = finding,
					  .remedy = remedy ? string_copy(remedy) : NULL});
}

const struct condition *condition_first_unmet(const condition_list *list)
{
	VEC_FOREACH(condition, list)
		if (!condition->ok)
			return condition;
	return NULL;
}

void condition_list_put_json(struct json_writer *json, const condition_list *list)
{
	json_begin_array(json, "checks");
	VEC_FOREACH(condition, list) {
		json_begin_object(json, NULL);
		json_put_string(json, "name", condition->name);
		json_put_bool(json, "ok", condition->ok);
		json_put_string(json, "finding", condition->finding);
		json_put_string(json, "remedy", condition->remedy);
		json_end_object(json);
	}
	json_end_array(json);
}

void condition_list_release(condition_list *list)
{
	VEC_FOREACH(condition, list) {
		free(condition->finding);
		free(condition->remedy);
	}
	free(list->items);
	*list = (condition_list){0};
}
