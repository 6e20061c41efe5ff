/// Prints what a symbolizer says about the hexadecimal addresses on standard input.
///
///     symbolize [--root FOLDER] [--folder FOLDER] [--as PATH] [--debuginfod] FILE
///
/// Each frame is a line of tab-separated fields: address, symbol, FILE:LINE of the place, name,
/// FILE:LINE of the definition, ordinal. A shortfall goes to standard error.
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "symbols/symbolizer.h"

static void print_frames(struct symbolizer *symbolizer)
{
	AUTO(vec_release) source_frame_list frames = {0};
	for (char line[64]; fgets(line, sizeof(line), stdin);) {
		uint64_t address = strtoull(line, NULL, 16);
		symbolizer_resolve(symbolizer, address, &frames);
		VEC_FOREACH(frame, &frames)
			printf("0x%" PRIx64 "\t%s\t%s:%u\t%s\t%s:%u\t%u\n", address, frame->symbol,
			       frame->file, frame->line, frame->name, frame->function_file,
			       frame->function_line, frame->ordinal);
	}
	if (symbolizer_shortfall(symbolizer))
		fprintf(stderr, "%s\n", symbolizer_shortfall(symbolizer));
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{"root", required_argument, NULL, 'r'},
		{"folder", required_argument, NULL, 'f'},
		{"as", required_argument, NULL, 'a'},
		{"debuginfod", no_argument, NULL, 'd'},
		{0},
	};
	char *folders[2] = {0};
	struct debug_search search = {.path = argv[argc - 1], .root_fd = -1, .folders = folders};
	for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (option == 'r')
			search.root_fd = open(optarg, O_PATH | O_CLOEXEC);
		else if (option == 'f')
			folders[0] = optarg;
		else if (option == 'a')
			search.path = optarg;
		else if (option == 'd')
			search.use_debuginfod = true;
		else
			return 2;
	}

	AUTO(elf_file_release) struct elf_file *file = NULL;
	AUTO(error_release) struct error *err = elf_file_open(argv[argc - 1], &file);
	if (err) {
		fprintf(stderr, "%s\n", err->message);
		return 1;
	}
	AUTO(symbolizer_release) struct symbolizer *symbolizer = symbolizer_for_file(file, &search);
	print_frames(symbolizer);
	return 0;
}
