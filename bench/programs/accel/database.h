/// What the load needs of an embedded SQL database. Any failure ends the process with a message.
#pragma once

#include <stddef.h>

struct connection;

/// Called for each row of a result, with its columns as text.
typedef void row_handler(void *context, const char *const *columns);

/// `folder` is empty, and the database's own.
void database_start(const char *folder);
/// For the calling thread alone.
struct connection *database_connect(void);
void database_disconnect(struct connection *connection);
void database_stop(void);
/// Returns the number of rows. `handler` may be NULL.
size_t database_run(struct connection *connection, const char *sql, row_handler *handler,
		    void *context);
