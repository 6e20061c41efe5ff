/* Annotations for hotseat: regions and progress points. For C89 and later, and C++.
 *
 *     HOTSEAT_BEGIN("assemble");
 *     ...
 *     HOTSEAT_END("assemble");
 *     HOTSEAT_PROGRESS("time step");
 *
 * Each is a statement, and takes a string literal. There is nothing to link, and this file may be
 * copied into any project. Without hotseat, an annotation is a load and a branch that is not taken.
 * With HOTSEAT_DISABLE defined, it is nothing.
 */
#ifndef HOTSEAT_H
#define HOTSEAT_H

#include <stddef.h>
#include <stdint.h>

/* The rest is the interface between programs and hotseat. It never changes: a new meaning gets a
 * new kind, which older tools leave alone.
 *
 * Every annotation has a point in its module's initialised, writable data. hotseat finds the points
 * by their signature, so it needs neither symbols nor a dynamic loader, and sets their listeners.
 */

#define HOTSEAT_SIGNATURE 0x73746f68, 0x2e746165, 0x5c1f93a7, 0x36e80d4b

#define HOTSEAT_KIND_BEGIN 1
#define HOTSEAT_KIND_END 2
#define HOTSEAT_KIND_PROGRESS 3

struct hotseat_point {
	uint32_t signature[4];
	uint32_t kind;
	/* Where the annotation is. These two and the name are 0 in a point that serves many names.
	 */
	uint32_t line;
	const char *file;
	const char *name;
	/* If set, the program calls it at each visit. The name needs no terminator. */
	void (*volatile listener)(struct hotseat_point *point, const char *name, size_t length);
	/* For the listener's own use. */
	uint64_t notes[2];
};

#ifdef __GNUC__
#define HOTSEAT_UNLIKELY_(condition) __builtin_expect(!!(condition), 0)
#else
#define HOTSEAT_UNLIKELY_(condition) (condition)
#endif

#if defined(__cplusplus) && __cplusplus >= 201103L
#define HOTSEAT_NULL_ nullptr
#else
#define HOTSEAT_NULL_ NULL
#endif

#ifdef HOTSEAT_DISABLE
#define HOTSEAT_VISIT_(point_kind, literal) \
	do {                                \
	} while (0)
#else
/* A listener is never taken away again, so it is safe to read twice. */
#define HOTSEAT_VISIT_(point_kind, literal)                                                     \
	do {                                                                                    \
		static struct hotseat_point hotseat_point_ = {                                  \
			{HOTSEAT_SIGNATURE}, point_kind,    __LINE__, __FILE__,                 \
			"" literal,	     HOTSEAT_NULL_, {0, 0}};                            \
		if (HOTSEAT_UNLIKELY_(hotseat_point_.listener))                                 \
			hotseat_point_.listener(&hotseat_point_, literal, sizeof(literal) - 1); \
	} while (0)
#endif

#define HOTSEAT_BEGIN(name) HOTSEAT_VISIT_(HOTSEAT_KIND_BEGIN, name)
#define HOTSEAT_END(name) HOTSEAT_VISIT_(HOTSEAT_KIND_END, name)
#define HOTSEAT_PROGRESS(name) HOTSEAT_VISIT_(HOTSEAT_KIND_PROGRESS, name)

#endif
