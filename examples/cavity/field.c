#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cavity.h"

static size_t value_count(int n)
{
	return (size_t)(n + 2) * (n + 2);
}

struct field field_new(int n)
{
	struct field field = {n, calloc(value_count(n), sizeof(double))};
	if (!field.values)
		fail("out of memory");
	return field;
}

void field_free(struct field *field)
{
	free(field->values);
	field->values = NULL;
}

void field_fill(struct field *field, double value)
{
	for (size_t k = 0; k < value_count(field->n); k++)
		field->values[k] = value;
}

void field_copy(struct field *to, const struct field *from)
{
	memcpy(to->values, from->values, value_count(from->n) * sizeof(double));
}

void field_swap(struct field *a, struct field *b)
{
	struct field old_a = *a;
	*a = *b;
	*b = old_a;
}

void field_add_scaled(struct field *to, double factor, const struct field *from)
{
	for (int j = 1; j <= to->n; j++)
		for (int i = 1; i <= to->n; i++)
			AT(to, i, j) += factor * AT(from, i, j);
}

void field_scale_and_add(struct field *to, double factor, const struct field *from)
{
	for (int j = 1; j <= to->n; j++)
		for (int i = 1; i <= to->n; i++)
			AT(to, i, j) = factor * AT(to, i, j) + AT(from, i, j);
}

double field_dot(const struct field *a, const struct field *b)
{
	double sum = 0;
	for (int j = 1; j <= a->n; j++)
		for (int i = 1; i <= a->n; i++)
			sum += AT(a, i, j) * AT(b, i, j);
	return sum;
}

double field_rms(const struct field *field)
{
	return sqrt(field_dot(field, field)) / field->n;
}

double field_max_abs(const struct field *field)
{
	double largest = 0;
	for (int j = 1; j <= field->n; j++)
		for (int i = 1; i <= field->n; i++)
			if (fabs(AT(field, i, j)) > largest)
				largest = fabs(AT(field, i, j));
	return largest;
}

double field_max_difference(const struct field *a, const struct field *b)
{
	double largest = 0;
	for (int j = 1; j <= a->n; j++)
		for (int i = 1; i <= a->n; i++)
			largest = fmax(largest, fabs(AT(a, i, j) - AT(b, i, j)));
	return largest;
}

double field_mean(const struct field *field)
{
	double sum = 0;
	for (int j = 1; j <= field->n; j++)
		for (int i = 1; i <= field->n; i++)
			sum += AT(field, i, j);
	return sum / field->n / field->n;
}

void field_remove_mean(struct field *field)
{
	double mean = field_mean(field);
	for (int j = 1; j <= field->n; j++)
		for (int i = 1; i <= field->n; i++)
			AT(field, i, j) -= mean;
}

void field_mirror_edges(struct field *field)
{
	int n = field->n;
	for (int j = 1; j <= n; j++) {
		AT(field, 0, j) = AT(field, 1, j);
		AT(field, n + 1, j) = AT(field, n, j);
	}
	for (int i = 0; i <= n + 1; i++) {
		AT(field, i, 0) = AT(field, i, 1);
		AT(field, i, n + 1) = AT(field, i, n);
	}
}

bool field_is_finite(const struct field *field)
{
	for (size_t k = 0; k < value_count(field->n); k++)
		if (!isfinite(field->values[k]))
			return false;
	return true;
}
