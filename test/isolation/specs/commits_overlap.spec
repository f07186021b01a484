# Overlapping transactions record, change and forget the same commits.

setup
{
  DO $$ BEGIN PERFORM asof.create_commit_index('commits'); END $$;
  INSERT INTO commits VALUES ('a', ARRAY[]::bytea[], '2027-01-01'), ('b', ARRAY['a'::bytea], '2027-01-02');
}

teardown { DROP FOREIGN TABLE commits; }

session one
setup { BEGIN; }
step one_record { INSERT INTO commits (id, parents, committed_at, stored_bytes) VALUES ('c', ARRAY['b'::bytea], '2027-01-03', 5); }
step one_count { UPDATE commits SET operations = operations + 1 WHERE id = 'b'; }
step one_lock { SELECT level FROM commits WHERE id = 'b' FOR UPDATE; }
step one_forget { DELETE FROM commits WHERE id = 'b'; }
step one_commit { COMMIT; }
step one_rollback { ROLLBACK; }

session two
step two_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM commits; }
step two_record { INSERT INTO commits VALUES ('c', ARRAY['b'::bytea], '2027-01-04') RETURNING stored_bytes; }
step two_record_other { INSERT INTO commits VALUES ('c', ARRAY['a'::bytea], '2027-01-04'); }
step two_count { UPDATE commits SET operations = operations + 10 WHERE id = 'b' RETURNING operations; }
step two_forget_unused { DELETE FROM commits c USING (VALUES (0), (7)) v (n) WHERE operations = n RETURNING id; }
step two_lock { SELECT operations FROM commits WHERE id = 'b' FOR UPDATE; }
step two_skip { SELECT id FROM commits ORDER BY id FOR UPDATE SKIP LOCKED; }
step two_forget_root { DELETE FROM commits WHERE id = 'a'; }
step two_end { ROLLBACK; }

permutation one_record two_record one_commit
permutation one_record two_record_other one_commit
permutation one_record two_record_other one_rollback
permutation two_repeatable one_record one_commit two_record two_end
# No update is lost, and conditions are tested again.
permutation one_count two_count one_commit
permutation one_count two_forget_unused one_commit
permutation one_count two_lock one_commit
permutation one_forget two_count one_commit
permutation one_lock two_skip two_count one_commit
permutation two_repeatable one_count two_count one_commit two_end
# Forgetting different commits never waits.
permutation one_forget two_forget_root one_commit
