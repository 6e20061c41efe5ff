#include "capture/gcc_fallback.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "capture/gimple_ir.h"

#define KEPT_OPTIONS \
	"-@([IDUB]|i*|f*|m*|?(-)std=*|ansi|pthread|?(no)cpp|nostdinc*|undef|trigraphs|-sysroot)"
/// Those that write files, or add code that is not the source's.
#define DROPPED_OPTIONS                                                                       \
	"-f@(dump*|lto*|profile*|test-coverage|stack-usage|callgraph-info*|opt-info*|save-*|" \
	"sanitize*|instrument*|check?(=*)|bounds-check|plugin*|*prefix-map=*|compare-debug*|" \
	"deps-*|diagnostics*|modules*|module-@(mapper|header|only)*)"

static void add_user_options(const struct compiler_call *call, string_list *command)
{
	VEC_FOREACH(option, &call->options) {
		bool is_module_folder = text_matches("-J", option->name);
		if (!is_module_folder && (!text_matches(KEPT_OPTIONS, option->name) ||
					  text_matches(DROPPED_OPTIONS, option->name)))
			continue;
		string_list_add(command, is_module_folder ? "-I" : option->name);
		if (option->value)
			string_list_add(command, option->value);
	}
}

static const char *language_option(const struct compiler_source *source)
{
	bool is_raw = source->needs_preprocessing;
	if (source->language == LANGUAGE_C)
		return is_raw ? "-xc" : "-xcpp-output";
	if (source->language == LANGUAGE_CXX)
		return is_raw ? "-xc++" : "-xc++-cpp-output";
	if (source->is_fixed_form)
		return is_raw ? "-xf77-cpp-input" : "-xf77";
	return is_raw ? "-xf95-cpp-input" : "-xf95";
}

static struct error *run_gcc(const struct frontend_job *job, const char *dump, const char *assembly)
{
	AUTO(string_list_release) string_list command = {0};
	string_list_add(&command, job->call->compiler);
	add_user_options(job->call, &command);
	if (job->source->language == LANGUAGE_FORTRAN) {
		// Apart from flang's modules, which have the same names.
		AUTO(memory_release) char *modules = string_format("%s/gcc", job->work_folder);
		mkdir(modules, S_IRWXU);
		string_list_add_all(&command, (char *[]){"-J", modules, NULL});
	}
	// Unoptimised, the last dump has the source's own shape, with only complex numbers, OpenMP
	// and nested functions lowered.
	string_list_adopt(&command,
			  string_format("-fdump-tree-optimized-raw-asmname-blocks=%s", dump));
	string_list_add_all(&command, (char *[]){"-O0", "-g1", "-w", "-S", "-o", (char *)assembly,
						 (char *)language_option(job->source),
						 (char *)job->source->path, NULL});

	unlink(dump);
	AUTO(process_output_release) struct process_output result = {0};
	struct error *err =
		process_capture(&(struct process_options){.argv = command.items}, &result);
	return err || result.status == 0 ? err : error_new("GCC could not compile it again");
}

struct error *gcc_fallback_run(const struct frontend_job *job, const char *source,
			       const char *wanted)
{
	AUTO(memory_release) char *dump_path = string_format("%s/gimple.txt", job->work_folder);
	AUTO(memory_release) char *assembly_path = string_format("%s/gimple.s", job->work_folder);
	AUTO(buffer_release) struct buffer dump_text = {0};
	AUTO(buffer_release) struct buffer assembly_text = {0};
	struct error *err = run_gcc(job, dump_path, assembly_path);
	if (!err)
		err = file_read(assembly_path, &assembly_text);
	// GCC writes no dump for a source without functions.
	if (!err && access(dump_path, F_OK) == 0)
		err = file_read(dump_path, &dump_text);
	if (err)
		return err;

	AUTO(gimple_dump_release) struct gimple_dump dump = {0};
	AUTO(gcc_assembly_release) struct gcc_assembly assembly = {0};
	AUTO(buffer_release) struct buffer ir = {0};
	gimple_dump_parse(buffer_text(&dump_text), &dump);
	gimple_dump_keep(&dump, wanted);
	gcc_assembly_parse(buffer_text(&assembly_text), &assembly);
	gimple_ir_write(&dump, &assembly, source, job->call->folder, &ir);
	return file_replace(job->output, ir.bytes, ir.size);
}
