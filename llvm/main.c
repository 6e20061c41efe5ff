/// hotseat-llvm: everything that needs libLLVM. It is a program of its own because the library is
/// slow to load, and may exit or crash on damaged bitcode.
#include <llvm-c/BitWriter.h>
#include <llvm-c/Support.h>
#include <stdio.h>

#include "base/file.h"
#include "prepare.h"

static const char usage[] = "Usage: hotseat-llvm prepare [--object OBJECT] IN OUT\n"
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

int main(int argc, char **argv)
{
	// Left on, this verifies every module as it is read, and aborts on an invalid one.
	const char *const llvm_options[] = {argv[0], "-disable-auto-upgrade-debug-info"};
	LLVMParseCommandLineOptions(ARRAY_LENGTH(llvm_options), llvm_options, NULL);

	const char *verb = argc > 1 ? argv[1] : "";
	AUTO(error_release) struct error *err = NULL;
	if (strcmp(verb, "prepare") == 0 && argc == 4) {
		err = prepare(NULL, argv[2], argv[3]);
	} else if (strcmp(verb, "prepare") == 0 && argc == 6 && strcmp(argv[2], "--object") == 0) {
		err = prepare(argv[3], argv[4], argv[5]);
	} else {
		fputs(usage, stderr);
		return 2;
	}
	if (err)
		fprintf(stderr, "%s\n", err->message);
	return err ? 1 : 0;
}
