#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cavity.h"

void fail(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	fputs("cavity: ", stderr);
	vfprintf(stderr, format, arguments);
	fputs("\n", stderr);
	va_end(arguments);
	exit(1);
}

struct options options_default(void)
{
	return (struct options){.cells = 64, .reynolds = 100, .end_time = 30, .tolerance = 1e-9};
}

void options_usage(FILE *out)
{
	fputs("Usage: cavity [OPTION...]\n"
	      "  --cells N         cells along a side, a power of two (64)\n"
	      "  --reynolds R      Reynolds number (100)\n"
	      "  --time T          stop at this time, if the flow is not steady sooner (30)\n"
	      "  --tolerance E     for the residual of the pressure equation (1e-9)\n"
	      "  --solver NAME     multigrid, cg, sor or jacobi (multigrid)\n"
	      "  --scheme NAME     central or upwind (central)\n"
	      "  --vtk FILE        write the fields for ParaView\n"
	      "  --csv FILE        write the velocities along the centre lines\n"
	      "  --save FILE       write a checkpoint\n"
	      "  --restart FILE    go on from a checkpoint\n"
	      "  --verbose         print progress\n",
	      out);
}

double options_number(const char *text, double least, double most)
{
	char *end;
	double value = strtod(text, &end);
	if (end == text || *end || !(value >= least && value <= most))
		fail("'%s' is not a number from %g to %g", text, least, most);
	return value;
}

enum solver_kind options_solver(const char *name)
{
	static const char *const names[] = {"multigrid", "cg", "sor", "jacobi"};
	for (enum solver_kind kind = SOLVER_MULTIGRID; kind <= SOLVER_JACOBI; kind++)
		if (strcmp(name, names[kind]) == 0)
			return kind;
	fail("unknown solver '%s'", name);
}

enum scheme options_scheme(const char *name)
{
	if (strcmp(name, "central") == 0)
		return SCHEME_CENTRAL;
	if (strcmp(name, "upwind") == 0)
		return SCHEME_UPWIND;
	fail("unknown scheme '%s'", name);
}

void options_parse(int argc, char **argv, struct options *options)
{
	static const struct option known[] = {
		{"cells", required_argument, NULL, 'n'},
		{"reynolds", required_argument, NULL, 'r'},
		{"time", required_argument, NULL, 't'},
		{"tolerance", required_argument, NULL, 'e'},
		{"solver", required_argument, NULL, 's'},
		{"scheme", required_argument, NULL, 'a'},
		{"vtk", required_argument, NULL, 'k'},
		{"csv", required_argument, NULL, 'c'},
		{"save", required_argument, NULL, 'w'},
		{"restart", required_argument, NULL, 'l'},
		{"verbose", no_argument, NULL, 'v'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
		switch (option) {
		case 'n':
			options->cells = (int)options_number(optarg, 4, 4096);
			break;
		case 'r':
			options->reynolds = options_number(optarg, 1, 1e4);
			break;
		case 't':
			options->end_time = options_number(optarg, 0, 1e6);
			break;
		case 'e':
			options->tolerance = options_number(optarg, 1e-12, 1);
			break;
		case 's':
			options->solver = options_solver(optarg);
			break;
		case 'a':
			options->scheme = options_scheme(optarg);
			break;
		case 'k':
			options->vtk_path = optarg;
			break;
		case 'c':
			options->csv_path = optarg;
			break;
		case 'w':
			options->save_path = optarg;
			break;
		case 'l':
			options->restart_path = optarg;
			break;
		case 'v':
			options->verbose = true;
			break;
		case 'h':
			options_usage(stdout);
			exit(0);
		default:
			options_usage(stderr);
			exit(2);
		}
	}
	if (optind < argc)
		fail("unexpected argument '%s'", argv[optind]);
}

void options_check(const struct options *options)
{
	if (options->cells & (options->cells - 1))
		fail("%d cells is not a power of two", options->cells);
	if (options->scheme == SCHEME_CENTRAL && options->reynolds / options->cells > 16)
		fail("the grid is too coarse for central differences: add cells, or use --scheme upwind");
}
