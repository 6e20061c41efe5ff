/// Has `go run` and `go test` start hotseat around each program that they build, so that the
/// toolchain is not measured.
#pragma once

#include "base/error.h"
#include "base/string_list.h"

bool go_tool_runs_program(char *const *argv);
/// Becomes the go command at `path`, with `hotseat causal OPTION...` as its -exec, ahead of any
/// that it had. Returns only if that fails.
MUST_CHECK struct error *go_tool_hand_over(const char *path, char *const *argv,
					   const string_list *options);

/// What a hotseat that go has started gets from the first one. Otherwise it is zeroed.
struct go_handover {
	/// The first one's current folder. Tests run in that of their package.
	char *folder;
	/// What go gave as standard error. Ours is the first hotseat's again, as `go test` sends
	/// its own to standard output, or nowhere.
	int program_stderr_fd;
};

struct go_handover go_handover_take(void);
/// What leads to `path`, as the user meant it. The caller frees it.
char *go_handover_path(const struct go_handover *handover, const char *path);
void go_handover_release(struct go_handover *handover);
