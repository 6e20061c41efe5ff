#include "predict/summarizer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parallel.h"
#include "base/process.h"
#include "ir/llvm_tool.h"

#define IR_HINT "make it again with LLVM 19 or older, or predict from the source"

enum {
	/// Starting a helper costs about as much as reading this much IR.
	BYTES_PER_WORKER = 256 * 1024,
	/// What the dynamic loader exits with when a library is missing.
	LOADER_FAILED_STATUS = 127,
};

struct worker {
	/// 0 if there is no process.
	pid_t pid;
	int socket;
	/// The module that it is working on, or NULL.
	struct source_module *module;
};

struct pool {
	struct inputs *inputs;
	char *helper;
	VEC(struct worker) workers;
	size_t next_module;
	size_t bytes_sent;
	struct buffer message;
};

static struct error *worker_start(const struct pool *pool, struct worker *worker)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return error_errno("cannot start %s", pool->helper);
	worker->socket = ends[0];
	AUTO(fd_close) int far_end = ends[1];
	// LLVM's warnings are about IR that the user never sees.
	AUTO(fd_close) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	char *argv[] = {pool->helper, "summarize", NULL};
	struct process_options options = {
		.argv = argv,
		.stdin_fd = far_end,
		.stdout_fd = far_end,
		.stderr_fd = nowhere < 0 ? 0 : nowhere,
		.orphan_signal = SIGKILL,
	};
	return process_start(&options, &worker->pid);
}

/// Returns the process's status.
static int worker_stop(struct worker *worker)
{
	fd_close(&worker->socket);
	int status = worker->pid ? process_wait(worker->pid) : 0;
	worker->pid = 0;
	return status;
}

/// A helper that has died shows when its reply is read.
static void send_all(int socket, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t sent = TEMP_FAILURE_RETRY(
			send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL));
		if (sent < 0)
			return;
		done += sent;
	}
}

static bool receive_all(int socket, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t received =
			TEMP_FAILURE_RETRY(read(socket, (char *)bytes + done, size - done));
		if (received <= 0)
			return false;
		done += received;
	}
	return true;
}

/// Reads the next module's IR into the pool's message. Returns NULL if none is left.
static struct source_module *load_next(struct pool *pool)
{
	while (pool->next_module < pool->inputs->modules.count) {
		struct source_module *module = &pool->inputs->modules.items[pool->next_module++];
		if (!module->ir_path && !(module->record && ir_record_has_bitcode(module->record)))
			continue;
		pool->message.size = 0;
		struct error *err = module->record
					    ? ir_record_bitcode(module->record, &pool->message)
					    : file_read(module->ir_path, &pool->message);
		if (!err)
			return module;
		inputs_note_problem(pool->inputs, module, err);
	}
	return NULL;
}

static struct error *assign(struct pool *pool, struct worker *worker)
{
	worker->module = load_next(pool);
	if (!worker->module)
		return NULL;
	struct error *err = worker->pid ? NULL : worker_start(pool, worker);
	if (err)
		return err;
	uint64_t size = pool->message.size;
	send_all(worker->socket, &size, sizeof(size));
	send_all(worker->socket, pool->message.bytes, size);
	pool->bytes_sent += size;
	return NULL;
}

static struct error *read_reply(struct cursor reply, struct ir_summary *out)
{
	uint8_t status;
	const char *message;
	struct cursor body;
	if (cursor_u8(&reply, &status) && status == SUMMARY_OK &&
	    cursor_slice(&reply, cursor_left(&reply), &body))
		return ir_summary_parse(body, out);
	return error_hint(error_new("%s", cursor_string(&reply, &message) ? message : "no summary"),
			  IR_HINT);
}

static struct error *collect(struct pool *pool, struct worker *worker)
{
	struct source_module *module = TAKE(worker->module);
	uint64_t size;
	pool->message.size = 0;
	struct error *problem;
	if (receive_all(worker->socket, &size, sizeof(size)) && size <= UINT32_MAX &&
	    receive_all(worker->socket, buffer_reserve(&pool->message, size), size)) {
		problem = read_reply(cursor_over(pool->message.bytes, size), &module->summary);
	} else if (worker_stop(worker) == LOADER_FAILED_STATUS) {
		return error_hint(error_new("%s cannot load LLVM", pool->helper),
				  process_memory_is_limited()
					  ? "raise `ulimit -v`, or install libllvm19"
					  : "install libllvm19");
	} else {
		pool->inputs->helper_stopped = true;
		problem = error_hint(error_new("the IR is damaged: LLVM stopped while reading it"),
				     IR_HINT);
	}
	module->has_summary = !problem;
	if (problem)
		inputs_note_problem(pool->inputs, module, problem);
	return NULL;
}

/// Another worker is started only once the work so far has been worth it.
static bool should_grow(const struct pool *pool)
{
	size_t count = pool->workers.count;
	return count < parallel_width() && pool->next_module < pool->inputs->modules.count &&
	       pool->bytes_sent >= count * BYTES_PER_WORKER;
}

static struct error *assign_idle(struct pool *pool)
{
	if (should_grow(pool))
		VEC_PUSH(&pool->workers, (struct worker){.socket = -1});
	VEC_FOREACH(worker, &pool->workers) {
		struct error *err = worker->module ? NULL : assign(pool, worker);
		if (err)
			return err;
	}
	return NULL;
}

/// Waits for replies. Sets *out_idle if none was awaited.
static struct error *collect_ready(struct pool *pool, bool *out_idle)
{
	AUTO(vec_release) VEC(struct pollfd) waits = {0};
	*out_idle = true;
	VEC_FOREACH(worker, &pool->workers) {
		VEC_PUSH(&waits, (struct pollfd){.fd = worker->module ? worker->socket : -1,
						 .events = POLLIN});
		*out_idle &= !worker->module;
	}
	if (*out_idle)
		return NULL;
	if (TEMP_FAILURE_RETRY(poll(waits.items, waits.count, should_grow(pool) ? 0 : -1)) < 0)
		return error_errno("cannot wait for %s", pool->helper);
	for (size_t i = 0; i < waits.count; i++) {
		struct error *err =
			waits.items[i].revents ? collect(pool, &pool->workers.items[i]) : NULL;
		if (err)
			return err;
	}
	return NULL;
}

struct error *summarize_modules(struct inputs *inputs)
{
	struct pool pool = {.inputs = inputs};
	struct error *err = llvm_helper_find(&pool.helper);
	if (err)
		return err;
	for (bool idle = false; !err && !idle;) {
		inputs_report_progress(inputs, "reading IR", pool.next_module,
				       inputs->modules.count);
		err = assign_idle(&pool);
		if (!err)
			err = collect_ready(&pool, &idle);
	}
	VEC_FOREACH(worker, &pool.workers)
		worker_stop(worker);
	vec_release(&pool.workers);
	buffer_release(&pool.message);
	free(pool.helper);
	return err;
}
