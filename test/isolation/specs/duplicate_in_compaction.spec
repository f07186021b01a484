# A row that an open transaction has written and compacted is still a duplicate, even after another
# transaction has merged its own later writes.

setup
{
  CREATE FOREIGN TABLE prices (
    id integer OPTIONS (role 'key'),
    cp integer OPTIONS (role 'checkpoint')
  ) SERVER asof;
}

teardown { DROP FOREIGN TABLE prices; }

session a
setup { BEGIN; }
step a_insert { INSERT INTO prices VALUES (0, 1); }
step a_compact { DO $$ BEGIN PERFORM asof.compact('prices'); END $$; }
step a_commit { COMMIT; }

session b
step b_insert_many { DO $$ BEGIN FOR i IN 1..20 LOOP INSERT INTO prices VALUES (i, 1); END LOOP; END $$; }
step b_repeat { INSERT INTO prices VALUES (0, 1); }
step b_count { SELECT count(*) FROM prices; }

permutation a_insert a_compact b_insert_many b_repeat a_commit b_count
