#include "analysis/mpi/rank_table.h"

void rank_table_add(struct rank_table *table, struct function_id function, uint32_t place,
		    struct amount amount)
{
	uint64_t key = index_pair(function.index, place);
	uint32_t index = index_map_get(&table->cell_by_key, key);
	if (index != NO_INDEX) {
		amount_add(&table->cells.items[index].amount, amount);
		return;
	}
	index_map_put(&table->cell_by_key, key, table->cells.count);
	VEC_PUSH(&table->cells, (struct rank_cell){function, place, amount});
}

static int compare_cells(const void *left, const void *right)
{
	const struct rank_cell *a = left;
	const struct rank_cell *b = right;
	if (a->function.index != b->function.index)
		return COMPARE(a->function.index, b->function.index);
	if (a->amount.value != b->amount.value)
		return COMPARE(a->amount.value, b->amount.value);
	return COMPARE(a->place, b->place);
}

void rank_table_sort(struct rank_table *table)
{
	index_map_release(&table->cell_by_key);
	VEC_SORT(&table->cells, compare_cells);
}

void rank_table_release(struct rank_table *table)
{
	vec_release(&table->cells);
	index_map_release(&table->cell_by_key);
}

bool rank_table_next(const struct rank_table *table, struct rank_row *row)
{
	size_t first = row->cells ? row->cells - table->cells.items + row->count : 0;
	if (first == table->cells.count)
		return false;
	*row = (struct rank_row){.cells = &table->cells.items[first]};
	while (first + row->count < table->cells.count &&
	       row->cells[row->count].function.index == row->cells->function.index)
		row->count++;
	return true;
}

/// The lowest place that has no cell. It is at most the number of cells.
static uint32_t first_absent(struct rank_row row)
{
	AUTO(memory_release) bool *present = memory_new(row.count + 1, sizeof(*present));
	for (size_t i = 0; i < row.count; i++)
		if (row.cells[i].place <= row.count)
			present[row.cells[i].place] = true;
	uint32_t place = 0;
	while (present[place])
		place++;
	return place;
}

struct spread rank_row_spread(struct rank_row row, size_t rank_count)
{
	size_t absent = rank_count - row.count;
	size_t middle = (rank_count - 1) / 2;
	struct spread spread = {
		.least = absent ? 0 : row.cells->amount.value,
		.greatest = row.cells[row.count - 1].amount.value,
		.median = middle < absent ? (struct amount){0} : row.cells[middle - absent].amount,
		.least_place = absent ? first_absent(row) : row.cells->place,
		.greatest_place = row.cells[row.count - 1].place,
	};
	for (size_t i = 0; i < row.count; i++)
		spread.mean += (double)row.cells[i].amount.value;
	spread.mean /= (double)rank_count;
	return spread;
}
