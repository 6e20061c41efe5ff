/// Usage: forge_model FAULT OUTPUT. Writes the built-in model with a fault that its checksum does
/// not show: `features`, `weights`, `notes` or `notes-format`.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "gnn/ensemble.h"

static void forge(struct gnn_model *model, const char *fault)
{
	if (strcmp(fault, "features") == 0)
		model->shape.schema.version++;
	if (strcmp(fault, "weights") == 0)
		model->weights[0] = NAN;
	if (strcmp(fault, "notes") == 0)
		gnn_model_set_appendix(model, cursor_over("\1\0\0\0\7", 5));
	if (strcmp(fault, "notes-format") == 0)
		gnn_model_set_appendix(model, cursor_over("\77\0\0\0", 4));
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	AUTO(gnn_model_release) struct gnn_model *model = NULL;
	AUTO(buffer_release) struct buffer file = {0};
	AUTO(error_release) struct error *err = gnn_model_load(NULL, &model);
	if (!err) {
		forge(model, argv[1]);
		gnn_model_encode(model, &file);
		err = file_replace(argv[2], file.bytes, file.size);
	}
	if (err)
		fprintf(stderr, "%s\n", err->message);
	return err != NULL;
}
