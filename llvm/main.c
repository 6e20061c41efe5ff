/// hotseat-llvm: everything that needs libLLVM. It is a program of its own because the library is
/// slow to load, and may exit or crash on damaged bitcode.
#include <llvm-c/BitWriter.h>
#include <llvm-c/ErrorHandling.h>
#include <llvm-c/Support.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "instrument.h"
#include "prepare.h"
#include "summarize.h"
#include "wire/ir_summary.h"

static const char usage[] = "Usage: hotseat-llvm prepare [--object OBJECT] IN OUT\n"
			    "       hotseat-llvm summarize\n"
			    "       hotseat-llvm instrument PROGRAM FOLDER\n"
			    "This program is a part of hotseat, which runs it as needed.\n";

static struct error *write_bitcode(LLVMModuleRef module, const char *path)
{
	LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(module);
	struct error *err =
		file_replace(path, LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode));
	LLVMDisposeMemoryBuffer(bitcode);
	return err;
}

static struct error *prepare(const char *object_path, const char *in_path, const char *out_path)
{
	AUTO(object_code_release) struct object_code *object = NULL;
	AUTO(buffer_release) struct buffer bytes = {0};
	AUTO(module_release) LLVMModuleRef module = NULL;
	struct error *err = object_path ? object_code_open(object_path, &object) : NULL;
	if (!err)
		err = file_read(in_path, &bytes);
	if (!err)
		err = module_parse(cursor_over(bytes.bytes, bytes.size), &module);
	if (!err)
		err = prepare_module(module, object);
	return err ? err : write_bitcode(module, out_path);
}

static struct error *summarize(struct cursor request, struct buffer *out)
{
	AUTO(module_release) LLVMModuleRef module = NULL;
	struct error *err = module_parse(request, &module);
	if (!err)
		err = prepare_module(module, NULL);
	if (!err)
		summarize_module(module, out);
	return err;
}

static bool write_reply(enum summary_status status, const void *bytes, size_t size)
{
	uint64_t reply_size = size + 1;
	return fwrite(&reply_size, sizeof(reply_size), 1, stdout) == 1 && putchar(status) != EOF &&
	       fwrite(bytes, 1, size, stdout) == size && fflush(stdout) == 0;
}

/// Answers requests until the input ends.
static struct error *serve_summaries(void)
{
	AUTO(buffer_release) struct buffer request = {0};
	AUTO(buffer_release) struct buffer summary = {0};
	for (uint64_t size; fread(&size, sizeof(size), 1, stdin) == 1;) {
		if (fread(buffer_reserve(&request, size), 1, size, stdin) != size)
			return error_new("a request is cut short");
		summary.size = 0;
		AUTO(error_release)
		struct error *err = summarize(cursor_over(request.bytes, size), &summary);
		if (err ? !write_reply(SUMMARY_FAILED, err->message, strlen(err->message) + 1)
			: !write_reply(SUMMARY_OK, summary.bytes, summary.size))
			return error_errno("cannot write a summary");
	}
	return NULL;
}

/// LLVM would abort, and leave a core file behind.
static void fail_in_llvm(const char *reason)
{
	fprintf(stderr, "LLVM gave up: %s\n", reason);
	_exit(1);
}

int main(int argc, char **argv)
{
	// Left on, this verifies every module as it is read, and aborts on an invalid one.
	const char *const llvm_options[] = {argv[0], "-disable-auto-upgrade-debug-info"};
	LLVMParseCommandLineOptions(ARRAY_LENGTH(llvm_options), llvm_options, NULL);
	LLVMInstallFatalErrorHandler(fail_in_llvm);

	const char *verb = argc > 1 ? argv[1] : "";
	AUTO(error_release) struct error *err = NULL;
	if (strcmp(verb, "prepare") == 0 && argc == 4) {
		err = prepare(NULL, argv[2], argv[3]);
	} else if (strcmp(verb, "prepare") == 0 && argc == 6 && strcmp(argv[2], "--object") == 0) {
		err = prepare(argv[3], argv[4], argv[5]);
	} else if (strcmp(verb, "summarize") == 0 && argc == 2) {
		err = serve_summaries();
	} else if (strcmp(verb, "instrument") == 0 && argc == 4) {
		err = instrument_program(argv[2], argv[3]);
	} else {
		fputs(usage, stderr);
		return 2;
	}
	if (err)
		fprintf(stderr, "%s\n", err->message);
	return err ? 1 : 0;
}
