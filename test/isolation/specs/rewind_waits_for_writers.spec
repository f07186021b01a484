# A rewind removes the rows of writers that were in flight, spares later ones, and blocks no reader.

setup
{
  CREATE FOREIGN TABLE prices (
    id integer OPTIONS (role 'key'),
    cp integer OPTIONS (role 'checkpoint')
  ) SERVER asof;
  INSERT INTO prices VALUES (1, 10), (1, 20), (1, 30);
}

teardown { DROP FOREIGN TABLE prices; }

session writer
step w_begin { BEGIN; }
step w_insert { INSERT INTO prices VALUES (2, 10), (2, 30); }
step w_reuse { INSERT INTO prices VALUES (1, 30); }
step w_rewind { DO $$ BEGIN PERFORM asof.rewind('prices', 10); END $$; }
step w_commit { COMMIT; }

session rewinder
step r_begin { BEGIN; }
step r_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM prices; }
step rewind { DO $$ BEGIN PERFORM asof.rewind('prices', 20); END $$; }
step r_commit { COMMIT; }
step r_rollback { ROLLBACK; }

session reader
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM prices; }
step read { SELECT string_agg(p::text, ' ' ORDER BY id, cp) AS rows FROM prices p; }
step commit { COMMIT; }

session merger
step m_begin { BEGIN; }
step compact { DO $$ BEGIN PERFORM asof.compact('prices'); END $$; }
step m_commit { COMMIT; }

permutation w_begin w_insert rewind read w_commit read compact read
permutation r_begin rewind read w_reuse r_commit read compact read
permutation r_begin rewind w_reuse r_rollback read
permutation r_begin rewind w_rewind r_commit read
permutation snapshot rewind compact read commit read
permutation r_snapshot w_insert rewind r_commit read

# Either may start first and finish last.
permutation w_insert m_begin compact rewind w_reuse m_commit read compact read
permutation w_insert r_begin rewind compact r_commit read compact read
