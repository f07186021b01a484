# ON CONFLICT DO NOTHING never waits, and one row survives.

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
step a_insert { INSERT INTO prices (id, cp, price) VALUES (1, 10, 100); }
step a_insert_or_skip { INSERT INTO prices (id, cp, price) VALUES (1, 10, 100) ON CONFLICT DO NOTHING; }
step a_commit { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup { BEGIN; }
step b_insert_or_skip { INSERT INTO prices (id, cp, price) VALUES (1, 10, 200) ON CONFLICT DO NOTHING; }
step b_commit { COMMIT; }

session c
step compact { DO $$ BEGIN PERFORM asof.compact('prices'); END $$; }
step read { SELECT * FROM prices ORDER BY id, cp; }
# Either of two overlapping writers may be the one whose row survives.
step read_either { SELECT id, cp, valid FROM prices; }
step remember { CREATE TEMPORARY TABLE seen AS TABLE prices; }
step read_changes { TABLE prices EXCEPT ALL TABLE seen; DROP TABLE seen; }

permutation a_insert_or_skip b_insert_or_skip a_commit b_commit read_either remember compact read_changes
permutation a_insert_or_skip b_insert_or_skip b_commit compact a_commit read_either remember compact read_changes

# The second row must not be skipped for the sake of one that is then rolled back.
permutation a_insert_or_skip b_insert_or_skip b_commit a_rollback read

# A plain INSERT that succeeded keeps its row.
permutation a_insert b_insert_or_skip b_commit compact a_commit read compact read
