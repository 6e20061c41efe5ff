/// How IR travels: as records in the section `.hotseat.ir`, which is not loaded at run time and
/// which linkers concatenate in link order. One record describes one compiled source; a Fortran
/// source has a second if gfortran generated helpers for its types.
///
/// This is a stored format. A record is
///
///     8 bytes  "hotseat\x01"
///     u32      version, raised only if an older reader would misread the fields
///     u32      size of the fields
///     u64      XXH3 of the fields
///     fields   each a varint tag, a varint size and that many bytes; unknown tags are skipped
///
/// and any number of zero bytes may stand between records. docs/file-format.md lists the tags.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/vec.h"

#define IR_SECTION_NAME ".hotseat.ir"

/// A function of the object file, as `struct binary_function` describes it.
struct ir_function {
	const char *symbol;
	uint64_t size_bytes;
	bool is_local;
};

/// Strings are never NULL once read. They and `packed_bitcode` point into the bytes that were read.
struct ir_record {
	/// The absolute path of the source, or of an object whose source is unknown.
	const char *source;
	/// The name of the object's STT_FILE symbol, which `binary_function.unit` repeats.
	const char *unit;
	/// The compiler that made the machine code: "gfortran".
	const char *compiler;
	/// Without bitcode: why there is none. With bitcode: "", or why the IR is approximate.
	const char *problem;
	/// One zstd frame, or empty.
	struct cursor packed_bitcode;
	/// What the object defines. With `unit` and the order of the records, this tells apart
	/// static functions of one name. Empty if there was no object with machine code to look at:
	/// with -flto, and when one command compiled and linked.
	VEC(struct ir_function) functions;
};

struct ir_records {
	VEC(struct ir_record) list;
	/// Stretches of bytes that were not intact records.
	size_t damaged_count;
	/// Records in a later version of the format.
	size_t too_new_count;
};

/// Appends the records in `bytes` to `out`, which starts zeroed. What cannot be read is counted,
/// and reading goes on at the next record.
void ir_records_read(struct cursor bytes, struct ir_records *out);
void ir_records_release(struct ir_records *records);

static inline bool ir_record_has_bitcode(const struct ir_record *record)
{
	return record->packed_bitcode.size > 0;
}

/// Appends the record's bitcode, of at most 1 GiB, to `out`.
MUST_CHECK struct error *ir_record_bitcode(const struct ir_record *record, struct buffer *out);

/// Compresses bitcode into what `packed_bitcode` holds, and appends that to `out`.
MUST_CHECK struct error *ir_bitcode_pack(struct cursor bitcode, struct buffer *out);
/// Appends the stored form of a record, whose strings may be NULL.
void ir_record_write(const struct ir_record *record, struct buffer *out);
