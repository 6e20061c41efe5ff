/// A server under load: transactions of reads and writes, with every answer checked against a copy
/// of the table in memory. A wrong answer ends it with status 1.
///
///     oltp FOLDER [CLIENTS [IDLE_CONNECTIONS [SECONDS]]]
///
/// It prints "ready" once the tables are filled. FOLDER/transactions holds the number done so far,
/// in 8 bytes. Without SECONDS it runs until SIGTERM or the end of its parent.
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <hotseat.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "database.h"

enum {
	ROWS = 10000,
	POINT_READS = 10,
	RANGE_ROWS = 10,
	TEXT_BYTES = 60,
};

struct row {
	unsigned key;
	char text[TEXT_BYTES];
};

/// Each client has a table of its own, so that it knows every answer.
struct client {
	int number;
	struct connection *connection;
	unsigned seed;
	struct row rows[ROWS];
};

/// The first column of the rows that a query should give, in order.
struct answer {
	const char *values[RANGE_ROWS];
	size_t count;
	size_t seen;
};

static _Atomic unsigned long *transactions;
static _Atomic bool is_over;
/// All threads meet here when the load begins, and when it has ended.
static pthread_barrier_t meeting;

static void check_row(void *context, const char *const *columns)
{
	struct answer *answer = context;
	if (answer->seen == answer->count || !columns[0] ||
	    strcmp(columns[0], answer->values[answer->seen]) != 0)
		errx(1, "wrong answer in row %zu: %s", answer->seen, columns[0] ?: "NULL");
	answer->seen++;
}

__attribute__((format(printf, 3, 4))) static void ask(struct client *client, struct answer answer,
						      const char *format, ...)
{
	char sql[256];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(sql, sizeof(sql), format, arguments);
	va_end(arguments);
	if (database_run(client->connection, sql, check_row, &answer) != answer.count)
		errx(1, "wrong answer: rows are missing from %s", sql);
}

#define NO_ROWS ((struct answer){.count = 0})

static unsigned pick(struct client *client, unsigned limit)
{
	return (unsigned)rand_r(&client->seed) % limit;
}

static void invent_text(struct client *client, struct row *row)
{
	snprintf(row->text, sizeof(row->text), "%09u-%09u-%09u", pick(client, 1000000000),
		 pick(client, 1000000000), pick(client, 1000000000));
}

static void insert_row(struct client *client, unsigned id)
{
	struct row *row = &client->rows[id];
	row->key = pick(client, ROWS);
	invent_text(client, row);
	ask(client, NO_ROWS, "INSERT INTO t%d VALUES (%u, %u, '%s')", client->number, id, row->key,
	    row->text);
}

static void fill_table(struct client *client)
{
	int table = client->number;
	ask(client, NO_ROWS, "CREATE TABLE t%d (id INTEGER PRIMARY KEY, k INTEGER, c CHAR(60))",
	    table);
	ask(client, NO_ROWS, "CREATE INDEX by_k%d ON t%d (k)", table, table);
	ask(client, NO_ROWS, "BEGIN");
	for (unsigned id = 0; id < ROWS; id++)
		insert_row(client, id);
	ask(client, NO_ROWS, "COMMIT");
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void read_ranges(struct client *client)
{
	unsigned first = pick(client, ROWS - RANGE_ROWS);
	unsigned last = first + RANGE_ROWS - 1;
	struct answer texts = {.count = RANGE_ROWS};
	unsigned long sum = 0;
	for (unsigned i = 0; i < RANGE_ROWS; i++) {
		texts.values[i] = client->rows[first + i].text;
		sum += client->rows[first + i].key;
	}
	char total[32];
	snprintf(total, sizeof(total), "%lu", sum);
	ask(client, (struct answer){.values = {total}, .count = 1},
	    "SELECT SUM(k) FROM t%d WHERE id BETWEEN %u AND %u", client->number, first, last);
	qsort(texts.values, RANGE_ROWS, sizeof(texts.values[0]), compare_texts);
	ask(client, texts, "SELECT c FROM t%d WHERE id BETWEEN %u AND %u ORDER BY c",
	    client->number, first, last);
}

static void write_rows(struct client *client)
{
	int table = client->number;
	unsigned id = pick(client, ROWS);
	client->rows[id].key++;
	ask(client, NO_ROWS, "UPDATE t%d SET k = k + 1 WHERE id = %u", table, id);

	id = pick(client, ROWS);
	invent_text(client, &client->rows[id]);
	ask(client, NO_ROWS, "UPDATE t%d SET c = '%s' WHERE id = %u", table, client->rows[id].text,
	    id);

	id = pick(client, ROWS);
	ask(client, NO_ROWS, "DELETE FROM t%d WHERE id = %u", table, id);
	insert_row(client, id);
}

__attribute__((noinline)) static void run_transaction(struct client *client)
{
	ask(client, NO_ROWS, "BEGIN");
	for (int i = 0; i < POINT_READS; i++) {
		unsigned id = pick(client, ROWS);
		ask(client, (struct answer){.values = {client->rows[id].text}, .count = 1},
		    "SELECT c FROM t%d WHERE id = %u", client->number, id);
	}
	read_ranges(client);
	write_rows(client);
	ask(client, NO_ROWS, "COMMIT");
	++*transactions;
	HOTSEAT_PROGRESS("transaction");
}

static void *serve_client(void *context)
{
	struct client *client = context;
	client->connection = database_connect();
	fill_table(client);
	pthread_barrier_wait(&meeting);
	while (!is_over)
		run_transaction(client);
	pthread_barrier_wait(&meeting);
	database_disconnect(client->connection);
	return NULL;
}

static void *hold_connection(void *unused)
{
	struct connection *connection = database_connect();
	pthread_barrier_wait(&meeting);
	pthread_barrier_wait(&meeting);
	database_disconnect(connection);
	return unused;
}

static pthread_t start_thread(void *(*body)(void *), void *context)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, body, context) != 0)
		errx(1, "cannot start a thread");
	return thread;
}

static void share_counter(const char *folder)
{
	char path[4096];
	snprintf(path, sizeof(path), "%s/transactions", folder);
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
	if (fd < 0 || ftruncate(fd, sizeof(*transactions)) != 0)
		err(1, "%s", path);
	transactions = mmap(NULL, sizeof(*transactions), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (transactions == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: oltp FOLDER [CLIENTS [IDLE_CONNECTIONS [SECONDS]]]");
	int client_count = argc > 2 ? atoi(argv[2]) : 1;
	int idle_count = argc > 3 ? atoi(argv[3]) : 0;
	struct timespec duration = {.tv_sec = argc > 4 ? atoi(argv[4]) : 1000000};

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	sigset_t ending;
	sigemptyset(&ending);
	sigaddset(&ending, SIGTERM);
	sigprocmask(SIG_BLOCK, &ending, NULL);
	share_counter(argv[1]);
	database_start(argv[1]);

	int thread_count = client_count + idle_count;
	pthread_t *threads = calloc((size_t)thread_count, sizeof(*threads));
	pthread_barrier_init(&meeting, NULL, (unsigned)thread_count + 1);
	for (int i = 0; i < client_count; i++) {
		struct client *client = calloc(1, sizeof(*client));
		client->number = i;
		client->seed = (unsigned)i + 1;
		threads[i] = start_thread(serve_client, client);
	}
	for (int i = client_count; i < thread_count; i++)
		threads[i] = start_thread(hold_connection, NULL);
	pthread_barrier_wait(&meeting);
	puts("ready");
	fflush(stdout);

	// The benchmark stops and continues the process, which interrupts this.
	while (sigtimedwait(&ending, NULL, &duration) < 0 && errno == EINTR)
		continue;
	is_over = true;
	pthread_barrier_wait(&meeting);
	for (int i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	database_stop();
	printf("%lu transactions\n", *transactions);
	return 0;
}
