# A batch join in a sub-query gives its rows while the statement rechecks a row that has changed.

setup
{
  CREATE FOREIGN TABLE prices (
    id    integer   OPTIONS (role 'key'),
    cp    integer   OPTIONS (role 'checkpoint'),
    valid int4range OPTIONS (role 'valid')
  ) SERVER asof;
  INSERT INTO prices SELECT i, i FROM generate_series(1, 5000) i;
  CREATE TABLE totals AS SELECT 100 AS cp, 0::bigint AS priced;
}

teardown { DROP FOREIGN TABLE prices; DROP TABLE totals; }

session a
setup { BEGIN; }
step a_update { UPDATE totals SET cp = 200; }
step a_commit { COMMIT; }

session b
step b_count
{
  UPDATE totals SET priced = (
    SELECT count(*) FROM generate_series(1, 300) i JOIN prices ON id = i AND valid @> totals.cp + i % 1)
  RETURNING *;
}

permutation a_update b_count a_commit
