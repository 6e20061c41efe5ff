#include "accel/rewriting/rewrite.h"

#include <inttypes.h>
#include <sys/param.h>

#include "accel/rewriting/binary_conditions.h"
#include "accel/rewriting/bolt.h"
#include "accel/rewriting/counter_map.h"
#include "accel/rewriting/edge_profile.h"
#include "accel/rewriting/image_extras.h"
#include "accel/rewriting/image_file.h"
#include "accel/rewriting/stale_addresses.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/sorted.h"
#include "symbols/names.h"

enum {
	/// BOLT runs again when its output shows that a function was not fit to move.
	MOST_BOLT_RUNS = 3,
	/// A counter takes 30 to 43 bytes, and code has a branch in every ten or so.
	INSTRUMENTED_GROWTH = 16,
	OPTIMISED_GROWTH = 2,
	ROOM_FOR_EXTRAS_BYTES = 256 << 10,
};

// Nothing here may change a function's frame or merge two functions, as old and new code mix.
static char *const layout_options[] = {
	"--reorder-blocks=ext-tsp",
	"--reorder-functions=cdsort",
	"--split-functions",
	"--split-all-cold",
	"--split-eh",
	"--jump-tables=move",
	NULL,
};
// BOLT's runtime never runs, but without this setting for it a program needs destructors.
static char *const counting_options[] = {"--instrument", "--instrumentation-sleep-time=1", NULL};

/// One job, from opening the executable to a draft.
struct rewriter {
	const struct rewrite_job *job;
	/// NULL to instrument.
	const char *profile_path;
	/// Where new code starts, or 0 to leave that to BOLT.
	uint64_t start_elf_vaddr;
	/// The image is to be written into the executable.
	bool is_joined;

	struct bolt bolt;
	char *scratch;
	struct elf_file *original_file;
	struct elf_layout original;
	struct code_audit original_audit;

	/// These come of the last run.
	struct elf_file *rewritten_file;
	struct elf_layout rewritten;
	struct code_audit rewritten_audit;
	struct image_draft draft;
	struct code_image image;
};

static void forget_run(struct rewriter *rewriter)
{
	code_image_release(&rewriter->image);
	image_draft_release(&rewriter->draft);
	code_audit_release(&rewriter->rewritten_audit);
	elf_layout_release(&rewriter->rewritten);
	elf_file_release(&rewriter->rewritten_file);
	rewriter->draft = (struct image_draft){0};
	rewriter->rewritten_audit = (struct code_audit){0};
	rewriter->rewritten = (struct elf_layout){0};
	rewriter->rewritten_file = NULL;
}

static void rewriter_release(struct rewriter *rewriter)
{
	forget_run(rewriter);
	code_audit_release(&rewriter->original_audit);
	elf_layout_release(&rewriter->original);
	elf_file_release(&rewriter->original_file);
	scratch_folder_release(&rewriter->scratch);
	bolt_release(&rewriter->bolt);
}

static struct error *open_original(struct rewriter *rewriter)
{
	const struct rewrite_job *job = rewriter->job;
	struct error *err = elf_file_open(job->binary_path, &rewriter->original_file);
	if (err)
		return err;
	elf_layout_read(rewriter->original_file, &rewriter->original);
	if (elf_layout_find_section(&rewriter->original, COUNTER_MAP_SECTION))
		return error_hint(error_new("%s is already instrumented", job->name),
				  "run it, and then `hotseat accel start PID`");
	if ((err = binary_conditions_require(&rewriter->original, job->name)))
		return err;
	if (rewriter->profile_path &&
	    (err = edge_profile_check(rewriter->profile_path,
				      elf_layout_identity(&rewriter->original), job->name)))
		return err;
	if ((err = bolt_find(&rewriter->bolt)))
		return err;
	return scratch_folder_new_in(job->folder, "bolt", &rewriter->scratch);
}

/// BOLT takes a regular expression a line. It adds "/1" and the like to static functions' names.
static void append_skip_pattern(struct buffer *out, const char *symbol)
{
	// A function and its parts stay or move together.
	const char *part = symbol_piece_kind(symbol) == PIECE_COLD ? strstr(symbol, ".cold") : NULL;
	for (const char *at = symbol; *at && at != part; at++) {
		if (strchr("\\^$.|?*+()[]{}", *at))
			buffer_u8(out, '\\');
		buffer_u8(out, *at == '\n' ? '.' : (uint8_t)*at);
	}
	buffer_puts(out, "(\\.cold[.0-9]*)?(/.*)?\n");
}

static struct error *write_skip_list(const struct code_audit *audit, const char *path)
{
	AUTO(buffer_release) struct buffer list = {0};
	VEC_FOREACH(function, &audit->functions)
		if (function->doubt)
			append_skip_pattern(&list, function->symbol);
	buffer_text(&list);
	return file_replace(path, list.bytes, list.size);
}

static struct error *run_bolt(struct rewriter *rewriter)
{
	const struct rewrite_job *job = rewriter->job;
	AUTO(memory_release) char *input = string_format("%s/input", rewriter->scratch);
	AUTO(memory_release) char *output = string_format("%s/output", rewriter->scratch);
	AUTO(memory_release) char *skipped = string_format("%s/skipped", rewriter->scratch);
	AUTO(memory_release) char *log = string_format("%s/bolt.log", job->folder);
	AUTO(vec_release) file_edit_list edits = {0};
	executable_edits_forget_patch_points(&rewriter->original, &edits);
	executable_edits_keep_landing_pads(&rewriter->original, &rewriter->original_audit, &edits);
	if (rewriter->start_elf_vaddr)
		executable_edits_pad(&rewriter->original, rewriter->start_elf_vaddr, &edits);
	struct error *err = executable_write_copy(&rewriter->original, &edits, input);
	if (err || (err = write_skip_list(&rewriter->original_audit, skipped)))
		return err;

	AUTO(string_list_release) string_list arguments = {0};
	string_list_add_all(&arguments, (char *[]){input, "-o", output, NULL});
	string_list_adopt(&arguments, string_format("--skip-funcs-file=%s", skipped));
	string_list_add_all(&arguments, rewriter->profile_path ? layout_options : counting_options);
	if (rewriter->profile_path)
		string_list_adopt(&arguments, string_format("--data=%s", rewriter->profile_path));
	// An image is never unmapped, so gaps of 2 MB would soon use up the range that jumps reach.
	if (rewriter->start_elf_vaddr)
		string_list_add(&arguments, "--no-huge-pages");

	AUTO(bolt_report_release) struct bolt_report report = {0};
	if ((err = bolt_run(&rewriter->bolt, &arguments, job->name, log, &report)))
		return err;
	if (rewriter->profile_path && report.matched_share == 0)
		return error_hint(
			error_new("mismatch: BOLT matched none of the profile (0 %%) to %s",
				  job->name),
			"collect a new one with `hotseat accel start`; BOLT's log is %s", log);
	if ((err = elf_file_open(output, &rewriter->rewritten_file)))
		return error_hint(error_wrap(err, "BOLT reported success, but wrote no executable"),
				  "its log is %s", log);
	elf_layout_read(rewriter->rewritten_file, &rewriter->rewritten);
	rewriter->image.matched_share = report.matched_share;
	return NULL;
}

static struct code_pair code_pair_of(struct rewriter *rewriter)
{
	return (struct code_pair){
		.original = &rewriter->original,
		.original_audit = &rewriter->original_audit,
		.rewritten = &rewriter->rewritten,
		.rewritten_audit = &rewriter->rewritten_audit,
		.start_elf_vaddr = rewriter->start_elf_vaddr,
		.is_joined = rewriter->is_joined,
	};
}

static struct error *draft_new_code(struct rewriter *rewriter)
{
	const char *name = rewriter->job->name;
	uint64_t start = rewriter->start_elf_vaddr;
	if (start < rewriter->original.end_elf_vaddr || start % IMAGE_ALIGNMENT_BYTES != 0)
		return error_new("new code for %s cannot start at 0x%" PRIx64, name, start);
	code_audit_release(&rewriter->original_audit);
	code_audit_run(&rewriter->original, 0, start, &rewriter->original_audit);

	for (int run = 0; run < MOST_BOLT_RUNS; run++) {
		forget_run(rewriter);
		struct error *err = run_bolt(rewriter);
		if (err)
			return err;
		code_audit_run(&rewriter->rewritten, start, start, &rewriter->rewritten_audit);
		struct code_pair pair = code_pair_of(rewriter);
		bool has_new_doubts;
		if ((err = new_code_extract(&pair, &rewriter->draft, &rewriter->image,
					    &has_new_doubts)))
			return err;
		if (has_new_doubts)
			continue;
		if (rewriter->image.replaced_count == 0)
			return error_hint(error_new("no function of %s can be replaced", name),
					  "`hotseat accel check` says what is left as it is");
		return NULL;
	}
	return error_hint(
		error_new("BOLT's code for %s cannot safely run beside the original", name),
		"another version may do better: set " BOLT_VARIABLE);
}

static uint64_t room_bytes(const struct elf_layout *layout, bool is_instrumented)
{
	uint64_t size = ROOM_FOR_EXTRAS_BYTES;
	VEC_FOREACH(section, &layout->sections) {
		// Unwinding tables come twice, and tables of switches may be copied.
		bool is_read_only =
			(section->header.sh_flags & (SHF_ALLOC | SHF_WRITE)) == SHF_ALLOC;
		if (layout_section_is_code(section) && is_instrumented)
			size += section->contents.size * INSTRUMENTED_GROWTH;
		if (is_read_only)
			size += section->contents.size * OPTIMISED_GROWTH;
	}
	return roundup(size, IMAGE_ALIGNMENT_BYTES);
}

struct error *rewrite_room_bytes(const char *binary_path, bool is_instrumented, uint64_t *out)
{
	AUTO(elf_file_release) struct elf_file *file = NULL;
	struct error *err = elf_file_open(binary_path, &file);
	if (err)
		return err;
	AUTO(elf_layout_release) struct elf_layout layout;
	elf_layout_read(file, &layout);
	*out = room_bytes(&layout, is_instrumented);
	return NULL;
}

static struct error *write_image(struct rewriter *rewriter, struct code_image *out)
{
	const struct rewrite_job *job = rewriter->job;
	bool is_instrumented = !rewriter->profile_path;
	const struct draft_section *last = &VEC_LAST(&rewriter->draft.sections);
	if (last->elf_vaddr + last->contents.size - rewriter->start_elf_vaddr >
	    room_bytes(&rewriter->original, is_instrumented))
		return error_new("the new code for %s is larger than the room kept for it",
				 job->name);

	struct code_image *image = &rewriter->image;
	image->path = string_format(
		"%s/%s%s%" PRIx64, job->folder, path_base_name(job->name),
		is_instrumented ? IMAGE_INSTRUMENTED_MARK : IMAGE_OPTIMISED_MARK, clock_now_ns());
	struct error *err =
		image_file_write(&rewriter->draft, &rewriter->original, image->path, image);
	if (err)
		return err;
	if (is_instrumented)
		image->counter_tables_path = string_copy(image->path);
	*out = *image;
	*image = (struct code_image){0};
	return NULL;
}

static struct error *draft_image(struct rewriter *rewriter)
{
	struct error *err = draft_new_code(rewriter);
	if (err)
		return err;
	struct code_pair pair = code_pair_of(rewriter);
	if (rewriter->profile_path)
		return image_extras_add(&pair, rewriter->job->gated_elf_vaddrs,
					rewriter->job->gated_count, &rewriter->draft,
					&rewriter->image);
	const char *path = rewriter->job->binary_path;
	AUTO(memory_release) char *real_path = realpath(path, NULL);
	return image_extras_add_counting(&pair, real_path ? real_path : path, &rewriter->draft,
					 &rewriter->image);
}

struct error *rewrite_instrumented_image(const struct rewrite_job *job, struct code_image *out)
{
	AUTO(rewriter_release)
	struct rewriter rewriter = {.job = job, .start_elf_vaddr = job->free_elf_vaddr};
	struct error *err = open_original(&rewriter);
	if (err || (err = draft_image(&rewriter)))
		return err;
	return write_image(&rewriter, out);
}

/// In a running BINARY.inst, instrumented code calls instrumented code directly. So its entries
/// lead to the optimised code too.
static struct error *add_instrumented_entries(struct code_image *image, const char *path)
{
	AUTO(counter_map_release) struct counter_map map = {0};
	struct error *err = counter_map_load(path, &map);
	if (err)
		return err;
	for (size_t i = 0, count = image->entries.count; i < count; i++) {
		struct image_entry entry = image->entries.items[i];
		const struct image_entry *counting = counter_map_entry(&map, entry.old_elf_vaddr);
		if (!counting)
			continue;
		entry.old_elf_vaddr = counting->new_elf_vaddr;
		entry.can_redirect = counting->can_point_back;
		// The first entry already says where the optimised function points back to.
		entry.can_point_back = false;
		VEC_PUSH(&image->entries, entry);
	}
	VEC_SORT_BY(&image->entries, old_elf_vaddr);
	return NULL;
}

struct error *rewrite_optimised_image(const struct rewrite_job *job, const char *profile_path,
				      struct code_image *out)
{
	AUTO(rewriter_release)
	struct rewriter rewriter = {
		.job = job, .profile_path = profile_path, .start_elf_vaddr = job->free_elf_vaddr};
	struct error *err = open_original(&rewriter);
	if (err || (err = draft_image(&rewriter)))
		return err;
	if (job->instrumented_path &&
	    (err = add_instrumented_entries(&rewriter.image, job->instrumented_path)))
		return err;
	return write_image(&rewriter, out);
}

static struct error *refuse_to_overwrite(const struct rewrite_job *job, const char *output_path)
{
	if (!file_is_same(job->binary_path, output_path))
		return NULL;
	return error_hint(error_new("%s is the original executable", output_path),
			  "give another name with -o");
}

static struct error *write_joined(struct rewriter *rewriter, const char *output_path)
{
	rewriter->is_joined = true;
	rewriter->start_elf_vaddr = image_file_joining_address(&rewriter->original);
	struct error *err = draft_image(rewriter);
	if (err)
		return err;
	if (rewriter->image.relocations.count > 0)
		return error_new("BOLT's code for %s needs the dynamic loader's help",
				 rewriter->job->name);
	return image_file_write_joined(&rewriter->draft, &rewriter->original, &rewriter->image,
				       output_path);
}

/// Returns false if it is not certain where each function has gone.
static bool update_stale_addresses(struct rewriter *rewriter, file_edit_list *out)
{
	AUTO(vec_release) stale_address_list stale = {0};
	stale_addresses_find(&rewriter->original, &rewriter->original_audit, &rewriter->rewritten,
			     &stale);
	if (stale.count == 0)
		return true;
	struct code_pair pair = code_pair_of(rewriter);
	pair.start_elf_vaddr = rewriter->original.end_elf_vaddr;
	bool has_new_doubts;
	AUTO(error_release)
	struct error *err =
		new_code_extract(&pair, &rewriter->draft, &rewriter->image, &has_new_doubts);
	return !err && !has_new_doubts && stale_addresses_update(&stale, &rewriter->image, out);
}

struct error *rewrite_snapshot(const struct rewrite_job *job, const char *profile_path,
			       const char *output_path)
{
	AUTO(rewriter_release)
	struct rewriter rewriter = {.job = job, .profile_path = profile_path};
	struct error *err = refuse_to_overwrite(job, output_path);
	if (err || (err = open_original(&rewriter)))
		return err;
	code_audit_run(&rewriter.original, 0, UINT64_MAX, &rewriter.original_audit);
	// BOLT's own output would have a wrong _end, or register unwinding tables that are stale.
	if (rewriter.original_audit.depends_on_layout)
		return write_joined(&rewriter, output_path);
	if ((err = run_bolt(&rewriter)))
		return err;
	AUTO(vec_release) file_edit_list edits = {0};
	if (!update_stale_addresses(&rewriter, &edits))
		return write_joined(&rewriter, output_path);
	executable_edits_order_plt(&rewriter.original, &rewriter.rewritten, &edits);
	executable_edits_demote_old_copies(&rewriter.rewritten, &edits);
	return executable_write_copy(&rewriter.rewritten, &edits, output_path);
}

struct error *rewrite_instrumented_binary(const struct rewrite_job *job, const char *output_path)
{
	AUTO(rewriter_release) struct rewriter rewriter = {.job = job};
	struct error *err = refuse_to_overwrite(job, output_path);
	if (err || (err = open_original(&rewriter)))
		return err;
	return write_joined(&rewriter, output_path);
}
