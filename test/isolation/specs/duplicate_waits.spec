# A duplicate of an uncommitted row waits to learn that row's fate.

setup
{
  CREATE FOREIGN TABLE prices (
    id    integer   OPTIONS (role 'key'),
    cp    integer   OPTIONS (role 'checkpoint'),
    price integer,
    valid int4range OPTIONS (role 'valid')
  ) SERVER asof;
}

teardown { DROP FOREIGN TABLE prices; }

session a
setup { BEGIN; }
step a_savepoint { SAVEPOINT s; }
step a_insert { INSERT INTO prices (id, cp, price) VALUES (1, 10, 100); }
step a_insert_or_skip { INSERT INTO prices (id, cp, price) VALUES (1, 10, 100) ON CONFLICT DO NOTHING; }
step a_undo { ROLLBACK TO s; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM prices; }
step b_insert { INSERT INTO prices (id, cp, price) VALUES (2, 10, 200), (1, 10, 200); }
step b_rollback { ROLLBACK; }

session c
step compact { DO $$ BEGIN PERFORM asof.compact('prices'); END $$; }
step read { SELECT * FROM prices ORDER BY id, cp; }

permutation a_insert b_insert a_commit read
permutation a_insert b_insert a_rollback read
permutation a_insert_or_skip b_insert a_commit read
permutation a_savepoint a_insert b_insert a_undo a_commit read

# A row that the writer's snapshot cannot see is a duplicate all the same, merged or not.
permutation b_snapshot a_insert a_commit b_insert b_rollback read
permutation b_snapshot a_insert a_commit compact b_insert b_rollback read
