#include "learn/manifest.h"

#include <string.h>

#include "base/file.h"
#include "learn/tsv.h"

static const char *const COLUMNS[] = {"name",	 "group",  "language", "split",
				      "program", "labels", NULL};
const char *const SPLIT_NAMES[] = {[SPLIT_TRAIN] = "train", [SPLIT_TEST] = "test", NULL};

const char *split_name(enum split split)
{
	return SPLIT_NAMES[split];
}

static struct error *split_parse(const char *name, enum split *out)
{
	for (enum split split = 0; SPLIT_NAMES[split]; split++)
		if (strcmp(name, SPLIT_NAMES[split]) == 0) {
			*out = split;
			return NULL;
		}
	return error_new("the split is '%s', not 'train' or 'test'", name);
}

static const char *keep_path(struct manifest *manifest, const char *folder, const char *path)
{
	if (path[0] == '/')
		return string_table_keep(&manifest->strings, path);
	AUTO(memory_release) char *joined = string_format("%s/%s", folder, path);
	return string_table_keep(&manifest->strings, joined);
}

/// The entries' strings are interned, so equal ones are the same pointer.
static struct error *check_against_others(const struct manifest *manifest,
					  const struct manifest_entry *entry)
{
	VEC_FOREACH(other, &manifest->entries) {
		if (other->name == entry->name)
			return error_new("the name '%s' is used twice", entry->name);
		if (other->split != entry->split &&
		    (other->group == entry->group || other->program == entry->program))
			return error_hint(error_new("'%s' and '%s' share a group or a program, "
						    "but are in different splits",
						    other->name, entry->name),
					  "give them one split: a test must not be of code "
					  "that the model was trained on");
	}
	return NULL;
}

static struct error *add_entry(struct manifest *manifest, const struct tsv *table,
			       const struct tsv_row *row, const char *folder)
{
	for (const char *const *column = COLUMNS; *column; column++)
		if (tsv_cell(table, row, *column)[0] == '\0')
			return error_new("the column '%s' is empty", *column);

	struct string_table *strings = &manifest->strings;
	struct manifest_entry entry = {
		.name = string_table_keep(strings, tsv_cell(table, row, "name")),
		.group = string_table_keep(strings, tsv_cell(table, row, "group")),
		.language = string_table_keep(strings, tsv_cell(table, row, "language")),
		.program = keep_path(manifest, folder, tsv_cell(table, row, "program")),
		.labels = keep_path(manifest, folder, tsv_cell(table, row, "labels")),
	};
	const char *blocks = tsv_cell(table, row, "blocks");
	entry.blocks = *blocks ? keep_path(manifest, folder, blocks) : NULL;
	struct error *err = split_parse(tsv_cell(table, row, "split"), &entry.split);
	if (!err)
		err = check_against_others(manifest, &entry);
	if (!err)
		VEC_PUSH(&manifest->entries, entry);
	return err;
}

struct error *manifest_parse(const void *bytes, size_t size, const char *folder,
			     struct manifest *out)
{
	AUTO(tsv_release) struct tsv table = {0};
	struct error *err = tsv_parse(bytes, size, &table);
	if (!err)
		err = tsv_require(&table, COLUMNS);
	if (err)
		return error_hint(err, "a manifest is tab-separated text with the columns name, "
				       "group, language, split, program and labels");
	VEC_FOREACH(row, &table.rows) {
		err = add_entry(out, &table, row, folder);
		if (err)
			return error_wrap(err, "line %zu", row->line);
	}
	return NULL;
}

struct error *manifest_read(const char *path, struct manifest *out)
{
	AUTO(buffer_release) struct buffer file = {0};
	struct error *err = file_read(path, &file);
	if (err)
		return err;
	AUTO(memory_release) char *folder = path_folder(path);
	err = manifest_parse(file.bytes, file.size, folder, out);
	return err ? error_wrap(err, "manifest %s", path) : NULL;
}

void manifest_release(struct manifest *manifest)
{
	vec_release(&manifest->entries);
	string_table_release(&manifest->strings);
}
