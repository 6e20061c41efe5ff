#include "accel/condition.h"

void accel_condition_add(accel_condition_list *list, const char *name, const char *remedy,
			 const char *finding_format, ...)
{
	va_list arguments;
	va_start(arguments, finding_format);
	char *finding = string_vformat(finding_format, arguments);
	va_end(arguments);
	VEC_PUSH(list, (struct accel_condition){.name = name,
						.ok = !remedy,
						.finding = finding,
						.remedy = remedy ? string_copy(remedy) : NULL});
}

const struct accel_condition *accel_condition_first_unmet(const accel_condition_list *list)
{
	VEC_FOREACH(condition, list)
		if (!condition->ok)
			return condition;
	return NULL;
}

void accel_condition_list_release(accel_condition_list *list)
{
	VEC_FOREACH(condition, list) {
		free(condition->finding);
		free(condition->remedy);
	}
	free(list->items);
	*list = (accel_condition_list){0};
}
