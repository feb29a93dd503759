// Fills a database in memory, and asks it questions that need joins, sorting, windows and text functions.
// Then it changes the schema, with constraints, triggers and views.

#include <stdio.h>

#include "sqlite3.h"

static const char *const statements[] = {
    "CREATE TABLE harbour(id INTEGER PRIMARY KEY, name TEXT UNIQUE, depth REAL)",
    "CREATE TABLE voyage(id INTEGER PRIMARY KEY, origin INT, goal INT, tonnes INT, day TEXT)",
    "WITH RECURSIVE n(i) AS (VALUES(0) UNION ALL SELECT i + 1 FROM n WHERE i < 199) "
    "INSERT INTO harbour SELECT i, printf('port-%03x', i * 37), 4 + i % 23 / 3.0 FROM n",
    "WITH RECURSIVE n(i, r) AS (VALUES(1, 7) UNION ALL SELECT i + 1, r * 48271 % 2147483647 FROM n WHERE i < 8000) "
    "INSERT INTO voyage SELECT i, r % 200, r / 200 % 200, r % 9973, date('2001-01-01', (r % 700) || ' days') FROM n",
    "CREATE INDEX by_goal ON voyage(goal, tonnes)",
    "SELECT name, count(*), sum(tonnes), round(avg(tonnes / depth), 4) FROM voyage JOIN harbour "
    "ON harbour.id = goal GROUP BY name ORDER BY 3 DESC, 1 LIMIT 5",
    "SELECT strftime('%Y-%m', day) AS month, max(tonnes) FROM voyage WHERE day LIKE '2002-0_-1%' GROUP BY month",
    "SELECT max(running) FROM (SELECT sum(tonnes) OVER (PARTITION BY origin ORDER BY day, id) AS running FROM voyage)",
    "SELECT count(*) FROM voyage AS a WHERE EXISTS (SELECT 1 FROM voyage WHERE goal = a.origin AND tonnes = a.tonnes)",
    "BEGIN; UPDATE voyage SET tonnes = tonnes * 4000000000 WHERE id % 3 = 0; SELECT sum(tonnes) FROM voyage; ROLLBACK",
    "DELETE FROM voyage WHERE origin IN (SELECT id FROM harbour WHERE depth < 6); SELECT changes()",
    "SELECT json_group_array(upper(substr(name, 4))), hex(zeroblob(2)), 1e100 / 3 FROM harbour WHERE id < 4",
    "PRAGMA foreign_keys = ON; CREATE TABLE ship(name TEXT PRIMARY KEY COLLATE NOCASE, crew INT CHECK(crew > 0) DEFAULT 4,"
    "home INT REFERENCES harbour ON DELETE CASCADE ON UPDATE SET NULL, berths INT AS (crew * 2)) WITHOUT ROWID, STRICT",
    "CREATE TABLE log(id INTEGER PRIMARY KEY AUTOINCREMENT, entry); CREATE INDEX large ON ship(crew + 1) WHERE crew > 5",
    "CREATE TRIGGER hired AFTER UPDATE OF crew ON ship WHEN new.crew > old.crew "
    "BEGIN INSERT INTO log(entry) VALUES(new.name || ' +' || (new.crew - old.crew)); END",
    "CREATE VIEW fleet AS SELECT ship.name, home, harbour.name AS port FROM ship LEFT JOIN harbour ON id = home",
    "INSERT INTO ship(name, crew, home) SELECT 'Tern ' || id, 1 + id % 9, id FROM harbour WHERE id BETWEEN 10 AND 60",
    "INSERT INTO ship(name) VALUES('TERN 12'), ('Auk') ON CONFLICT DO UPDATE SET crew = crew + excluded.crew RETURNING *",
    "SAVEPOINT s; DELETE FROM harbour WHERE id < 30 OR name GLOB '*[ab]?'; SELECT count(*) FROM fleet; ROLLBACK TO s; RELEASE s",
    "UPDATE ship SET crew = crew + 1 FROM harbour WHERE id = home AND depth > 11; REPLACE INTO log VALUES(1, x'00ff')",
    "ALTER TABLE ship ADD COLUMN flag TEXT; ALTER TABLE ship RENAME crew TO hands; ALTER TABLE log RENAME TO diary",
    "ALTER TABLE ship DROP COLUMN flag; ANALYZE; REINDEX ship; SELECT quote(entry), typeof(entry) FROM diary LIMIT 3",
    "SELECT origin FROM voyage WHERE goal = 5 OR id < 4 UNION SELECT home FROM ship EXCEPT SELECT 11 "
    "INTERSECT SELECT id FROM harbour WHERE (id, depth) > (8, 0) ORDER BY 1 DESC LIMIT 4 OFFSET 2",
    "SELECT DISTINCT hands, count(DISTINCT id) FILTER (WHERE depth > 6), group_concat(id, '+' ORDER BY id DESC) "
    "FROM ship FULL JOIN (SELECT * FROM harbour WHERE id < 16) ON id = home GROUP BY 1 HAVING total(id) > 0 ORDER BY 1 NULLS LAST",
    "SELECT rank() OVER w, ntile(3) OVER w, lag(name, 2, '-') OVER w, cume_dist() OVER w, "
    "min(home) OVER (w RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING EXCLUDE TIES), avg(home) OVER (w ROWS 3 PRECEDING) "
    "FROM ship WINDOW w AS (ORDER BY hands) LIMIT 4",
    "SELECT CASE WHEN port IS NULL THEN 'at sea' ELSE replace(trim(port, 'p'), '-', char(8594)) END, instr(name, 'n'), "
    "coalesce(nullif(hands, 4), -1) << 2, CAST('1.5e1x' AS NUMERIC), unicode(name), length(lower(name)), abs(~hands) "
    "FROM (SELECT ship.name, hands, harbour.name AS port FROM ship LEFT JOIN harbour ON id = home) "
    "WHERE hands NOT IN (1, 2, 3) ORDER BY 1, 2 LIMIT 3",
    "SELECT datetime(1e9, 'unixepoch', 'start of month', '+13 months', 'weekday 2'), julianday('2000-01-01 12:00+01:00'), "
    "timediff('2003-03-01', '2001-01-31'), format('%,d|%-6.2f|%e|%Q', 1234567, 2.5, 1e-7, 'it''s')",
    "SELECT fullkey, atom FROM json_tree(json_patch(json_set('{a: [1, 2.5, null], b: {}}', '$.b.c', 'x'), json_object('d', 7)))",
    "SELECT json_remove(jsonb('[1, [2, 3]]'), '$[1][0]') ->> '$[1]', json_valid('{'); SELECT name FROM pragma_table_info('ship')",
    "ATTACH ':memory:' AS spare; CREATE TABLE spare.copy AS SELECT *, zeroblob(9000) FROM harbour WHERE id < 20; DETACH spare",
    "DROP VIEW fleet; DROP TRIGGER hired; DROP INDEX large; DROP TABLE diary; VACUUM; PRAGMA foreign_key_check",
    "PRAGMA integrity_check",
};

static int print_row(void *unused, int count, char **values, char **names) {
    (void)unused, (void)names;
    for (int i = 0; i < count; i++) printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
    return 0;
}

int main(void) {
    sqlite3 *database;
    int status = sqlite3_open(":memory:", &database);
    for (size_t i = 0; status == SQLITE_OK && i < sizeof statements / sizeof *statements; i++) {
        status = sqlite3_exec(database, statements[i], print_row, NULL, NULL);
    }
    if (status != SQLITE_OK) fprintf(stderr, "%s\n", sqlite3_errmsg(database));
    sqlite3_close(database);
    return status;
}
