#include "base/draft_folder.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/signal_hold.h"
#include "base/sweeper.h"
#include "base/vec.h"

struct error *draft_folder_open(struct draft_folder *folder, const char *destination)
{
	AUTO(signal_hold_release) struct signal_hold hold = signal_hold_start();
	folder->destination = string_copy(destination);
	folder->made_destination = mkdir(destination, ACCESSPERMS) == 0;
	if (!folder->made_destination && errno != EEXIST)
		return error_errno("cannot create %s", destination);
	AUTO(error_release)
	struct error *err = scratch_folder_new_in(destination, ".draft-", &folder->path);
	if (err) {
		errno = err->system_code;
		return error_errno("cannot write in %s", destination);
	}
	if (folder->made_destination) {
		sweeper_spare(folder->path);
		sweeper_watch_with_parent(folder->path, destination);
	}
	return NULL;
}

struct move {
	char *from;
	char *to;
};

typedef VEC(struct move) move_list;

static void move_list_release(move_list *moves)
{
	VEC_FOREACH(move, moves) {
		free(move->from);
		free(move->to);
	}
	vec_release(moves);
}

/// Returns false if anything stays where it was moved to.
static bool undo(const move_list *moves, size_t count)
{
	bool undone = true;
	while (count-- > 0)
		undone &= rename(moves->items[count].to, moves->items[count].from) == 0;
	return undone;
}

struct error *draft_folder_commit(struct draft_folder *folder, const char *const *names,
				  size_t count)
{
	AUTO(move_list_release) move_list moves = {0};
	for (size_t i = 0; i < count; i++) {
		AUTO(memory_release)
		char *place = string_format("%s/%s", folder->destination, names[i]);
		struct stat info;
		if (lstat(place, &info) == 0)
			VEC_PUSH(&moves,
				 (struct move){string_copy(place),
					       string_format("%s/.old-%zu", folder->path, i)});
		VEC_PUSH(&moves, (struct move){string_format("%s/%s", folder->path, names[i]),
					       TAKE(place)});
	}
	AUTO(signal_hold_release) struct signal_hold hold = signal_hold_start();
	// Meanwhile the draft holds the only copy of what it replaces.
	sweeper_spare(folder->path);
	for (size_t i = 0; i < moves.count; i++) {
		if (rename(moves.items[i].from, moves.items[i].to) == 0)
			continue;
		struct error *err =
			error_errno("cannot move %s to %s", moves.items[i].from, moves.items[i].to);
		if (undo(&moves, i))
			return err;
		AUTO(memory_release) char *kept = TAKE(folder->path);
		return error_hint(err, "what was replaced is in %s", kept);
	}
	sweeper_watch(folder->path);
	return NULL;
}

void draft_folder_release(struct draft_folder *folder)
{
	scratch_folder_release(&folder->path);
	// This fails, as it should, if anything was committed.
	if (folder->made_destination)
		rmdir(folder->destination);
	free(folder->destination);
}
