/// What `hotseat build` reads of the compiler's work: an object that it edits, an archive that went
/// into a link, and the journal.
#include <ar.h>

#include "capture/elf_edit.h"
#include "capture/journal.h"
#include "capture/link_inputs.h"
#include "changed_file.h"
#include "ir/record.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct buffer sample_object(void)
{
	struct buffer object = file_contents(FUZZ_SAMPLE_ELF);
	const Elf64_Half type = ET_REL;
	memcpy(object.bytes + offsetof(Elf64_Ehdr, e_type), &type, sizeof(type));
	return object;
}

static void edit_object(struct cursor changes)
{
	AUTO(buffer_release) struct buffer object = sample_object();
	change_bytes(&object, changes);
	AUTO(passing_file_release)
	struct passing_file file = passing_file_of(object.bytes, object.size);
	error_free(elf_edit_finish_patch_points(file.path));
	error_free(elf_edit_add_records(file.path, cursor_over("records", sizeof("records"))));

	AUTO(elf_file_release) struct elf_file *edited = NULL;
	error_free(elf_file_open(file.path, &edited));
	struct cursor records;
	bool has_records = edited && elf_file_section(edited, IR_SECTION_NAME, &records);
	assert(has_records || changes.size > 0);
}

static void examine_link(struct cursor changes)
{
	AUTO(buffer_release) struct buffer object = sample_object();
	AUTO(buffer_release) struct buffer archive = {0};
	buffer_printf(&archive, ARMAG "%-16s%-12d%-6d%-6d%-8d%-10zu" ARFMAG, "member.o/", 0, 0, 0,
		      644, object.size);
	buffer_append(&archive, object.bytes, object.size);
	change_bytes(&archive, changes);
	AUTO(passing_file_release)
	struct passing_file file = passing_file_of(archive.bytes, archive.size);

	AUTO(compiler_call_release) struct compiler_call *call = NULL;
	AUTO(elf_file_release) struct elf_file *output = NULL;
	struct error *err = compiler_call_parse((char *[]){"cc", file.path, NULL}, NULL, &call)
				    ?: elf_file_open(FUZZ_SAMPLE_ELF, &output);
	assert(!err);
	// With no folder to work in, a member that looks like bitcode starts no compiler.
	AUTO(link_findings_release)
	struct link_findings findings = link_inputs_examine(call, output, "/dev/null");
	assert(findings.records.size > 0 || changes.size > 0);
}

static void read_journal(struct cursor input)
{
	AUTO(passing_file_release)
	struct passing_file file = passing_file_of(input.bytes, input.size);
	AUTO(build_summary_release) struct build_summary summary = {0};
	struct error *err = journal_read(file.path, &summary);
	assert(!err && summary.sources.count == summary.paths.strings.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	edit_object(cursor_over(bytes, size));
	examine_link(cursor_over(bytes, size));
	read_journal(cursor_over(bytes, size));
	return 0;
}
