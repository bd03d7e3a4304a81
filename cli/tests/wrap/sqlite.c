#include <sqlite3.h>
#include <stdio.h>

static int print(void *label, int columns, char **values, char **names) {
    printf("%s: %s = %s, of %d\n", (char *)label, names[0], values[0], columns);
    return 0;
}

int main(void) {
    sqlite3 *database;
    sqlite3_stmt *insert;
    if (sqlite3_open(":memory:", &database)) return 1;
    if (sqlite3_exec(database, "create table t(x)", NULL, NULL, NULL)) return 1;
    if (sqlite3_prepare_v2(database, "insert into t values (?)", -1, &insert, NULL)) return 1;
    for (int row = 0; row < 10; row++) {
        sqlite3_bind_double(insert, 1, row / 8.0);
        if (sqlite3_step(insert) != SQLITE_DONE) return 1;
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    char *query = sqlite3_mprintf("select sum(x) from %s where x > %f", "t", 0.3);
    if (sqlite3_exec(database, query, print, "result", NULL)) return 1;
    sqlite3_free(query);
    return sqlite3_close(database);
}
