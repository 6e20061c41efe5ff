/// SQLite, with a database in memory for each connection.
#include <err.h>
#include <sqlite3.h>

#include "database.h"

struct delivery {
	row_handler *handler;
	void *context;
	size_t count;
};

void database_start(const char *folder)
{
	(void)folder;
	if (sqlite3_initialize() != SQLITE_OK)
		errx(1, "cannot start SQLite");
}

struct connection *database_connect(void)
{
	sqlite3 *database;
	if (sqlite3_open(":memory:", &database) != SQLITE_OK)
		errx(1, "cannot connect: %s", sqlite3_errmsg(database));
	return (struct connection *)database;
}

void database_disconnect(struct connection *connection)
{
	sqlite3_close((sqlite3 *)connection);
}

void database_stop(void)
{
	sqlite3_shutdown();
}

static int deliver(void *context, int column_count, char **columns, char **names)
{
	(void)column_count;
	(void)names;
	struct delivery *delivery = context;
	delivery->count++;
	if (delivery->handler)
		delivery->handler(delivery->context, (const char *const *)columns);
	return 0;
}

size_t database_run(struct connection *connection, const char *sql, row_handler *handler,
		    void *context)
{
	sqlite3 *database = (sqlite3 *)connection;
	struct delivery delivery = {handler, context, 0};
	if (sqlite3_exec(database, sql, deliver, &delivery, NULL) != SQLITE_OK)
		errx(1, "%s: %s", sql, sqlite3_errmsg(database));
	return delivery.count;
}
