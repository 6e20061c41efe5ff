#include "count/part_server.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/signal_hold.h"

/// A process that is stopped in the middle of a question holds up the others for so long.
static const struct timeval patience = {.tv_sec = 10};
#define PAUSE_AFTER_FAILURE_NS NS_PER_MS

/// Every process asks anew, and most about the same files.
struct known_file {
	char *path;
	struct stat status;
	/// NULL if it is no ELF file.
	struct elf_file *file;
	part_mark_list marks;
};

struct part_server {
	part_list *parts;
	struct debug_search places;
	int listener;
	pthread_t thread;
	atomic_bool is_stopping;
	VEC(struct known_file) files;
};

/// Returns NULL if there is no such file.
static const struct known_file *find_file(struct part_server *server, const char *path)
{
	struct known_file found = {0};
	if (stat(path, &found.status) != 0)
		return NULL;
	VEC_FOREACH(known, &server->files)
		if (strcmp(known->path, path) == 0 &&
		    file_is_unchanged(&known->status, &found.status))
			return known;

	found.path = string_copy(path);
	error_free(elf_file_open(path, &found.file));
	if (found.file)
		found.marks = part_marks_find(found.file, server->parts, server->places);
	VEC_PUSH(&server->files, found);
	return &VEC_LAST(&server->files);
}

/// Without an answer, the engine notes that the module was not searched.
static void answer(struct part_server *server, int connection)
{
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	struct part_question question;
	if (recv(connection, &question, sizeof(question), MSG_WAITALL) != sizeof(question))
		return;
	question.path[sizeof(question.path) - 1] = '\0';
	const struct known_file *known = find_file(server, question.path);
	if (!known)
		return;

	AUTO(vec_release) part_mark_list marks = {0};
	uint64_t bias;
	if (known->file && elf_file_load_bias(known->file, 0, question.file_offset, &bias)) {
		VEC_FOREACH(mark, &known->marks) {
			VEC_PUSH(&marks, *mark);
			VEC_LAST(&marks).offset = (int64_t)((uint64_t)mark->offset + bias);
		}
	}
	VEC_PUSH(&marks, (struct part_mark){.kind = PART_MARK_END});
	send(connection, marks.items, marks.count * sizeof(*marks.items), MSG_NOSIGNAL);
}

static void *serve(void *argument)
{
	struct part_server *server = argument;
	while (!server->is_stopping) {
		AUTO(fd_close) int connection = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
		if (connection >= 0)
			answer(server, connection);
		else if (!server->is_stopping)
			clock_sleep_ns(PAUSE_AFTER_FAILURE_NS);
	}
	return NULL;
}

static struct error *listen_in(const char *folder, int *out)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	AUTO(memory_release) char *path = string_format("%s/" PART_SOCKET_FILE, folder);
	if (strlen(path) >= sizeof(address.sun_path))
		return error_hint(error_new("%s is too long for the name of a socket", path),
				  "set TMPDIR to a shorter path");
	memcpy(address.sun_path, path, strlen(path));

	AUTO(fd_close) int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    listen(listener, SOMAXCONN) != 0)
		return error_errno("cannot listen at %s", path);
	*out = listener;
	listener = -1;
	return NULL;
}

struct error *part_server_start(const char *folder, part_list *parts, struct debug_search places,
				struct part_server **out)
{
	AUTO(memory_release) struct part_server *server = memory_new(1, sizeof(*server));
	server->parts = parts;
	server->places = places;
	struct error *err = listen_in(folder, &server->listener);
	if (err)
		return err;

	// Signals are for the thread that waits for the program.
	int failure = signal_hold_create_thread(serve, server, &server->thread);
	if (failure) {
		fd_close(&server->listener);
		errno = failure;
		return error_errno("cannot start a thread");
	}
	*out = TAKE(server);
	return NULL;
}

void part_server_stop(struct part_server *server)
{
	server->is_stopping = true;
	shutdown(server->listener, SHUT_RDWR);
	pthread_join(server->thread, NULL);
	fd_close(&server->listener);
	VEC_FOREACH(known, &server->files) {
		free(known->path);
		if (known->file)
			elf_file_close(known->file);
		vec_release(&known->marks);
	}
	vec_release(&server->files);
	free(server);
}
