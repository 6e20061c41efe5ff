/// MariaDB's server as a library, with InnoDB.
#include <err.h>
#include <mysql.h>
#include <stdio.h>

#include "database.h"

static struct connection *connect_to(const char *name)
{
	MYSQL *mysql = mysql_init(NULL);
	mysql_options(mysql, MYSQL_OPT_USE_EMBEDDED_CONNECTION, NULL);
	if (!mysql_real_connect(mysql, NULL, NULL, NULL, name, 0, NULL, 0))
		errx(1, "cannot connect: %s", mysql_error(mysql));
	return (struct connection *)mysql;
}

void database_start(const char *folder)
{
	static char data_option[4096];
	snprintf(data_option, sizeof(data_option), "--datadir=%s", folder);
	// The disk stays out of the way, as the processor's work is what is measured.
	static char *arguments[] = {"oltp",
				    "--no-defaults",
				    data_option,
				    "--skip-grant-tables",
				    "--default-storage-engine=InnoDB",
				    "--innodb-flush-log-at-trx-commit=0",
				    "--innodb-flush-method=nosync",
				    "--innodb-use-native-aio=0",
				    "--innodb-stats-persistent=0",
				    "--log-warnings=0",
				    NULL};
	static char *groups[] = {NULL};
	if (mysql_library_init(sizeof(arguments) / sizeof(arguments[0]) - 1, arguments, groups))
		errx(1, "cannot start MariaDB");
	struct connection *first = connect_to(NULL);
	database_run(first, "CREATE DATABASE oltp", NULL, NULL);
	mysql_close((MYSQL *)first);
}

struct connection *database_connect(void)
{
	mysql_thread_init();
	return connect_to("oltp");
}

void database_disconnect(struct connection *connection)
{
	mysql_close((MYSQL *)connection);
	mysql_thread_end();
}

void database_stop(void)
{
	mysql_library_end();
}

size_t database_run(struct connection *connection, const char *sql, row_handler *handler,
		    void *context)
{
	MYSQL *mysql = (MYSQL *)connection;
	if (mysql_query(mysql, sql) != 0)
		errx(1, "%s: %s", sql, mysql_error(mysql));
	MYSQL_RES *result = mysql_store_result(mysql);
	if (!result)
		return 0;
	size_t count = 0;
	for (MYSQL_ROW row; (row = mysql_fetch_row(result)); count++)
		if (handler)
			handler(context, (const char *const *)row);
	mysql_free_result(result);
	return count;
}
