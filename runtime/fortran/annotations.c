/// The procedures of include/hotseat.f90, for `hotseat build` to link into a program that uses the
/// module without compiling it. Being C, one library serves every version of gfortran and flang.

#include <hotseat.h>

static void visit(struct hotseat_point *point, const char *name, size_t length)
{
	if (!point->listener)
		return;
	while (length > 0 && name[length - 1] == ' ')
		length--;
	point->listener(point, name, length);
}

// NOLINTBEGIN(bugprone-reserved-identifier): the compilers' names for a module's procedures.
#define PROCEDURE(procedure, point_kind)                                                         \
	void __hotseat_MOD_##procedure(const char *name, size_t length);                         \
	void __hotseat_MOD_##procedure(const char *name, size_t length)                          \
	{                                                                                        \
		static struct hotseat_point point = {{HOTSEAT_SIGNATURE}, .kind = (point_kind)}; \
		visit(&point, name, length);                                                     \
	}                                                                                        \
	void _QMhotseatP##procedure(const char *name, size_t length)                             \
		__attribute__((alias("__hotseat_MOD_" #procedure)))

PROCEDURE(hotseat_begin, HOTSEAT_KIND_BEGIN);
PROCEDURE(hotseat_end, HOTSEAT_KIND_END);
PROCEDURE(hotseat_progress, HOTSEAT_KIND_PROGRESS);
// NOLINTEND(bugprone-reserved-identifier)
